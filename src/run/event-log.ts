import type { Reporter, RunEvent } from "../contract/events.ts";
import { canonicalJson } from "../platform/canonical-json.ts";

/** Numbers, stamps and hashes the events of one run, and hands them to its reporter. */
export class EventLog {
  readonly invocationId = Bun.randomUUIDv7();
  readonly #hasher = new Bun.CryptoHasher("sha256");
  #sequence = 0;
  #stampedAt = 0;
  #timestamp = "";

  constructor(private readonly reporter: Reporter) {}

  emit(event: RunEvent): void {
    const now = Date.now();
    if (now !== this.#stampedAt) {
      this.#stampedAt = now;
      this.#timestamp = new Date(now).toISOString();
    }
    // Canonical JSON, with the outer keys sorted by hand: this runs for every record.
    const line = `{"invocationId":"${this.invocationId}","payload":${canonicalJson(event)},"schema":"openprose.normalized-event/1","sequence":${this.#sequence++},"timestamp":"${this.#timestamp}","type":"${event.kind}"}\n`;
    this.#hasher.update(line);
    this.reporter.event(event, line);
  }

  /** Of every line so far. */
  sha256(): string {
    return this.#hasher.copy().digest("hex");
  }
}
