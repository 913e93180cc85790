// Brings a results directory up to date with a plan: works through the attempts that it lacks, a
// few at a time, and stores each outcome.

import { appendFileSync } from "node:fs";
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
import * as results from "./directory.ts";
import type { Outcome } from "./formats.ts";
import { noteStep } from "./garbage.ts";
import { labelAttempt, toAttemptKey, toPairKey } from "./names.ts";
import { describeWork } from "./plan/dry-run.ts";
import { blamePair, type MatrixRequest, type SuitePlan, summarizeWarnings } from "./plan/plan.ts";
import { cancellationError } from "./plan/preflight.ts";
import {
  type Job,
  planResumption,
  type Resumption,
  reviewOutcomes,
  stopsAtPass,
} from "./plan/reuse.ts";
import { MatrixProgress } from "./progress.ts";
import type { RunFacts } from "./report/publish.ts";

/** After one of these codes, every other attempt of the cell would end the same way. */
const CELL_STOPPERS = ["HARNESS_NEEDS_AUTH", "HARNESS_NEEDS_CREDIT"] as const;

type FinishedMatrix = RunFacts & Pick<Resumption, "manifest">;

/** Every pair of the plan must be ready, and the caller holds the lock of the directory. */
export async function runMatrix(plan: SuitePlan, request: MatrixRequest): Promise<FinishedMatrix> {
  using stored = new results.OutcomeReader(request.out);
  const review = planResumption(plan, stored, request);
  const { manifest, wanted, reused, rescored, toRun } = review;
  // A doubt about any pair whose agent is to run ends the command before anything is paid for.
  for (const { pair } of toRun.map(({ attempt }) => attempt))
    if (pair.plan.refusal) throw RunnerError.from(blamePair(pair, pair.plan.refusal));
  // The rewrite comes first, since a line that it migrates needs the manifest that it was stored with.
  if (review.decisions.size + review.damaged > 0) await stored.rewrite(review.kept);
  results.writeManifest(request.out, manifest);
  announce(plan, review, request);
  const error = await runPending(plan, review, stored, request);
  const { untilPass } = request;
  const isRedone = review.decisions.values().some((one) => one.action === "score" || one.stays);
  if (isRedone || manifest.untilPass) {
    using latest = new results.OutcomeReader(request.out);
    const after = reviewOutcomes(latest, manifest.pairs);
    // An outcome stayed until its successor was on the disk, so that no interrupt could lose it.
    if (isRedone) await latest.rewrite(after.kept);
    if (manifest.untilPass && !untilPass && !stopsAtPass(after, manifest)) {
      manifest.untilPass = undefined;
      results.writeManifest(request.out, manifest);
    }
  }
  return { manifest, wanted, untilPass, error, reused: reused.length, rescored: rescored.length };
}

