// Where a harness keeps its conversation during a run, so that a later turn or command can go on.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import type { History } from "../harness/adapter.ts";
import type { Harness } from "../harness/harness.ts";
import { listHistoryFiles } from "../platform/history-files.ts";
import { PRIVATE_DIRECTORY_MODE } from "../platform/private-files.ts";
import type { RunScope } from "../process/run-scope.ts";

export function locateHistory(
  { historyPath = "history" }: Harness,
  { directory }: RunScope,
): string {
  return join(directory.path, historyPath);
}

/** Given no file to resume, a harness would begin anew and say nothing. */
export function prepareHistory(directory: string, mustContinue: boolean): History {
  mkdirSync(directory, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
  const [main] = listHistoryFiles(directory);
  if (main || !mustContinue) return { directory, file: main && join(directory, main) };
  throw new RunnerError("HARNESS_FAILED", {
    reason: "The harness left no history of its conversation, so it cannot go on with it.",
    action: "Check that no setting or command of the agent's removes files below TMPDIR.",
  });
}
