// From request to result: plan, open the run, take its turns, close it, judge it, and fall back if need be.
import { interrupted, RunnerError, toProblem } from "../contract/errors.ts";
import type { Reporter, RunEvent } from "../contract/events.ts";
import type { Problem, RunResult } from "../contract/result.ts";
import { general } from "../contract/settings.ts";
import { listRouteSecrets } from "../harness/auth/route.ts";
import { unlessAborted } from "../platform/clock.ts";
import { canonicalJson } from "../platform/digest.ts";
import { withScope } from "../process/run-scope.ts";
import type { ChangeWatcher } from "./changes.ts";
import { readStandard } from "./judge/doubt.ts";
import { buildResult, describeInvocation, failResult, type JudgedRun } from "./judge/result.ts";
import { judge, type Verdict } from "./judge/verdict.ts";
import { canWrite, findRunsGit, planLanding } from "./plan/checkpoint-needs.ts";
import { makePlan } from "./plan/checks.ts";
import type { ReadyPlan, RunInfo, Setup } from "./plan/plan.ts";
import { EventLog } from "./record/event-log.ts";
import { initialState, type RunState } from "./record/run-state.ts";
import { hasGates, keepsFiles, type RunContext, type RunRequest, wantsDetail } from "./request.ts";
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
function judgeBlocked(info: RunInfo, state: RunState, failure: Problem): JudgedRun {
  return { info, state, verdict: { failure, semanticStatus: "unknown" } };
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

/** Starts the meter, the checkpoint and the sandbox side by side. Only the sandbox waits for `planning`. */
async function open(
  run: Run,
  planning: Promise<ReadyPlan>,
  watcher?: ChangeWatcher,
): Promise<void> {
  const planned = planning.then((plan) => {
    run.adopt(plan);
    return run.openFiles();
  });
  // The checkpoint leaves out the files that the run keeps.
  if (keepsFiles(run.context.request.settings)) await planned;
  const steps = [planned.then(() => run.startSandbox()), run.startMeter(), watcher?.start()];
  // Nothing may still be starting when a failure closes the run.
  await Promise.allSettled(steps);
  for (const step of steps) await step;
  watcher?.handToGuardian();
}

/** Runs the job on one harness and model. */
async function carryOut(
  setup: Setup,
  planning: Promise<ReadyPlan>,
  context: RunContext,
  tries: Tries,
): Promise<JudgedRun> {
  const { request } = context;
  await using run = await Run.create(setup, context, tries);
  using watcher =
    !request.listChanges && (wantsDetail(request) || canWrite(setup, request.settings))
      ? new (await import("./changes.ts")).ChangeWatcher(run)
      : undefined;
  await open(run, planning, watcher);
  const { plan } = run;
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
    info: plan,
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

/** The keys of the plan and of its fallbacks. */
function listKeys(first: ReadyPlan, { settings, env }: RunRequest): string[] {
  return [{ plan: first, settings }, ...first.fallbacks].flatMap((one) =>
    one.plan.payer ? listRouteSecrets(one.plan.payer, one.settings, env) : [],
  );
}

/** Carries out the plan, and then each fallback for as long as a try gives way. */
async function carryOutAll(
  setup: Setup,
  planning: Promise<ReadyPlan>,
  { request: asked, scope }: RunContext,
  tries: Tries,
): Promise<JudgedRun> {
  tries.hasFallback = asked.settings.get(general.fallback).length > 0;
  const otherKeys = tries.hasFallback ? listKeys(await planning, asked) : [];
  let judged = await carryOut(setup, planning, { request: { ...asked, otherKeys }, scope }, tries);
  const first = await planning;
  const { firstEventAt } = judged;
  const noteTry = ({ info, state, verdict, changes }: JudgedRun): void =>
    tries.add(info, state, { error: verdict.failure, changes });
  for (const [index, { plan, settings }] of first.fallbacks.entries()) {
    if (!judged.givesWay || plan.blocked) break;
    noteTry(judged);
    const next = { harness: plan.harness.id, model: plan.model ?? null };
    tries.log.emit({ kind: "fallback.started", ...next, error: judged.verdict.failure });
    tries.hasFallback = index + 1 < first.fallbacks.length;
    const request = { ...asked, settings, otherKeys };
    judged = await withScope(request, (own) =>
      carryOut(plan, Promise.resolve(plan), { request, scope: own }, tries),
    ).catch((error) => judgeBlocked(plan, tries.state, toProblem(error)));
  }
  noteTry(judged);
  return { ...judged, firstEventAt: firstEventAt ?? judged.firstEventAt };
}

/** The run is opened while its harness is still being asked for its version. */
async function planAndJudge(context: RunContext, tries: Tries): Promise<JudgedRun> {
  const { request, scope } = context;
  const { stop } = request.interrupts;
  const setup = Promise.withResolvers<Setup>();
  const planning = unlessAborted(stop, makePlan("run", request, scope, setup.resolve));
  const ready = planning.then((plan) => {
    if (!plan) throw interrupted(stop);
    if (plan.blocked) throw RunnerError.from(plan.blocked);
    tries.deadline.restart();
    return plan;
  });
  try {
    return await carryOutAll(await Promise.race([setup.promise, ready]), ready, context, tries);
  } catch (error) {
    const plan = await planning;
    if (!plan?.blocked) throw error;
    return judgeBlocked(plan, { ...initialState, warnings: plan.warnings }, plan.blocked);
  }
}

async function planAndCarryOut(context: RunContext, log: EventLog): Promise<RunResult> {
  const startedAt = new Date();
  const { request, scope } = context;
  if (request.scratch) scope.guardian.tell("removeAfterOwner", request.scratch);
  using tries = new Tries(request, log);
  const judged = await planAndJudge(context, tries);
  return buildResult({
    ...judged,
    invocation: describeInvocation(judged.info, log.invocationId, request.cwd),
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
