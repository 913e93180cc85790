// Decides what an undo does, keeps what it replaces, and puts the files back. It follows no link, removes
// nothing that the run did not make, and replaces each file in one step, so that it can go on after a crash.
import {
  chmodSync,
  lchownSync,
  mkdirSync,
  renameSync,
  rmdirSync,
  rmSync,
  symlinkSync,
  unlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { systemErrorCode, unlessThrown } from "../contract/errors.ts";
import { showPath } from "../platform/file-names.ts";
import { listAncestors, listLinksTo } from "../platform/paths.ts";
import { PRIVATE_DIRECTORY_MODE, PRIVATE_FILE_MODE } from "../platform/private-files.ts";
import { importBlobs, readBlobs } from "./blobs.ts";
import {
  type Closed,
  type Entry,
  type FileChange,
  hasContent,
  isDirectory,
  isLink,
  isSame,
  listFiles,
  locate,
  nameEntry,
  PERMISSION_BITS,
  readEntry,
  reverse,
  sortByPath,
  Unlocker,
} from "./entries.ts";
import type { Git } from "./git.ts";

const DRAFT = ".prose-undo.tmp";
/** On a disk that is too full to copy them, new files above this size stay. */
const SMALL_FILE_BYTES = 1024 * 1024;

export interface Undone {
  /** Whether the run's changes are now gone. */
  isUndone: boolean;
  /** The paths that are neither as they were left, nor as they are to be. */
  changedSince: string[];
  /** What was done: each `after` became its `before`. */
  steps: FileChange[];
  /** What could not be put back, or taken away. A directory ends with a slash. */
  leftOut: string[];
}

/** What is now at each path. */
type Present = Map<string, Entry | undefined>;

/** The path, and each directory above it, the root first. */
function listWay(path: string): string[] {
  const below = listAncestors(path || ".").slice(0, -1);
  return ["", ...below.reverse()];
}

/** What is now at the paths of these steps, and above them. Nothing lies below a link. */
function readPresent(root: string, steps: readonly FileChange[], unlocker: Unlocker): Present {
  const present: Present = new Map();
  for (const { path } of steps) {
    let isReached = true;
    for (const one of listWay(path)) {
      if (!present.has(one)) {
        present.set(one, isReached ? unlessThrown(() => readEntry(root, one)) : undefined);
        unlocker.open(present.get(one));
      }
      isReached = isDirectory(present.get(one));
    }
  }
  return present;
}

/** Only root can give a file away. Anyone else keeps it. */
function giveBack(path: string | Buffer, { owner }: Entry): void {
  if (owner) unlessThrown(() => lchownSync(path, ...owner));
}

function writeEntry(root: string, entry: Entry, bytes: Buffer): void {
  const draft = locate(root, join(dirname(entry.path), DRAFT));
  rmSync(draft, { force: true });
  using _ = { [Symbol.dispose]: () => rmSync(draft, { force: true }) };
  if (isLink(entry)) symlinkSync(bytes, draft);
  else writeFileSync(draft, bytes, { flag: "wx", mode: PRIVATE_FILE_MODE });
  giveBack(draft, entry);
  if (!isLink(entry)) chmodSync(draft, entry.mode & PERMISSION_BITS);
  renameSync(draft, locate(root, entry.path));
}

/**
 * Turns each step's `after`, which is there now, into its `before`. The steps are sorted by path.
 * Returns the directories that stay, because they hold something else. A step that fails stops only
 * those below it, and is thrown at the end.
 */
async function restore(
  git: Git,
  root: string,
  steps: FileChange[],
  unlocker: Unlocker,
): Promise<string[]> {
  const [stayed, failed]: [string[], Map<string, string>] = [[], new Map()];
  const attempt = (path: string, work: () => void): void => {
    try {
      if (failed.size === 0 || !listWay(path).some((one) => failed.has(one))) work();
    } catch (error) {
      failed.set(path, `${showPath(path)} (${systemErrorCode(error)})`);
    }
  };

  for (const { path, before, after } of steps.toReversed())
    attempt(path, () => {
      if (hasContent(after) && !hasContent(before)) unlinkSync(locate(root, path));
      if (!isDirectory(after) || isDirectory(before)) return;
      if (unlessThrown(() => rmdirSync(locate(root, path)) ?? true)) return unlocker.forget(path);
      if (!before) return void stayed.push(`${path}/`);
      const aside = `${path}.kept-${crypto.randomUUID().slice(-6)}`;
      renameSync(locate(root, path), locate(root, aside));
      unlocker.forget(path);
      stayed.push(`${aside}/`);
    });
  for (const { path, before, after } of steps)
    attempt(path, () => {
      if (!before || !isDirectory(before)) return;
      if (!isDirectory(after)) mkdirSync(locate(root, path), PRIVATE_DIRECTORY_MODE);
      giveBack(locate(root, path), before);
      unlocker.closeLater(before);
    });
  for await (const [entry, bytes] of readBlobs(git, listFiles(steps, "before")))
    attempt(entry.path, () => writeEntry(root, entry, bytes));
  const [first] = failed.values();
  if (!first) return stayed;
  const more = failed.size > 1 ? ` and ${failed.size - 1} more` : "";
  throw new Error(`all was put back but ${first}${more}`);
}

/** What was moved in may be the only copy there is, so it stays, even in a directory's place. */
function sortOut(steps: readonly FileChange[]): Partial<Record<`${boolean}`, FileChange[]>> {
  const moved = new Set(
    listFiles(steps, "after").flatMap((one) => (one.isMovedIn ? one.path : [])),
  );
  return Object.groupBy(steps, ({ path, before, after }) => {
    const stays = after?.isMovedIn || listAncestors(path).some((one) => moved.has(one));
    return `${!stays && (!hasContent(before) || Boolean(before.id))}` as const;
  });
}

/** Adds a step for each directory that a step needs, and that has gone since. */
function addLostParents(steps: FileChange[], present: Present): FileChange[] {
  const needed = new Set(steps.flatMap(({ path, before }) => (before ? listAncestors(path) : [])));
  if (needed.delete(".")) needed.add("");
  for (const { path } of steps) needed.delete(path);
  const lost = [...needed].flatMap((path): FileChange[] => {
    const directory = { path, mode: 0o40755, size: 0, changedAt: 0, inode: 0 };
    return isDirectory(present.get(path)) ? [] : [{ path, before: directory, after: directory }];
  });
  return sortByPath([...steps, ...lost]);
}

/** Stores each step's `after`. Returns the steps that must be left out, for want of room. */
async function keepReplaced(git: Git, root: string, steps: FileChange[]): Promise<FileChange[]> {
  try {
    await importBlobs(git, root, listFiles(steps, "after"));
    return [];
  } catch {
    const isLarge = ({ before, after }: FileChange): boolean =>
      !before && hasContent(after) && after.size > SMALL_FILE_BYTES;
    const rest = steps.filter((step) => !isLarge(step));
    await importBlobs(git, root, listFiles(rest, "after"));
    return steps.filter(isLarge);
  }
}

/** Names a directory in place of all that it holds. */
function nameOutermost(names: readonly string[]): string[] {
  const all = new Set(names);
  return [...all].filter((name) => !listAncestors(dirname(name)).some((one) => all.has(`${one}/`)));
}

/** `save` must store the state before it returns. Unless forced, nothing changes if files have changed since. */
export async function undo(
  git: Git,
  state: Readonly<Closed>,
  isForced: boolean,
  save: (state: Closed) => void,
): Promise<Undone> {
  const { root, isUndone, isUnfinished } = state;
  const [link] = listLinksTo(dirname(root));
  if (link) throw new Error(`${link} has become a symbolic link`);
  const { true: possible = [], false: impossible = [] } = sortOut(state.steps ?? state.changes);
  using unlocker = new Unlocker(root);
  const present = readPresent(root, possible, unlocker);
  const planned = addLostParents(possible, present);
  const now = planned.map((step) => ({ ...step, after: present.get(step.path) }));
  const tooLarge = await keepReplaced(git, root, now);

  const isDone = ({ path, before }: FileChange): boolean => isSame(present.get(path), before);
  const changedSince = planned.flatMap((step) => {
    const found = present.get(step.path);
    // An undo that was cut short leaves its directories open.
    const isOurs = isUnfinished && isDirectory(found) && isDirectory(step.before);
    return isDone(step) || isOurs || isSame(found, step.after) ? [] : step.path;
  });
  if (changedSince.length > 0 && !isForced)
    return { isUndone, changedSince, steps: [], leftOut: [] };

  const taken = now.filter((step) => !isDone(step) && !tooLarge.includes(step));
  // What an undo did before it was cut short must be taken back with the rest.
  const steps = [...(isUnfinished ? planned.filter(isDone) : []), ...taken];
  const left = [...impossible, ...tooLarge].flatMap(({ before, after }) => before ?? after ?? []);
  const leftOut = nameOutermost([...left.map(nameEntry), ...(isUndone ? [] : state.leftOut)]);
  if (steps.length === 0) return { isUndone, changedSince, steps, leftOut };

  save({ ...state, steps, isUnfinished: true });
  const stayed = await restore(git, root, taken, unlocker);
  save({ ...state, steps: steps.map(reverse), isUndone: !isUndone, isUnfinished: false });
  // A directory that stays for the sake of an ignored one needs no word of its own.
  leftOut.push(...stayed.filter((path) => !leftOut.some((inside) => inside.startsWith(path))));
  return { isUndone: !isUndone, changedSince, steps, leftOut };
}