function announce(plan: SuitePlan, review: Resumption, request: MatrixRequest): void {
  const notices = createNotices({ progress: true });
  const { decisions, kept, strays, damaged, wanted, reused, rescored } = review;
  for (const message of summarizeWarnings(plan.warnings)) notices.warn(message);
  if (damaged > 0)
    notices.warn(`${pluralize(damaged, "damaged line")} moved to ${results.SUPERSEDED}.`);
  if (decisions.size > kept.size) {
    const moved = pluralize(decisions.size - kept.size, "outcome");
    notices.info(`${moved} that cannot be reused moved to ${results.SUPERSEDED}.`);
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
  const bound = request.untilPass ? " at most" : "";
  notices.info(`${pluralize(wanted.size, "attempt")}: ${work}${bound}.`);
}

async function runPending(
  { hidden }: SuitePlan,
  review: Resumption,
  stored: results.OutcomeReader,
  request: MatrixRequest,
): Promise<Problem | undefined> {
  const { out, live, jobs, interrupts } = request;
  const { reused, rescored, toRun, wanted } = review;
  const paid = [...reused, ...rescored].flatMap(({ earlier }) => earlier?.spent ?? []);
  const budget = new Budget(request, paid.reduce(addSpending, NOTHING_SPENT));
  const failed = reused.filter(({ earlier }) => earlier?.status === "failed").length;
  const counts = { total: wanted.size, done: reused.length, failed, errors: 0 };
  await using log = await results.openOutcomeLog(out);
  await using guardian = new Guardian();
  using progress = new MatrixProgress(counts, budget, live);
  const shared = { ...request, hidden, budget, progress, guardian, parallel: jobs > 1 };
  const snapshots = join(out, results.SNAPSHOTS);
  results.clearDirectory(snapshots);
  using _ = { [Symbol.dispose]: () => removeTree(snapshots) };

  // Attempts copy a backup of their workspace, so that editing a program meanwhile changes none of them.
  const backups = new Map<Workspace, Promise<Backup>>();
  const store = new ByteStore(join(snapshots, "originals"));
  const pace = createPace(interrupts.stop);
  const backUp = (attempt: Attempt): Promise<Backup> =>
    backups.getOrInsertComputed(attempt.pair.files.source.workspace, (own) =>
      backUpOriginal(own, store, progress.count(attempt, "reading", own.entries.length, pace)),
    );
  for (const { attempt } of toRun) {
    progress.started(attempt);
    await backUp(attempt);
    progress.ended(attempt, undefined);
  }

  return await runJobs(review, shared, async ({ attempt, earlier }) => {
    const status = earlier?.stays ? earlier.status : undefined;
    const outcome = await (earlier?.action === "score"
      ? scoreAgain(attempt, stored.reread(earlier.span), shared)
      : runAttempt(attempt, await backUp(attempt), status, shared));
    if (earlier?.stays && isVoid(outcome)) {
      progress.say(`${labelAttempt(outcome)} keeps its outcome: ${outcome.failureReason}`);
      return outcome;
    }
    appendFileSync(log.fd, `${JSON.stringify(outcome)}\n`);
    await log.datasync();
    request.onOutcome(outcome);
    return outcome;
  });
}

/** A job that only scores again asks no model, so it comes first, and no cap holds it back. */
function isFree({ earlier }: Job): boolean {
  return earlier?.action === "score";
}

/** Returns the reason if some jobs were not done. A cap never stops an attempt that has started. */
async function runJobs(
  { rescored, toRun, wanted }: Resumption,
  { interrupts, budget, progress, jobs: workers, untilPass }: SharedByAttempts & MatrixRequest,
  work: (job: Job) => Promise<Outcome>,
): Promise<Problem | undefined> {
  // The jobs of one line run one after another, so that no repeat starts beside one that may pass.
  const toLine = (job: Job): unknown => (untilPass ? toPairKey(job.attempt) : job);
  const lines = [...Map.groupBy([...rescored, ...toRun], toLine).values()];
  const interrupted = (): Problem | undefined =>
    interrupts.stop.aborted ? cancellationError(interrupts).problem : undefined;
  let taken = 0;
  const stoppedCells = new Map<string, Problem>();
  let halt: Problem | undefined;
  let firstSkip: Problem | undefined;

  async function carryOut(job: Job, rest: Job[]): Promise<void> {
    const { attempt } = job;
    const outcome = await work(job);
    // A pass makes the paid jobs of its line needless.
    const { needed = [], needless = [] } = Object.groupBy(rest, (one) =>
      outcome.passed && !isFree(one) ? "needless" : "needed",
    );
    for (const one of needless) {
      wanted.delete(toAttemptKey(one.attempt));
      progress.skip();
    }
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
      const stopped = job && stoppedCells.get(job.attempt.cell);
      firstSkip ??= stopped;
      if (!job || stopped) continue;
      halt ??= interrupted() ?? (isFree(job) ? undefined : budget.exhausted());
      if (halt) return;
      noteStep();
      progress.started(job.attempt);
      await carryOut(job, rest).catch((error) => {
        halt = interrupted() ?? toProblem(results.blameDirectory(error));
        progress.ended(job.attempt, undefined);
      });
    }
  }
  await Promise.all(Array.from({ length: workers }, worker));
  return halt ?? interrupted() ?? firstSkip;
}

function describeStop(outcome: Outcome): Problem | undefined {
  const { cell, status, failureCode, failureReason, result } = outcome;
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
