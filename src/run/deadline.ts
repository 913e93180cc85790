// A run's --timeout, which its turns and its own work on files all draw on.
import { interrupted, RunnerError } from "../contract/errors.ts";
import { toMilliseconds } from "../contract/setting-kinds.ts";
import { general } from "../contract/settings.ts";
import { type ClockTimer, onAbort, readClock, startTimer } from "../platform/clock.ts";
import type { RunRequest } from "./request.ts";

/** Past the deadline or an interrupt, this is enough to tell of the files in most workspaces. */
const GRACE_MS = 1000;

export class Deadline {
  #startedAt: number | undefined;

  constructor(private readonly request: RunRequest) {}

  get elapsedMs(): number {
    return this.#startedAt === undefined ? 0 : readClock() - this.#startedAt;
  }

  get remainingMs(): number {
    return toMilliseconds(this.request.settings.get(general.timeout)) - this.elapsedMs;
  }

  /** Only the first call counts. */
  start(): void {
    if (this.#startedAt !== undefined) return;
    this.#startedAt = readClock();
    this.request.onStart?.();
  }

  /** A checkpoint may have started the clock while the checks, which do not count, were still going on. */
  restart(): void {
    if (this.#startedAt === undefined) return;
    this.#startedAt = undefined;
    this.start();
  }

  /** The error for a piece of work that the deadline stopped. */
  describeOverrun(what: string, action: string): RunnerError {
    const reason = `${what} was still going on after ${this.request.settings.get(general.timeout)}.`;
    return new RunnerError("RUN_TIMEOUT", { reason, action });
  }

  /** Gives `work` a signal that aborts, with the error to report, at the deadline or an interrupt. */
  async limit<Value>(
    { what, action, graceMs = GRACE_MS }: { what: string; action: string; graceMs?: number },
    work: (stop: AbortSignal) => Promise<Value>,
  ): Promise<Value> {
    this.start();
    const { interrupts } = this.request;
    const stop = new AbortController();
    const timers: ClockTimer[] = [];
    const stopAfter = (waitMs: number, error: RunnerError): unknown =>
      timers.push(startTimer(Math.max(waitMs, graceMs), () => stop.abort(error)));
    stopAfter(this.remainingMs, this.describeOverrun(what, action));
    using _ = onAbort(interrupts.stop, () => stopAfter(0, interrupted(interrupts.stop)));
    try {
      return await work(stop.signal);
    } finally {
      for (const timer of timers) timer.cancel();
    }
  }
}
