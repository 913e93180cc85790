// Brings a results directory up to date with a plan: works through the attempts that it lacks, a
// few at a time, and stores each outcome.

import { join } from "node:path";
import { problem, RunnerError, toProblem } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { findReset } from "../harness/reading/resets.ts";
import { createNotices } from "../output/notices.ts";
import { pluralize } from "../output/text.ts";
import { removeTree } from "../platform/remove-tree.ts";
import { Guardian } from "../process/guardian.ts";
import { type Backup, backUpOriginal } from "../workspace/backup.ts";
import { ByteStore } from "../workspace/byte-store.ts";
import type { Workspace } from "../workspace/copy.ts";
import { createPace } from "../workspace/walk.ts";
import { LONGEST_WAIT_MS, runAttempt, scoreAgain } from "./attempt/attempt.ts";
import { isVoid } from "./attempt/grade.ts";
import type { Attempt, SharedByAttempts } from "./attempt/work-site.ts";
import { addSpending, Budget, NOTHING_SPENT } from "./budget.ts";
import {
  blameDirectory,
  clearDirectory,
  SNAPSHOTS,
  SUPERSEDED,
  writeManifest,
} from "./directory.ts";
import type { Outcome } from "./formats.ts";
import { noteStep } from "./garbage.ts";
import { labelAttempt, toAttemptKey, toPairKey } from "./names.ts";
import { appendOutcome, OutcomeReader, openOutcomeLog } from "./outcomes.ts";
import { describeWork } from "./plan/dry-run.ts";
import { blamePair, type MatrixRequest, type SuitePlan, summarizeWarnings } from "./plan/plan.ts";
import { cancellationError } from "./plan/preflight.ts";
import { planResumption, type Resumption, reviewOutcomes, stopsAtPass } from "./plan/reuse.ts";
import { MatrixProgress } from "./progress.ts";
import type { RunFacts } from "./report/publish.ts";

/** After one of these codes, every other attempt of the cell would end the same way. */
const CELL_STOPPERS = ["HARNESS_NEEDS_AUTH", "HARNESS_NEEDS_CREDIT"] as const;

type FinishedMatrix = RunFacts & Pick<Resumption, "manifest">;

interface Job {
  attempt: Attempt;
  /** The job asks no model, so no cap holds it back. */
  isFree: boolean;
  do(): Promise<Outcome>;
}

/** Every pair of the plan must be ready, and the caller holds the lock of the directory. */
export async function runMatrix(plan: SuitePlan, request: MatrixRequest): Promise<FinishedMatrix> {
  using stored = new OutcomeReader(request.out);
  const review = planResumption(plan, stored, request);
  const { manifest, wanted, reused, rescored, toRun } = review;
  // A doubt about any pair whose agent is to run ends the command before anything is paid for.
  for (const { pair } of toRun)
    if (pair.plan.refusal) throw RunnerError.from(blamePair(pair, pair.plan.refusal));
  // The rewrite comes first, since a line that it migrates needs the manifest that it was stored with.
  if (review.decisions.size + review.damaged > 0) await stored.rewrite(review.kept);
  writeManifest(request.out, manifest);
  announce(plan, review, request);
  const error = await runPending(plan, review, stored, request);
  const { untilPass } = request;
  const isRedone = review.decisions
    .values()
    .some(({ action, stays }) => action === "score" || stays);
  if (isRedone || manifest.untilPass) {
    using latest = new OutcomeReader(request.out);
    const after = reviewOutcomes(latest, manifest.pairs);
    // An outcome stayed until its successor was on the disk, so that no interrupt could lose it.
    if (isRedone) await latest.rewrite(after.kept);
    if (manifest.untilPass && !untilPass && !stopsAtPass(after, manifest)) {
      manifest.untilPass = undefined;
      writeManifest(request.out, manifest);
    }
  }
  return { manifest, wanted, untilPass, error, reused: reused.length, rescored: rescored.length };
}

function announce(plan: SuitePlan, review: Resumption, request: MatrixRequest): void {
  const notices = createNotices({ progress: true });
  const { decisions, kept, strays, damaged, wanted, reused, rescored } = review;
  for (const message of summarizeWarnings(plan.warnings)) notices.warn(message);
  if (damaged > 0) notices.warn(`${pluralize(damaged, "damaged line")} moved to ${SUPERSEDED}.`);
  if (decisions.size > kept.size) {
    const moved = pluralize(decisions.size - kept.size, "outcome");
    notices.info(`${moved} that cannot be reused moved to ${SUPERSEDED}.`);
  }
  if (strays > 0)
    notices.info(
      `The reports leave out ${pluralize(strays, "outcome")} of cases or cells that the file no longer has. Put those back, and none is paid for again.`,
    );
  if (request.redo === "rerun" && !request.untilPass)
    notices.warn(
      "--rerun failed gives only failures another chance, so the pass rates will be too high.",
    );
  const work = describeWork(wanted.size, reused.length, rescored.length);
  notices.info(
    `${pluralize(wanted.size, "attempt")}: ${work}${request.untilPass ? " at most" : ""}.`,
  );
}

