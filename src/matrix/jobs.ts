// Works through attempts a few at a time, and decides which of them may still start.
import { problem, toProblem } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { noteStep } from "../platform/young-garbage.ts";
import type { Attempt, SharedByAttempts } from "./attempt/context.ts";
import { blameDirectory } from "./directory.ts";
import type { Outcome } from "./formats.ts";
import { cancellationError } from "./plan/preflight.ts";

/** Every other attempt of the cell would end the same way. */
const CELL_STOPPERS = ["HARNESS_NEEDS_AUTH", "HARNESS_NEEDS_CREDIT"] as const;

export interface Job {
  attempt: Attempt;
  /** It asks no model, so that no cap holds it back. */
  isFree: boolean;
  do(): Promise<Outcome>;
}

function describeStop({ cell, failureCode, failureReason }: Outcome): Problem | undefined {
  const code = CELL_STOPPERS.find((stopper) => stopper === failureCode);
  const action = "Mend its key or its credit, then repeat the command to finish the rest.";
  return (
    code && problem(code, { reason: `Cell ${cell} was stopped: ${failureReason}`, action, cell })
  );
}

/** Returns the reason if some jobs were not done. A cap never stops an attempt that has started. */
export async function runJobs(
  jobs: readonly Job[],
  workers: number,
  { interrupts, budget, progress }: SharedByAttempts,
  record: (outcome: Outcome) => Promise<void>,
): Promise<Problem | undefined> {
  const interrupted = (): Problem | undefined =>
    interrupts.stop.aborted ? cancellationError(interrupts).problem : undefined;
  const queue = jobs.values();
  const stoppedCells = new Map<string, Problem>();
  let halt: Problem | undefined;
  let firstSkip: Problem | undefined;

  async function carryOut({ attempt, do: work }: Job): Promise<void> {
    const outcome = await work();
    await record(outcome);
    progress.ended(attempt, outcome);
    const stop = !stoppedCells.has(attempt.cell) && describeStop(outcome);
    if (!stop) return;
    stoppedCells.set(attempt.cell, stop);
    progress.say(`Cell ${attempt.cell} starts no more attempts: ${stop.message}`);
  }

  async function worker(): Promise<void> {
    for (const job of queue) {
      const stopped = stoppedCells.get(job.attempt.cell);
      firstSkip ??= stopped;
      if (stopped) continue;
      halt ??= interrupted() ?? (job.isFree ? undefined : budget.exhausted());
      if (halt) return;
      noteStep();
      progress.started(job.attempt);
      await carryOut(job).catch((error) => {
        halt = interrupted() ?? toProblem(blameDirectory(error));
        progress.ended(job.attempt, undefined);
      });
    }
  }
  await Promise.all(Array.from({ length: workers }, worker));
  return halt ?? firstSkip;
}
