import { fstatSync } from "node:fs";
import { RunnerError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import { decodeText, InputError, readStdinUpTo } from "../platform/bounded-input.ts";

const MAX_STDIN_BYTES = 1024 * 1024;

export async function readPipedInput(interrupt: AbortSignal): Promise<string> {
  try {
    return decodeText(await readStdinUpTo(MAX_STDIN_BYTES, interrupt));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new RunnerError("INVOCATION_INVALID", {
      reason: `Standard input ${error.message}.`,
      source: "--stdin",
      action: error.fix ?? "Save it as a file in the workspace, and name the file instead.",
    });
  }
}

/** Warns if stdin is a file with content. A pipe gets no warning, since checking it would block. */
export function warnOfUnreadInput(): Warning[] {
  const stats = fstatSync(0);
  if (!stats.isFile() || stats.size === 0) return [];
  const message = "Standard input is a file, but is not read. --stdin adds it to the task.";
  return [{ code: "STDIN_IGNORED", message }];
}
