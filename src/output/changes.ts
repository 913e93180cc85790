// What a person is told of a run's changes: how many there are, and how to see or undo them.
import type { Changes, RunResult } from "../contract/result.ts";
import { listSome } from "../platform/clip.ts";
import { pluralize } from "./text.ts";

export function countChanges(changes: Changes | undefined): number {
  const { created = [], modified = [], deleted = [], omitted = 0 } = changes ?? {};
  return created.length + modified.length + deleted.length + omitted;
}

export function describeLeftOut(paths: readonly string[]): string[] {
  if (paths.length === 0) return [];
  return [`Not undone, since no checkpoint covers them: ${listSome(paths)}`];
}

/** The last lines of a run. There are none if it changed nothing. */
export function describeChanges(result: RunResult): string[] {
  const { record, checkpoint, changes, runnerExitCode } = result;
  const count = checkpoint?.changedFiles ?? countChanges(changes);
  const changed = `${pluralize(count, "file")} changed`;
  const { lost = [], rollback } = checkpoint ?? {};
  const uncovered = [
    ...describeLeftOut(rollback?.leftOut.filter((path) => !lost.includes(path)) ?? []),
    ...(lost.length > 0 ? [`Deleted or moved, and in no checkpoint: ${listSome(lost)}`] : []),
  ];
  if (count === 0) return uncovered;
  if (!record || !checkpoint) return [`${changed}.`];
  const [diff, undo] = ["diff", "undo"].map((command) => `prose cli ${command} ${record.id}`);
  const next = rollback
    ? `, and put back. To see the changes: ${diff}. To have them after all: ${undo}`
    : `. To see how: ${diff}${runnerExitCode === 0 ? "" : `. To undo that: ${undo}`}`;
  return [changed + next, ...uncovered];
}

export function describeLanding({ patch, branches }: RunResult): string[] {
  const lines = branches?.map(({ name }) => `Committed on the new branch ${name}.`) ?? [];
  if (branches?.length === 0) lines.push("No branch was made: there is nothing to commit.");
  if (!patch) return lines;
  const holds = patch.files > 0 ? `changes ${pluralize(patch.files, "file")}` : "is empty";
  return [`The patch ${patch.path} ${holds}.`, ...lines];
}
