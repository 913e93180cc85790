// Sorts the reason that a provider gives for the end of a reply. A gateway may pass on the name that
// the provider behind it uses, in any protocol and in either case.
import type { Problem } from "../../contract/result.ts";
import { toFailure } from "./endings.ts";

const FINISHED = /^(end_turn|stop_sequence|stop|end|eos|eos_token|completed?)$/i;

/** `tool_use` can be a last reply's: https://github.com/anthropics/claude-code/issues/74761 */
const UNFINISHED =
  /^(tool_use|tool_calls|pause_turn|compaction|abort|(\w+_)?error|insufficient_system_resource|malformed_\w+)$/i;

/** Undefined if the reply is whole. A limit, a filter and a name that we do not know are final. */
export function classifyStop(stopReason: string): Problem | undefined {
  if (FINISHED.test(stopReason)) return undefined;
  // Chat Completions' own word would tell a reader nothing.
  const name = stopReason === "length" ? "the output limit" : stopReason;
  const reason = `The model's last reply ended with ${name}, not with an answer.`;
  return toFailure(UNFINISHED.test(stopReason) ? "unfinished" : "final", { reason, stopReason });
}