async function runPending(
  { hidden }: SuitePlan,
  review: Resumption,
  stored: OutcomeReader,
  request: MatrixRequest,
): Promise<Problem | undefined> {
  const { out, live, jobs } = request;
  const { reused, rescored } = review;
  const paid = [...reused, ...rescored].map(({ spent }) => spent);
  const budget = new Budget(request, paid.reduce(addSpending, NOTHING_SPENT));
  const failed = reused.filter(({ status }) => status === "failed").length;
  const counts = { total: review.wanted.size, done: reused.length, failed, errors: 0 };
  await using log = await openOutcomeLog(out);
  await using guardian = new Guardian();
  using progress = new MatrixProgress(counts, budget, live);
  const shared = { ...request, hidden, budget, progress, guardian, parallel: jobs > 1 };
  clearDirectory(join(out, SNAPSHOTS));
  try {
    const all = await prepareJobs(review, stored, shared);
    // No repeat starts beside one of its pair that may pass.
    const lines = request.untilPass
      ? [...Map.groupBy(all, ({ attempt }) => toPairKey(attempt)).values()]
      : all.map((job) => [job]);
    return await runJobs(lines, jobs, shared, {
      async record(outcome): Promise<void> {
        if (review.decisions.get(toAttemptKey(outcome))?.stays && isVoid(outcome))
          return progress.say(
            `${labelAttempt(outcome)} keeps its outcome: ${outcome.failureReason}`,
          );
        await appendOutcome(log, outcome);
        request.onOutcome(outcome);
      },
      skip({ attempt }): void {
        review.wanted.delete(toAttemptKey(attempt));
        progress.skip();
      },
    });
  } finally {
    removeTree(join(out, SNAPSHOTS));
  }
}

/** The jobs that only score again come first. */
async function prepareJobs(
  { decisions, rescored, toRun }: Resumption,
  stored: OutcomeReader,
  shared: SharedByAttempts,
): Promise<Job[]> {
  const jobs = rescored.map(({ attempt, span }): Job => {
    return { attempt, isFree: true, do: () => scoreAgain(attempt, stored.reread(span), shared) };
  });
  // Attempts copy a backup of their workspace, so that editing a program meanwhile changes none of them.
  const { out, progress, interrupts } = shared;
  const backups = new Map<Workspace, Promise<Backup>>();
  const [store, pace] = [
    new ByteStore(join(out, SNAPSHOTS, "originals")),
    createPace(interrupts.stop),
  ];
  for (const attempt of toRun) {
    const { workspace } = attempt.pair.files.source;
    progress.started(attempt);
    const original = await backups.getOrInsertComputed(workspace, () =>
      backUpOriginal(
        workspace,
        store,
        progress.count(attempt, "reading", workspace.entries.length, pace),
      ),
    );
    progress.ended(attempt, undefined);
    const decided = decisions.get(toAttemptKey(attempt));
    const earlier = decided?.stays ? decided.status : undefined;
    jobs.push({
      attempt,
      isFree: false,
      do: () => runAttempt(attempt, original, earlier, shared),
    });
  }
  return jobs;
}

/**
 * The jobs of one line run one after another, and a pass makes its paid ones needless. Returns the
 * reason if some jobs were not done. A cap never stops an attempt that has started.
 */
async function runJobs(
  lines: Job[][],
  workers: number,
  { interrupts, budget, progress }: SharedByAttempts,
  { record, skip }: { record(outcome: Outcome): Promise<void>; skip(job: Job): void },
): Promise<Problem | undefined> {
  const interrupted = (): Problem | undefined =>
    interrupts.stop.aborted ? cancellationError(interrupts).problem : undefined;
  let taken = 0;
  const stoppedCells = new Map<string, Problem>();
  let halt: Problem | undefined;
  let firstSkip: Problem | undefined;

  async function carryOut({ attempt, do: work }: Job, rest: Job[]): Promise<void> {
    const outcome = await work();
    await record(outcome);
    const { needed = [], needless = [] } = Object.groupBy(rest, ({ isFree }) =>
      outcome.passed && !isFree ? "needless" : "needed",
    );
    needless.forEach(skip);
    // The rest waits behind the other lines, so that a matrix that stops early has tried every pair.
    if (needed.length > 0) lines.push(needed);
    progress.ended(attempt, outcome);
    const stop = !stoppedCells.has(attempt.cell) && describeStop(outcome);
    if (!stop) return;
    stoppedCells.set(attempt.cell, stop);
    progress.say(`Cell ${attempt.cell} starts no more attempts: ${stop.message} ${stop.action}`);
  }

  async function worker(): Promise<void> {
    while (taken < lines.length) {
      const [job, ...rest] = lines[taken++] ?? [];
      if (!job) continue;
      const stopped = stoppedCells.get(job.attempt.cell);
      firstSkip ??= stopped;
      if (stopped) continue;
      halt ??= interrupted() ?? (job.isFree ? undefined : budget.exhausted());
      if (halt) return;
      noteStep();
      progress.started(job.attempt);
      await carryOut(job, rest).catch((error) => {
        halt = interrupted() ?? toProblem(blameDirectory(error));
        progress.ended(job.attempt, undefined);
      });
    }
  }
  await Promise.all(Array.from({ length: workers }, worker));
  return halt ?? interrupted() ?? firstSkip;
}

function describeStop({
  cell,
  status,
  failureCode,
  failureReason,
  result,
}: Outcome): Problem | undefined {
  const reason = `Cell ${cell} was stopped: ${failureReason}`;
  const error = status === "error" ? result?.error : undefined;
  if (error && (findReset(error) ?? 0) - Date.now() > LONGEST_WAIT_MS) {
    const action = `Repeat the command after ${error.details?.resetsAt}, when the provider's limit resets, to finish the rest.`;
    return { ...error, action, details: { ...error.details, reason, cell } };
  }
  const code = CELL_STOPPERS.find((stopper) => stopper === failureCode);
  const action = "Mend its key or its credit, then repeat the command to finish the rest.";
  return code && problem(code, { reason, action, cell });
}
