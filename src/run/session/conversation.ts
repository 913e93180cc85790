// Where a harness keeps its conversation during a run, so that a later turn or command can go on.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../../contract/errors.ts";
import type { RunResult } from "../../contract/result.ts";
import { shared } from "../../contract/settings.ts";
import type { History } from "../../harness/adapter.ts";
import { listHistoryFiles } from "../../platform/history-files.ts";
import { PRIVATE_DIRECTORY_MODE } from "../../platform/private-files.ts";
import type { ReadyPlan } from "../plan/plan.ts";
import type { RunContext } from "../request.ts";
import { openSession } from "./open-session.ts";

export interface Conversation extends Disposable {
  /** Present under `--session-dir`. */
  session: RunResult["session"];
  findHistory(isFirstTurn: boolean): History;
}

/** Given no file to resume, a harness would begin anew and say nothing. */
function findHistory(directory: string, mustContinue: boolean): History {
  mkdirSync(directory, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
  const [main] = listHistoryFiles(directory);
  if (main || !mustContinue) return { directory, file: main && join(directory, main) };
  throw new RunnerError("HARNESS_FAILED", {
    reason: "The harness left no history of its conversation, so it cannot go on with it.",
    action: "Check that no setting or command of the agent's removes files below TMPDIR.",
  });
}

export async function openConversation(
  plan: ReadyPlan,
  context: RunContext,
  secrets: string[],
): Promise<Conversation> {
  const { settings, cwd } = context.request;
  const historyDirectory = join(
    context.scope.directory.path,
    plan.harness.historyPath ?? "history",
  );
  const [named] = settings.paths(shared.sessionDir, cwd);
  const opened = named
    ? await openSession(named, { plan, context, historyDirectory, secrets })
    : undefined;
  return {
    session: opened && { directory: opened.directory, continued: opened.continued },
    findHistory: (isFirstTurn) =>
      findHistory(historyDirectory, !isFirstTurn || opened?.continued === true),
    [Symbol.dispose]: () => opened?.[Symbol.dispose](),
  };
}
