import { type ErrorCode, errorTable } from "./error-table.ts";
import { hostFaults } from "./host-faults.ts";
import type { Problem } from "./result.ts";

export interface ErrorDetails {
  /** The cause, in the harness's own words where it gave any. */
  reason?: string;
  /** The flag, variable or `path:line` at fault. */
  source?: string;
  /** `action` and `retryable` override the error table's, and stay out of `details`. */
  action?: string;
  retryable?: boolean;
  [detail: string]: unknown;
}

/** An error as data, in its published form. */
export function problem(code: ErrorCode, given: ErrorDetails = {}): Problem {
  const kind = errorTable[code];
  const { action = kind.action, retryable = kind.retryable, ...details } = given;
  return {
    schema: "openprose.runner-error/1",
    code,
    ...kind,
    action,
    retryable,
    ...(Object.keys(details).length > 0 && { details }),
  };
}

/** A Problem that can be thrown. */
export class RunnerError extends Error {
  readonly problem: Problem;

  static from(problem: Problem): RunnerError {
    return Object.assign(new RunnerError("INTERNAL_ERROR"), { problem, message: problem.message });
  }

  constructor(code: ErrorCode, details: ErrorDetails = {}, options?: ErrorOptions) {
    super(details.reason ?? errorTable[code].message, options);
    this.problem = problem(code, details);
  }
}

/** The error for work that an aborted `signal` cut short. Its reason may be that error. */
export function interrupted(signal: AbortSignal, action?: string): RunnerError {
  if (signal.reason instanceof RunnerError) return signal.reason;
  return new RunnerError("CANCELLED", { reason: String(signal.reason), action });
}

export function describeSlowReader(timeout: string): Problem {
  return problem("RUN_TIMEOUT", {
    reason: `After ${timeout}, the output was still waiting to be read.`,
    action: "Have the reader keep up, write to a file, or raise --timeout.",
  });
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** HOST_FAILED, if this error code means that the machine failed us. `what` says where. */
export function blameHost(code: string | undefined, what: string): Problem | undefined {
  const fault = hostFaults.find(({ codes }) => codes.some((known) => code?.startsWith(known)));
  return (
    fault && problem("HOST_FAILED", { reason: `${fault.cause} ${what}`, action: fault.action })
  );
}

/** Anything that we did not throw on purpose is our own fault. */
export function toProblem(error: unknown): Problem {
  if (error instanceof RunnerError) return error.problem;
  return problem("INTERNAL_ERROR", { reason: messageOf(error) });
}

/** The `code` of a failed system call, such as `ENOENT`. */
export function systemErrorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error ? String(error.code) : undefined;
}
