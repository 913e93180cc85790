// The files that a run created, modified and deleted in its workspace.
import type { Changes } from "../../contract/result.ts";
import { showPath } from "../../platform/file-names.ts";
import type { Run } from "../run.ts";
import { createPace } from "./pace.ts";
import { Snapshot } from "./snapshot.ts";

const MAX_LISTED_PATHS = 1000;

const SEARCH = {
  what: "The search for changed files",
  action: "Raise --timeout, or work in a smaller directory.",
  // After a timeout or an interrupt, the list is what tells how far the agent came.
  graceMs: 5000,
};

function takeSnapshot({ workspace, deadline }: Run): Promise<Snapshot> {
  // Even `git status` rewrites files in there.
  const skips = (path: string): boolean =>
    path.endsWith("/.git") || Boolean(workspace.skips?.(path));
  const tree = { ...workspace, skips, hasLinks: true };
  return deadline.limit(SEARCH, (stop) => Snapshot.take(tree, "**", createPace(stop)));
}

function isChange(kind: string): kind is "created" | "modified" | "deleted" {
  return kind === "created" || kind === "modified" || kind === "deleted";
}

/** Whether the agent has changed any file, in any of its turns. */
export class AgentsWork {
  #before: Snapshot | undefined;
  #hasChanged = false;

  constructor(private readonly run: Run) {}

  /** Call it before each turn, so that what a verification wrote does not count. */
  async noteFiles(): Promise<void> {
    this.#before = this.#hasChanged ? undefined : await takeSnapshot(this.run);
  }

  hasChangedFile(): Promise<boolean> {
    return this.run.deadline.limit(SEARCH, async (stop) => {
      for await (const { kind } of this.#before?.compare(createPace(stop)) ?? []) {
        this.#hasChanged = isChange(kind);
        if (this.#hasChanged) break;
      }
      return this.#hasChanged;
    });
  }
}

/** Notes what is there now, and returns the comparison. That gives undefined if it is cut short. */
export async function watchChanges(run: Run): Promise<() => Promise<Changes | undefined>> {
  const { deadline, recorder } = run;
  const before = await takeSnapshot(run);

  async function compare(stop: AbortSignal): Promise<Changes> {
    const changes: Changes = { created: [], modified: [], deleted: [], omitted: 0 };
    for await (const { kind, path } of before.compare(createPace(stop))) {
      if (!isChange(kind)) continue;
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
