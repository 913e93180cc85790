// An attempt's grade: whether it passed, failed, or met an error that says nothing about the agent.
import type { Problem } from "../../contract/result.ts";
import type { Outcome, StoredOutcome } from "../formats.ts";

/** The exit codes of a run that could not start, was turned away, or was failed by the machine. */
const ERROR_EXIT_CODES = [2, 10, 20, 70, 74];
/** The provider knows no such model or address. */
const NOT_FOUND = 404;
const UNKNOWN_MODEL =
  /(invalid|unknown|unsupported|not a valid) model|model.{0,80}(not (found|exist|supported)|is invalid)/i;
/** Failures with these reasons are retryable, but an agent that got another try after them would score too well. */
const AGENTS_OWN_FAULT =
  /malformed.?(function|tool)|thinking loop|ended with tool_|was a tool call|background task/i;

/** EX_TEMPFAIL, with which a check says that something it needs is down. */
export const TRY_LATER = 75;
/** The exit codes of a check that could not do its job. A shell gives the last two. */
const UNUSABLE_CHECKS: Readonly<Record<number, string>> = {
  [TRY_LATER]: "something that it needs is down",
  126: "a program cannot be run",
  127: "a program was not found",
};
/** The last lines of `python -m` and of make, which exit 1 and 2 if a test runner is missing. */
const NO_RUNNER =
  /(?:python[\d.]*: No module named (?:pytest|nose2?|tox|nox|coverage|mypy|ruff|flake8|pylint)|\*\*\* \[.*\] Error 12[67])\s*$/;

export type Ended = { exitCode: number | null; output: string };

/** Why a check or a verification that ended so could not do its job, if it could not. */
export function explainUnusable({ exitCode, output }: Ended): string | undefined {
  if (!exitCode) return undefined;
  const missing = NO_RUNNER.test(output) ? "a program that it runs is missing" : undefined;
  return UNUSABLE_CHECKS[exitCode] ?? missing;
}

export type Grade = Pick<
  Outcome,
  "status" | "passed" | "score" | "failureCode" | "failureReason" | "check"
>;

export const PASSED: Grade = {
  status: "passed",
  passed: true,
  score: 1,
  failureCode: null,
  failureReason: null,
  check: null,
};

export function gradeFailure(failureCode: string, failureReason: string, score = 0): Grade {
  return { status: "failed", passed: false, score, failureCode, failureReason, check: null };
}

export function gradeError(failureCode: string, failureReason: string): Grade {
  return { status: "error", passed: false, score: null, failureCode, failureReason, check: null };
}

export function gradeProblem(problem: Problem): Grade {
  const reason = String(problem.details?.reason ?? problem.message);
  return isError(problem) ? gradeError(problem.code, reason) : gradeFailure(problem.code, reason);
}

/** Whether the problem says nothing about the agent. */
export function isError({ code, exitCode, retryable, details }: Problem): boolean {
  if (ERROR_EXIT_CODES.includes(exitCode) || details?.httpStatus === NOT_FOUND) return true;
  if (details?.connectionError) return true;
  // A timeout has a status if the provider was refusing the run's requests.
  if (details?.httpStatus)
    return retryable || code.endsWith("_TIMEOUT") || UNKNOWN_MODEL.test(String(details.reason));
  return retryable && !AGENTS_OWN_FAULT.test(`${details?.reason} ${details?.terminalReason}`);
}

/** Whether an attempt left nothing that could be scored, even by a later check. */
export function isVoid({ status, check }: Grade): boolean {
  return status === "error" && !check;
}

/** Whether a check has a workspace to score: the run succeeded, and left it. */
export function isCheckable({ result, failureCode }: StoredOutcome): boolean {
  return result?.runnerExitCode === 0 && failureCode !== "WORKSPACE_DELETED";
}
