import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { classifyProviderFailure } from "../reading/provider-failure.ts";
import type { ErrorRecord } from "./records.ts";

const KINDS = new Map([
  ["MaxTurnsExceeded", "max-turns"],
  ["TimeoutError", "timeout"],
  ["SetupError", "setup"],
]);

/** Next steps that are better than the error table's, by failure kind or setup reason. */
const ACTIONS = new Map([
  ["max-turns", "Raise --native-max-turns, or give the agent less to do."],
  ["timeout", "Raise --native-timeout, which is apart from --timeout."],
  ["model-unavailable", "Check --model, and that the provider serves OpenAI's Responses API."],
]);

export function classifyFailure(record: ErrorRecord): Problem {
  const { error_type, message: reason = error_type, setup_reason: setupReason } = record;
  const kind = KINDS.get(error_type) ?? "execution";
  const details = {
    ...(record.retryable !== undefined && { retryable: record.retryable }),
    action: ACTIONS.get(setupReason ?? kind),
    nativeFailure: {
      kind,
      setupReason,
      elapsedSeconds: record.elapsed_seconds,
      limits: record.limits,
    },
  };
  if (record.http_status) return classifyProviderFailure(record.http_status, reason, details);
  const code = setupReason === "credential-or-permission" ? "HARNESS_NEEDS_AUTH" : "HARNESS_FAILED";
  return problem(code, { reason, ...details });
}
