// Everything that the verdict depends on, as a pure fold over what happened.

import { problem } from "../../contract/errors.ts";
import type { EventOf } from "../../contract/events.ts";
import type { ProviderEvent } from "../../contract/exchange.ts";
import type {
  ObservedSession,
  Problem,
  RunResult,
  Usage,
  Verification,
  Warning,
} from "../../contract/result.ts";
import { addCounts, addUp, type Count, roundCost } from "../../contract/usage.ts";
import type { HarnessEvent, Progress } from "../../harness/adapter.ts";
import type { Exit } from "../../process/guardian-protocol.ts";
import type { Sweep } from "../../process/tree.ts";
import { chooseCount, describeCount } from "./usage.ts";

/** Denials and warnings past these bounds are still published, but memory must not grow. */
const MAX_KEPT_DENIALS = 1000;
const MAX_KEPT_WARNINGS = 100;

/** What the runner itself saw or did. */
type RunnerEvent =
  /** Another harness process is about to start. */
  | { kind: "turn.opened" }
  /** The harness stayed alive after its terminal record, and was stopped. */
  | { kind: "harness.lingered" }
  | { kind: "harness.exited"; exit: Exit }
  | { kind: "stream.ended"; midRecord: boolean; stderrTail: string }
  | { kind: "tree.swept"; sweep: Sweep }
  /** The run's totals so far. */
  | ({ kind: "usage.metered" } & Count)
  | ProviderEvent
  /** The time is up, and the meter knows why the provider had not answered. */
  | { kind: "provider.stalled"; notice: string }
  | { kind: "cleanup.failed"; failure: Problem }
  | EventOf<"verification.started" | "verification.completed" | "fix.requested" | "retry.scheduled">
  | ({ kind: "gates.checked" } & GateOutcome);

interface GateOutcome {
  expectations: RunResult["expectations"];
  /** An expectation was met, or a verification passed after the agent had changed a file. */
  showsJobDone?: boolean;
  /** The answer, if it fits its schema. */
  json?: unknown;
  /** Why a gate is not met, or could not be checked. */
  failure?: Problem;
}

export type Observation = Exclude<HarnessEvent, Progress> | RunnerEvent;

/** What the models before a fallback have used. */
interface Earlier extends Count {
  highestCost: number;
  turns: number;
  calls: number;
  failedCalls: number;
}

export interface RunState {
  earlier: Earlier;
  retries: number;
  /** The last terminal record, unless more work began after it. */
  terminal?: { failure?: Problem; isAnswered: boolean; exitCode?: number };
  /** The first reason for which the runner stopped the run. */
  stopped?: Problem;
  cleanupFailure?: Problem;
  answer: string;
  /** No tool call has begun since `answer`, which would make it mere narration. */
  isAnswerLast: boolean;
  /** The latest diagnostic of the level `info`, which often explains a timeout or a crash. */
  lastNotice?: string;
  /** Why the harness is retrying, until the model is heard from again. */
  retryNotice?: string;
  /** Why the provider had not answered when the time was up. */
  stall?: string;
  pendingTasks: number;
  tools: { calls: number; failed: number; open: number };
  turns: number;
  /** The meter's if it has any, or else the harness's. */
  ownUsage?: Usage;
  /** The whole run's usage: `ownUsage` and that of the `earlier` models. */
  usage?: Usage;
  /** What --max-cost is held to: the greater of our figure and the harness's. */
  highestCost: number;
  metered?: Count;
  reported?: Count;
  /** What was reported in earlier turns. A harness gives only the totals of its own turn. */
  reportedEarlier?: Count;
  session?: ObservedSession;
  denials: RunResult["denials"];
  /** The error that the denials give, if they fail the run. */
  firstDenial?: Problem;
  warnings: Warning[];
  model?: string;
  gates: GateOutcome;
  verifications: Verification[];
  lingered: boolean;
  exit?: Exit;
  midRecord: boolean;
  stderrTail: string;
  sweep: Sweep;
  hasSwept: boolean;
}

/** What each turn starts from. The rest of the state adds up over the run. */
const NEW_TURN = {
  terminal: undefined,
  answer: "",
  isAnswerLast: false,
  lastNotice: undefined,
  retryNotice: undefined,
  stall: undefined,
  pendingTasks: 0,
  gates: { expectations: [] },
  verifications: [],
  lingered: false,
  exit: undefined,
  midRecord: false,
  stderrTail: "",
};

export const initialState: RunState = {
  ...NEW_TURN,
  stopped: undefined,
  earlier: { byModel: [], isWhole: true, highestCost: 0, turns: 0, calls: 0, failedCalls: 0 },
  retries: 0,
  turns: 0,
  highestCost: 0,
  tools: { calls: 0, failed: 0, open: 0 },
  denials: [],
  warnings: [],
  sweep: { verified: false, killed: 0, survivors: [] },
  hasSwept: false,
};

