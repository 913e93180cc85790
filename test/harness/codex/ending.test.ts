import { expect, test } from "bun:test";
import { classifyFailure } from "../../../src/harness/codex/session.ts";
import { OUTCOMES } from "../endings.ts";

const CUT = "stream disconnected before completion:";

/** Codex's own sentences are as 0.149.0 or 0.177.3 has them. */
const SENTENCES = {
  "needs-credential": [
    "Missing environment variable: `OPENAI_API_KEY`.",
    "Your access token could not be refreshed because your refresh token was revoked. Please log out and sign in again.",
    "Your access token could not be refreshed. Please log out and sign in again.",
    "Your authentication session could not be refreshed automatically. Please log out and sign in again.",
    "Account credential storage is unavailable.",
    "unexpected status 401 Unauthorized: high demand, url: http://127.0.0.1/v1/responses",
    `${CUT} Your organization has been disabled.`,
  ],
  "needs-money": [
    "Quota exceeded. Check your plan and billing details.",
    "Error running remote compact task: You hit your spend cap set in your workspace. Increase your spend cap to continue.",
    "To use Codex with your ChatGPT plan, upgrade to Plus: https://chatgpt.com/explore/plus.",
    "Your workspace is out of credits. Add credits to continue.",
    "Your API key has reached its spend limit.",
    `${CUT} Your credit balance is too low.`,
  ],
  "rate-limited": [
    "You’ve hit your usage limit. Upgrade to Pro (https://chatgpt.com/explore/pro), visit https://chatgpt.com/settings/usage to purchase more credits or try again later.",
    "You've hit your usage limit. Try again later.",
    "exceeded retry limit, last status: 429 Too Many Requests",
    "rate limit exceeded: Slow down.",
    `${CUT} Rate limit reached on tokens per min.`,
  ],
  retryable: [
    "Selected model is at capacity. Please try a different model.",
    "Flex capacity unavailable.",
    "We’re currently experiencing high demand, which may cause temporary errors.",
    "internal error; agent loop died unexpectedly",
    "Incomplete response returned, reason: unknown",
    "Connection failed: error sending request",
    "Error while reading the server response: error decoding response body",
    `Error running remote compact task: ${CUT} Something new.`,
  ],
  final: [
    `${CUT} Incomplete response returned, reason: content_filter`,
    `${CUT} Incomplete response returned, reason: max_output_tokens`,
    "Incomplete response returned, reason: max_output_tokens",
    "Codex ran out of room in the model's context window. Start a new thread or clear earlier history before retrying.",
    "This request has been flagged for possible cybersecurity risk.",
    "Access blocked by Cloudflare. This usually happens when connecting from a restricted region (status 403 Forbidden)",
    "Something new.",
  ],
};

const rows = Object.entries(SENTENCES).flatMap(([outcome, all]) =>
  all.map((one) => [one, outcome]),
);

test.each(rows)("Codex's “%s” is %s", (reason, outcome) => {
  expect(classifyFailure(reason)).toMatchObject({ ...OUTCOMES[outcome], details: { reason } });
});
