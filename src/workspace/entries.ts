// What is known of a file and of a change to it. A checkpoint stores that beside its blobs: an
// inventory while the run goes on, and then its changes.
import { chmodSync, constants, lstatSync, type Stats } from "node:fs";
import * as z from "zod/mini";
import { unlessThrown } from "../contract/errors.ts";
import type { Changes } from "../contract/result.ts";
import { encodePath } from "../platform/file-names.ts";
import { isWithin } from "../platform/paths.ts";

export const PERMISSION_BITS = 0o7777;
const OWNER_BITS = 0o700;
const MAX_LISTED_PATHS = 1000;
const [OUR_USER, OUR_GROUP] = [process.geteuid?.(), process.getegid?.()];

/** Built on demand, since a run only writes. */
export function buildSchemas() {
  const [texts, flag] = [z.array(z.string()), z.optional(z.boolean())];
  const entry = z.object({
    /** Relative to the root, and empty for the root itself. */
    path: z.string(),
    /** With the bits that tell its type. */
    mode: z.int(),
    size: z.int(),
    changedAt: z.number(),
    inode: z.number(),
    /** The user and the group, if they are not ours. */
    owner: z.optional(z.tuple([z.int(), z.int()])),
    /** The blob that holds a file's bytes, or a link's target. */
    id: z.optional(z.string()),
    isIgnored: flag,
    /** Nothing is kept of it: it is ignored and no small file, or a `.git`, a socket or unreadable. */
    isLeftOut: flag,
    /** It is older than the run, which moved it here from a place that no checkpoint covers. */
    isMovedIn: flag,
    /** The run gave it the very bytes of an ignored file. */
    isCopyOfIgnored: flag,
  });
  const change = z.object({
    path: z.string(),
    before: z.optional(entry),
    after: z.optional(entry),
  });
  const inventory = z.object({
    root: z.string(),
    /** The top of the repository whose rules apply in the root, or else the root. */
    top: z.string(),
    /** The absolute paths of the runner's own files, and those that it knows only by their inode. */
    skipped: texts,
    skippedFiles: z.array(z.object({ dev: z.number(), ino: z.number() })),
    takenAt: z.int(),
    /** Each directory comes before what it holds. */
    entries: z.array(entry),
  });
  const closed = z.object({
    root: z.string(),
    changes: z.array(change),
    /** What is left out, and may have changed. A directory ends with a slash. */
    leftOut: texts,
    /** The part of that which is gone. */
    lost: texts,
    /** What the next undo takes back, if not `changes`. */
    steps: z.optional(z.array(change)),
    isUndone: z.boolean(),
    /** An undo has begun on these steps. */
    isUnfinished: flag,
  });
  return { entry, change, inventory, closed };
}

type Schemas = ReturnType<typeof buildSchemas>;
export type Entry = z.infer<Schemas["entry"]>;
export type FileChange = z.infer<Schemas["change"]>;
export type Inventory = z.infer<Schemas["inventory"]>;
export type Closed = z.infer<Schemas["closed"]>;
export type Side = "before" | "after";

export function isDirectory(entry: Entry | undefined): boolean {
  return ((entry?.mode ?? 0) & constants.S_IFMT) === constants.S_IFDIR;
}

export function isFile({ mode }: Entry): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFREG;
}

export function isLink({ mode }: Entry): boolean {
  return (mode & constants.S_IFMT) === constants.S_IFLNK;
}

/** A file or a link. */
export function hasContent(entry: Entry | undefined): entry is Entry {
  return entry !== undefined && !isDirectory(entry);
}

export function toEntry(path: string, stats: Stats): Entry {
  // A link's own bits mean nothing, and cannot be set.
  const mode = stats.isSymbolicLink() ? constants.S_IFLNK : stats.mode;
  const { size, ctimeMs: changedAt, ino: inode, uid, gid } = stats;
  const owner: Entry["owner"] = uid === OUR_USER && gid === OUR_GROUP ? undefined : [uid, gid];
  return { path, mode, size, changedAt, inode, owner };
}

