// Tells which failures of a run may really be the machine's.
import type { Problem } from "../../contract/result.ts";
import { explainCrash, findLostDirectory } from "../../process/host-failure.ts";
import type { RunState } from "../record/run-state.ts";

/** The failures that say nothing of their cause. */
const SYMPTOMS = ["HARNESS_FAILED", "PROTOCOL_TRUNCATED", "STARTUP_TIMEOUT", "EXPECTATION_FAILED"];

export function explainByHost(failure: Problem, state: RunState, cwd: string): Problem {
  const couldNotConnect = failure.code === "RUN_TIMEOUT" && state.retryNotice !== undefined;
  if (!SYMPTOMS.includes(failure.code) && !couldNotConnect) return failure;
  // With a terminal record the harness has told its own cause, and stderr may only quote the agent.
  if (state.terminal) return findLostDirectory(cwd) ?? failure;
  const words = `${state.stderrTail}\n${state.exit?.signal ?? ""}`;
  const reason = String(failure.details?.reason ?? failure.message);
  return explainCrash({ cwd, program: "The harness", words, reason }) ?? failure;
}
