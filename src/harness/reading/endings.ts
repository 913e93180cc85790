// The ways in which a turn can end. Each harness has tables that sort its own names into these.
import type { ErrorCode } from "../../contract/error-table.ts";
import { type ErrorDetails, problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";

type Failure = { code: ErrorCode } & Pick<ErrorDetails, "action" | "retryable">;

const FAILURES = {
  /** The model stopped early, as in the middle of a tool call, and nothing reported an error. */
  unfinished: {
    code: "HARNESS_FAILED",
    retryable: true,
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
} satisfies Record<string, Failure>;

export type BadEnding = keyof typeof FAILURES;
export type Ending = "finished" | BadEnding;

export const TOO_LONG =
  /(prompt|input) (is )?too long|context.(length|window)|(request|payload|entity).too.large/i;
export const FILTERED =
  /content.?(filter|policy|management)|usage polic|moderation|safeguards|\bflagged|refusal|model refused/i;

/** The next step after a final ending, by the words of its reason. */
const FINAL_ACTIONS: readonly [RegExp, string][] = [
  [TOO_LONG, "Give the agent less to read at once, or choose a --model that takes more."],
  [FILTERED, "Reword the task, or choose another --model."],
  [
    /output.(token|limit)|max_tokens/i,
    "Have the agent write less in one reply, such as a large file in parts.",
  ],
  [
    /model.not.found|DeploymentNotFound|selected model|model.{0,80} not exist|\b404\b/i,
    "Check --model, and --provider-url if you set one.",
  ],
];

function chooseAction(ending: BadEnding, reason = ""): string | undefined {
  const failure: Failure = FAILURES[ending];
  if (ending !== "final") return failure.action;
  return FINAL_ACTIONS.find(([words]) => words.test(reason))?.[1];
}

export function toFailure(ending: BadEnding, details: ErrorDetails): Problem {
  const { code, retryable }: Failure = FAILURES[ending];
  return problem(code, {
    ...details,
    retryable: details.retryable ?? retryable,
    action: details.action ?? chooseAction(ending, details.reason),
  });
}
