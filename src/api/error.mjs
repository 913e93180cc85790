// @ts-check
// The error that the library throws.
import { PROBLEMS } from "../../build/npm/contract.mjs";

/** @import { Problem, RunResult } from "./index.mjs" */

export class ProseError extends Error {
  /** @override */
  name = "ProseError";

  /** @param {Problem} problem @param {RunResult} [result] */
  constructor(problem, result) {
    super(`${problem.details?.reason ?? problem.message}\n${problem.action}`);
    this.code = problem.code;
    this.exitCode = problem.exitCode;
    this.problem = problem;
    this.result = result;
  }
}

/**
 * For a failure that the executable could not report itself.
 * @type {(code: keyof typeof PROBLEMS, reason: string, action?: string) => ProseError}
 */
export const createError = (code, reason, action = PROBLEMS[code].action) =>
  new ProseError({ ...PROBLEMS[code], action, details: { reason } });

/** @type {(reason: string, action: string) => ProseError} */
export const refuse = (reason, action) => createError("INVOCATION_INVALID", reason, action);
