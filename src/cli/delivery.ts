// How long a command waits for the readers of its output, and what a lost result does to its exit.

import { errorTable } from "../contract/error-table.ts";
import { describeFailedWrite, describeSlowReader } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { toMilliseconds } from "../contract/setting-kinds.ts";
import type { OutputMode } from "../contract/settings.ts";
import { printProblem } from "../output/print.ts";
import { stderr, stdout } from "../output/sink.ts";
import { type ClockTimer, startTimer } from "../platform/clock.ts";

let deadline: ClockTimer | undefined;
let impatience: Problem | undefined;

/** From now on a stalled reader is not waited for. `why` is the error if that loses any stdout. */
export function giveUpOnReaders(why: Problem): void {
  impatience ??= why;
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
export function explainLoss(): Problem | undefined {
  const code = stdout.failure;
  if (!code || code === "EPIPE") return undefined;
  if (code === "STALLED") return impatience;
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
  const isTold = mode === "human" && lost?.exitCode === exitCode;
  if (lost && !isTold) printProblem(lost);
  await stderr.drained();
  return exitCode || (lost?.exitCode ?? 0);
}
