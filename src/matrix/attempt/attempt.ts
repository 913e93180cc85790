// One attempt: a fresh copy of the workspace, the set-up, the agent, the check, and any retries.
// It replaces the attempt's directory among the results, and returns the outcome for its caller to store.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { interrupted, toProblem } from "../../contract/errors.ts";
import type { RunResult } from "../../contract/result.ts";
import { describeNextTry } from "../../output/tries.ts";
import { unlessAborted } from "../../platform/clock.ts";
import { chooseWaitMs } from "../../run/waits.ts";
import type { Backup } from "../../workspace/backup.ts";
import { addSpending, NOTHING_SPENT, toSpending } from "../budget.ts";
import { blameDirectory, clearDirectory } from "../directory.ts";
import { OUTCOME_FORMAT, type Outcome, type Provenance, type StoredOutcome } from "../formats.ts";
import { labelAttempt, toAttemptPath } from "../names.ts";
import type { ReadyPair } from "../plan/preflight.ts";
import { type AgentRun, runAgent } from "./agent-run.ts";
import { scoreWorkspace } from "./check.ts";
import { type Grade, gradeError, gradeProblem, isCheckable, isVoid } from "./grade.ts";
import { setUp } from "./suite-command.ts";
import { type Attempt, type SharedByAttempts, WorkSite } from "./work-site.ts";

const NO_RUN = { result: null, toolCalls: [] };
/** In the grade of a check that did not end. It lets the next command only score again. */
const NO_VERDICT = { check: { exitCode: null, output: "" } };
const CHECK_INTERRUPTED = gradeError("CANCELLED", "The check was interrupted.");

/** Long enough for the five hours after which a subscription's limit resets. */
export const LONGEST_WAIT_MS = 6 * 3_600_000;

/**
 * Throws if it is interrupted before its agent's work is listed. `earlier` is the status of an outcome
 * that it has already, which keeps its files unless the new one can take its place.
 */
export async function runAttempt(
  attempt: Attempt,
  original: Backup,
  earlier: Outcome["status"] | undefined,
  shared: SharedByAttempts,
): Promise<Outcome> {
  const { stop } = shared.interrupts;
  const { pair, ...name } = attempt;
  const { fingerprint, digests } = pair.record;
  const home = join(shared.out, toAttemptPath(attempt));
  const directory = earlier ? `${home}.rerun` : home;
  clearAttempt(home, earlier !== undefined);
  let spent = NOTHING_SPENT;
  for (let retries = 0; ; retries++) {
    const run = await tryOnce(attempt, original, directory, retries < shared.retries, shared);
    const { error: _, grade, ...kept } = run;
    spent = addSpending(spent, toSpending(run.result?.usage));
    if (await awaitRetry(attempt, run, retries, shared)) {
      if (stop.aborted) throw interrupted(stop);
      renameSync(directory, `${home}.try-${retries + 1}`);
      continue;
    }
    if (earlier && !isVoid(grade)) {
      clearDirectory(home);
      renameSync(directory, home);
    }
    const made = { fingerprint, digests, provenance: describeProvenance(pair, run.result) };
    const rerun = earlier === "failed" || undefined;
    return { schema: OUTCOME_FORMAT, ...name, ...grade, ...made, ...kept, retries, spent, rerun };
  }
}

/** Removes what an earlier command left of this attempt and its retries. */
function clearAttempt(home: string, sparesHome: boolean): void {
  const tries: string[] = [];
  while (existsSync(`${home}.try-${tries.length + 1}`))
    tries.push(`${home}.try-${tries.length + 1}`);
  for (const path of [...tries.reverse(), `${home}.rerun`]) clearDirectory(path);
  if (!sparesHome) clearDirectory(home);
}

