import type { Reporter, RunEvent } from "../../contract/events.ts";
import { canonicalJson } from "../../platform/canonical-json.ts";
import { holdsLongText, type Pieces, toJsonLine } from "../../platform/long-text.ts";

const encoder = new TextEncoder();

/** Numbers, stamps and hashes the events of one run, and hands them to its reporter. */
export class EventLog {
  readonly invocationId = Bun.randomUUIDv7();
  readonly #hasher = new Bun.CryptoHasher("sha256");
  #sequence = 0;
  #stampedAt = 0;
  #timestamp = "";
  #isEnding = false;
  /** The lines of one burst of events are encoded, hashed and written together. */
  #burst = "";

  constructor(readonly reporter: Reporter) {}

  emit(event: RunEvent): void {
    this.#stamp();
    if (holdsLongText(event)) this.#writeLong(event);
    else {
      if (this.#burst === "") queueMicrotask(() => this.#flush());
      this.#burst += `${this.#wrap(event, event.kind)}\n`;
    }
    this.#sequence++;
    this.reporter.event(event);
  }

  /** The line that `end` will write for this event. */
  draftEnd(event: RunEvent): Pieces {
    this.#flush();
    this.#stamp();
    this.#isEnding = true;
    return this.#toLine(event);
  }

  /** Emits the terminal event. The reporter has every line when this returns. */
  end(event: RunEvent): void {
    this.emit(event);
    this.#flush();
  }

  /** The SHA-256 of all the event lines emitted so far. */
  digest(): string {
    this.#flush();
    return this.#hasher.copy().digest("hex");
  }

  /** Canonical JSON, with the outer keys sorted by hand: this runs for every record. */
  #wrap(payload: unknown, kind: RunEvent["kind"]): string {
    return `{"invocationId":"${this.invocationId}","payload":${canonicalJson(payload)},"schema":"openprose.normalized-event/1","sequence":${this.#sequence},"timestamp":"${this.#timestamp}","type":"${kind}"}`;
  }

  #stamp(): void {
    const now = Date.now();
    if (now === this.#stampedAt || this.#isEnding) return;
    this.#stampedAt = now;
    this.#timestamp = new Date(now).toISOString();
  }

  #toLine(event: RunEvent): Pieces {
    return toJsonLine(event, (payload) => this.#wrap(payload, event.kind));
  }

  #writeLong(event: RunEvent): void {
    this.#flush();
    const line = this.#toLine(event);
    for (const piece of line) this.#hasher.update(piece);
    this.reporter.jsonl(line);
  }

  #flush(): void {
    if (this.#burst === "") return;
    const lines = encoder.encode(this.#burst);
    this.#burst = "";
    this.#hasher.update(lines);
    this.reporter.jsonl(lines);
  }
}

/** For a run that nobody watches. */
export const SILENT_REPORTER: Reporter = {
  event() {},
  jsonl() {},
  harnessStderr() {},
  backlog: () => undefined,
};
