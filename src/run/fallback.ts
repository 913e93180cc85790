// `--fallback`: which failures start the next try, and how a failed one makes way for it.
import type { ErrorCode } from "../contract/error-table.ts";
import { interrupted } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import type { WarningCode } from "../contract/warning-table.ts";
import { warningEvent } from "../harness/reading/steps.ts";
import { listSome } from "../platform/clip.ts";
import type { ChangeWatcher } from "./changes.ts";
import { concludeUsage, type Verdict } from "./judge/verdict.ts";
import { findBreach } from "./record/limits.ts";
import { initialState, type RunState } from "./record/run-state.ts";
import { describeCount } from "./record/usage.ts";
import type { Run } from "./run.ts";

/** What another model may do better. A denial is not among them: the next has the same access. */
// biome-ignore format: a line to a kind of failure
const MODELS_FAILURES: readonly string[] = [
  "HARNESS_NEEDS_AUTH", "HARNESS_NEEDS_CREDIT", "HARNESS_RATE_LIMITED", "HARNESS_FAILED",
  "STARTUP_TIMEOUT", "IDLE_TIMEOUT", "PROTOCOL_MALFORMED", "PROTOCOL_TRUNCATED",
  "EXPECTATION_FAILED", "VERIFY_FAILED", "ANSWER_INVALID", "RESULT_IN_DOUBT",
  "AGENT_LOOPING", "AGENT_REPORTED_FAILURE", "SEMANTIC_STATUS_UNKNOWN",
] satisfies ErrorCode[];

/** These tell of what an earlier try has left, so the run's result must have them. */
const LASTING_WARNINGS: readonly WarningCode[] = ["TRY_LEFT_TRACES", "COMMITS_SET_ASIDE"];

/** The harness's own caps on turns and time, and ours on its output, have no code of their own. */
function isNativeCap({ code, details = {} }: Problem): boolean {
  const kinds = ["max-turns", "timeout"];
  const isOwn = kinds.some((kind) => Bun.deepMatch({ nativeFailure: { kind } }, details));
  return code === "HARNESS_FAILED" && (isOwn || "transportDiagnostic" in details);
}

function mayFallBack(
  { context, recorder, tries }: Run,
  { failure, semanticStatus }: Verdict,
): boolean {
  const isModels = failure
    ? MODELS_FAILURES.includes(failure.code) && !isNativeCap(failure)
    : semanticStatus === "semantic-failed";
  const isOver = context.request.interrupts.stop.aborted || tries.deadline.remainingMs <= 0;
  return isModels && !isOver && !findBreach(recorder.state, recorder.limits);
}

/** Whether to try the next model. Call it once the try's changes are known. */
export function shouldFallBack(run: Run, verdict: Verdict, watcher?: ChangeWatcher): boolean {
  if (!mayFallBack(run, verdict)) return false;
  const lost = watcher?.fields.checkpoint?.lost ?? [];
  const message = `No fallback starts, since this is gone and cannot be put back: ${listSome(lost)}`;
  if (lost.length > 0) run.recorder.record(warningEvent("TRY_LEFT_TRACES", message));
  return lost.length === 0;
}

/** Puts the workspace back, and keeps the try's changes and what it spent. Says whether the next may start. */
export async function makeWay(
  run: Run,
  verdict: Verdict,
  watcher?: ChangeWatcher,
): Promise<boolean> {
  const { recorder, tries, plan, context } = run;
  // If no model has answered, whatever changed meanwhile is the user's own work.
  if (recorder.outages.hasOnlyRefused && !run.servers) watcher?.discard();
  else if ((await watcher?.finish(true)) === false) return false;
  const { stop } = context.request.interrupts;
  if (stop.aborted) verdict.failure = interrupted(stop).problem;
  if (!mayFallBack(run, verdict)) return false;
  const number = tries.list.length + 1;
  const traces = (await watcher?.setAside(number)) ?? [];
  const message = `Try ${number} may have changed this, which could not be put back: ${listSome(traces)}`;
  if (traces.length > 0) recorder.record(warningEvent("TRY_LEFT_TRACES", message));
  tries.state = carryOver(recorder.state, plan.payer.meteredProvider !== undefined);
  return true;
}

function carryOver(state: RunState, isMetered: boolean): RunState {
  const { earlier, tools, metered, ownUsage } = state;
  // Only the meter knows that a try which was never answered has used nothing.
  const isFree = isMetered && !metered;
  const isKnown = isFree || concludeUsage(state, ownUsage)?.status === "authoritative";
  const isWhole = earlier.isWhole && isKnown;
  const byModel = state.usage?.byModel ?? [];
  const usage = state.usage && describeCount(state.usage.source, { byModel, isWhole });
  return {
    ...initialState,
    usage,
    highestCost: state.highestCost,
    sweep: state.sweep,
    hasSwept: state.hasSwept,
    warnings: state.warnings.filter(({ code }) => LASTING_WARNINGS.includes(code)),
    earlier: {
      byModel,
      isWhole,
      highestCost: state.highestCost,
      turns: earlier.turns + state.turns,
      calls: earlier.calls + tools.calls,
      failedCalls: earlier.failedCalls + tools.failed,
    },
  };
}
