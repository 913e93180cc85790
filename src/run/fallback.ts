// `--fallback`: which failures start the next try, and how a failed one makes way for it.
import type { ErrorCode } from "../contract/error-table.ts";
import type { WarningCode } from "../contract/warning-table.ts";
import { warningEvent } from "../harness/reading/steps.ts";
import { listSome } from "../platform/clip.ts";
import type { ChangeWatcher } from "./changes.ts";
import { concludeUsage, type Verdict } from "./judge/verdict.ts";
import { findBreach } from "./record/limits.ts";
import { initialState, type RunState } from "./record/run-state.ts";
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

/** The harness's own cap on turns, and ours on its output, have no code of their own. */
const NATIVE_CAP = /--native-(max-turns|output-bytes)/;

export function mayFallBack(
  { context, recorder, tries }: Run,
  { failure, semanticStatus }: Verdict,
): boolean {
  const isModels = failure
    ? MODELS_FAILURES.includes(failure.code) && !NATIVE_CAP.test(failure.action)
    : semanticStatus === "semantic-failed";
  const isOver = context.request.interrupts.stop.aborted || tries.deadline.remainingMs <= 0;
  return isModels && !isOver && !findBreach(recorder.state, recorder.limits);
}

/** Call it once the workspace is put back. Keeps the try's changes in the record, and what it spent for the next. */
export async function makeWay(run: Run, watcher: ChangeWatcher | undefined): Promise<void> {
  const { recorder, tries, plan } = run;
  const number = tries.list.length + 1;
  const traces = (await watcher?.setAside(number)) ?? [];
  const message = `Try ${number} may have changed this, which could not be put back: ${listSome(traces)}`;
  const hasActed = recorder.state.tools.calls > 0;
  if (traces.length > 0 && hasActed) recorder.record(warningEvent("TRY_LEFT_TRACES", message));
  tries.state = carryOver(recorder.state, plan.payer.meteredProvider !== undefined);
}

function carryOver(state: RunState, isMetered: boolean): RunState {
  const { earlier, tools, metered, reported } = state;
  const usage = concludeUsage(state);
  // Only the meter knows that a try with no usage has used nothing.
  const isKnown = isMetered ? metered?.isWhole !== false : reported !== undefined;
  return {
    ...initialState,
    usage,
    highestCost: state.highestCost,
    sweep: state.sweep,
    hasSwept: state.hasSwept,
    warnings: state.warnings.filter(({ code }) => LASTING_WARNINGS.includes(code)),
    earlier: {
      byModel: usage?.byModel ?? [],
      isWhole: earlier.isWhole && isKnown && usage?.status !== "partial",
      highestCost: state.highestCost,
      turns: earlier.turns + state.turns,
      calls: earlier.calls + tools.calls,
      failedCalls: earlier.failedCalls + tools.failed,
    },
  };
}
