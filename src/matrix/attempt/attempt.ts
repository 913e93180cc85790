// One attempt: a fresh copy of the workspace, the set-up, the agent, the check, and any retries.
// It replaces the attempt's directory among the results, and returns the outcome for its caller to store.
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { interrupted, toProblem } from "../../contract/errors.ts";
import type { RunResult } from "../../contract/result.ts";
import { formatSeconds } from "../../output/text.ts";
import { unlessAborted } from "../../platform/clock.ts";
import { chooseWaitMs } from "../../run/waits.ts";
import { copyWorkspace, type Workspace } from "../../workspace/copy.ts";
import { addSpending, NOTHING_SPENT, toSpending } from "../budget.ts";
import { blameDirectory, clearDirectory } from "../directory.ts";
import { OUTCOME_FORMAT, type Outcome, type Provenance, type StoredOutcome } from "../formats.ts";
import { labelAttempt, toAttemptPath } from "../names.ts";
import type { ReadyPair } from "../plan/preflight.ts";
import { type AgentRun, runAgent } from "./agent-run.ts";
import { scoreWorkspace } from "./check.ts";
import { type Grade, gradeProblem, isCheckable } from "./grade.ts";
import { setUp } from "./suite-command.ts";
import { type Attempt, type SharedByAttempts, WorkSite } from "./work-site.ts";

const NO_RUN = { result: null, toolCalls: [] };

/** Throws if it is interrupted. The attempt then has no outcome, and the next command runs it anew. */
export async function runAttempt(
  attempt: Attempt,
  source: Workspace,
  shared: SharedByAttempts,
): Promise<Outcome> {
  const { stop } = shared.interrupts;
  const { pair, ...name } = attempt;
  const { fingerprint, digests } = pair.record;
  const directory = join(shared.out, toAttemptPath(attempt));
  clearAttempt(directory);
  let spent = NOTHING_SPENT;
  for (let retries = 0; ; retries++) {
    const run = await tryOnce(attempt, source, directory, shared);
    const { result, toolCalls, grade } = run;
    spent = addSpending(spent, toSpending(result?.usage));
    const isRetried = await awaitRetry(attempt, run, retries, shared);
    if (stop.aborted) throw interrupted(stop);
    if (isRetried) {
      renameSync(directory, `${directory}.try-${retries + 1}`);
      continue;
    }
    return {
      schema: OUTCOME_FORMAT,
      ...name,
      ...grade,
      fingerprint,
      digests,
      provenance: describeProvenance(pair, result),
      result,
      toolCalls,
      retries,
      spent,
    };
  }
}

/** Removes what an earlier command left of this attempt and its retries. */
function clearAttempt(directory: string): void {
  const stale = [directory];
  while (existsSync(`${directory}.try-${stale.length}`)) {
    stale.push(`${directory}.try-${stale.length}`);
  }
  for (const path of stale.reverse()) clearDirectory(path);
}

async function tryOnce(
  attempt: Attempt,
  source: Workspace,
  directory: string,
  shared: SharedByAttempts,
): Promise<AgentRun> {
  const { stop } = shared.interrupts;
  let run: AgentRun | undefined;
  try {
    mkdirSync(directory, { recursive: true });
    using site = new WorkSite(attempt, shared);
    const context = { ...shared, attempt, site, directory };
    await copyWorkspace(source, site.workspace, stop);
    if (stop.aborted) throw interrupted(stop);
    const failedSetup = await setUp(context);
    run = failedSetup ? { ...NO_RUN, grade: failedSetup } : await runAgent(context);
    if (!run.grade.passed || !attempt.pair.files.check) {
      await site.moveInto(directory);
      return run;
    }
    // The workspace is kept before the check can change it, so that a later check scores the same work.
    await site.keepIn(directory);
    return { ...run, grade: await scoreWorkspace(context).catch(blameCheckingMachine) };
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
  progress.doing(attempt, "retrying");
  progress.say(`${labelAttempt(attempt)}: ${error.code}, retrying in ${formatSeconds(waitMs)}`);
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
      ? await scoreKeptWorkspace(attempt, result.cwd.path, shared).catch(blameCheckingMachine)
      : {};
  const { fingerprint, digests } = attempt.pair.record;
  // Every other digest stays, since the agent's run is still the same one.
  const updated = { ...outcome.digests, check: digests.check };
  return { ...JSON.parse(text), ...grade, fingerprint, digests: updated };
}

async function scoreKeptWorkspace(
  attempt: Attempt,
  earlierWorkspace: string,
  shared: SharedByAttempts,
): Promise<Grade> {
  const { stop } = shared.interrupts;
  const directory = join(shared.out, toAttemptPath(attempt));
  rmSync(join(directory, "check.log"), { force: true });
  using site = new WorkSite(attempt, shared, earlierWorkspace);
  await site.restoreFrom(directory);
  if (stop.aborted) throw interrupted(stop);
  return await scoreWorkspace({ ...shared, attempt, site, directory });
}

/** Makes a failure of the machine the attempt's error. Any other error is thrown, and ends the command. */
function blameMachine(error: unknown): Grade {
  const problem = toProblem(error);
  if (problem.code !== "HOST_FAILED") throw error;
  return gradeProblem(problem);
}

/** For a failure during the check. Its `check` field lets the next command only score again. */
function blameCheckingMachine(error: unknown): Grade {
  return { ...blameMachine(error), check: { exitCode: null, output: "" } };
}
