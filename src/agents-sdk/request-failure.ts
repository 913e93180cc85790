// Says why a request to the provider failed, and decides whether to send it again.

import type { ModelRetrySettings, RetryDecision, RetryPolicyContext } from "@openai/agents";
import { APIConnectionError, APIError } from "openai";
import { messageOf } from "../contract/errors.ts";
import { CONNECTION_ERROR } from "../contract/exchange.ts";
import { sortProviderFailure } from "../harness/reading/failures.ts";
import { parseJson } from "../platform/parse-json.ts";
import { type Job, JobFailure } from "./job.ts";
import type { RecordWriter } from "./record-writer.ts";

/** A reply that broke off. The `openai` client would report that just as one that is whole but wrong. */
class CutReply extends Error {}

/** A `fetch` that throws `CutReply` unless the body of a success arrives whole. */
export async function fetchWholeReply(
  url: string | URL | Request,
  init?: RequestInit,
): Promise<Response> {
  const response = await fetch(url, init).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ECONNRESET" ? new CutReply() : error;
  });
  if (!response.ok) return response;
  const body = await response.text().catch(() => undefined);
  // A proxy may end a body cleanly although its source broke off.
  const isJson = response.headers.get("content-type")?.includes("json");
  if (body === undefined || (isJson && parseJson(body) === undefined)) throw new CutReply();
  return new Response(body, response);
}

/** A failure that is worth a retry. The SDK finds `retry-after` in the headers of its `cause`. */
export class TransientFailure extends JobFailure {}

function explainStatus(error: APIError, http_status: number): JobFailure {
  const { code, type, headers } = error;
  // Some servers name an exhausted quota only in the type.
  const name = type === "insufficient_quota" ? type : code;
  const message = typeof name === "string" ? `${error.message} (${name})` : error.message;
  if ([401, 403, 404].includes(http_status)) {
    const setup_reason = http_status === 404 ? "model-unavailable" : "credential-or-permission";
    return new JobFailure(message, { http_status, setup_reason });
  }
  const ending = sortProviderFailure(http_status, message);
  const retryable = ending === "retryable" || ending === "rate-limited";
  return retryable && headers?.get("x-should-retry") !== "false"
    ? new TransientFailure(message, { http_status, retryable }, { cause: error })
    : new JobFailure(message, { http_status, retryable });
}

function explainConnection(error: APIError, baseURL: string, isFirst: boolean): JobFailure {
  const isCut = error.cause instanceof CutReply;
  const words = isCut
    ? `The reply from ${baseURL} broke off.`
    : `${baseURL} cannot be reached: ${messageOf(error.cause ?? error)}`;
  // An address that has never answered is more likely wrong than down, so it gets no retry.
  return isCut || !isFirst
    ? new TransientFailure(words, { retryable: true }, { cause: error })
    : new JobFailure(words, { retryable: true });
}

export function explainFailure(error: unknown, baseURL: string, isFirst: boolean): unknown {
  if (error instanceof APIError) {
    const isUnreached = error instanceof APIConnectionError || error.type === CONNECTION_ERROR;
    if (isUnreached) return explainConnection(error, baseURL, isFirst);
    if (error.status) return explainStatus(error, error.status);
  }
  // The SDK reads a reply without checking it, so one of another shape throws a TypeError.
  if (!(error instanceof TypeError)) return error;
  return new JobFailure(`${baseURL} sent no reply of OpenAI's Responses API (${error.message}).`);
}

const MAX_RETRIES_PER_REQUEST = 5;
const FIRST_BACKOFF_MS = 500;
/** A retry needs at least this long before the deadline. */
const SHORTEST_TRY_MS = 1000;

/** The wait doubles with each try. Up to a quarter comes off at random, to spread parallel runs. */
function chooseBackoffMs(attempt: number): number {
  return Math.round(FIRST_BACKOFF_MS * 2 ** (attempt - 1) * (1 - Math.random() / 4));
}

/**
 * The policy for the SDK's retry loop, which reads `retry-after` and does the waiting.
 * The `openai` client's own loop would retry an exhausted quota, and knows no deadline.
 */
export function planRetries({ limits, flagPrefix }: Job, writer: RecordWriter): ModelRetrySettings {
  function policy({ error, attempt, normalized }: RetryPolicyContext): RetryDecision {
    if (!(error instanceof TransientFailure)) return false;
    const { message, fields } = error;
    const delayMs = normalized.retryAfterMs ?? chooseBackoffMs(attempt);
    const delay_seconds = delayMs / 1000;
    const tryMs = Math.max(performance.now() - writer.triedAt, SHORTEST_TRY_MS);
    // A try that the deadline cuts off would hide the provider's error behind a timeout.
    if (performance.now() + delayMs + tryMs > limits.timeoutSeconds * 1000) {
      const why = `a retry in ${delay_seconds} s would not end within ${flagPrefix}timeout`;
      throw new JobFailure(`${message} (${why})`, fields);
    }
    writer.write("retry", { attempt, delay_seconds, message, http_status: fields.http_status });
    return { retry: true, delayMs };
  }
  return { maxRetries: MAX_RETRIES_PER_REQUEST, policy };
}
