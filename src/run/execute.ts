// From request to result: plan, open the run, take its turns, close it, judge it, and fall back if need be.
import { interrupted, RunnerError, toProblem } from "../contract/errors.ts";
import type { Reporter, RunEvent } from "../contract/events.ts";
import type { Problem, RunResult } from "../contract/result.ts";
import { general } from "../contract/settings.ts";
import { listRouteSecrets } from "../harness/auth/route.ts";
import { unlessAborted } from "../platform/clock.ts";
import { canonicalJson } from "../platform/digest.ts";
import { withScope } from "../process/run-scope.ts";
import { readStandard } from "./judge/doubt.ts";
import { buildResult, describeInvocation, failResult, type JudgedRun } from "./judge/result.ts";
import { judge, type Verdict } from "./judge/verdict.ts";
import { canWrite, findRunsGit, planLanding } from "./plan/checkpoint-needs.ts";
import { makePlan } from "./plan/checks.ts";
import type { ReadyPlan, RunInfo } from "./plan/plan.ts";
import { EventLog } from "./record/event-log.ts";
import { initialState, type RunState } from "./record/run-state.ts";
import { hasGates, type RunContext, type RunRequest, wantsDetail } from "./request.ts";
import { takeTurn } from "./retries.ts";
import { Run } from "./run.ts";
import { Tries } from "./tries.ts";

const INPUT_INTERVAL_MS = 100;

/** A result, or the bare error of a run that failed in its settings or its kernel. */
type RunEnding = RunResult | Problem;

export function isResult(ending: RunEnding): ending is RunResult {
  return ending.schema === "openprose.runner-result/1";
}

/** For a try that did not start. */
function judgeBlocked(state: RunState, failure: Problem): JudgedRun {
  return { state, verdict: { failure, semanticStatus: "unknown" } };
}

/**
 * A slow command may write to its pipe at any time. Throws if it has already, and looks once more
 * when it is disposed.
 */
function watchInput({ context, recorder }: Run): Disposable | undefined {
  const { findStrayInput } = context.request;
  if (!findStrayInput) return undefined;
  const waiting = findStrayInput();
  if (waiting) throw RunnerError.from(waiting);
  const look = (): void => {
    const failure = findStrayInput();
    if (failure) recorder.record({ kind: "run.failed", failure });
  };
  const timer = setInterval(look, INPUT_INTERVAL_MS);
  return {
    [Symbol.dispose](): void {
      clearInterval(timer);
      look();
    },
  };
}

/** Takes the first turn, and those that the gates ask for. */
async function takeTurns(run: Run): Promise<void> {
  await run.startServers();
  const gates = hasGates(run.context.request.settings)
    ? new (await import("./gates/gates.ts")).Gates(run)
    : undefined;
  await gates?.noteFiles();
  using _ = watchInput(run);
  await takeTurn(run, canonicalJson(run.plan.task));
  await gates?.enforce();
}

async function judgeRun(run: Run): Promise<Verdict> {
  const { plan, context, recorder } = run;
  const standard = readStandard(context.request.settings, context.request.isChecked);
  const verdict = judge(recorder.state, plan.contract, plan.task.argv, standard);
  if (!verdict.failure) return verdict;
  const { explainFailure } = await import("./judge/explain-failure.ts");
  return { ...verdict, failure: await explainFailure(verdict.failure, run) };
}

/** Runs the job on one harness and model. */
async function carryOut(plan: ReadyPlan, context: RunContext, tries: Tries): Promise<JudgedRun> {
  const { request } = context;
  await using run = await Run.create(plan, context, tries);
  await run.openFiles();
  using watcher =
    !request.listChanges && (wantsDetail(request) || canWrite(plan, request.settings))
      ? new (await import("./changes.ts")).ChangeWatcher(run)
      : undefined;
  await run.enclose();
  await watcher?.start();
  tries.target ??= watcher && (await planLanding(request, plan.access, watcher.top));
  await takeTurns(run).catch((error) => {
    // Once a turn is paid for, or a server may have left something, only a result tells all.
    if (run.recorder.state.turns === 0 && !run.servers) throw error;
    run.recorder.record({ kind: "run.failed", failure: toProblem(error) });
  });
  await run.close();
  await watcher?.close();
  const changes = await request.listChanges?.(
    run.recorder.redactor,
    findRunsGit(plan.access, request),
  );
  const verdict = await judgeRun(run);
  const hasSucceeded = (): boolean =>
    !verdict.failure && verdict.semanticStatus !== "semantic-failed";
  const fallback = tries.hasFallback ? await import("./fallback.ts") : undefined;
  const triesNext = fallback?.shouldFallBack(run, verdict, watcher) === true;
  const asked = hasSucceeded() ? tries.target : undefined;
  const { failure, ...landed } =
    watcher && (asked || run.commits.length > 0)
      ? await (await import("./landing/index.ts")).land(run, watcher, asked, triesNext)
      : {};
  verdict.failure ??= failure;
  const givesWay = triesNext && (await fallback?.makeWay(run, verdict, watcher));
  if (!triesNext) await watcher?.finish(!hasSucceeded() && request.settings.get(general.atomic));
  const { state, firstEventAt, cancellationAt } = run.recorder;
  return {
    state,
    verdict,
    givesWay,
    firstEventAt,
    cancellationAt,
    session: run.session,
    changes,
    ...watcher?.fields,
    ...landed,
  };
}

