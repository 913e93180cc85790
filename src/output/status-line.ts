// The last line of a terminal while a run is silent: the time, the tool at work and the tokens.
import type { RunEvent } from "../contract/events.ts";
import { printStatus } from "./print.ts";
import { type Sink, stderr, stdout } from "./sink.ts";
import { formatSeconds, pluralize } from "./text.ts";

const REDRAW_INTERVAL_MS = 250;

export class StatusLine implements Disposable {
  /** What each open tool call does, by its id. */
  readonly #tools = new Map<string, string>();
  readonly #timer = setInterval(() => this.#draw(), REDRAW_INTERVAL_MS);
  #retries = 0;
  #tokens = 0;
  #isSilent = true;
  #isDrawn = false;
  #isMidLine = false;

  constructor(private readonly startedAt: number) {}

  observe(event: RunEvent): void {
    if (event.kind === "diagnostic" && event.code === "HARNESS_RETRY") this.#retries++;
    if (event.kind === "tool.started" || event.kind === "assistant.message") this.#retries = 0;
    if (event.kind === "tool.started")
      this.#tools.set(event.toolCallId, `${event.tool} ${event.summary}`);
    if (event.kind === "tool.completed") this.#tools.delete(event.toolCallId);
    if (event.kind === "verification.started") this.#tools.set("", `verify ${event.command}`);
    if (event.kind === "harness.completed" || event.kind === "verification.completed")
      this.#tools.clear();
    if (event.kind === "usage.observed") this.#tokens = event.usage.totalTokens;
  }

  /** Call this before `text` is written to `sink`. */
  makeWay(sink: Sink, text: string): void {
    if (sink === stderr) this.#isMidLine = !text.endsWith("\n");
    this.#isSilent = false;
    if (this.#isDrawn) printStatus();
    this.#isDrawn = false;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.makeWay(stderr, "\n");
  }

  #draw(): void {
    const wasSilent = this.#isSilent;
    this.#isSilent = true;
    if (!wasSilent || this.#isMidLine || stderr.backlog() || stdout.backlog()) return;
    const parts = [
      formatSeconds(performance.now() - this.startedAt),
      ...(this.#tokens > 0 ? [pluralize(this.#tokens, "token")] : []),
      ...(this.#retries > 0 ? [`retry ${this.#retries}`] : []),
      [...this.#tools.values()].at(-1) ?? "waiting for the model",
    ];
    printStatus(parts.join(", "));
    this.#isDrawn = true;
  }
}
