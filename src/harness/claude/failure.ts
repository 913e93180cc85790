// Gives a failed result of Claude's its error code.
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { classifyProviderFailure } from "../reading/provider-failure.ts";
import type { Result } from "./records.ts";

/** What earlier records said about the failure that a result reports. */
export interface Clues {
  /** Claude Code's name for the last API error. */
  apiError?: string;
  /** When a rate limit ends. */
  resetsAt?: string;
}

/** An API failure has the subtype "success", so `is_error` decides. */
export function classifyFailure(
  result: Result,
  { apiError, resetsAt }: Clues,
): Problem | undefined {
  const { subtype, api_error_status: status } = result;
  if (!result.is_error && !subtype?.startsWith("error")) return undefined;
  const reason = result.errors?.join("\n") || result.result || subtype || "Claude gave no reason.";
  if (subtype === "error_max_budget_usd")
    return problem("BUDGET_EXCEEDED", { reason, cap: "--max-cost" });
  if (subtype === "error_max_turns") {
    const action = "Raise --native-max-turns, or give the agent less to do.";
    return problem("HARNESS_FAILED", { reason, action, nativeFailure: { kind: "max-turns" } });
  }
  if (!status && apiError === "authentication_failed")
    return problem("HARNESS_NEEDS_AUTH", { reason });
  if (!status && apiError === "rate_limit")
    return problem("HARNESS_RATE_LIMITED", { reason, resetsAt });
  return classifyProviderFailure(status, reason, { resetsAt });
}
