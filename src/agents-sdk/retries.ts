// The policy for the SDK's retry loop, which reads `retry-after` and does the waiting.
// The `openai` client's own loop would retry an exhausted quota, and knows no deadline.
import type { ModelRetrySettings, RetryDecision, RetryPolicyContext } from "@openai/agents";
import { Failure } from "./failure.ts";
import type { Job } from "./job.ts";
import type { RecordWriter } from "./record-writer.ts";
import { TransientFailure } from "./request-failure.ts";

const MAX_RETRIES_PER_REQUEST = 5;
const FIRST_BACKOFF_MS = 500;
/** A retry needs at least this long before the deadline. */
const SHORTEST_TRY_MS = 1000;

/** The wait doubles with each try. Up to a quarter comes off at random, to spread parallel runs. */
function chooseBackoffMs(attempt: number): number {
  return Math.round(FIRST_BACKOFF_MS * 2 ** (attempt - 1) * (1 - Math.random() / 4));
}

export function planRetries({ deadline }: Job, writer: RecordWriter): ModelRetrySettings {
  function policy({ error, attempt, normalized }: RetryPolicyContext): RetryDecision {
    if (!(error instanceof TransientFailure)) return false;
    const { type, message, fields, tookMs } = error;
    const delayMs = normalized.retryAfterMs ?? chooseBackoffMs(attempt);
    const delay_seconds = delayMs / 1000;
    // A try that the deadline cuts off would hide the provider's error behind a timeout.
    if (performance.now() + delayMs + Math.max(tookMs, SHORTEST_TRY_MS) > deadline.seconds * 1000) {
      const why = `a retry in ${delay_seconds} s would not end within ${deadline.flag}`;
      throw new Failure(type, `${message} (${why})`, fields);
    }
    const { http_status } = fields;
    writer.write("retry", { attempt, delay_seconds, message, http_status });
    return { retry: true, delayMs };
  }
  return { maxRetries: MAX_RETRIES_PER_REQUEST, policy };
}