async function tryOnce(
  attempt: Attempt,
  original: Backup,
  directory: string,
  hasRetry: boolean,
  shared: SharedByAttempts,
): Promise<AgentRun> {
  const { files, task } = attempt.pair;
  const { stop } = shared.interrupts;
  let run: AgentRun | undefined;
  try {
    mkdirSync(directory, { recursive: true });
    using site = new WorkSite(attempt, shared);
    const context = { ...shared, attempt, site, directory };
    await site.fill(files.source.workspace.root, original);
    const failedSetup = await setUp(context);
    if ((files.setup || task.texts) && !failedSetup) await site.noteStart();
    run = failedSetup ? { ...NO_RUN, grade: failedSetup } : await runAgent(context, hasRetry);
    if (stop.aborted) throw interrupted(stop);
    const isChecked = run.grade.passed && files.check !== undefined;
    if (isChecked) {
      // What the check changes is taken back, so that a later check scores the same work.
      await site.noteEnd();
      run.grade = await scoreWorkspace(context, run.result?.changes).catch((error) =>
        // The run is paid for, so an interrupt costs only its check.
        stop.aborted ? { ...CHECK_INTERRUPTED, ...NO_VERDICT } : blameCheckingMachine(error),
      );
    }
    await site.keepIn(directory, isChecked);
    return run;
  } catch (error) {
    return { ...(run ?? NO_RUN), grade: blameMachine(blameDirectory(error)) };
  }
}

/** Waits, and says whether a retry may then start. */
async function awaitRetry(
  attempt: Attempt,
  { error, grade }: AgentRun,
  retries: number,
  shared: SharedByAttempts,
): Promise<boolean> {
  const { budget, progress, interrupts } = shared;
  if (!error?.retryable || grade.status !== "error") return false;
  if (retries === shared.retries || budget.exhausted()) return false;
  const waitMs = chooseWaitMs(error, retries);
  if (waitMs > LONGEST_WAIT_MS) return false;
  const until = new Date(Date.now() + waitMs).toJSON();
  const next = { retry: retries + 1, maxRetries: shared.retries, until, error };
  progress.doing(attempt, `waiting until ${until.replace(/\.\d+/, "")}`);
  progress.say(
    `${labelAttempt(attempt)}: ${describeNextTry({ kind: "retry.scheduled", ...next })}`,
  );
  await unlessAborted(interrupts.stop, Bun.sleep(waitMs));
  // Other attempts may have used up the budget during the wait.
  return !budget.exhausted();
}

function describeProvenance({ plan, settings }: ReadyPair, result: RunResult | null): Provenance {
  const mode = settings().given.get("permission_mode")?.value;
  return {
    harnessVersion: result?.adapter.harnessVersion ?? plan.harnessVersion,
    model: result?.model ?? null,
    kernelSha256: plan.kernel.sha256,
    librarySha256: plan.kernel.library?.sha256 ?? null,
    permissionMode: mode === undefined ? null : String(mode),
    confined: plan.bwrap !== undefined,
  };
}

/** The stored outcome with the grade of today's check. `text` is its whole line. */
export async function scoreAgain(
  attempt: Attempt,
  { outcome, text }: { outcome: StoredOutcome; text: string },
  shared: SharedByAttempts,
): Promise<Outcome> {
  const { result } = outcome;
  const grade =
    result && isCheckable(outcome)
      ? await scoreKeptWorkspace(attempt, result, shared).catch(blameCheckingMachine)
      : {};
  const { fingerprint, digests } = attempt.pair.record;
  // Every other digest stays, since the agent's run is still the same one.
  const updated = { ...outcome.digests, check: digests.check };
  return { ...JSON.parse(text), ...grade, fingerprint, digests: updated };
}

async function scoreKeptWorkspace(
  attempt: Attempt,
  { cwd, changes }: NonNullable<StoredOutcome["result"]>,
  shared: SharedByAttempts,
): Promise<Grade> {
  const directory = join(shared.out, toAttemptPath(attempt));
  rmSync(join(directory, "check.log"), { force: true });
  using site = new WorkSite(attempt, shared, cwd.path);
  const loss = await site.restoreFrom(directory);
  if (!loss) return await scoreWorkspace({ ...shared, attempt, site, directory }, changes);
  const { stop } = shared.interrupts;
  if (stop.aborted) throw interrupted(stop);
  site.markInexact(directory, loss);
  const reason = `The kept workspace cannot be copied whole, so the next command runs the agent again. ${loss}`;
  return gradeError("HOST_FAILED", reason);
}

/** Makes a failure of the machine the attempt's error. Any other error is thrown, and ends the command. */
function blameMachine(error: unknown): Grade {
  const problem = toProblem(error);
  if (problem.code !== "HOST_FAILED") throw error;
  return gradeProblem(problem);
}

function blameCheckingMachine(error: unknown): Grade {
  return { ...blameMachine(error), ...NO_VERDICT };
}
