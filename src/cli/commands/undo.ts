// `cli diff` and `cli undo`: show what a recorded run changed, and take it back.
import { join } from "node:path";
import { invocationError, messageOf, RunnerError } from "../../contract/errors.ts";
import type { DiffReport, UndoReport } from "../../contract/history.ts";
import type { Environment } from "../../contract/runner.ts";
import { count } from "../../contract/setting-kinds.ts";
import { claimWorkspace, findRival } from "../../history/claims.ts";
import { nameCheckpoint } from "../../history/record.ts";
import { listRecords, readDiff, type StoredRun } from "../../history/records.ts";
import { describeLeftOut } from "../../output/changes.ts";
import { createNotices } from "../../output/notices.ts";
import { isTerminal, printJson } from "../../output/print.ts";
import { stdout } from "../../output/sink.ts";
import { escapeControls, pluralize } from "../../output/text.ts";
import { listSome } from "../../platform/clip.ts";
import { showPath } from "../../platform/file-names.ts";
import { isWithin, listEntries } from "../../platform/paths.ts";
import { Checkpoint, hasCheckpoint } from "../../workspace/checkpoint.ts";
import { classifyChange, listChanges, listFiles, reverse } from "../../workspace/entries.ts";
import { findGit } from "../../workspace/git.ts";
import type { Undone } from "../../workspace/undo.ts";
import { type Call, type Command, option } from "../command.ts";
import { chooseRun, RUN_ARGUMENT } from "../named-run.ts";

const FORCE =
  "Pass --force to put the files back all the same. What that replaces is kept, for the next undo.";

const TRY_OPTION = option("N", "The run's N-th try, which gave way to a fallback");

/** The directory of the checkpoint that the call names, which may not exist. */
function locateCheckpoint(run: StoredRun, call: Call): string {
  const number = call.read("try", count);
  const directory = join(run.directory, nameCheckpoint(number));
  if (!number || hasCheckpoint(directory)) return directory;
  const kept = listEntries(run.directory).flatMap(
    ({ name }) => /^try-(\d+)$/.exec(name)?.[1] ?? [],
  );
  throw invocationError(
    `The run ${run.id} has no try ${number} that was put back for a fallback.`,
    `Leave out --try for its last try${kept.length > 0 ? `, or name one of: ${kept.sort().join(", ")}` : ""}.`,
  );
}

/** Points to the run that was probably meant. */
function hintAtEarlier(run: StoredRun, env: Environment): string {
  const earlier = listRecords(env).find(
    (one) =>
      one.cwd === run.cwd &&
      one.invocationId < run.invocationId &&
      (one.changedFiles || one.verdict === "unfinished"),
  );
  return earlier ? ` You may mean the earlier run ${earlier.id}.` : "";
}

function describeUnknown({ id }: StoredRun): string {
  return `It is not known how the run ${id} left the files: it goes on, or was killed together with its guardian.`;
}

function refuseUncovered(run: StoredRun, env: Environment): RunnerError {
  const reason = `The run ${run.id} has no checkpoint: it could not write, did not start, or warned that it cannot be undone.`;
  const action = `Name another run from \`prose cli history\`.${hintAtEarlier(run, env)}`;
  return invocationError(reason, action);
}

/** A run that wrote in the same workspace at the same time. Its changes count as those of both. */
function findConcurrent(run: StoredRun, env: Environment): StoredRun | undefined {
  const startsDuring = (one: StoredRun, other: StoredRun): boolean => {
    const laterMs = Date.parse(one.startedAt) - Date.parse(other.startedAt);
    return laterMs >= 0 && laterMs < (other.durationMs ?? 0);
  };
  return listRecords(env).find(
    (one) =>
      one.id !== run.id &&
      one.changedFiles &&
      (isWithin(one.cwd, run.cwd) || isWithin(run.cwd, one.cwd)) &&
      (startsDuring(one, run) || startsDuring(run, one)),
  );
}

/** Why an undo must be forced, whatever the files are like now. */
function findDoubt(run: StoredRun, { closed }: Checkpoint, env: Environment): string | undefined {
  if (!closed) return describeUnknown(run);
  if (closed.steps || closed.changes.length === 0) return undefined;
  if (closed.lost.length > 0 && listFiles(closed.changes, "after").some((one) => !one.isMovedIn))
    return `The run ${run.id} deleted or moved ${listSome(closed.lost.map(showPath))}, which no checkpoint covers, so a file that it wrote may hold the only copy.`;
  const other = findConcurrent(run, env);
  return other
    ? `The run ${other.id} wrote there at the same time, so its changes may be among those of ${run.id}.`
    : undefined;
}

