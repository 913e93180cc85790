// One request to the kernel origin: no retry, no redirect followed, a cap on the body.
import { messageOf, RunnerError } from "../contract/errors.ts";
import { InputError, readStreamUpTo } from "../platform/bounded-input.ts";

export const KERNEL_ORIGIN = "https://pkg.prose.md";

const RETRYABLE_STATUSES = [408, 429, 500, 502, 503, 504];

export type Stage = "entry" | "descriptor" | "inventory" | "kernel";

export interface Reply {
  status: number;
  location: string | null;
  body: Uint8Array;
}

function retrievalFailed(stage: Stage, cause: string, httpStatus?: number): RunnerError {
  return new RunnerError("KERNEL_RETRIEVAL_FAILED", {
    reason: `The ${stage} request to ${KERNEL_ORIGIN} failed: ${cause}`,
    stage,
    failureKind: httpStatus === undefined ? "transport" : "http",
    origin: KERNEL_ORIGIN,
    httpStatus,
    retryable: httpStatus === undefined || RETRYABLE_STATUSES.includes(httpStatus),
  });
}

export async function request(
  stage: Stage,
  path: string,
  maxBytes: number,
  signal: AbortSignal,
): Promise<Reply> {
  try {
    const { status, headers, body } = await fetch(KERNEL_ORIGIN + path, {
      headers: { "User-Agent": "OpenProse/0.1" },
      redirect: "manual",
      signal,
    });
    if (stage === "entry" ? status >= 400 : status !== 200) {
      throw retrievalFailed(stage, `HTTP ${status}`, status);
    }
    const bytes = body ? await readStreamUpTo(body, maxBytes) : new Uint8Array();
    return { status, location: headers.get("location"), body: bytes };
  } catch (error) {
    if (error instanceof RunnerError) throw error;
    if (!(error instanceof InputError)) throw retrievalFailed(stage, messageOf(error));
    const reason = `The published ${stage} ${error.message}.`;
    throw new RunnerError("IMAGE_TOO_LARGE", { reason, stage, maximumBytes: maxBytes });
  }
}
