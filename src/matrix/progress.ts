// What a matrix says on stderr: first while it checks its pairs, then while its attempts run.

import { printStatus, withoutWrapping } from "../output/print.ts";
import { stderr } from "../output/sink.ts";
import { escapeControls, formatSeconds, pluralize, toOneLine } from "../output/text.ts";
import { describeSpending } from "../report/wording.ts";
import type { Pace } from "../workspace/walk.ts";
import type { Budget } from "./budget.ts";
import type { Outcome } from "./formats.ts";
import { type AttemptName, labelAttempt } from "./names.ts";
import type { Pair } from "./suite/matrix-file.ts";

const LEAST_ANNOUNCED_PAIRS = 100;
const PAUSE_INTERVAL_MS = 100;
const REDRAW_INTERVAL_MS = 250;
const COUNT_INTERVAL_MS = 5000;
const LEAST_ANNOUNCED_FILES = 10_000;
const MAX_LIVE_ROWS = 8;
const ERASE_LINE_ABOVE = "\x1b[A\x1b[2K";

const STATUS_WORDS = { passed: "pass", failed: "FAIL", error: "ERROR" };

/** Hands out the pairs to check, and counts them on a terminal. Elsewhere a large matrix gets one line. */
export async function* countChecks(pairs: readonly Pair[], live: boolean): AsyncGenerator<Pair> {
  const describe = (done: number): string =>
    `Checking each case on each cell: ${done} of ${pairs.length}`;
  if (!live && pairs.length >= LEAST_ANNOUNCED_PAIRS) stderr.write(`${describe(0)}\n`);
  let pausedAt = -Infinity;
  try {
    for (const [done, pair] of pairs.entries()) {
      if (performance.now() - pausedAt >= PAUSE_INTERVAL_MS) {
        if (live) printStatus(describe(done));
        // Checks that wait for nothing would keep Ctrl-C from being heard.
        await Bun.sleep(1);
        pausedAt = performance.now();
      }
      yield pair;
    }
  } finally {
    if (live) printStatus();
  }
}

/** One line for each attempt that ends; on a terminal, also live rows below them. */
export class MatrixProgress implements Disposable {
  readonly #running = new Map<AttemptName, { since: number; activity: string }>();
  readonly #timer: Timer | undefined;
  #drawnRows = 0;

  constructor(
    private readonly counts: Record<"total" | "done" | "failed" | "errors", number>,
    private readonly budget: Budget,
    private live: boolean,
  ) {
    if (live) this.#timer = setInterval(() => this.#show([]), REDRAW_INTERVAL_MS);
  }

  started(attempt: AttemptName): void {
    this.#running.set(attempt, { since: performance.now(), activity: "" });
  }

  doing(attempt: AttemptName, activity: string): void {
    const row = this.#running.get(attempt);
    if (row) row.activity = activity;
  }

  /** Counts the steps of `pace` as files. Without a terminal, only much work or a long time gets a line. */
  count(attempt: AttemptName, verb: string, total: number, pace: Pace): Pace {
    let done = 0;
    const isMuch = total >= LEAST_ANNOUNCED_FILES && verb === "copying";
    let dueAt = isMuch ? 0 : performance.now() + COUNT_INTERVAL_MS;
    return () => {
      done++;
      const pause = pace();
      if (!pause) return undefined;
      const activity = `${verb} its files, ${done} of ${Math.max(done, total)}`;
      this.doing(attempt, activity);
      if (performance.now() >= dueAt) {
        this.#show(this.live ? [] : [`${labelAttempt(attempt)}: ${activity}`]);
        dueAt = performance.now() + COUNT_INTERVAL_MS;
      }
      return pause;
    };
  }

  /** For an attempt that has proved needless. */
  skip(): void {
    this.counts.total--;
  }

  say(line: string): void {
    this.#show([line]);
  }

  /** `outcome` is undefined for an attempt that was interrupted. */
  ended(attempt: AttemptName, outcome: Outcome | undefined): void {
    const { since = 0 } = this.#running.get(attempt) ?? {};
    this.#running.delete(attempt);
    if (!outcome) return;
    const { counts } = this;
    counts.done++;
    if (outcome.status === "failed") counts.failed++;
    if (outcome.status === "error") counts.errors++;
    const place = `[${String(counts.done).padStart(String(counts.total).length)}/${counts.total}]`;
    const took = formatSeconds(performance.now() - since);
    const word = STATUS_WORDS[outcome.status];
    const line = `${place} ${word} ${labelAttempt(attempt)} (${took}) ${outcome.failureCode ?? ""}`;
    this.#show([line.trimEnd()]);
  }

  #renderLiveRows(): string[] {
    const { done, total, failed, errors } = this.counts;
    const rows = [...this.#running].slice(0, MAX_LIVE_ROWS).map(([attempt, row]) => {
      const elapsed = formatSeconds(performance.now() - row.since);
      return `  ${labelAttempt(attempt)} [${elapsed}] ${toOneLine(row.activity)}`;
    });
    const errored = errors > 0 ? `, ${pluralize(errors, "error")}` : "";
    const figures = `${done}/${total} done, ${failed} failed${errored}, ${this.#running.size} running`;
    return [[figures, ...describeSpending(this.budget.used)].join(", "), ...rows];
  }

  #show(lines: readonly string[]): void {
    const text = (some: readonly string[]): string =>
      some.map((line) => `${escapeControls(line)}\n`).join("");
    const rows = this.live ? this.#renderLiveRows() : [];
    const below = this.live ? withoutWrapping(text(rows)) : "";
    // The carriage return goes back over a ^C that the terminal echoed.
    const erase = this.#drawnRows > 0 ? `\r\x1b[2K${ERASE_LINE_ABOVE.repeat(this.#drawnRows)}` : "";
    stderr.write(erase + text(lines) + below);
    this.#drawnRows = rows.length;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.live = false;
    this.#show([]);
  }
}
