// What a step says to the runner. No text that passes through here can act as a command or an output.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";

/** The exit code of prose for a harness that is missing, or has no key. */
export const CANNOT_START = 10;

/** A failure that the workflow's author can mend. Its code is that of a bad option, unless it names one. */
export class StepError extends Error {
  constructor(message, exitCode = 2) {
    super(message);
    this.exitCode = exitCode;
  }
}

/** The delimiter is drawn after the value exists, so no value can hold it. */
export function setOutput(name, value = "") {
  const delimiter = randomUUID();
  appendFileSync(process.env.GITHUB_OUTPUT, `${name}<<${delimiter}\n${value}\n${delimiter}\n`);
}

export function addToPath(directory) {
  appendFileSync(process.env.GITHUB_PATH, `${directory}\n`);
}

export function addToSummary(markdown) {
  appendFileSync(process.env.GITHUB_STEP_SUMMARY, markdown);
}

/** As code, where links and mentions are inert. */
export function summarizeFailure(message) {
  addToSummary(`## ❌ Failed\n\n${message.replace(/^/gm, "    ")}\n`);
}

export function printInertly(text) {
  const token = randomUUID();
  console.log(`::stop-commands::${token}\n${text}\n::${token}::`);
}

export function annotateError(message) {
  console.log(`::error title=prose::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
}

/** Runs a step, and ends with the exit code that it returns or throws. */
export async function runStep(step) {
  try {
    process.exitCode = await step();
  } catch (error) {
    const isExpected = error instanceof StepError;
    process.exitCode = isExpected ? error.exitCode : 1;
    annotateError(isExpected ? error.message : error.stack);
    summarizeFailure(error.message);
    setOutput("exit-code", process.exitCode);
  }
}
