// Follows what a run does to its workspace: a checkpoint before, the list of changes after, and the
// rollback of `--atomic` and `--fallback`.
import { fstatSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, RunnerError } from "../contract/errors.ts";
import type { RunResult } from "../contract/result.ts";
import { general } from "../contract/settings.ts";
import { warningEvent } from "../harness/reading/steps.ts";
import { claimWorkspace } from "../history/claims.ts";
import { nameCheckpoint, shortenId } from "../history/record.ts";
import { cacheDirectory, stateDirectory } from "../platform/environment.ts";
import { showPath } from "../platform/file-names.ts";
import { followLinks } from "../platform/paths.ts";
import { removeTree } from "../platform/remove-tree.ts";
import { listPipelineFiles } from "../process/process-table.ts";
import { makeSideDirectory } from "../process/run-scope.ts";
import { Checkpoint } from "../workspace/checkpoint.ts";
import {
  type Closed,
  classifyChange,
  type FileChange,
  type Inventory,
  isIgnored,
  listChanges,
} from "../workspace/entries.ts";
import type { GitProgram } from "../workspace/git.ts";
import { findDifferences, type Tools, takeInventory } from "../workspace/inventory.ts";
import { findRepository, readRepository } from "../workspace/work-tree.ts";
import { canWrite, findRunsGit, NO_GIT, refuseWithoutCheckpoint } from "./plan/checkpoint-needs.ts";
import type { Run } from "./run.ts";

const LISTING = {
  what: "The list of the workspace's files",
  action: "Raise --timeout, or work in a smaller directory.",
  graceMs: 5000,
};
/** After a timeout or any number of interrupts, this is what lets the run be undone. */
const CLOSING = { ...LISTING, graceMs: 60_000 };
const MAX_NAMED_PATHS = 100;

export class ChangeWatcher implements Disposable {
  /** Absent if the run cannot be undone. */
  checkpoint: Checkpoint | undefined;
  /** For the result, once it is known. */
  readonly fields: Pick<RunResult, "changes" | "checkpoint"> = {};
  readonly git: GitProgram | undefined;
  #inventory: Inventory | undefined;
  #claim: Disposable | undefined;
  readonly #canWrite: boolean;
  /** HEAD as a try found it, if the try can move it and another may follow. */
  #head: string | undefined;

  constructor(private readonly run: Run) {
    this.git = findRunsGit(run.setup.access, run.context.request);
    this.#canWrite = canWrite(run.setup, run.context.request.settings);
  }

  /** The top of the workspace's repository, or else the workspace. */
  get top(): string {
    const { cwd } = this.run.context.request;
    return this.#inventory?.top ?? findRepository(cwd) ?? cwd;
  }

