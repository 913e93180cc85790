// Errors in the words of Prime's and OMP's sources, for providers that no test can reach.
import { expect, test } from "bun:test";
import { classifyError } from "../../../src/harness/rpc/failure.ts";

const CREDENTIAL = ["HARNESS_NEEDS_AUTH", false];
const MONEY = ["HARNESS_NEEDS_CREDIT", false];
const RATE = ["HARNESS_RATE_LIMITED", true];
const AGAIN = ["HARNESS_FAILED", true];
const FINAL = ["HARNESS_FAILED", false];

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["Provider authentication failed (authentication_error, 401): invalid x-api-key", CREDENTIAL],
  ['Authentication failed for "anthropic". Credentials may have expired or network is unavailable.', CREDENTIAL],
  ["No API key for provider: google", CREDENTIAL],
  ["OpenAI API key is required. Set OPENAI_API_KEY environment variable or pass it as an argument.", CREDENTIAL],
  ["Failed to refresh OAuth token for anthropic", CREDENTIAL],
  ["Could not load credentials from any providers", CREDENTIAL],
  ["Could not load the default credentials.", CREDENTIAL],
  ["Unable to resolve AWS credentials. Configure static environment keys, web identity, …", CREDENTIAL],
  ["AWS SSO token for https://sso.example not found in ~/.aws/sso/cache.", CREDENTIAL],
  ["AWS profile 'ci' requires MFA (mfa_serial), which is not supported", CREDENTIAL],
  ["ExpiredTokenException: The security token included in the request is expired", CREDENTIAL],
  ["Provider rejected the request (invalid_request_error, 400): Your credit balance is too low", MONEY],
  ["Provider rate limit exceeded (insufficient_quota, 429): You exceeded your current quota", MONEY],
  ["Provider rate limit exceeded (rate_limit_error, 429): Slow down", RATE],
  ["Throttling error: Please wait before trying again.", RATE],
  ["Provider overloaded (overloaded_error, 529): Overloaded", AGAIN],
  ["Anthropic stream error (overloaded_error): Overloaded", AGAIN],
  ["Anthropic stream envelope error: received content_block_delta before message_start", AGAIN],
  ["Anthropic stream stalled while waiting for the next event", AGAIN],
  ["Google API stream ended without a finish reason", AGAIN],
  ["Model stream error: It broke.", AGAIN],
  ["Provider returned error finish_reason: insufficient_system_resource", AGAIN],
  ["Provider returned a malformed response (MALFORMED_FUNCTION_CALL)", AGAIN],
  ["Provider finish_reason: error", AGAIN],
  ["Provider finish_reason: network_error", AGAIN],
  ["Provider finish_reason: MALFORMED_FUNCTION_CALL", AGAIN],
  ["Provider finish_reason: of_a_later_version", FINAL],
  ["Provider finish_reason: eos", FINAL],
  ["Unhandled stop reason: model_context_window_exceeded", FINAL],
  ["Thinking loop detected: the model repeats itself", AGAIN],
  ["Unterminated string in JSON at position 80", AGAIN],
  ["ECONNREFUSED: Unable to connect.", AGAIN],
  ["Connection error.", AGAIN],
  ["Refusal (cyber): It asks how to get past a rate limit.", FINAL],
  ["Response blocked by provider safety filters (SAFETY)", FINAL],
  ["Request blocked by Google (PROHIBITED_CONTENT)", FINAL],
  ["Provider finish_reason: content_filter", FINAL],
  ["Vertex AI requires a location.", FINAL],
])("%s", (words, expected) => {
  const { code, retryable } = classifyError(words);
  expect([code, retryable]).toEqual(expected);
});

test.each([
  [{ errorId: 0x100_1000 }, CREDENTIAL],
  [{ errorId: 0x2_1000 }, AGAIN],
  [{ errorId: 0x2_9000 }, FINAL],
  [{ diagnostics: [{ details: { kind: "server_error" } }] }, AGAIN],
  [{ diagnostics: [{ details: { kind: "constructor" } }] }, FINAL],
])("where the words tell nothing, the harness's own class does: %j", (clues, expected) => {
  const { code, retryable } = classifyError("It broke.", clues);
  expect([code, retryable]).toEqual(expected);
});

test.each([
  ["401 Bad key\n\nRun /login to update credentials.", "401 Bad key"],
  ["400 No.\nNo. (type=bad)\nraw-http-request=/tmp/x.json", "400 No. (type=bad)"],
])("%j is told as %j", (words, reason) => {
  expect(classifyError(words).details.reason).toBe(reason);
});