function recount(state: RunState, metered?: Count, reported?: Count): Partial<RunState> {
  const { earlier } = state;
  const own = chooseCount(metered, reported);
  const source = metered ? "meter" : "harness";
  const ownUsage = own && describeCount(source, own);
  const addEarlier = (): Usage | undefined =>
    (own && ownUsage?.totalTokens && describeCount(source, addCounts(earlier, own))) || state.usage;
  const usage = earlier.turns === 0 ? ownUsage : addEarlier();
  const costs = [own, reported].map((count) => addUp(count?.byModel ?? []).cost ?? 0);
  const highestCost = roundCost(earlier.highestCost + Math.max(...costs));
  return { metered, reported, ownUsage, usage, highestCost };
}

function addSweep({ hasSwept, sweep: earlier }: RunState, latest: Sweep): Sweep {
  return {
    verified: latest.verified && (!hasSwept || earlier.verified),
    killed: earlier.killed + latest.killed,
    survivors: [...earlier.survivors, ...latest.survivors],
  };
}

function append<Item>(items: Item[], item: Item, most: number): Item[] {
  return items.length < most ? [...items, item] : items;
}

/** The first warning of each code is always kept, since the verdict can depend on it. */
function addWarning(warnings: Warning[], warning: Warning): Warning[] {
  const isFirst = !warnings.some(({ code }) => code === warning.code);
  return append(warnings, warning, isFirst ? Infinity : MAX_KEPT_WARNINGS);
}

function describeDenial({ tool, message, remedy }: EventOf<"permission.denied">): Problem {
  const action = `${remedy.replace(/\.?$/, ".")} To accept denials, pass --on-denial warn.`;
  return problem("PERMISSION_DENIED", { reason: message, action, tool });
}

function applyEvent(state: RunState, event: Observation): Partial<RunState> {
  const { tools } = state;
  switch (event.kind) {
    case "turn.opened":
      return {
        ...NEW_TURN,
        turns: state.turns + 1,
        tools: { ...tools, open: 0 },
        reportedEarlier: state.reported,
        // Only the last turn's answer counts.
        warnings: state.warnings.filter(({ code }) => code !== "NO_FINAL_ANSWER"),
      };
    case "assistant.message":
      return { answer: event.text, isAnswerLast: true, retryNotice: undefined };
    case "tool.started":
      return {
        tools: { ...tools, calls: tools.calls + 1, open: tools.open + 1 },
        isAnswerLast: false,
        retryNotice: undefined,
      };
    case "tool.completed":
      return {
        tools: { ...tools, failed: tools.failed + Number(event.failed), open: tools.open - 1 },
      };
    case "permission.denied": {
      const denial = { tool: event.tool, message: event.message };
      const firstDenial = state.firstDenial ?? describeDenial(event);
      return { denials: append(state.denials, denial, MAX_KEPT_DENIALS), firstDenial };
    }
    case "usage.metered":
      return recount(state, event, state.reported);
    case "usage.reported": {
      const reported = addCounts(state.reportedEarlier, event);
      return { ...recount(state, state.metered, reported), retryNotice: undefined };
    }
    case "provider.stalled":
      return { stall: event.notice };
    case "diagnostic": {
      const { level, code, message } = event;
      if (level === "info") return { lastNotice: message };
      const warnings = addWarning(state.warnings, { code, message });
      return code === "HARNESS_RETRY" ? { warnings, retryNotice: message } : { warnings };
    }
    case "session.observed":
      return { session: event.session };
    case "model.observed":
      return { model: event.model };
    case "tasks.pending":
      return { pendingTasks: event.count };
    // What a harness says while it is being stopped does not change its verdict.
    case "agent.started":
      return state.lingered ? {} : { terminal: undefined };
    case "agent.ended": {
      if (state.lingered) return {};
      const { failure, answer, exitCode } = event;
      const isAnswered = answer === undefined ? state.isAnswerLast : answer.trim() !== "";
      return {
        terminal: { failure, isAnswered, exitCode },
        answer: (isAnswered && answer) || state.answer,
      };
    }
    case "run.failed":
      return { stopped: state.stopped ?? event.failure };
    case "harness.lingered":
      return { lingered: true };
    case "harness.exited":
      return { exit: event.exit };
    case "stream.ended":
      return { midRecord: event.midRecord, stderrTail: event.stderrTail };
    case "tree.swept":
      return { sweep: addSweep(state, event.sweep), hasSwept: true };
    case "cleanup.failed":
      return { cleanupFailure: state.cleanupFailure ?? event.failure };
    case "retry.scheduled":
      return { stopped: undefined, retries: event.retry };
    case "provider.refused":
    case "provider.answered":
    case "verification.started":
    case "fix.requested":
      return {};
    case "verification.completed": {
      const { kind, ...verification } = event;
      return { verifications: [...state.verifications, verification] };
    }
    case "gates.checked":
      return { gates: event };
  }
}

export function fold(state: RunState, event: Observation): RunState {
  return { ...state, ...applyEvent(state, event) };
}

/** The harness has sent a terminal record, and no background task could add another. */
export function isSettled({ terminal, pendingTasks }: RunState): boolean {
  return terminal !== undefined && pendingTasks === 0;
}
