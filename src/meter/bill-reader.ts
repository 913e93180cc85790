// Reads what a reply says of its own cost and its end, from bytes that pass on their way to the harness.
import { createParser } from "eventsource-parser";
import * as z from "zod/mini";
import { noteGarbage } from "../platform/garbage.ts";
import { parseJson } from "../platform/parse-json.ts";
import { type Bill, NO_USAGE, type Wire, type WireUsage } from "../wire/wire.ts";

/** For one event, or a reply that is not streamed. */
const MAX_MESSAGE_CHARACTERS = 64 * 1024 * 1024;
/** Nearly all events fail these tests, and so are never parsed. */
const STATES_USAGE = /"usage(Metadata)?":\s*\{/;
const STATES_ERROR = /"error":\s*[{"]|"type":\s*"error"/;
const SAYS_WHOLE = /^(completed|stop|end_turn|tool_use|tool_calls)$/i;

/** Some gateways send an error with the status 200. */
const soundReply = z.object({ error: z.optional(z.null()) });

const withError = z.object({ error: z.union([z.string(), z.looseObject({})]) });
const errorEvent = z.union([
  withError,
  z.object({ response: withError }),
  z.object({ type: z.literal("error"), message: z.string() }),
]);

/** A later event repeats or raises a count. Some gateways put 0 for one that it leaves alone. */
function mergeBills(earlier: Bill | undefined, latest: Bill): Bill {
  const stated = Object.entries(latest.usage).filter(([, count]) => count > 0);
  const usage: WireUsage = { ...(earlier?.usage ?? NO_USAGE), ...Object.fromEntries(stated) };
  return { model: latest.model || earlier?.model, tier: latest.tier ?? earlier?.tier, usage };
}

export class BillReader {
  /** Undefined until the reply states a token. */
  bill: Bill | undefined;
  /** The model has finished, so the reply was not cut off. */
  isComplete = false;
  /** What the provider said, if it failed after it had sent the status 200. */
  error: string | undefined;
  readonly #decoder = new TextDecoder();
  readonly #events = createParser({
    maxBufferSize: MAX_MESSAGE_CHARACTERS,
    onEvent: ({ data }) => this.#read(data),
  });
  /** Gateways label their replies too loosely for `content-type` to tell. */
  #form: "json" | "events" | undefined;
  #json = "";
  #statedStop: string | undefined;

  constructor(
    private readonly wire: Wire,
    private readonly outputLimit = 0,
  ) {}

  /** llama.cpp says that a reply is complete although it has used the last token that it may. */
  get stopReason(): string | undefined {
    const isFull = this.outputLimit > 0 && this.bill?.usage.output === this.outputLimit;
    return isFull && SAYS_WHOLE.test(this.#statedStop ?? "") ? "length" : this.#statedStop;
  }

  /** Throws past the size limit. */
  push(chunk: Uint8Array): void {
    noteGarbage(chunk.length);
    const text = this.#decoder.decode(chunk, { stream: true });
    const first = this.#form ? undefined : text.trimStart()[0];
    if (first) this.#form = first === "{" ? "json" : "events";
    if (this.#form === "events") this.#events.feed(text);
    else this.#json += text;
    if (this.#json.length > MAX_MESSAGE_CHARACTERS) throw new Error("The reply is too long.");
  }

  end(): void {
    // The last event may lack its blank line.
    if (this.#form === "events") this.#events.feed("\n\n");
    else {
      this.#read(this.#json);
      this.isComplete = soundReply.safeParse(parseJson(this.#json)).success;
    }
  }

  #read(text: string): void {
    const isEnding = this.wire.ending.test(text);
    this.isComplete ||= isEnding;
    const isTelling = isEnding || this.#form === "json" || STATES_ERROR.test(text);
    if (!isTelling && !STATES_USAGE.test(text)) return;
    const value = parseJson(text);
    if (isTelling) this.#readEnd(value);
    const latest = this.wire.readBill(value);
    if (latest && Object.values(latest.usage).some(Boolean))
      this.bill = mergeBills(this.bill, latest);
  }

  #readEnd(value: unknown): void {
    this.#statedStop = this.wire.readStop(value) || this.#statedStop;
    const failed = errorEvent.safeParse(value).data;
    if (failed) this.error ??= JSON.stringify("response" in failed ? failed.response : failed);
  }
}
