// Why a model request failed, and whether to send it again.
import { APIConnectionError, APIError } from "openai";
import { messageOf } from "../contract/errors.ts";
import { CONNECTION_ERROR } from "../contract/exchange.ts";
import { Failure, type FailureFields } from "./failure.ts";
import { CutReply } from "./whole-reply.ts";

/** A failure that is worth a retry. The SDK finds `retry-after` in the headers of its `cause`. */
export class TransientFailure extends Failure {
  constructor(
    message: string,
    fields: FailureFields,
    override readonly cause: APIError | undefined,
    /** How long the request took to fail. */
    readonly tookMs: number,
  ) {
    super("ExecutionError", message, fields);
  }
}

interface FailedRequest {
  baseURL: string;
  isFirst: boolean;
  tookMs: number;
}

function explainStatus(error: APIError, http_status: number, tookMs: number): Failure {
  const { code, type, headers } = error;
  // An exhausted quota is a 429 too, but no wait mends it.
  const hasQuota = ![code, type].includes("insufficient_quota");
  const name = hasQuota ? code : "insufficient_quota";
  const message = typeof name === "string" ? `${error.message} (${name})` : error.message;
  if ([401, 403, 404].includes(http_status)) {
    const setup_reason = http_status === 404 ? "model-unavailable" : "credential-or-permission";
    return new Failure("SetupError", message, { http_status, setup_reason });
  }
  const retryable = hasQuota && (http_status === 408 || http_status === 429 || http_status >= 500);
  return retryable && headers?.get("x-should-retry") !== "false"
    ? new TransientFailure(message, { http_status, retryable }, error, tookMs)
    : new Failure("ExecutionError", message, { http_status, retryable });
}

function explainConnection(error: APIError, { baseURL, isFirst, tookMs }: FailedRequest): Failure {
  const isCut = error.cause instanceof CutReply;
  const words = isCut
    ? `The reply from ${baseURL} broke off.`
    : `${baseURL} cannot be reached: ${messageOf(error.cause ?? error)}`;
  // An address that has never answered is more likely wrong than down, so it gets no retry.
  return isCut || !isFirst
    ? new TransientFailure(words, { retryable: true }, error, tookMs)
    : new Failure("ExecutionError", words, { retryable: true });
}

export function explainFailure(error: unknown, request: FailedRequest): unknown {
  const isUnreached = error instanceof APIError && error.type === CONNECTION_ERROR;
  if (error instanceof APIConnectionError || isUnreached) return explainConnection(error, request);
  if (error instanceof APIError && error.status) {
    return explainStatus(error, error.status, request.tookMs);
  }
  // The SDK reads a reply without checking it, so one of another shape throws a TypeError.
  if (error instanceof TypeError) {
    const words = `${request.baseURL} sent no reply of OpenAI's Responses API (${error.message}).`;
    return new Failure("ExecutionError", words);
  }
  return error;
}
