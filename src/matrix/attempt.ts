// One attempt: a fresh copy of the workspace, an ordinary run in it, any retries, and the check.
import { existsSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import type { Problem, RunResult } from "../contract/result.ts";
import { type Setting, Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { listSecrets } from "../harness/auth/route.ts";
import { Redactor } from "../platform/redaction.ts";
import { unlessAborted } from "../platform/timers.ts";
import { executeRun, isResult } from "../run/execute.ts";
import { AttemptLog } from "./attempt-log.ts";
import { addSpending, type Budget, NOTHING_SPENT, toSpending } from "./budget.ts";
import { type Checked, runCheck } from "./check.ts";
import { clearDirectory } from "./directory.ts";
import { OUTCOME_FORMAT, type Outcome } from "./formats.ts";
import { type AttemptName, toAttemptPath } from "./names.ts";
import { type ReadyPair, type Surroundings, warnOfCase } from "./preflight.ts";
import type { MatrixProgress } from "./progress.ts";
import { copyWorkspace, type Workspace } from "./workspace.ts";

const FIRST_BACKOFF_MS = 1000;
const LONGEST_BACKOFF_MS = 60_000;
const MAX_CHECK_OUTPUT_CHARACTERS = 4000;

/** Keeps git in a copy from finding the repository that the results directory lies in. */
const GIT_CEILING = "GIT_CEILING_DIRECTORIES";

export interface Attempt extends AttemptName {
  pair: ReadyPair;
}

/** What the attempts of one command share. */
export interface SharedByAttempts extends Surroundings {
  retries: number;
  parallel: boolean;
  budget: Budget;
  progress: MatrixProgress;
}

interface TryResult extends Pick<Outcome, "result" | "toolCalls"> {
  error: Problem | undefined;
}

/** The wait doubles with each retry. Up to half is added at random, to spread parallel attempts. */
export function computeBackoffMs(retries: number, chance: number): number {
  return Math.min(FIRST_BACKOFF_MS * 2 ** retries, LONGEST_BACKOFF_MS) * (1 + chance / 2);
}

function adaptSettings(directory: string, settings: Settings): Settings {
  const given = new Map(settings.given);
  const set = (row: Setting, value: unknown): unknown =>
    given.set(row.key, { key: row.key, value, source: settings.source(row) });
  const log = settings.get(general.nativeLog);
  if (log) set(general.nativeLog, join(directory, log));
  set(general.passEnv, [...settings.get(general.passEnv), GIT_CEILING]);
  return new Settings(given, settings.inapplicable, settings.warnings);
}

async function tryOnce(
  attempt: Attempt,
  directory: string,
  shared: SharedByAttempts,
): Promise<TryResult> {
  const { budget, progress, interrupts } = shared;
  const { settings, task, plan } = attempt.pair;
  await using log = new AttemptLog(directory, (event) => {
    if (event.kind === "usage.observed") budget.observe(attempt, toSpending(event.usage));
    if (event.kind === "tool.started") progress.doing(attempt, `${event.tool} ${event.summary}`);
  });
  const cwd = join(directory, "workspace");
  const request = {
    settings: adaptSettings(directory, settings()),
    cwd,
    argv: task.argv,
    warnings: warnOfCase(task, cwd, shared.env),
    env: { ...shared.env, [GIT_CEILING]: directory },
    kernel: plan.kernel,
    attachments: plan.attachments,
    listsChanges: true,
    parallel: shared.parallel,
    interrupts,
  };
  const ending = await executeRun(request, log);
  const result = isResult(ending) ? ending : null;
  budget.settle(attempt, toSpending(result?.usage));
  return {
    result,
    error: isResult(ending) ? ending.error : ending,
    toolCalls: log.toolCalls,
  };
}

/** Runs the case's check. Null if the case has none, and undefined if interrupted. */
async function score(
  attempt: Attempt,
  directory: string,
  { env, interrupts, progress }: SharedByAttempts,
): Promise<Checked | null | undefined> {
  const { check, settings, plan } = attempt.pair;
  if (!check) return null;
  progress.doing(attempt, "check");
  const variables = {
    PROSE_MATRIX_CASE: attempt.case,
    PROSE_MATRIX_CELL: attempt.cell,
    PROSE_MATRIX_ATTEMPT: String(attempt.attempt),
    PROSE_MATRIX_EVENTS: join(directory, "events.jsonl"),
    [GIT_CEILING]: directory,
  };
  const where = { cwd: join(directory, "workspace"), env };
  const checked = await runCheck(check, where, variables, interrupts.stop);
  if (!checked) return undefined;
  // The check gets no key, but may print a file in which the agent left one.
  const output = new Redactor(listSecrets(env, settings(), plan)).text(checked.output);
  writeFileSync(join(directory, "check.log"), `${output}\n`);
  return { ...checked, output: output.slice(-MAX_CHECK_OUTPUT_CHARACTERS).toWellFormed() };
}

function describeRunFailure(
  error: Problem | undefined,
  result: RunResult | null,
): { code: string; reason: string } | undefined {
  if (error) return { code: error.code, reason: String(error.details?.reason ?? error.message) };
  if (result?.runnerExitCode === 0) return undefined;
  return { code: "SEMANTIC_FAILED", reason: "The program reported failure." };
}

/** Removes what an earlier command left of this attempt and its retries. */
function clearAttempt(directory: string): void {
  const stale = [directory];
  while (existsSync(`${directory}.try-${stale.length}`)) {
    stale.push(`${directory}.try-${stale.length}`);
  }
  for (const path of stale.reverse()) clearDirectory(path);
}

/** Repeats a run that fails retryably, while retries and budget last. Undefined if interrupted. */
async function runWithRetries(
  attempt: Attempt,
  source: Workspace,
  directory: string,
  shared: SharedByAttempts,
): Promise<(TryResult & Pick<Outcome, "retries" | "spent">) | undefined> {
  const { budget, progress, interrupts } = shared;
  let spent = NOTHING_SPENT;
  for (let retries = 0; ; retries++) {
    await copyWorkspace(source, join(directory, "workspace"), interrupts.stop);
    if (interrupts.stop.aborted) return undefined;
    const tried = await tryOnce(attempt, directory, shared);
    if (tried.error?.code === "CANCELLED") return undefined;
    // The machine's failure is no outcome, unless the agent deleted its own workspace.
    if (tried.error?.code === "HOST_FAILED" && existsSync(join(directory, "workspace"))) {
      throw RunnerError.from(tried.error);
    }
    spent = addSpending(spent, toSpending(tried.result?.usage));
    const last = { ...tried, retries, spent };
    if (!tried.error?.retryable || retries === shared.retries || budget.exhausted()) return last;

    const waitMs = computeBackoffMs(retries, Math.random());
    progress.retrying(attempt, tried.error.code, waitMs);
    await unlessAborted(interrupts.stop, Bun.sleep(waitMs));
    if (interrupts.stop.aborted) return undefined;
    // Other attempts may have used up the budget during the wait.
    if (budget.exhausted()) return last;
    renameSync(directory, `${directory}.try-${retries + 1}`);
  }
}

/** Undefined if interrupted: the attempt then has no outcome, and the next command runs it anew. */
export async function runAttempt(
  attempt: Attempt,
  source: Workspace,
  shared: SharedByAttempts,
): Promise<Outcome | undefined> {
  const directory = join(shared.out, toAttemptPath(attempt));
  clearAttempt(directory);
  const last = await runWithRetries(attempt, source, directory, shared);
  if (!last) return undefined;
  const { error, ...facts } = last;
  const failedRun = describeRunFailure(error, last.result);
  const checked = failedRun ? null : await score(attempt, directory, shared);
  if (checked === undefined) return undefined;
  const failure = failedRun ?? checked?.failure;
  const { pair, ...name } = attempt;
  return {
    schema: OUTCOME_FORMAT,
    ...name,
    passed: !failure,
    failureCode: failure?.code ?? null,
    failureReason: failure?.reason ?? null,
    fingerprint: pair.record.fingerprint,
    check: checked && { exitCode: checked.exitCode, output: checked.output },
    ...facts,
  };
}
