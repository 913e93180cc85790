// Records that the real Claude Code cannot be made to send, or only with a real account.
import { expect, test } from "bun:test";
import { ClaudeSession } from "../../../src/harness/claude/session.ts";
import { describeMissingAnswer, judge } from "../../../src/run/judge/verdict.ts";
import { fold, initialState } from "../../../src/run/record/run-state.ts";
import { OUTCOMES } from "../endings.ts";
import { claude } from "./fake.ts";

const { init, says, result, system } = claude;
const started = (task_id: string, more = {}) => system("task_started", { task_id, ...more });
const ended = (task_id: string) => system("task_notification", { task_id, status: "completed" });
const unasked = result("", { num_turns: 0, stop_reason: null });

function replay(...records) {
  const session = new ClaudeSession({ input: "", access: {}, profileKind: "key" });
  const events = [init, ...records].flatMap((record) => session.read(record));
  const exited = { kind: "harness.exited", exit: { code: 0, signal: null } };
  const folded = events.filter(({ kind }) => kind !== "call.ended");
  const state = [...folded, exited].reduce(fold, initialState);
  const doubts = describeMissingAnswer(state) ? ["NO_FINAL_ANSWER"] : [];
  return {
    exitCode: 0,
    doubts,
    ...state,
    ...judge(state, null, [], { onDenial: "doubt" }).failure,
  };
}

test.each([
  [{}, "finished"],
  [{ stop_reason: "end_turn", terminal_reason: "completed" }, "finished"],
  [{ stop_reason: "stop_sequence", terminal_reason: null }, "finished"],
  [{ stop_reason: "STOP" }, "finished"],
  [{ stop_reason: "eos" }, "finished"],
  [{ stop_reason: "tool_use", terminal_reason: "completed" }, "retryable"],
  [{ stop_reason: "max_tokens" }, "final"],
  [{ stop_reason: "refusal" }, "final"],
  [{ stop_reason: "constructor" }, "final"],
  [{ terminal_reason: "aborted_streaming" }, "retryable"],
  [{ terminal_reason: "hook_stopped" }, "final"],
  [{ terminal_reason: "five_hour_line_reached" }, "rate-limited"],
  [{ terminal_reason: "never_seen" }, "final"],
  [{ subtype: "error_during_execution", result: null }, "final"],
  [{ subtype: "never_seen", result: null }, "final"],
])("a result with no error and %j is %s, and a failure names it", (fields, outcome) => {
  const run = replay(says("Hi."), result("Hi.", fields));
  expect(run).toMatchObject(OUTCOMES[outcome]);
  if (outcome !== "finished") expect(run.details.reason).toContain(Object.values(fields)[0]);
});

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["authentication_failed", {}, "needs-credential"],
  ["oauth_org_not_allowed", {}, "needs-credential"],
  ["account_on_hold", { api_error_status: 400 }, "needs-credential"],
  ["verification_required", { api_error_status: 400 }, "needs-credential"],
  ["cloud_credential_error", { result: "Try again later." }, "needs-credential"],
  ["server_error", { result: "API Error: Could not load credentials from any providers" }, "needs-credential"],
  ["invalid_request", { result: "Anthropic profile login expired" }, "needs-credential"],
  ["invalid_request", { result: "Invalid auth token · Fix external auth token" }, "needs-credential"],
  ["rate_limit", { result: "API Error: Usage credits required for 1M context" }, "needs-money"],
  ["billing_error", { api_error_status: 403 }, "needs-money"],
  ["authentication_failed", { api_error_status: 403, result: "Key limit exceeded" }, "needs-money"],
  ["rate_limit", { api_error_status: 429, result: "You're out of usage credits" }, "needs-money"],
  ["rate_limit", { result: "You're out of extra usage · resets 3pm" }, "rate-limited"],
  ["rate_limit", { result: "You're out of usage credits · resets 3pm" }, "rate-limited"],
  ["rate_limit", {}, "rate-limited"],
  ["rate_limit", { api_error_status: 400 }, "final"],
  ["overloaded", {}, "retryable"],
  ["server_error", {}, "retryable"],
  ["server_error", { result: "Unable to connect to API: Self-signed certificate detected" }, "final"],
  ["invalid_request", {}, "final"],
  ["model_not_found", {}, "final"],
  ["max_output_tokens", {}, "final"],
  ["unknown", {}, "final"],
  ["never_seen", { api_error_status: 503 }, "retryable"],
  [undefined, { result: "Usage limit reached" }, "rate-limited"],
  [undefined, { terminal_reason: "malformed_tool_use_exhausted" }, "retryable"],
  [undefined, { startup_failure_reason: "org_signin_ended" }, "needs-credential"],
  [undefined, { startup_failure_reason: "org_config_required_unavailable" }, "retryable"],
  [undefined, { startup_failure_reason: "config_file_invalid", errors: ["Try again later."] }, "final"],
])("the error %p with %j is %s", (error, fields, outcome) => {
  const notice = { ...says("API Error"), error, is_api_error_message: true };
  const run = replay(notice, result("API Error", { is_error: true, ...fields }));
  expect(run).toMatchObject({ ...OUTCOMES[outcome], answer: "" });
});

test.each([
  [{ subtype: "error_max_budget_usd" }, { code: "BUDGET_EXCEEDED" }],
  [{ terminal_reason: "budget_exhausted" }, { code: "BUDGET_EXCEEDED" }],
  [{ terminal_reason: "max_turns" }, { details: { nativeFailure: { kind: "max-turns" } } }],
])("%j is a cap", (fields, failure) => {
  expect(replay(result("Hi.", fields))).toMatchObject(failure);
});

test.each([{ ambient: true }, { skip_transcript: true }])(
  "the run does not wait for a task with %j, and its end asks for no other result",
  (flag) => {
    const run = replay(started("a", flag), started("b", flag), result("Hi."), ended("b"));
    expect(run).toMatchObject(OUTCOMES.finished);
  },
);

test.each([
  [{}, "finished"],
  [{ is_error: true, api_error_status: 500 }, "retryable"],
])("a result for which no model was asked leaves %j %s", (fields, outcome) => {
  const run = replay(started("a"), says("Hi."), result("Hi.", fields), ended("a"), unasked);
  expect(run).toMatchObject({ ...OUTCOMES[outcome], answer: "Hi." });
});

test.each(["model_refusal_fallback", "model_fallback", "model_consent_fallback"])(
  "%s is a warning that names both models",
  (subtype) => {
    const change = system(subtype, { original_model: "large", fallback_model: "small" });
    expect(replay(change, result("Hi."))).toMatchObject({
      exitCode: 0,
      warnings: [{ code: "MODEL_CHANGED", message: expect.stringMatching(/small.*large/) }],
    });
  },
);
