import type { Exchange } from "./exchange.ts";

export function frame(type: string, data: object) {
  return `event: ${type}\ndata: ${JSON.stringify(data)}\n\n`;
}

/** A run on the stand-in: its events so far, and whoever is watching. */
export class Run {
  readonly id = `run_${crypto.getRandomValues(Buffer.alloc(32)).toString("hex")}`;
  readonly frames: string[] = [];
  readonly watchers = new Set<Exchange>();
  readonly instructions = new Map<string, string>();
  files: Record<string, string | Uint8Array> = {};
  /** There is one only once the run has ended. */
  record?: Record<string, unknown>;

  constructor(readonly session: string = crypto.randomUUID()) {}

  emit(type: string, data: object = {}) {
    const sequence = this.frames.length + 1;
    const text = frame(type, { sequence, at: "2026-01-01T00:00:00Z", run_id: this.id, ...data });
    this.frames.push(text);
    for (const { response } of this.watchers) response.write(text);
    return this;
  }

  say(text: string) {
    return this.emit("text_chunk", { text });
  }

  end(fields: object = {}) {
    const outcome = {
      status: "completed",
      files: Object.keys(this.files),
      environment: { id: "builtin" },
      price_cents: 7,
      billing_status: "parked",
      usage: { input_tokens: 10, output_tokens: 5 },
      customer_id: "cus_private",
      file_urls: { "a.txt": "https://signed.invalid/a" },
      ...fields,
    };
    const created_at = "2026-01-01T00:00:00.000Z";
    this.record = { run_id: this.id, created_at, model: "swift-1", has_patch: false, ...outcome };
    this.emit("run_complete", outcome);
    for (const { response } of this.watchers) response.end();
    this.watchers.clear();
    return this;
  }

  stream(exchange: Exchange, after = 0) {
    const response = exchange.openStream({ "X-Run-Id": this.id });
    for (const text of this.frames.slice(after)) response.write(text);
    if (this.record) response.end();
    else this.watchers.add(exchange);
  }

  dropWatchers() {
    for (const watcher of this.watchers) watcher.drop();
    this.watchers.clear();
  }
}
