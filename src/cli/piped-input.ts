import { fstatSync } from "node:fs";
import { problem, RunnerError } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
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

/** For a run without `--stdin`: a look at whether input is waiting, which takes none of it. */
export async function watchStrayInput(): Promise<(() => Problem | undefined) | undefined> {
  const stats = fstatSync(0);
  const isFile = stats.isFile() && stats.size > 0;
  if (!isFile && !stats.isFIFO() && !stats.isSocket()) return undefined;
  const { countWaitingBytes, findOffset } = await import("../platform/descriptors.ts");
  // A loop such as `while read …; done < list` is part-way through its file, which is not for us.
  if (isFile && findOffset(0) > 0) return undefined;
  const failure = problem("INVOCATION_INVALID", {
    reason: "There is input on stdin, which the model would never see.",
    source: "stdin",
    action: "Put --stdin before the command to send it, or add </dev/null if it is not for prose.",
  });
  return () => (isFile || countWaitingBytes(0) > 0 ? failure : undefined);
}
