// Decides from a run's final state whether it succeeded, and if not, which one error to report.
import { problem, toProblem } from "../../contract/errors.ts";
import type { Envelope, TerminalContract } from "../../contract/kernel.ts";
import type { Problem, Usage } from "../../contract/result.ts";
import type { RunState } from "../record/run-state.ts";
import { findDoubt, type Standard } from "./doubt.ts";
import { findReportedFailure, isToolCallAsText, takeLastLine } from "./last-words.ts";

const MAX_REASON_CHARACTERS = 2000;
const SEMANTIC_STATUSES = ["success", "semantic-failed", "not-applicable"] as const;

export interface Verdict {
  failure?: Problem;
  semanticStatus: (typeof SEMANTIC_STATUSES)[number] | "unknown";
  envelope?: Envelope;
}

function findCleanupFailure({ cleanupFailure: own, sweep }: RunState): Problem | undefined {
  if (own || sweep.survivors.length === 0) return own;
  const reason = `These processes survived SIGKILL: ${sweep.survivors.join(", ")}.`;
  return problem("PROCESS_CLEANUP_FAILED", { reason, survivors: sweep.survivors });
}

function findCrash(state: RunState): Problem | undefined {
  const { exit, lingered, stderrTail, retryNotice, lastNotice, terminal } = state;
  if (lingered || exit?.code === (terminal?.exitCode ?? 0) || exit?.code === 0) return undefined;
  const how = exit?.signal ? `was killed by ${exit.signal}` : `exited with ${exit?.code}`;
  const words = stderrTail.trim() || retryNotice || lastNotice;
  return problem("HARNESS_FAILED", {
    reason: `The harness ${exit?.failure ?? how}${words ? `: ${words.slice(-MAX_REASON_CHARACTERS)}` : "."}`,
    stderrTail: stderrTail || undefined,
  });
}

function describeTruncation(reason: string, cause = "lifecycle-rejection"): Problem {
  const transportDiagnostic = { schema: "openprose.transport-diagnostic/1", reason: cause };
  return problem("PROTOCOL_TRUNCATED", { reason, transportDiagnostic });
}

function findTruncation(state: RunState): Problem | undefined {
  const { midRecord, lingered, terminal, pendingTasks } = state;
  if (lingered) return undefined;
  if (midRecord)
    return describeTruncation("The harness's output ends inside a record.", "truncated-record");
  if (!terminal) return describeTruncation("The harness exited with no terminal record.");
  if (pendingTasks === 0) return undefined;
  return describeTruncation("The harness exited while a background task was pending.");
}

function findEmptyRun({ answer, tools }: RunState): Problem | undefined {
  if (answer.trim() !== "" || tools.calls > 0) return undefined;
  const reason = "The harness reported success, but the model said nothing and called no tool.";
  return problem("HARNESS_FAILED", { reason });
}

/** Why the harness did not succeed, if it did not. The order is that of importance. */
export function findHarnessFailure(state: RunState): Problem | undefined {
  return (
    findCleanupFailure(state) ??
    state.stopped ??
    state.terminal?.failure ??
    findCrash(state) ??
    findTruncation(state)
  );
}

export function findTransportFailure(state: RunState): Problem | undefined {
  return findHarnessFailure(state) ?? findEmptyRun(state);
}

/** A harness says nothing of a request that was cut off, although the provider may bill it. */
export function concludeUsage(state: RunState, usage: Usage | undefined): Usage | undefined {
  const { ownUsage, warnings, retries } = state;
  const hasRetried = retries > 0 || warnings.some(({ code }) => code === "HARNESS_RETRY");
  const wasCut = ownUsage?.source === "harness" && (hasRetried || findHarnessFailure(state));
  return usage && wasCut ? { ...usage, status: "partial" } : usage;
}

/** What to warn of when a turn that otherwise succeeded did not end in an answer. */
export function describeMissingAnswer(state: RunState, wantsJson: boolean): string | undefined {
  if (findTransportFailure(state)) return undefined;
  if (state.terminal?.isAnswered)
    return isToolCallAsText(state.answer, wantsJson, state.tools.calls > 0)
      ? "The model ended on a tool call that it wrote as text, so the call was never made. Check that the model and its server support tool calls."
      : undefined;
  const rest = state.answer === "" ? "" : " The output is only what it said along the way.";
  return `The model ended without a final answer, so it may have stopped halfway.${rest}`;
}

/** What to warn of when the command's job was to leave a process running. */
export function describeStoppedServer(
  [command, ...words]: readonly string[],
  { sweep }: RunState,
): string | undefined {
  const serves = command === "serve" || (command === "react" && words.includes("--start"));
  if (!serves || sweep.killed === 0) return undefined;
  return `What \`${command}\` started was killed, since no process outlasts a run. Start the server outside prose.`;
}

function readEnvelope(
  answer: string,
  contract: TerminalContract,
  argv: readonly string[],
): Verdict {
  try {
    const envelope = contract.read(takeLastLine(answer), argv);
    const semanticStatus = SEMANTIC_STATUSES.find((known) => known === envelope.semanticStatus);
    if (semanticStatus) return { semanticStatus, envelope };
    return { failure: problem("SEMANTIC_STATUS_UNKNOWN"), semanticStatus: "unknown", envelope };
  } catch (error) {
    return { failure: toProblem(error), semanticStatus: "unknown" };
  }
}

/** How the latest turn ended, whatever its work is worth. `contract` is null if it needs no envelope. */
export function judgeTurn(
  state: RunState,
  contract: TerminalContract | null,
  argv: readonly string[],
): Verdict {
  const failure = findTransportFailure(state);
  if (failure) return { failure, semanticStatus: "unknown" };
  return contract
    ? readEnvelope(state.answer, contract, argv)
    : { semanticStatus: "not-applicable" };
}

/** Of several failures, the harness's comes first, then the agent's word, a gate, a denial, a doubt. */
export function judge(
  state: RunState,
  contract: TerminalContract | null,
  argv: readonly string[],
  standard: Standard,
): Verdict {
  const verdict = judgeTurn(state, contract, argv);
  if (verdict.failure || verdict.semanticStatus === "semantic-failed") return verdict;
  const { failure: missed } = state.gates;
  // An interrupt or the deadline may have stopped the run while a gate was being checked.
  if (missed && !isUnmetGate(missed)) return { ...verdict, failure: missed };
  const reported = findReportedFailure(state.answer);
  if (reported) return { failure: reported, semanticStatus: "semantic-failed" };
  return { ...verdict, failure: missed ?? findDoubt(state, standard) };
}

/** False for a gate that could not be checked, as after a timeout. No fix would help. */
export function isUnmetGate({ code }: Problem): boolean {
  return ["EXPECTATION_FAILED", "VERIFY_FAILED", "ANSWER_INVALID"].includes(code);
}
