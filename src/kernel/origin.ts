// One request to the kernel origin: no retry, no redirect followed, a cap on the body.
import { interrupted, messageOf, RunnerError } from "../contract/errors.ts";
import { InputError, readStreamUpTo } from "../platform/bounded-input.ts";

export const KERNEL_ORIGIN = "https://pkg.prose.md";

const DEADLINE_MS = 15_000;
const RETRYABLE_STATUSES = [408, 429, 500, 502, 503, 504];

export type Stage = "entry" | "descriptor" | "inventory" | "kernel" | "library";

export interface OriginResponse {
  status: number;
  location: string | null;
  body: Uint8Array;
}

/** The path below the origin at which a release's files are served. */
export function releasePath(release: string): string {
  return `/releases/${release}/core/`;
}

export function invalidReleaseError(stage: Stage, complaint: string): RunnerError {
  return new RunnerError("IMAGE_INVALID", {
    reason: `The published ${stage} ${complaint}.`,
    stage,
  });
}

function retrievalError(
  stage: Stage,
  path: string,
  cause: string,
  httpStatus?: number,
): RunnerError {
  return new RunnerError("KERNEL_RETRIEVAL_FAILED", {
    reason: `The ${stage} request to ${KERNEL_ORIGIN}${path} failed: ${cause}`,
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
): Promise<OriginResponse> {
  try {
    const { status, headers, body } = await fetch(KERNEL_ORIGIN + path, {
      headers: { "User-Agent": "OpenProse/0.1" },
      redirect: "manual",
      signal,
    });
    if (stage === "entry" ? status >= 400 : status !== 200) {
      throw retrievalError(stage, path, `HTTP ${status}`, status);
    }
    const bytes = body ? await readStreamUpTo(body, maxBytes) : new Uint8Array();
    return { status, location: headers.get("location"), body: bytes };
  } catch (error) {
    if (error instanceof RunnerError) throw error;
    if (!(error instanceof InputError)) throw retrievalError(stage, path, messageOf(error));
    const reason = `The published ${stage} ${error.message}.`;
    throw new RunnerError("IMAGE_TOO_LARGE", { reason, stage, maximumBytes: maxBytes });
  }
}

/** Gives `retrieve` a signal that also aborts at a deadline, and names whichever cut it short. */
export async function withDeadline<Value>(
  subject: string,
  interrupt: AbortSignal,
  retrieve: (signal: AbortSignal) => Promise<Value>,
  limitMs = DEADLINE_MS,
): Promise<Value> {
  const deadline = AbortSignal.timeout(limitMs);
  try {
    return await retrieve(AbortSignal.any([interrupt, deadline]));
  } catch (error) {
    if (interrupt.aborted) throw interrupted(interrupt);
    if (!deadline.aborted) throw error;
    throw new RunnerError("STARTUP_TIMEOUT", {
      reason: `${KERNEL_ORIGIN} did not deliver ${subject} within ${limitMs / 1000} s.`,
      action: "Run it again, or use a saved copy with --kernel.",
    });
  }
}