/** Carries out the plan, and then each fallback for as long as a try gives way. */
async function carryOutAll(
  first: ReadyPlan,
  { request: asked, scope }: RunContext,
  tries: Tries,
): Promise<JudgedRun & { info: RunInfo }> {
  const all = [{ plan: first, settings: asked.settings }, ...first.fallbacks];
  const otherKeys = all.flatMap(({ plan: { payer }, settings }) =>
    payer && all.length > 1 ? listRouteSecrets(payer, settings, asked.env) : [],
  );
  tries.hasFallback = all.length > 1;
  let judged = await carryOut(first, { request: { ...asked, otherKeys }, scope }, tries);
  let info: RunInfo = first;
  const { firstEventAt } = judged;
  const noteTry = (): void =>
    tries.add(info, judged.state, { error: judged.verdict.failure, changes: judged.changes });
  for (const [index, { plan, settings }] of first.fallbacks.entries()) {
    if (!judged.givesWay || plan.blocked) break;
    noteTry();
    const next = { harness: plan.harness.id, model: plan.model ?? null };
    tries.log.emit({ kind: "fallback.started", ...next, error: judged.verdict.failure });
    tries.hasFallback = index + 1 < first.fallbacks.length;
    const request = { ...asked, settings, otherKeys };
    info = plan;
    judged = await withScope(request, (own) =>
      carryOut(plan, { request, scope: own }, tries),
    ).catch((error) => judgeBlocked(tries.state, toProblem(error)));
  }
  noteTry();
  return { ...judged, info, firstEventAt: firstEventAt ?? judged.firstEventAt };
}

async function planAndCarryOut(context: RunContext, log: EventLog): Promise<RunResult> {
  const startedAt = new Date();
  const { request, scope } = context;
  const { stop } = request.interrupts;
  if (request.scratch) scope.guardian.removeAfterOwner(request.scratch);
  const plan = await unlessAborted(stop, makePlan("run", request, scope));
  if (!plan) throw interrupted(stop);
  using tries = new Tries(request, log);
  const judged = plan.blocked
    ? { ...judgeBlocked({ ...initialState, warnings: plan.warnings }, plan.blocked), info: plan }
    : await carryOutAll(plan, context, tries);
  return buildResult({
    ...judged,
    invocation: describeInvocation(plan, log.invocationId, request.cwd),
    startedAt,
    eventsSha256: log.digest(),
    logFile: request.logFile,
    record: request.record && { id: request.record.id, directory: request.record.directory },
    tries: tries.shown,
  });
}

function toLastEvent(ending: RunEnding): RunEvent {
  if (!isResult(ending)) return { kind: "runner.failed", error: ending };
  if (!ending.error) return { kind: "runner.completed", result: ending };
  const launched = ending.digests.deliveredImageSha256 !== null || ending.turns > 0;
  return { kind: "runner.failed", error: ending.error, result: launched ? ending : undefined };
}

/** Never throws. The reporter's last event is always one runner.completed or runner.failed. */
export async function executeRun(request: RunRequest, reporter: Reporter): Promise<RunEnding> {
  const log = new EventLog(reporter, request.record, wantsDetail(request));
  let ending = await withScope(request, (scope) => planAndCarryOut({ request, scope }, log)).catch(
    toProblem,
  );
  // The log gets the result first, since that very line may be the one that it has no room for.
  const lost = await request.closeLog?.(log.draftEnd(toLastEvent(ending)));
  if (lost && isResult(ending) && ending.runnerExitCode === 0) ending = failResult(ending, lost);
  log.end(toLastEvent(ending));
  return ending;
}
