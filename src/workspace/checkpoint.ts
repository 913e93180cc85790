// A checkpoint: the workspace as it was before a run, in a private directory. During the run it
// covers every file, mostly by borrowing git's own blobs. Afterwards it holds the changed ones alone.
import { existsSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { encodePath } from "../platform/file-names.ts";
import { listEntries } from "../platform/paths.ts";
import { readStored, writeQuickly } from "../platform/private-files.ts";
import { removeTree } from "../platform/remove-tree.ts";
import { Redactor } from "../secrets/redaction.ts";
import { forgetLostBlobs, linkObjects, packBlobs, storeBlobs, writeFlatTree } from "./blobs.ts";
import {
  buildSchemas,
  type Closed,
  classifyChange,
  type Entry,
  type FileChange,
  hasContent,
  type Inventory,
  isIgnored,
  isSame,
  listFiles,
  sumSizes,
  toGitMode,
  Unlocker,
} from "./entries.ts";
import { Git, type GitProgram } from "./git.ts";
import { findDifferences } from "./inventory.ts";
import type { Undone } from "./undo.ts";
import { Imitation, type Repository } from "./work-tree.ts";

export const DIFF = "changes.diff";
const STATE = "checkpoint.json";
const SCHEMA = "openprose.checkpoint/1";
const MIB = 1024 * 1024;
const MAX_COPIED_BYTES = 512 * MIB;
const TOO_LARGE = `the workspace has more than ${MAX_COPIED_BYTES / MIB} MiB that git neither holds nor ignores`;
/** A larger file is not copied in a workspace that is too large, nor if a run wrote it and is not undone. */
const MAX_CHOSEN_FILE_BYTES = 16 * MIB;
const MAX_SHOWN_FILE_BYTES = MIB;
const MAX_SHOWN_BYTES = 12 * MIB;

/** The files to store, the smallest first, as far as the limits go. */
function chooseSmallest(files: readonly Entry[]): Entry[] {
  let total = 0;
  return files
    .filter(({ isMovedIn }) => !isMovedIn)
    .sort((a, b) => a.size - b.size)
    .filter(({ size }) => {
      total += size;
      return size <= MAX_CHOSEN_FILE_BYTES && total <= MAX_COPIED_BYTES;
    });
}

function markCopies(changes: readonly FileChange[], entries: readonly Entry[]): void {
  const ignored = entries.filter(({ isIgnored, id, size }) => isIgnored && id && size > 0);
  const ids = new Set(ignored.map(({ id }) => id));
  for (const { after } of changes) if (after && ids.has(after.id)) after.isCopyOfIgnored = true;
}

/** A path as git writes and reads it: in quotes, if it needs them. */
function quotePath(path: string): string {
  if (!/["\\\p{Cc}]/u.test(path)) return path;
  const bytes = Buffer.from(encodePath(path)).toString("latin1");
  const toOctal = (byte: string): string => `\\${byte.charCodeAt(0).toString(8).padStart(3, "0")}`;
  return `"${bytes.replace(/[^ -~]|["\\]/g, toOctal)}"`;
}

/** Why git cannot show this change, or must not. */
function findReasonToHide(change: FileChange, hasRoom: boolean): string | undefined {
  const [versions, kind] = [listFiles([change]), classifyChange(change)];
  const [one, other] = versions;
  if (isIgnored(change)) return `${kind}, and git ignores it`;
  if (change.after?.isMovedIn) return "moved here from a place that no checkpoint covers";
  if (change.after?.isCopyOfIgnored) return `${kind}, with the bytes of an ignored file`;
  if (one?.id && one.id === other?.id && toGitMode(one) === toGitMode(other))
    return `its mode went from ${(one.mode & 0o7777).toString(8)} to ${(other.mode & 0o7777).toString(8)}`;
  if (versions.some(({ size }) => size > MAX_SHOWN_FILE_BYTES)) return `${kind}, and too large`;
  if (versions.some(({ id }) => !id)) return `${kind}, and its bytes are not kept`;
  return hasRoom ? undefined : `${kind}, and the diff is too long`;
}

/** For people to read. It only names a file that git ignores. */
async function writeDiff(git: Git, changes: readonly FileChange[]): Promise<string> {
  const shown: FileChange[] = [];
  let [notes, bytes] = ["", 0];
  for (const change of changes.filter(classifyChange)) {
    const reason = findReasonToHide(change, bytes < MAX_SHOWN_BYTES);
    const [a, b] = ["a", "b"].map((side) => quotePath(`${side}/${change.path}`));
    if (reason) notes += `diff --git ${a} ${b}\nNot shown: ${reason}.\n`;
    else {
      shown.push(change);
      bytes += sumSizes(listFiles([change]));
    }
  }
  if (shown.length === 0) return notes;
  const trees = (["before", "after"] as const).map((side) =>
    writeFlatTree(git, listFiles(shown, side)),
  );
  return `${await git.run(["-c", "core.quotePath=false", "diff-tree", "-p", "-M", ...trees])}${notes}`;
}

export function hasCheckpoint(directory: string): boolean {
  return existsSync(join(directory, STATE));
}

interface TakingOptions {
  /** The agent could delete a `.git`. */
  mayLoseGit: boolean;
  stop: AbortSignal;
  /** Hears why only the smaller files can be kept, before any is. It may throw. */
  onTooLarge(cause: string): void;
}

interface ClosingOptions {
  stop?: AbortSignal;
  /** With one, the diff is written too. */
  redactor?: Redactor;
  /** Takes out what another program wrote. */
  dropForeign?(changes: FileChange[]): FileChange[];
}

export class Checkpoint {
  /** The pack that `close` made, until `trim` has dropped all else. */
  #pack: string | undefined;

  private constructor(
    readonly directory: string,
    private readonly program: GitProgram,
    private state: Inventory | Closed,
    private readonly known: Repository[] = [],
  ) {}

  /** Where the checkpoint in `directory` lets an inventory keep git's own files. */
  static locateScratch(directory: string): string {
    return join(directory, "scratch");
  }

  /** Throws the cause if there can be no checkpoint. */
  static async take(
    directory: string,
    program: GitProgram,
    { inventory, repositories }: { inventory: Inventory; repositories: Repository[] },
    { mayLoseGit, stop, onTooLarge }: TakingOptions,
  ): Promise<Checkpoint> {
    const [first] = repositories;
    if (!first) throw new Error("git was not asked about the workspace");
    const git = new Imitation({ ...program, stop }, first, join(directory, "git"));
    const files = inventory.entries.filter((entry) => hasContent(entry) && !entry.isLeftOut);
    // A nested repository with another kind of hash cannot lend its blobs.
    const copied = files.filter(({ id }) => id?.length !== git.idLength);
    for (const file of copied) file.id = undefined;
    const isTooLarge = sumSizes(copied) > MAX_COPIED_BYTES;
    if (isTooLarge) onTooLarge(TOO_LARGE);

    const stores = repositories.flatMap(({ directories }) =>
      directories ? join(directories.common, "objects") : [],
    );
    const links = stores.map((_, at) => join(Checkpoint.locateScratch(directory), `objects-${at}`));
    const isSafe = !mayLoseGit || stores.every((from, at) => linkObjects(from, links[at] ?? ""));
    if (stores.length > 0) git.borrow([...stores, ...links.filter((path) => existsSync(path))]);
    await storeBlobs(git, inventory.root, isTooLarge ? chooseSmallest(copied) : copied);
    const kept = files.filter(({ id }) => id);
    if (!isSafe && sumSizes(kept) <= MAX_COPIED_BYTES) await packBlobs(git, kept);
    const checkpoint = new Checkpoint(directory, program, inventory, repositories);
    checkpoint.#save(inventory);
    return checkpoint;
  }

  /** Undefined if `directory` holds none. */
  static open(directory: string, program: GitProgram): Checkpoint | undefined {
    if (!hasCheckpoint(directory)) return undefined;
    const { inventory, closed } = buildSchemas();
    const [path, version] = [join(directory, STATE), { schema: z.literal(SCHEMA) }];
    const state = readStored(
      path,
      z.union([z.extend(inventory, version), z.extend(closed, version)]),
    );
    if (!state) throw new Error(`${path} is damaged, or from a later release`);
    return new Checkpoint(directory, program, state);
  }

  get objects(): string {
    return join(this.directory, "git/objects");
  }

  /** Undefined until it is known how the run left the files. */
  get closed(): Readonly<Closed> | undefined {
    return "changes" in this.state ? this.state : undefined;
  }

  /** Notes how the run left the files, once. */
  async close({ stop, redactor, dropForeign }: ClosingOptions = {}): Promise<Readonly<Closed>> {
    const { state, directory, known } = this;
    if ("changes" in state) return state;
    if (!hasCheckpoint(directory)) throw new Error("the run deleted its own record");
    using unlocker = new Unlocker(state.root);
    const git = new Git({ ...this.program, stop }, join(directory, "git"));
    const scratch = Checkpoint.locateScratch(directory);
    const found = await findDifferences(state, {
      git: git.program,
      scratch,
      stop,
      known,
      unlocker,
    });
    const own = dropForeign?.(found.changes) ?? found.changes;
    await storeBlobs(git, state.root, chooseSmallest(listFiles(own, "after")));
    const changes = own.filter(({ before, after }) => !isSame(before, after));
    markCopies(changes, state.entries);
    const kept = listFiles(changes);
    const keep = (): Promise<[string, string | undefined]> =>
      Promise.all([
        kept.length > 0 ? packBlobs(git, kept) : "none",
        redactor && writeDiff(git, changes),
      ]);
    // A borrowed blob is seldom gone, so that is asked only after a failure.
    const [pack, diff = ""] = await keep().catch(() => forgetLostBlobs(git, kept).then(keep));
    this.#pack = pack;
    if (redactor) writeQuickly(join(directory, DIFF), redactor.text(diff));
    return this.#save({ ...found, root: state.root, changes, isUndone: false });
  }

  /** Drops all that an undo does not need, and borrows no more. Call it after `close`, and before any undo. */
  trim(): void {
    const pack = this.#pack;
    if (this.closed) removeTree(Checkpoint.locateScratch(this.directory));
    if (pack === undefined) return;
    if (this.closed?.changes.length === 0) removeTree(join(this.directory, "git"));
    // Git needs the directory of objects, even if it is empty.
    else
      for (const { name } of listEntries(this.objects))
        removeTree(join(this.objects, name), (path) => path.startsWith(pack));
    this.#pack = undefined;
  }

  /**
   * Takes back the run's changes, or the last undo. What it replaces is kept for the next one.
   * Unless forced, it changes nothing if files have changed since.
   */
  async undo({ isForced }: { isForced: boolean }): Promise<Undone> {
    const state = await this.close();
    this.trim();
    const { undo } = await import("./undo.ts");
    return undo(new Git(this.program, join(this.directory, "git")), state, isForced, (next) =>
      this.#save(next),
    );
  }

  #save<State extends Inventory | Closed>(state: State): State {
    writeQuickly(join(this.directory, STATE), JSON.stringify({ schema: SCHEMA, ...state }));
    this.state = state;
    return state;
  }
}

/** What a guardian needs to finish a checkpoint. */
export interface CheckpointJob {
  directory: string;
  git: GitProgram;
  secrets: readonly string[];
  rollsBack: boolean;
}

/** For the guardian of a killed runner, which may have been at any step. */
export async function finishCheckpoint(job: CheckpointJob): Promise<void> {
  const { directory, git, secrets, rollsBack } = job;
  const checkpoint = Checkpoint.open(directory, git);
  if (!checkpoint) return void removeTree(directory);
  const { isUndone } = await checkpoint.close({ redactor: new Redactor(secrets) });
  checkpoint.trim();
  if (rollsBack && !isUndone) await checkpoint.undo({ isForced: true });
}
