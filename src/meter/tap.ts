/** Reads a stream on its way. Each method returns what goes on. */
export interface Listener {
  hear(chunk: Uint8Array): string;
  /** Also called if the stream is cut. */
  end(): string;
}

/** It reads no faster than its own reader. A cut, at either side, reaches the other as a cut. */
export function tap(source: ReadableStream<Uint8Array>, listener: Listener): ReadableStream {
  const reader = source.getReader();
  let isCancelled = false;
  const cancel = (): void => {
    isCancelled = true;
    listener.end();
    reader.cancel().catch(() => {});
  };
  return new ReadableStream({
    async pull(controller): Promise<void> {
      try {
        for (let text = ""; text === ""; ) {
          const { value } = await reader.read();
          if (isCancelled) return;
          text = value ? listener.hear(value) : listener.end();
          if (text) controller.enqueue(Buffer.from(text));
          if (!value) return controller.close();
        }
      } catch {
        if (isCancelled) return;
        cancel();
        // Given a reason, Bun would print it on our stderr.
        controller.error();
      }
    },
    cancel,
  });
}
