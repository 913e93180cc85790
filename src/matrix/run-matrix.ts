// Runs what a plan still lacks, a few attempts at a time, and writes the reports.

import { join } from "node:path";
import { toProblem } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { createNotices } from "../output/notices.ts";
import { pluralize } from "../output/text.ts";
import { removeTree } from "../platform/remove-tree.ts";
import { type Attempt, runAttempt, type SharedByAttempts } from "./attempt.ts";
import { Budget } from "./budget.ts";
import {
  blameDirectory,
  clearDirectory,
  lockDirectory,
  SNAPSHOTS,
  SUPERSEDED,
  writeManifest,
} from "./directory.ts";
import type { Outcome } from "./formats.ts";
import { toAttemptKey } from "./names.ts";
import { openOutcomeLog } from "./outcomes.ts";
import { type MatrixRequest, planResumption, type Resumption, type SuitePlan } from "./plan.ts";
import { cancellationError } from "./preflight.ts";
import { MatrixProgress } from "./progress.ts";
import { collectResults } from "./report/collect.ts";
import { type Published, publish } from "./report/publish.ts";
import { copyWorkspace, type Workspace } from "./workspace.ts";

export interface Execution {
  jobs: number;
  retries: number;
  /** Whether stderr is a terminal that can redraw. */
  live: boolean;
  /** Called for each new outcome, once it is on the disk. */
  onOutcome(outcome: Outcome): void;
}

type Job = [attempt: Attempt, source: Workspace];

/** Attempts copy a snapshot, so that editing a program meanwhile changes none of them. */
async function takeSnapshots(
  attempts: readonly Attempt[],
  directory: string,
  stop: AbortSignal,
): Promise<Job[]> {
  const snapshots = new Map<Workspace, Workspace>();
  const jobs: Job[] = [];
  for (const attempt of attempts) {
    const { workspace } = attempt.pair;
    const snapshot =
      snapshots.get(workspace) ??
      (await copyWorkspace(workspace, join(directory, String(snapshots.size)), stop));
    snapshots.set(workspace, snapshot);
    jobs.push([attempt, snapshot]);
  }
  return jobs;
}

/** Returns the reason if some jobs were not run. A cap never stops an attempt that has started. */
async function runJobs(
  jobs: readonly Job[],
  workers: number,
  shared: SharedByAttempts,
  record: (outcome: Outcome) => Promise<void>,
): Promise<Problem | undefined> {
  const { interrupts, budget, progress } = shared;
  const interrupted = (): Problem | undefined =>
    interrupts.stop.aborted ? cancellationError(interrupts).problem : undefined;
  const queue = jobs.values();
  let halt: Problem | undefined;
  const worker = async (): Promise<void> => {
    for (const [attempt, source] of queue) {
      halt ??= interrupted() ?? budget.exhausted();
      if (halt) return;
      progress.started(attempt);
      try {
        const outcome = await runAttempt(attempt, source, shared);
        if (outcome) await record(outcome);
        else halt = interrupted();
        progress.ended(attempt, outcome);
      } catch (error) {
        halt = toProblem(blameDirectory(error));
        progress.ended(attempt, undefined);
      }
    }
  };
  await Promise.all(Array.from({ length: workers }, worker));
  return halt;
}

function announce({ attempts, warnings }: SuitePlan, { reuse }: Resumption): void {
  const notices = createNotices({ progress: true });
  const { reused, outdated, damaged } = reuse;
  for (const { message } of warnings) notices.warn(message);
  if (damaged > 0) notices.warn(`${pluralize(damaged, "damaged line")} moved to ${SUPERSEDED}.`);
  if (outdated > 0) {
    notices.info(`${pluralize(outdated, "outcome")} from before a change moved to ${SUPERSEDED}.`);
  }
  const toRun = attempts.length - reused.size;
  notices.info(`${pluralize(attempts.length, "attempt")}: ${reused.size} reused, ${toRun} to run.`);
}

async function runPending(
  plan: SuitePlan,
  { reuse }: Resumption,
  request: MatrixRequest,
  execution: Execution,
): Promise<Problem | undefined> {
  const { env, interrupts, out } = request;
  const pending = plan.attempts.filter((attempt) => !reuse.reused.has(toAttemptKey(attempt)));
  const budget = new Budget(request, reuse.spent);
  const counts = { total: plan.attempts.length, done: reuse.reused.size, failed: reuse.failed };
  await using log = await openOutcomeLog(out, reuse.kept);
  using progress = new MatrixProgress(counts, budget, execution.live);
  const { retries } = execution;
  const shared = { env, interrupts, out, budget, progress, retries, parallel: execution.jobs > 1 };
  const snapshots = join(out, SNAPSHOTS);
  clearDirectory(snapshots);
  try {
    const jobs = await takeSnapshots(pending, snapshots, interrupts.stop);
    return await runJobs(jobs, execution.jobs, shared, async (outcome) => {
      await log.append(outcome);
      execution.onOutcome(outcome);
    });
  } finally {
    removeTree(snapshots);
  }
}

/** Every pair of the plan must be ready. */
export async function runMatrix(
  plan: SuitePlan,
  request: MatrixRequest,
  execution: Execution,
): Promise<Published> {
  const { out } = request;
  using _ = lockDirectory(out);
  const resumption = planResumption(plan, request);
  writeManifest(out, resumption.manifest);
  announce(plan, resumption);
  const error = await runPending(plan, resumption, request, execution);
  using results = collectResults(
    [{ directory: out, manifest: resumption.manifest }],
    new Set(plan.attempts.map(toAttemptKey)),
  );
  return publish(results, out, { reused: resumption.reuse.reused.size, error });
}
