// The ways in which a turn can end. Each harness has tables that sort its own names into these.
import type { ErrorCode } from "../../contract/error-table.ts";
import { type ErrorDetails, problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";

const FAILURES = {
  /** The model stopped early, as in the middle of a tool call, and nothing reported an error. */
  unfinished: {
    code: "HARNESS_FAILED",
    action: "Run it again: the agent did not finish its turn.",
  },
  "needs-credential": { code: "HARNESS_NEEDS_AUTH" },
  "needs-money": { code: "HARNESS_NEEDS_CREDIT" },
  "rate-limited": { code: "HARNESS_RATE_LIMITED" },
  /** An outage, an overload or a cut stream. */
  retryable: {
    code: "HARNESS_FAILED",
    retryable: true,
    action: "Run it again later; if it keeps failing, check the provider and the way to it.",
  },
  /** The same request would fail again, as on a refusal, a content filter or an output limit. */
  final: { code: "HARNESS_FAILED" },
} as const satisfies Record<string, { code: ErrorCode } & ErrorDetails>;

export type BadEnding = keyof typeof FAILURES;
export type Ending = "finished" | BadEnding;

export function toFailure(ending: BadEnding, details: ErrorDetails): Problem {
  const { code, ...defaults } = FAILURES[ending];
  return problem(code, { ...defaults, ...details });
}
