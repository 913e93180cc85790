import { expect, test } from "bun:test";
import { classifyFailure } from "../../../src/harness/claude/failure.ts";

test.each([
  [{ is_error: false }, undefined, undefined],
  [{ is_error: false, subtype: "error_during_execution" }, undefined, "HARNESS_FAILED"],
  [{ subtype: "error_max_budget_usd" }, undefined, "BUDGET_EXCEEDED"],
  [{ api_error_status: 403 }, undefined, "HARNESS_NEEDS_AUTH"],
  [{ api_error_status: 429 }, undefined, "HARNESS_RATE_LIMITED"],
  [{ result: "Usage limit reached" }, undefined, "HARNESS_RATE_LIMITED"],
  [{}, "authentication_failed", "HARNESS_NEEDS_AUTH"],
  [{}, "rate_limit", "HARNESS_RATE_LIMITED"],
  [{ api_error_status: 400 }, "rate_limit", "HARNESS_FAILED"],
])("the result %j after the error %p is %p", (fields, apiError, code) => {
  const result = { subtype: "success", is_error: true, ...fields };
  expect(classifyFailure(result, { apiError })?.code).toBe(code);
});

test.each([
  [400, false],
  [500, true],
  [529, true],
])("after HTTP %d, retryable is %j", (api_error_status, retryable) => {
  expect(classifyFailure({ is_error: true, api_error_status }, {}).retryable).toBe(retryable);
});
