/** Hears a stream without holding any of it back. */
export interface Listener {
  /** Called before the chunk goes on. */
  hear(chunk: Uint8Array): void;
  /** Called before the reader learns of the end. */
  end(): void;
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
        const { value } = await reader.read();
        if (isCancelled) return;
        if (value) listener.hear(value);
        else listener.end();
        if (value) controller.enqueue(value);
        else controller.close();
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
