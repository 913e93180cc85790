// How a command ends: the signals that stop it, how long it waits for the readers of its output,
// and what lost output does to its exit code.

import { fstatSync, writeSync } from "node:fs";
import { errorTable } from "../contract/error-table.ts";
import {
  describeFailedWrite,
  describeSlowReader,
  problem,
  RunnerError,
  systemErrorCode,
} from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import type { Interrupts } from "../contract/runner.ts";
import { toMilliseconds } from "../contract/setting-kinds.ts";
import type { OutputMode } from "../contract/settings.ts";
import { printProblem } from "../output/print.ts";
import { stderr, stdout } from "../output/sink.ts";
import { type ClockTimer, startTimer } from "../platform/clock.ts";
import { readTextIfAny } from "../platform/paths.ts";

const HANG_UP_INTERVAL_MS = 250;
const HUNG_UP = "The reader of standard output has hung up.";

let deadline: ClockTimer | undefined;
/** The error for stdout that is lost because we stopped waiting for its reader. */
let stallError: Problem | undefined;

/** From now on a stalled reader is not waited for. `why` is the error if that loses any stdout. */
function giveUpOnReaders(why: Problem): void {
  stallError ??= why;
  stdout.giveUpOnStall();
  stderr.giveUpOnStall();
}

/** Gives the readers until `timeout` from now, in place of any earlier deadline. */
export function setReadersDeadline(timeout: string): void {
  deadline?.cancel();
  deadline = startTimer(toMilliseconds(timeout), () =>
    giveUpOnReaders(describeSlowReader(timeout)),
  );
}

/** Why stdout failed, unless its reader hung up, as `head` does. */
function explainLoss(): Problem | undefined {
  const code = stdout.failure;
  if (!code || code === "EPIPE") return undefined;
  if (code === "STALLED") return stallError;
  const reason = `Standard output cannot be written (${code}).`;
  return describeFailedWrite(code, reason, "Send it somewhere else.");
}

/** A run's stdout is its result, so even a reader that hangs up leaves it no success. */
export async function failIfHungUp(exitCode: number): Promise<number> {
  await stdout.drained();
  return exitCode || (stdout.failure === "EPIPE" ? errorTable.CANCELLED.exitCode : 0);
}

/** Waits for the output to be written, and returns the exit code. */
export async function deliver(exitCode: number, mode: OutputMode): Promise<number> {
  await stdout.drained();
  const lost = explainLoss();
  const isReported = mode === "human" && lost?.exitCode === exitCode;
  if (lost && !isReported) printProblem(lost);
  await stderr.drained();
  return exitCode || (lost?.exitCode ?? 0);
}

/** Whether SIGHUP is ignored, as under `nohup`. Only Linux tells, in the lowest bit of SigIgn. */
function ignoresHangups(): boolean {
  return /^SigIgn:\s*\w*[13579bdf]$/m.test(readTextIfAny("/proc/self/status"));
}

/**
 * A Node program reads us through a socket, on which even an empty write fails once that program has
 * died. A run that prints nothing until its end would otherwise go on, and be paid for.
 */
function hasReaderDied(): boolean {
  try {
    if (fstatSync(1).isSocket()) writeSync(1, "");
    return false;
  } catch (error) {
    return systemErrorCode(error) === "EPIPE";
  }
}

/** Turns signals, and a stdout that nobody reads any more, into requests to stop. */
export function listenForInterrupts(): Interrupts {
  const [stop, kill] = [new AbortController(), new AbortController()];
  for (const signal of ["SIGINT", "SIGTERM", ...(ignoresHangups() ? [] : ["SIGHUP"])]) {
    process.on(signal, () => {
      const reason = `prose received ${signal}.`;
      giveUpOnReaders(problem("CANCELLED", { reason }));
      if (stop.signal.aborted) kill.abort();
      else stop.abort(reason);
    });
  }
  stdout.closed.addEventListener("abort", () => {
    const lost = explainLoss();
    stop.abort(lost ? RunnerError.from(lost) : HUNG_UP);
  });
  setInterval(() => hasReaderDied() && stop.abort(HUNG_UP), HANG_UP_INTERVAL_MS).unref();
  return { stop: stop.signal, kill: kill.signal };
}
