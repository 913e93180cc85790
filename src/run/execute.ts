// From request to result: plan, open the run, take its turn, close it, judge it.
import { interrupted, toProblem } from "../contract/errors.ts";
import type { Reporter } from "../contract/events.ts";
import type { Problem, RunResult } from "../contract/result.ts";
import { general } from "../contract/settings.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import { unlessAborted } from "../platform/timers.ts";
import { withScope } from "../process/run-scope.ts";
import { buildResult, describeInvocation, type FinishedRun } from "./judge/result.ts";
import { judge } from "./judge/verdict.ts";
import { makePlan } from "./plan/make-plan.ts";
import type { BlockedPlan, ReadyPlan } from "./plan/plan.ts";
import { EventLog } from "./record/event-log.ts";
import { initialState } from "./record/run-state.ts";
import type { RunContext, RunRequest } from "./request.ts";
import { Run } from "./run.ts";

/** A result, or the bare error of a run that failed in its settings or its kernel. */
export type RunEnding = RunResult | Problem;

type Judged = Pick<FinishedRun, "state" | "verdict" | "firstEventAt" | "cancellationAt">;

export function isResult(ending: RunEnding): ending is RunResult {
  return ending.schema === "openprose.runner-result/1";
}

function judgeBlocked({ warnings, blocked }: BlockedPlan): Judged {
  const verdict = { failure: blocked, semanticStatus: "unknown" } as const;
  return { state: { ...initialState, warnings }, verdict };
}

async function carryOut(plan: ReadyPlan, context: RunContext, log: EventLog): Promise<Judged> {
  const { settings, cwd } = context.request;
  const patterns = settings.get(general.expect);
  using run = new Run(plan, context, log, settings.get(general.nativeLog));
  const checkFiles =
    patterns.length > 0 &&
    (await (
      await import("./judge/expectations.ts")
    ).watchExpectations(patterns, cwd, run.deadline));

  await run.turn(canonicalJson(plan.task));
  // First, or a private file could meet an expectation where TMPDIR lies in the workspace.
  await run.close();
  if (checkFiles) run.recorder.record({ kind: "expectations.checked", ...(await checkFiles()) });
  const { state } = run.recorder;
  const verdict = judge(state, plan.contract, plan.task.argv, settings.get(general.strict));
  if (verdict.failure) {
    const { explainByHost } = await import("./judge/host-failure.ts");
    verdict.failure = explainByHost(verdict.failure, state, cwd);
    const { nameDroppedVariables } = await import("../harness/auth/dropped-variables.ts");
    const launched = { ...context.request, harness: plan.harness, profile: plan.payer.profile };
    // Only an agent that finished explains itself in its answer.
    const said = [state.stderrTail, state.stopped ? "" : state.answer];
    verdict.failure = nameDroppedVariables(verdict.failure, said, launched);
  }
  return { ...run.timestamps, state, verdict };
}

async function planAndCarryOut(context: RunContext, log: EventLog): Promise<RunResult> {
  const startedAt = new Date();
  const { request, scope } = context;
  const { stop } = request.interrupts;
  const plan = await unlessAborted(stop, makePlan("run", request, scope));
  if (!plan) throw interrupted(stop);
  const judged = plan.blocked ? judgeBlocked(plan) : await carryOut(plan, context, log);
  const invocation = describeInvocation(plan, log.invocationId, request.cwd);
  return buildResult({ ...judged, info: plan, invocation, startedAt, eventsSha256: log.digest() });
}

/** Never throws. The reporter's last event is always one runner.completed or runner.failed. */
export async function executeRun(request: RunRequest, reporter: Reporter): Promise<RunEnding> {
  const log = new EventLog(reporter);
  const ending = await withScope(request, (scope) =>
    planAndCarryOut({ request, scope }, log),
  ).catch(toProblem);
  if (!isResult(ending)) {
    log.end({ kind: "runner.failed", error: ending });
  } else if (ending.error) {
    const launched = ending.digests.deliveredImageSha256 !== null;
    log.end({ kind: "runner.failed", error: ending.error, result: launched ? ending : undefined });
  } else {
    log.end({ kind: "runner.completed", result: ending });
  }
  return ending;
}
