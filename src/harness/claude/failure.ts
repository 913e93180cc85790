// Reads Claude's failures: a retry, and from a result whether the turn failed and with which error. The
// tables sort the names in the types of @anthropic-ai/claude-agent-sdk 0.3.358. What nothing sorts is final.

import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { HarnessEvent } from "../adapter.ts";
import {
  type BadEnding,
  classifyProviderFailure,
  classifyStop,
  sortProviderFailure,
  toFailure,
} from "../reading/failures.ts";
import { warningEvent } from "../reading/steps.ts";
import type { Result, System } from "./records.ts";

/** Claude's own delay doubles, up to these bounds. A longer one is the provider's. */
const OWN_FIRST_DELAY_MS = 625;
const OWN_DELAY_MS = 40_000;

type Names = readonly [ending: BadEnding, names: readonly string[]][];

/** Why Claude Code left its loop, if not `completed`. The other reasons, such as a full context, are final or a cap. */
const TERMINAL_REASONS: Names = [
  ["unfinished", ["aborted_streaming", "aborted_tools", "malformed_tool_use_exhausted"]],
  ["rate-limited", ["five_hour_line_reached"]],
];

/** Claude Code's name for a failed request. */
const API_ERRORS: Names = [
  ["needs-credential", ["authentication_failed", "cloud_credential_error"]],
  ["needs-credential", ["oauth_org_not_allowed", "account_on_hold", "verification_required"]],
  ["needs-money", ["billing_error"]],
  ["rate-limited", ["rate_limit"]],
  ["retryable", ["overloaded", "server_error"]],
  ["final", ["invalid_request", "model_not_found", "max_output_tokens", "unknown"]],
];

/** Why Claude Code would not start. Any other reason is a fault of the set-up, and so is final. */
const STARTUP_FAILURES: Names = [
  ["needs-credential", ["org_pin_api_key_conflict", "org_pin_mismatch", "provider_not_allowed"]],
  ["needs-credential", ["org_verify_failed", "org_config_refused", "org_signin_ended"]],
  ["needs-credential", ["gateway_signin_required", "gateway_access_denied"]],
  ["needs-credential", ["consumer_terms_review_in_terminal", "consumer_terms_accept_on_web"]],
  ["retryable", ["remote_settings_required_unavailable", "org_config_required_unavailable"]],
  ["retryable", ["worktree_unverified"]],
];

/** Claude's sentences whose error name or status would give the wrong ending. */
// biome-ignore format: a table reads best with one line to a row
const SENTENCES: readonly [BadEnding, RegExp][] = [
  ["rate-limited", /^You're out of .* resets /],
  ["needs-money", /^(You're out of|Your org is out of usage|Your seat type doesn't include|Your usage allocation|Your group's usage limit|.{1,30} requires usage credits)/],
  ["needs-money", /(Extra usage|Usage credits) (is |are )?required for/],
  ["needs-credential", /^(This service is disabled for your org|Invalid auth token|Your apiKeyHelper script)/],
  // How Google's library says that it found no file of credentials.
  ["needs-credential", /^API Error: The file at .* does not exist, or it is not a file/],
  ["retryable", /^API Error: (Failed to parse JSON|API returned an empty or malformed response)/],
];

function findEnding(table: Names, name: string | null | undefined): BadEnding | undefined {
  return table.find(([, names]) => names.includes(name ?? ""))?.[0];
}

/** What earlier records said about the failure that a result reports. */
export interface EarlierErrors {
  /** Claude Code's name for the last API error. */
  apiError?: string;
  /** When a rate limit ends. */
  resetsAt?: string;
}

function findCap({ subtype, terminal_reason: why }: Result, reason: string): Problem | undefined {
  if (subtype === "error_max_budget_usd" || why === "budget_exhausted")
    return problem("BUDGET_EXCEEDED", { reason, cap: "--max-cost" });
  if (subtype !== "error_max_turns" && why !== "max_turns") return undefined;
  const action = "Raise --native-max-turns, or give the agent less to do.";
  return problem("HARNESS_FAILED", { reason, action, nativeFailure: { kind: "max-turns" } });
}

function sortError(result: Result, reason: string, apiError: string | undefined): BadEnding {
  const { startup_failure_reason: startup } = result;
  if (startup) return findEnding(STARTUP_FAILURES, startup) ?? "final";
  const named = findEnding(API_ERRORS, apiError);
  const told =
    SENTENCES.find(([, words]) => words.test(reason))?.[0] ??
    sortProviderFailure(result.api_error_status, reason);
  // Claude's names are coarser than a status and words, but it knows when the account is at fault.
  if (told === "needs-money" || named === "needs-money") return "needs-money";
  if (named === "needs-credential") return named;
  return told ?? named ?? findEnding(TERMINAL_REASONS, result.terminal_reason) ?? "final";
}

/** An absent field is an older or simpler record. A name that we do not know is never a success. */
function findBadStop(result: Result): Problem | undefined {
  const { terminal_reason: terminalReason, stop_reason: stopReason } = result;
  if (terminalReason && terminalReason !== "completed") {
    const ending = findEnding(TERMINAL_REASONS, terminalReason) ?? "final";
    const reason = `Claude Code ended the turn with ${terminalReason}, before the agent had finished.`;
    return findCap(result, reason) ?? toFailure(ending, { reason, stopReason, terminalReason });
  }
  if (stopReason !== null) return stopReason ? classifyStop(stopReason) : undefined;
  const reason = "The model's last reply broke off with no stop reason.";
  return toFailure("unfinished", { reason, stopReason });
}

export function classifyFailure(result: Result, earlier: EarlierErrors): Problem | undefined {
  const { subtype, api_error_status: status, terminal_reason: terminalReason } = result;
  // An API failure has the subtype "success", and a turn that broke off has no `is_error` either.
  if (!result.is_error && (subtype ?? "success") === "success") return findBadStop(result);
  const name = terminalReason ?? subtype ?? "an error";
  const reason = result.errors?.join("\n") || result.result || `Claude Code ended with ${name}.`;
  const details = { reason, httpStatus: status ?? undefined, resetsAt: earlier.resetsAt };
  return findCap(result, reason) ?? toFailure(sortError(result, reason, earlier.apiError), details);
}

export function readRetry(record: System, hasKey: boolean): HarnessEvent {
  const { error, error_status: status, attempt, retry_delay_ms: delayMs = 0 } = record;
  const vague = status ? "API error" : "an error with no HTTP status";
  const cause = `${error && error !== "unknown" ? error : vague}${status ? ` (HTTP ${status})` : ""}`;
  // Claude would retry for three minutes. A login may yet refresh its token; a key cannot.
  if (status === 401 && hasKey)
    return { kind: "run.failed", failure: classifyProviderFailure(status, cause) };
  const isTold = delayMs > Math.min(OWN_FIRST_DELAY_MS * 2 ** ((attempt ?? 1) - 1), OWN_DELAY_MS);
  const told = isTold ? `; the provider asks to retry in ${Math.round(delayMs / 1000)} s` : "";
  return warningEvent("HARNESS_RETRY", `Claude is retrying (attempt ${attempt}): ${cause}${told}`);
}