export const diff: Command = {
  meta: { description: "Show what a run changed in its workspace" },
  args: { run: RUN_ARGUMENT, try: TRY_OPTION },
  runnerOptions: ["cwd"],
  examples: ["prose cli diff", "prose cli diff 3f2a9c1e"],
  async run(call) {
    const run = chooseRun(call);
    // The guardian of a killed run may still be writing the diff.
    if (run.verdict === "unfinished")
      await findRival(call.context.env, { cwd: run.cwd, putsBack: true });
    const directory = locateCheckpoint(run, call);
    const text = readDiff(run, call.read("try", count));
    if (text === undefined) {
      if (!hasCheckpoint(directory)) throw refuseUncovered(run, call.context.env);
      throw invocationError(describeUnknown(run), "Look at the workspace itself.");
    }
    const report: DiffReport = { schema: "openprose.run-diff/1", id: run.id, diff: text };
    if (call.asksForJson) printJson(report);
    else if (text) stdout.write(isTerminal(1) ? escapeControls(text) : text);
    else
      createNotices({ progress: true }).info(
        `The run ${run.id} changed no file.${hintAtEarlier(run, call.context.env)}`,
      );
    return 0;
  },
};

function fail(reason: string, action?: string): RunnerError {
  return new RunnerError("UNDO_FAILED", { reason, action });
}

async function takeBack(run: StoredRun, call: Call): Promise<Undone> {
  const { env } = call.context;
  const git = findGit(env, [run.cwd]);
  if (!git) throw fail("There is no git on PATH.", "Install git.");
  const claim = { cwd: run.cwd, putsBack: true, name: `The undo of ${run.id}` };
  using _ = await claimWorkspace(env, claim);
  const checkpoint = Checkpoint.open(locateCheckpoint(run, call), git);
  if (!checkpoint) throw refuseUncovered(run, env);
  const isForced = call.has("force");
  const doubt = !isForced && findDoubt(run, checkpoint, env);
  if (doubt) throw fail(doubt, FORCE);
  const isNamed = call.has("run") || call.has("try");
  // A guardian's rollback is told to nobody, so whoever asks now wants no more than that.
  if (run.verdict === "unfinished" && checkpoint.closed?.isUndone && !isNamed)
    return { isUndone: true, changedSince: [], steps: [], leftOut: [] };
  const undone = await checkpoint.undo({ isForced });
  const changedSince = undone.changedSince.map((path) => showPath(path) || ".");
  if (isForced || changedSince.length === 0) return undone;
  const reason = `Since the run ${run.id}${undone.isUndone ? " was undone" : ""}, this has changed: ${listSome(changedSince)}. Nothing was put back.`;
  throw new RunnerError("UNDO_FAILED", { reason, action: FORCE, changedSince });
}

export const undo: Command = {
  meta: {
    description: "Put back the files that a run changed. A second undo brings its changes back",
  },
  args: {
    run: RUN_ARGUMENT,
    try: TRY_OPTION,
    force: {
      type: "boolean",
      description: "Go on although that may replace later work, or an only copy",
    },
  },
  runnerOptions: ["cwd"],
  examples: ["prose cli undo", "prose cli undo 3f2a9c1e --force"],
  async run(call) {
    const run = chooseRun(call);
    const { steps, leftOut, isUndone } = await takeBack(run, call).catch((error) => {
      if (error instanceof RunnerError) throw error;
      throw fail(`The undo did not finish: ${messageOf(error)}`);
    });
    const report: UndoReport = {
      schema: "openprose.run-undo/1",
      id: run.id,
      isUndone,
      changes: listChanges(steps.map(reverse), showPath),
      leftOut: leftOut.map(showPath),
    };
    const files = pluralize(steps.filter(classifyChange).length, "file");
    const again = `prose cli undo ${run.id}${call.has("try") ? ` --try ${call.optional("try")}` : ""}`;
    const done = isUndone
      ? `Undid the run ${run.id}: ${files} put back in ${run.cwd}. To take this back: ${again}`
      : `Brought back the changes of the run ${run.id}: ${files} in ${run.cwd}. To undo them again: ${again}`;
    const none = isUndone
      ? `The run ${run.id} is undone already. To bring its changes back: ${again}`
      : `The run ${run.id} left no change that can be taken back.${hintAtEarlier(run, call.context.env)}`;
    call.context.print(report, [
      steps.length > 0 ? done : none,
      ...describeLeftOut(report.leftOut),
    ]);
    return 0;
  },
};