/** The form in which a system call takes a path below `root`. */
export function locate(root: string, path: string): string | Buffer {
  return encodePath(path ? `${root}/${path}` : root);
}

/** The caller makes sure that no directory above it is a link. Throws if it cannot be looked at. */
export function readEntry(root: string, path: string): Entry | undefined {
  const stats = lstatSync(locate(root, path), { throwIfNoEntry: false });
  return stats && toEntry(path, stats);
}

export function hasSameStamp(a: Entry, b: Entry): boolean {
  return a.changedAt === b.changedAt && a.size === b.size && a.inode === b.inode;
}

/** By the bytes if both are kept, and otherwise by the times. */
export function isSame(a: Entry | undefined, b: Entry | undefined): boolean {
  if (!a || !b || a.mode !== b.mode) return a === b;
  return isDirectory(a) || (a.id && b.id ? a.id === b.id : hasSameStamp(a, b));
}

export function nameEntry(entry: Entry): string {
  return isDirectory(entry) ? `${entry.path}/` : entry.path;
}

/** One of the three modes that git knows for a file. */
export function toGitMode(entry: Entry): string {
  if (isLink(entry)) return "120000";
  return entry.mode & 0o100 ? "100755" : "100644";
}

export function sumSizes(entries: readonly Entry[]): number {
  return entries.reduce((sum, { size }) => sum + size, 0);
}

export function listPaths(files: readonly { path: string }[]): string[] {
  return files.map(({ path }) => path);
}

export function sortByPath<One extends { path: string }>(all: One[]): One[] {
  return all.sort((a, b) => (a.path < b.path ? -1 : 1));
}

/** The files and links on one side of the changes, or on both. */
export function listFiles(changes: readonly FileChange[], side?: Side): Entry[] {
  return changes.flatMap((one) => (side ? one[side] : [one.before, one.after])).filter(hasContent);
}

/** What happened to a file or a link. Undefined for a change of a directory alone. */
export function classifyChange({
  before,
  after,
}: FileChange): Exclude<keyof Changes, "omitted"> | undefined {
  if (hasContent(before)) return hasContent(after) ? "modified" : "deleted";
  return hasContent(after) ? "created" : undefined;
}

export function listChanges(
  changes: readonly FileChange[],
  show: (path: string) => string,
): Changes {
  const lists: Changes = { created: [], modified: [], deleted: [], omitted: 0 };
  for (const change of changes) {
    const kind = classifyChange(change);
    if (kind && lists[kind].length >= MAX_LISTED_PATHS) lists.omitted++;
    else if (kind) lists[kind].push(show(change.path));
  }
  return lists;
}

export function reverse({ path, before, after }: FileChange): FileChange {
  return { path, before: after, after: before };
}

export function isIgnored({ before, after }: FileChange): boolean {
  return Boolean((before ?? after)?.isIgnored);
}

/** Opens the directories that were closed to their owner, as by `chmod -R 644`, until it is disposed. */
export class Unlocker implements Disposable {
  readonly #modes = new Map<string, number>();

  constructor(private readonly root: string) {}

  open(entry: Entry | undefined): void {
    if (!entry || !isDirectory(entry) || (entry.mode & OWNER_BITS) === OWNER_BITS) return;
    this.closeLater(entry);
    this.#setMode(entry.path, entry.mode | OWNER_BITS);
  }

  closeLater({ path, mode }: Entry): void {
    this.#modes.set(path, mode);
  }

  /** For a directory that is no longer there, with those that it held. */
  forget(gone: string): void {
    for (const path of this.#modes.keys()) if (isWithin(gone, path)) this.#modes.delete(path);
  }

  /** The deepest first, since a closed directory hides those in it. */
  [Symbol.dispose](): void {
    for (const [path, mode] of [...this.#modes].sort(([a], [b]) => b.length - a.length))
      this.#setMode(path, mode);
  }

  #setMode(path: string, mode: number): void {
    unlessThrown(() => chmodSync(locate(this.root, path), mode & PERMISSION_BITS));
  }
}
