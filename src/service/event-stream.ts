import { createParser, type EventSourceMessage } from "eventsource-parser";
import { tooLargeError } from "./wire.ts";

/** Room for the field name of a line that is still arriving. */
const FRAMING_CHARACTERS = "data: \r".length;

/** The messages of a server-sent event stream. An unfinished last one is dropped. */
export async function* readMessages(
  chunks: AsyncIterable<Uint8Array>,
  maxBytes: number,
): AsyncGenerator<EventSourceMessage> {
  const ready: EventSourceMessage[] = [];
  let overflowed = false;
  const parser = createParser({
    maxBufferSize: maxBytes + FRAMING_CHARACTERS,
    onEvent: (message) => ready.push(message),
    onError: ({ type }) => {
      overflowed ||= type === "max-buffer-size-exceeded";
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of chunks) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const message of ready.splice(0)) {
      if (Buffer.byteLength(message.data) > maxBytes) throw tooLargeError("An event", maxBytes);
      yield message;
    }
    if (overflowed) throw tooLargeError("An event", maxBytes);
  }
}
