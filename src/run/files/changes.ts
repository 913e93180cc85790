// The files that a run created, modified and deleted in its workspace.
import type { Changes } from "../../contract/result.ts";
import { showPath } from "../../platform/file-names.ts";
import type { Run } from "../run.ts";
import { createPace } from "./pace.ts";
import { Snapshot } from "./snapshot.ts";

const MAX_LISTED_PATHS = 1000;

const SEARCH = {
  what: "The search for changed files",
  action: "Raise --timeout, or leave out --log-dir in so large a workspace.",
  // After a timeout or an interrupt, the list is what tells how far the agent came.
  graceMs: 5000,
};

/** Notes what is there now, and returns the comparison. That gives undefined if it is cut short. */
export async function watchChanges({
  workspace,
  deadline,
  recorder,
}: Run): Promise<() => Promise<Changes | undefined>> {
  // Even `git status` rewrites files in there.
  const skips = (path: string): boolean =>
    path.endsWith("/.git") || Boolean(workspace.skips?.(path));
  const tree = { ...workspace, skips, hasLinks: true };
  const before = await deadline.limit(SEARCH, (stop) =>
    Snapshot.take(tree, "**", createPace(stop)),
  );

  async function compare(stop: AbortSignal): Promise<Changes> {
    const changes: Changes = { created: [], modified: [], deleted: [], omitted: 0 };
    for await (const { kind, path } of before.compare(createPace(stop))) {
      if (kind !== "created" && kind !== "modified" && kind !== "deleted") continue;
      if (changes[kind].length < MAX_LISTED_PATHS)
        changes[kind].push(recorder.redactor.label(showPath(path)));
      else changes.omitted++;
    }
    return changes;
  }
  return () =>
    deadline.limit(SEARCH, (stop) =>
      compare(stop).catch((error) => {
        if (!stop.aborted) throw error;
        return undefined;
      }),
    );
}
