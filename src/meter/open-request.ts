// One request to a model, until its reply ends. It passes the reply on, reads from those bytes what
// the reply says of its cost and its end, and tells the run's traffic.
import { createParser } from "eventsource-parser";
import * as z from "zod/mini";
import { countTokens, fillsOutputLimit, NO_TOKENS, restate } from "../contract/usage.ts";
import { readClock } from "../platform/clock.ts";
import { noteGarbage } from "../platform/garbage.ts";
import { parseJson } from "../platform/parse-json.ts";
import type { Bill, BillLine, Wire } from "../wire/wire.ts";
import type { Traffic } from "./traffic.ts";

/** For one event, or a reply that is not streamed. */
const MAX_MESSAGE_CHARACTERS = 64 * 1024 * 1024;
export const MAX_NAME_CHARACTERS = 200;
/** Nearly all events fail these tests, and so are never parsed. */
const STATES_USAGE = /"usage(Metadata)?":\s*\{/;
const STATES_ERROR = /"error":\s*[{"]|"type":\s*"error"/;
const KEEPS_ALIVE = /^(ping|keepalive)$/;
const SAYS_WHOLE = /^(completed|stop|end_turn|tool_use|tool_calls)$/i;

/** A reply that is not streamed has one of these. Some gateways send an error with the status 200. */
const REPLY_FIELDS = ["content", "choices", "output", "candidates", "promptFeedback", "usage"];
const soundReply = z.looseObject({ error: z.optional(z.null()) });

const withError = z.object({ error: z.union([z.string(), z.looseObject({})]) });
const errorEvent = z.union([
  withError,
  z.object({ response: withError }),
  z.looseObject({ type: z.literal("error") }),
]);

function keepCounts(counts: object): Record<string, number> {
  return Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));
}

/** A later event repeats or raises a count. Some gateways put 0 for one that it leaves alone. */
function mergeLines(earlier: BillLine | undefined, latest: BillLine): BillLine {
  return {
    model: (latest.model || earlier?.model)?.slice(0, MAX_NAME_CHARACTERS),
    tokens: restate(earlier?.tokens ?? NO_TOKENS, { ...NO_TOKENS, ...keepCounts(latest.tokens) }),
    details: { ...earlier?.details, ...keepCounts(latest.details) },
  };
}

function mergeBills(earlier: Bill | undefined, latest: Bill): Bill {
  return {
    ...mergeLines(earlier, latest),
    statesOutput: latest.statesOutput || earlier?.statesOutput,
    tier: latest.tier ?? earlier?.tier,
    region: latest.region ?? earlier?.region,
    statedCost: latest.statedCost ?? earlier?.statedCost,
    passes: latest.passes?.map((pass) => mergeLines(undefined, pass)) ?? earlier?.passes,
  };
}

export class BillReader {
  /** Undefined until the reply states its usage. */
  bill: Bill | undefined;
  /** How many events have said anything, which a ping does not. */
  eventCount = 0;
  /** The model has finished, so the reply was not cut off. */
  isComplete = false;
  /** What the provider said, if it failed after it had sent the status 200. */
  error: string | undefined;
  readonly #decoder = new TextDecoder();
  readonly #events = createParser({
    onEvent: ({ event = "", data }) => {
      if (!KEEPS_ALIVE.test(event)) this.eventCount++;
      this.#read(data);
      if (event === "error") this.error ??= data;
    },
  });
  /** Gateways label their replies too loosely for `content-type` to tell. */
  #form: "json" | "events" | undefined;
  /** The start of an event whose end has not come. */
  #held = "";
  #tail = "";
  #statedStop: string | undefined;
  #isUnreadable = false;
  #isErrorBilled = false;

  constructor(
    private readonly wire: Wire,
    private readonly outputLimit = 0,
  ) {}

  /** No reply is without input, so one that states none has left out a part of its usage. */
  get statesUsage(): boolean {
    return !this.#isUnreadable && Boolean(this.bill?.statesOutput && this.bill.tokens.inputTokens);
  }

  /** The model has finished, or the error that stopped it came with the usage. */
  get isBillFinal(): boolean {
    return this.isComplete || this.#isErrorBilled;
  }

  get stopReason(): string | undefined {
    const isFull = fillsOutputLimit(this.bill?.tokens.outputTokens, this.outputLimit);
    return isFull && SAYS_WHOLE.test(this.#statedStop ?? "") ? "length" : this.#statedStop;
  }

  /** Returns the events that are now whole, and have been read. Throws past the size limit. */
  push(chunk: Uint8Array): string {
    noteGarbage(chunk.length);
    const text = this.#decoder.decode(chunk, { stream: true });
    const first = this.#form ? undefined : text.trimStart()[0];
    if (first) this.#form = first === "{" ? "json" : "events";
    // Gateways send spaces to keep a connection open.
    if (!this.#form) return text;
    const end = this.#form === "events" ? this.#findLastEnd(text) : 0;
    const whole = end > 0 ? this.#held + text.slice(0, end) : "";
    this.#held = (end > 0 ? "" : this.#held) + text.slice(end);
    if (this.#held.length > MAX_MESSAGE_CHARACTERS) throw new Error("The reply is too long.");
    this.#events.feed(whole);
    return whole;
  }

  /** Returns the rest of the reply. */
  end(): string {
    // The last event may lack its blank line.
    if (this.#form === "events") this.#events.feed(`${this.#held}\n\n`);
    else {
      this.#read(this.#held);
      const reply = soundReply.safeParse(parseJson(this.#held)).data ?? {};
      this.isComplete = REPLY_FIELDS.some((field) => field in reply);
    }
    return this.#held;
  }

  /** The place in `text` after its last blank line, which may have begun in the chunk before. */
  #findLastEnd(text: string): number {
    const [joined, before] = [this.#tail + text, this.#tail.length];
    this.#tail = joined.slice(-2);
    if (joined.endsWith("\n\n")) return text.length;
    const findEnd = (blank: string): number => {
      const at = joined.lastIndexOf(blank);
      return at < 0 ? 0 : at + blank.length - before;
    };
    return Math.max(0, ...["\n\n", "\n\r\n"].map(findEnd));
  }

  #read(text: string): void {
    const isEnding = this.wire.ending.test(text);
    this.isComplete ||= isEnding;
    const isTelling = isEnding || this.#form === "json" || STATES_ERROR.test(text);
    if (!isTelling && !STATES_USAGE.test(text)) return;
    const value = parseJson(text);
    if (isTelling) this.#readEnd(value);
    const latest = this.wire.readBill(value);
    if (!latest) return;
    this.#isErrorBilled = this.error !== undefined;
    const lines = [latest, ...(latest.passes ?? [])];
    this.#isUnreadable ||= lines.some(({ tokens }) => Object.values(tokens).some(Number.isNaN));
    this.bill = mergeBills(this.bill, latest);
  }

  #readEnd(value: unknown): void {
    this.#statedStop = this.wire.readStop(value) || this.#statedStop;
    const failed = errorEvent.safeParse(value).data;
    if (failed) this.error ??= JSON.stringify("response" in failed ? failed.response : failed);
  }
}

/** LiteLLM states the cost of a reply that is not streamed here. */
const COST_HEADER = "x-litellm-response-cost";

export interface Asked {
  model: string;
  /** 0 if the request states none. */
  outputLimit: number;
}

export class OpenRequest {
  readonly #reader: BillReader;
  #headerCost: number | undefined;
  #toldStop: { stopReason: string | undefined } | undefined;

  constructor(
    private readonly traffic: Traffic,
    wire: Wire,
    private readonly asked: Asked,
  ) {
    this.#reader = new BillReader(wire, asked.outputLimit);
    traffic.add(this, asked.model);
  }

  /** The reply as the harness gets it. It is read no faster than that, and a cut at either side reaches the other as a cut. */
  follow(source: ReadableStream<Uint8Array>, headers: Headers): ReadableStream {
    const cost = Number(headers.get(COST_HEADER));
    if (cost > 0 && Number.isFinite(cost)) this.#headerCost = cost;
    this.traffic.watcher?.hear();
    const reader = source.getReader();
    let isCancelled = false;
    const cancel = (): void => {
      isCancelled = true;
      this.end();
      reader.cancel().catch(() => {});
    };
    return new ReadableStream({
      pull: async (controller): Promise<void> => {
        try {
          for (let text = ""; text === ""; ) {
            const { value } = await reader.read();
            if (isCancelled) return;
            text = value ? this.#read(value) : this.end();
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

  /** Returns what goes on to the harness. */
  #read(chunk: Uint8Array): string {
    if (!this.traffic.requests.has(this)) return "";
    const reader = this.#reader;
    const { bill, eventCount } = reader;
    const text = reader.push(chunk);
    this.traffic.watcher?.hear();
    if (reader.eventCount > eventCount) this.traffic.heardAt = readClock();
    if (reader.bill !== bill) this.#count();
    if (reader.stopReason || reader.error) this.#tellEnd();
    // The key is hidden only in an error: the model's own words may be the content of a file.
    return reader.error === undefined ? text : this.traffic.recorder.redactor.label(text);
  }

  /** Returns the rest of the reply. Also called if the reply is cut. */
  end(): string {
    if (!this.drop()) return "";
    const text = this.#reader.end();
    const { bill, isComplete, isBillFinal, statesUsage } = this.#reader;
    const isMissed = !isBillFinal || !statesUsage;
    if (isMissed || (bill?.details.unpricedCalls && !bill.statedCost)) this.traffic.noteUncounted();
    this.#count();
    const unpriced = this.traffic.settle(this);
    this.#tellEnd();
    if (isMissed) this.traffic.noteMissingUsage(isComplete);
    else if (unpriced) this.traffic.noteMissingPrice(this.asked.model, unpriced.model ?? "");
    if (isComplete) this.traffic.heardAt = readClock();
    return isComplete ? text : this.traffic.recorder.redactor.label(text);
  }

  /** For a request that no model has answered. False if it had ended already. */
  drop(): boolean {
    return this.traffic.requests.delete(this);
  }

  #count(): void {
    const { bill } = this.#reader;
    if (!bill || countTokens(bill.tokens) === 0) return;
    const statedCost = bill.statedCost || (this.#headerCost ?? bill.statedCost);
    this.traffic.count(this, this.asked.model, { ...bill, statedCost });
  }

  #tellEnd(): void {
    const { error, stopReason, isComplete, bill } = this.#reader;
    const isNews = !this.#toldStop || (!error && this.#toldStop.stopReason !== stopReason);
    this.#toldStop = { stopReason };
    if (!isNews) return;
    const model = { asked: this.asked.model, answered: bill?.model || this.asked.model };
    this.traffic.noteExchange(
      error
        ? { kind: "refused", status: 200, body: error, model: model.asked }
        : { kind: "answered", stopReason, isComplete, model },
    );
  }
}
