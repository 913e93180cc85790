// One request to a model, until its reply ends. It passes the reply on, and tells the run's traffic its bill and its end.
import { countTokens } from "../contract/usage.ts";
import { readClock } from "../platform/clock.ts";
import type { Wire } from "../wire/wire.ts";
import { BillReader } from "./bill-reader.ts";
import type { Traffic } from "./traffic.ts";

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
    // This loads the price list, if the model needs it, while the provider works.
    traffic.prices.covers(asked.model);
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
    return this.#hideKey(text, reader.error !== undefined);
  }

  /** Returns the rest of the reply. Also called if the reply is cut. */
  end(): string {
    if (!this.drop()) return "";
    const text = this.#reader.end();
    const { bill, isComplete, isBillFinal, statesUsage } = this.#reader;
    const isMissed = !isBillFinal || !statesUsage;
    if (isMissed || (bill?.details.unpricedCalls && !bill.statedCost)) this.traffic.noteUncounted();
    this.#count();
    const unpriced = this.traffic.ledger.find(this).find(({ cost }) => cost === null);
    if (unpriced) this.traffic.notePriceless();
    this.traffic.ledger.settle(this);
    this.#tellEnd();
    if (isMissed) this.traffic.noteMissingUsage(isComplete);
    else if (unpriced) this.traffic.noteMissingPrice(this.asked.model, unpriced.model ?? "");
    if (isComplete) this.traffic.heardAt = readClock();
    return this.#hideKey(text, !isComplete);
  }

  /** For a request that no model has answered. False if it had ended already. */
  drop(): boolean {
    return this.traffic.requests.delete(this);
  }

  /** The key is hidden only in an error: the model's own words may be the content of a file. */
  #hideKey(text: string, isError: boolean): string {
    return isError ? this.traffic.recorder.redactor.label(text) : text;
  }

  #count(): void {
    const { bill } = this.#reader;
    if (!bill || countTokens(bill.tokens) === 0) return;
    const statedCost = bill.statedCost || (this.#headerCost ?? bill.statedCost);
    const used = this.traffic.prices.itemize(this.asked.model, { ...bill, statedCost });
    this.traffic.ledger.update(this, used);
    this.traffic.report();
  }

  #tellEnd(): void {
    const { error, stopReason, bill } = this.#reader;
    const isNews = !this.#toldStop || (!error && this.#toldStop.stopReason !== stopReason);
    this.#toldStop = { stopReason };
    if (!isNews) return;
    const model = { asked: this.asked.model, answered: bill?.model || this.asked.model };
    this.traffic.noteExchange(
      error
        ? { kind: "refused", status: 200, body: error, model: model.asked }
        : { kind: "answered", stopReason, model },
    );
  }
}