  /** Call it before any program of the run starts. */
  async start(): Promise<void> {
    const { request, scope } = this.run.context;
    const { cwd, env, settings, record } = request;
    const claim = {
      cwd,
      putsBack: settings.get(general.atomic) || this.run.tries.hasFallback,
      name: `The run ${shortenId(this.run.recorder.log.invocationId)}`,
    };
    if (this.#canWrite) this.#claim = await claimWorkspace(env, claim, scope.guardian.pid);
    const directory =
      this.#canWrite && record ? join(record.directory, nameCheckpoint()) : undefined;
    try {
      await this.limit(LISTING, (stop) => this.#take(directory, stop));
    } catch (error) {
      if (directory) removeTree(directory);
      if (error instanceof RunnerError) throw error;
      const loss = directory
        ? "This run cannot be undone"
        : "This run's changes will not be listed";
      this.#doWithout(loss, messageOf(error));
    }
  }

  /** Throws if an option needs a whole checkpoint, and otherwise warns of the `loss`. */
  #doWithout(loss: string, cause: string): void {
    if (this.#canWrite) refuseWithoutCheckpoint(this.run.context.request.settings, cause);
    this.run.warnings.push({ code: "NO_CHECKPOINT", message: `${loss}: ${cause}.` });
  }

  /**
   * Call it once the run is open. If the runner is killed before, the guardian only removes the
   * checkpoint, since whatever has changed is the user's own work.
   */
  handToGuardian(): void {
    const { checkpoint, git, run } = this;
    if (!checkpoint || !git) return;
    const { request, scope } = run.context;
    const [{ directory }, rollsBack] = [checkpoint, request.settings.get(general.atomic)];
    scope.guardian.tell("keepCheckpoint", { directory, git, secrets: run.secrets, rollsBack });
    scope.guardian.tell("disown", directory);
  }

  /** Notes how the run left the files. Call it once nothing runs any more. */
  async close(): Promise<void> {
    const { recorder } = this.run;
    try {
      const changes = await this.run.deadline.limit(CLOSING, (stop) => this.#compare(stop));
      if (!changes) return;
      const own = changes.filter((change) => !isIgnored(change));
      this.fields.changes = listChanges(own, this.#show);
      const closed = this.checkpoint?.closed;
      if (closed) this.fields.checkpoint = this.#summarize(closed);
    } catch (error) {
      const cause = messageOf(error).replace(/\.$/, "");
      const message = `What the run changed is not known (${cause}).`;
      recorder.record(warningEvent("NO_CHECKPOINT", message));
    }
  }

  /** If it `putsBack`, says whether the workspace is then as it was. */
  async finish(putsBack: boolean): Promise<boolean> {
    const { checkpoint, fields } = this;
    if (!checkpoint) return !this.#canWrite;
    try {
      checkpoint.trim();
      if (!putsBack) return false;
      const closed = await checkpoint.close({ redactor: this.run.recorder.redactor });
      const { leftOut } = await checkpoint.undo({ isForced: true });
      const rollback = { leftOut: leftOut.slice(0, MAX_NAMED_PATHS).map(this.#show) };
      fields.checkpoint = { ...this.#summarize(closed), rollback };
      return true;
    } catch (error) {
      const message = `The rollback did not finish: ${messageOf(error)}. Mend that, and \`prose cli undo\` goes on with it.`;
      this.run.recorder.record(warningEvent("ROLLBACK_FAILED", message));
      return false;
    } finally {
      this.run.context.scope.guardian.tell("keepCheckpoint", null);
    }
  }

  /** For a try that has done nothing. */
  discard(): void {
    this.run.context.scope.guardian.tell("keepCheckpoint", null);
    if (this.checkpoint) removeTree(this.checkpoint.directory);
    this.checkpoint = this.fields.changes = this.fields.checkpoint = undefined;
  }

  /** Keeps the checkpoint as that of a try which gave way. Returns what its rollback could not put back. */
  async setAside(number: number): Promise<string[]> {
    const { checkpoint, fields } = this;
    if (!checkpoint) return [];
    renameSync(checkpoint.directory, join(dirname(checkpoint.directory), nameCheckpoint(number)));
    const hasMoved = this.#head !== (await this.#readHead());
    const hasActed = this.run.recorder.state.tools.calls > 0 || fields.checkpoint?.changedFiles;
    const paths = hasActed ? (fields.checkpoint?.rollback?.leftOut ?? []) : [];
    return [...(hasMoved ? [`HEAD, which was ${this.#head ?? "unborn"}`] : []), ...paths];
  }

  [Symbol.dispose](): void {
    const { checkpoint } = this;
    // A run that failed before its harness started has nothing to undo.
    if (checkpoint && !checkpoint.closed && this.run.recorder.state.turns === 0)
      removeTree(checkpoint.directory);
    this.#claim?.[Symbol.dispose]();
  }

  async #take(directory: string | undefined, stop: AbortSignal): Promise<void> {
    const { setup, context, keptPaths } = this.run;
    const { request, scope } = context;
    const { cwd: root, env } = request;
    const git = this.git;
    if (directory) scope.guardian.tell("own", directory);
    const tools = this.#prepareTools(stop, directory && Checkpoint.locateScratch(directory));
    // The checks may make the cache after this, since they go on meanwhile.
    const own = [stateDirectory(env), cacheDirectory(env), scope.directory.path];
    // Our own output may be redirected into the workspace.
    const skippedFiles = [1, 2]
      .map((descriptor) => fstatSync(descriptor))
      .map(({ dev, ino }) => ({ dev, ino }));
    const skipped = [...keptPaths, ...own.map(followLinks), tools.scratch];
    const taken = await takeInventory({ root, skipped, skippedFiles }, tools);
    this.#inventory = taken.inventory;
    if (!directory) return;
    if (!git) throw new Error(NO_GIT);
    this.checkpoint = await Checkpoint.take(directory, git, taken, {
      mayLoseGit: !setup.sandbox && !setup.harnessSandbox,
      stop,
      onTooLarge: (cause) => this.#doWithout("Changes to large files cannot be undone", cause),
    });
    this.#head = await this.#readHead();
  }

  async #readHead(): Promise<string | undefined> {
    const { git, top, run } = this;
    if (!git || !run.tries.hasFallback || run.setup.sandbox) return undefined;
    const { Branches } = await import("../workspace/branches.ts");
    return new Branches(git, await readRepository(git, top)).readHead().catch(() => undefined);
  }

  async #compare(stop: AbortSignal): Promise<FileChange[] | undefined> {
    const { recorder, context } = this.run;
    if (!this.#inventory) return undefined;
    const dropForeign = (changes: FileChange[]): FileChange[] => {
      const foreign = changes.length > 0 ? listPipelineFiles() : [];
      const isLog = ({ path, before, after }: FileChange): boolean =>
        foreign.includes(join(context.request.cwd, path)) &&
        (after?.size ?? 0) >= (before?.size ?? 0);
      return changes.filter((change) => !isLog(change));
    };
    if (this.checkpoint)
      return (await this.checkpoint.close({ stop, redactor: recorder.redactor, dropForeign }))
        .changes;
    const tools = this.#prepareTools(stop);
    this.#inventory.skipped.push(tools.scratch);
    return dropForeign((await findDifferences(this.#inventory, tools)).changes);
  }

  #prepareTools(stop: AbortSignal, scratch = makeSideDirectory(this.run.context.scope)): Tools {
    return { git: this.git && { ...this.git, stop }, scratch, stop };
  }

  /** As the deadline's own limit, but a second interrupt stops the work at once. */
  limit<Value>(terms: typeof LISTING, work: (stop: AbortSignal) => Promise<Value>): Promise<Value> {
    const { kill } = this.run.context.request.interrupts;
    return this.run.deadline.limit(terms, (stop) => work(AbortSignal.any([stop, kill])));
  }

  #summarize({ changes, lost }: Closed): NonNullable<RunResult["checkpoint"]> {
    const changedFiles = changes.filter(classifyChange).length;
    return { changedFiles, lost: lost.slice(0, MAX_NAMED_PATHS).map(this.#show) };
  }

  readonly #show = (path: string): string => this.run.recorder.redactor.label(showPath(path));
}
