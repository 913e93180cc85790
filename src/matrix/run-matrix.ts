// Brings a results directory up to date with a plan.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { createNotices } from "../output/notices.ts";
import { pluralize } from "../output/text.ts";
import { memoize } from "../platform/memoize.ts";
import { removeTree } from "../platform/remove-tree.ts";
import { noteStep } from "../platform/young-garbage.ts";
import { Guardian } from "../process/guardian.ts";
import { runAttempt, scoreAgain } from "./attempt/attempt.ts";
import type { Attempt, SharedByAttempts } from "./attempt/context.ts";
import { addSpending, Budget, NOTHING_SPENT } from "./budget.ts";
import { clearDirectory, OUTCOMES, SNAPSHOTS, SUPERSEDED, writeManifest } from "./directory.ts";
import type { Manifest, Outcome } from "./formats.ts";
import { type Job, runJobs } from "./jobs.ts";
import { toAttemptKey } from "./names.ts";
import { OutcomeReader, openOutcomeLog, rewriteOutcomes } from "./outcomes.ts";
import { describeWork } from "./plan/dry-run.ts";
import {
  blamePair,
  indexPairs,
  type MatrixRequest,
  planResumption,
  type Resumption,
  type SuitePlan,
  summarizeWarnings,
} from "./plan/plan.ts";
import { reviewOutcomes } from "./plan/reuse.ts";
import { MatrixProgress } from "./progress.ts";
import type { RunFacts } from "./report/publish.ts";
import { copyWorkspace, type Workspace } from "./workspace.ts";

export interface Execution {
  jobs: number;
  retries: number;
  /** Called for each new outcome, once it is on the disk. */
  onOutcome(outcome: Outcome): void;
}

/** All that the reports need. The plan is far larger, and can go before they are written. */
export interface FinishedMatrix extends RunFacts {
  manifest: Manifest;
  /** The keys of the attempts that the command was to complete. */
  scope: Set<string>;
}

/** Attempts copy a snapshot, so that editing a program meanwhile changes none of them. */
async function prepareRuns(attempts: readonly Attempt[], shared: SharedByAttempts): Promise<Job[]> {
  const snapshots = new Map<Workspace, Workspace>();
  const jobs: Job[] = [];
  for (const attempt of attempts) {
    noteStep();
    const { workspace } = attempt.pair.files.source;
    const path = join(shared.out, SNAPSHOTS, String(snapshots.size));
    const snapshot = await memoize(snapshots, workspace, () =>
      copyWorkspace(workspace, path, shared.interrupts.stop),
    );
    jobs.push({ attempt, isFree: false, do: () => runAttempt(attempt, snapshot, shared) });
  }
  return jobs;
}

function checkPending({ attempts }: SuitePlan, { fates }: Resumption): void {
  for (const attempt of attempts) {
    const { refusal } = attempt.pair.plan;
    if (refusal && (fates.get(toAttemptKey(attempt))?.action ?? "run") === "run")
      throw RunnerError.from(blamePair(attempt, refusal));
  }
}

function announce(plan: SuitePlan, review: Resumption): void {
  const notices = createNotices({ progress: true });
  const { fates, kept, damaged, reused, rescored } = review;
  for (const message of summarizeWarnings(plan.warnings)) notices.warn(message);
  if (damaged > 0) notices.warn(`${pluralize(damaged, "damaged line")} moved to ${SUPERSEDED}.`);
  if (fates.size > kept.size) {
    const moved = pluralize(fates.size - kept.size, "outcome");
    notices.info(`${moved} that cannot be reused moved to ${SUPERSEDED}.`);
  }
  const total = plan.attempts.length;
  notices.info(
    `${pluralize(total, "attempt")}: ${describeWork(total, reused.length, rescored.length)}.`,
  );
}

/** `earlier` reads the lines that the review found. */
async function runPending(
  plan: SuitePlan,
  review: Resumption,
  earlier: OutcomeReader,
  request: MatrixRequest,
  { jobs, retries, onOutcome }: Execution,
): Promise<Problem | undefined> {
  const { env, interrupts, out, live } = request;
  const { reused, rescored } = review;
  const paid = [...reused, ...rescored].map(({ spent }) => spent);
  const budget = new Budget(request, paid.reduce(addSpending, NOTHING_SPENT));
  const failed = reused.filter(({ status }) => status === "failed").length;
  const counts = { total: plan.attempts.length, done: reused.length, failed, errors: 0 };
  await using log = await openOutcomeLog(out);
  await using keeper = new Guardian();
  using progress = new MatrixProgress(counts, budget, live);
  const { hidden } = plan;
  const shared = {
    env,
    hidden,
    interrupts,
    out,
    budget,
    progress,
    keeper,
    retries,
    parallel: jobs > 1,
  };

  const [scorings, runs]: [Job[], Attempt[]] = [[], []];
  for (const attempt of plan.attempts) {
    const fate = review.fates.get(toAttemptKey(attempt));
    if (!fate || fate.action === "run") runs.push(attempt);
    else if (fate.action === "score")
      scorings.push({
        attempt,
        isFree: true,
        do: () => scoreAgain(attempt, earlier.reread(fate.span), shared),
      });
  }
  clearDirectory(join(out, SNAPSHOTS));
  try {
    return await runJobs(
      [...scorings, ...(await prepareRuns(runs, shared))],
      jobs,
      shared,
      async (outcome) => {
        await log.append(outcome);
        onOutcome(outcome);
      },
    );
  } finally {
    removeTree(join(out, SNAPSHOTS));
  }
}

/** Every pair of the plan must be ready, and the caller holds the lock of the directory. */
export async function runMatrix(
  plan: SuitePlan,
  request: MatrixRequest,
  execution: Execution,
): Promise<FinishedMatrix> {
  const { out } = request;
  const review = planResumption(plan, request);
  checkPending(plan, review);
  const { manifest, wanted: scope, reused, rescored } = review;
  // It goes on reading the file that the rewrite replaces.
  using earlier = new OutcomeReader(out);
  // The rewrite comes first, since it saves from the earlier manifest what released outcomes lack.
  if (existsSync(join(out, OUTCOMES))) await rewriteOutcomes(out, review.kept);
  writeManifest(out, manifest);
  announce(plan, review);
  const error = await runPending(plan, review, earlier, request, execution);
  // An outcome stayed until its new score was on the disk, so that no interrupt could lose the run.
  if (rescored.length > 0)
    await rewriteOutcomes(out, reviewOutcomes(out, { pairs: indexPairs(manifest.pairs) }).kept);
  return { manifest, scope, error, reused: reused.length, rescored: rescored.length };
}
