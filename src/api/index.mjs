// @ts-check
// The library for Node and Bun: a thin client of the executable. It is plain JavaScript, so that every
// kind of install has it with no build. index.d.mts describes it.
import { PROBLEMS } from "../../build/npm/contract.mjs";
import { readOutput } from "./child.mjs";
import { ProseError, refuse } from "./error.mjs";

/** @import { DryRunReport, Options, Problem, RunEvent, RunResult } from "./index.mjs" */
/** @typedef {RunResult | DryRunReport | Problem} Ending */

export { ProseError };

/** @param {RunResult} result @returns {RunResult} */
function requireSuccess(result) {
  if (result.runnerExitCode === 0) return result;
  // A fixed image's envelope reports a failure with no error.
  throw new ProseError(result.error ?? PROBLEMS.AGENT_REPORTED_FAILURE, result);
}

/** @param {readonly string[]} argv @param {Options} options @returns {Promise<RunResult | DryRunReport>} */
export async function run(argv, options = {}) {
  const isLast = (/** @type {Ending} */ line) => `${line.schema}`.startsWith("openprose.runner-");
  /** @type {Ending} */
  let ending = PROBLEMS.HOST_FAILED;
  for await (const line of readOutput("json", argv, options, isLast))
    if (isLast(line)) ending = line;
  if (ending.schema === "openprose.runner-error/1") throw new ProseError(ending);
  if (ending.schema === "openprose.runner-result/1") return requireSuccess(ending);
  if (ending.blockingError) throw new ProseError(ending.blockingError);
  return ending;
}

/** @type {typeof import("./index.mjs").stream} */
export async function* stream(argv, options = {}) {
  if ("dryRun" in options && options.dryRun)
    throw refuse("A dry run has no events.", "Give dryRun to run, and not to stream.");
  const isLast = (/** @type {RunEvent} */ { type }) =>
    type === "runner.completed" || type === "runner.failed";
  for await (const event of readOutput("jsonl", argv, options, isLast)) {
    yield event;
    if (event.type === "runner.completed") requireSuccess(event.payload.result);
    if (event.type === "runner.failed")
      throw new ProseError(event.payload.error, event.payload.result);
  }
}
