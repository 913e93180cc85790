// A backup holds a whole tree as it was at one moment, with `.git` and all that git ignores. It
// shares with the backup before it each file that has not changed, so only the first reads them all.
import {
  chmodSync,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  lchownSync,
  linkSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  type Stats,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { copyFile } from "node:fs/promises";
import { dirname } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import { listSome } from "../platform/clip.ts";
import { encodePath, listNames, showPath } from "../platform/file-names.ts";
import { listAncestors } from "../platform/paths.ts";
import { removeTree } from "../platform/remove-tree.ts";
import { ByteStore, type Bytes, SMALL_FILE_BYTES } from "./byte-store.ts";
import type { Workspace } from "./copy.ts";
import {
  type Entry,
  isDirectory,
  isSame,
  locate,
  PERMISSION_BITS,
  toEntry,
  Unlocker,
} from "./entries.ts";
import { type Pace, walkTree } from "./walk.ts";

/** A larger file that appears in the tree is not backed up. It may be sparse, and fill any disk. */
const MAX_NEW_FILE_BYTES = 512 * 1024 * 1024;
/** Some file systems count time in steps of two seconds. */
const LONGEST_TICK_MS = 2100;
const GIT_POINTER = /(^|\/)\.git(\/worktrees\/[^/]+\/gitdir)?$/;

export interface Item extends Entry {
  writtenAt: number;
  hasOtherNames: boolean;
  /** Of a file that could be read. */
  bytes?: Bytes;
  /** Of a link. */
  target?: string | Buffer;
}

/** By relative path, which is empty for the root. Each directory comes before what it holds. */
export type Backup = ReadonlyMap<string, Item>;

function toItem(path: string, stats: Stats, bytes?: Bytes, target?: Item["target"]): Item {
  const { mode, size, changedAt, inode, owner } = toEntry(path, stats);
  const [writtenAt, hasOtherNames] = [stats.mtimeMs, stats.nlink > 1];
  return { path, mode, size, changedAt, inode, owner, writtenAt, hasOtherNames, bytes, target };
}

/** Takes an open file, and closes it. It returns a promise only for a large one. */
function saveFile(
  root: string,
  path: string,
  descriptor: number,
  store: ByteStore,
): Item | Promise<Item> {
  try {
    const stats = fstatSync(descriptor);
    if (stats.size <= SMALL_FILE_BYTES)
      return toItem(path, stats, store.addSmall(descriptor, stats.size));
    return store.addLarge(locate(root, path)).then((bytes) => toItem(path, stats, bytes));
  } finally {
    closeSync(descriptor);
  }
}

/** Whether the file ties a repository to a worktree by an absolute path, which would send git from a copy to the original. */
function pointsBack(root: string, path: string): boolean {
  return (
    GIT_POINTER.test(path) && /^(gitdir: )?\//.test(readFileSync(locate(root, path), "latin1"))
  );
}

/** Backs up a workspace as its copies are to have it. */
export async function backUpOriginal(
  { root, entries }: Workspace,
  store: ByteStore,
  pace: Pace,
): Promise<Backup> {
  const items = new Map<string, Item>();
  for (const entry of entries) {
    const path = entry.path === "." ? "" : entry.path;
    if (entry.kind === "file" && pointsBack(root, path)) continue;
    const blank = { path, size: 0, changedAt: 0, inode: 0, writtenAt: 0, hasOtherNames: false };
    if (entry.kind === "directory") items.set(path, { ...blank, mode: constants.S_IFDIR });
    else if (entry.kind === "link")
      items.set(path, { ...blank, mode: constants.S_IFLNK, target: encodePath(entry.target) });
    else if (entry.bytes)
      items.set(path, { ...blank, mode: entry.mode, size: entry.bytes.length, bytes: entry.bytes });
    else {
      const item = saveFile(root, path, openSync(locate(root, path), "r"), store);
      items.set(path, item instanceof Promise ? await item : item);
    }
    const pause = pace();
    if (pause) await pause;
  }
  return items;
}

function canWrite(item: Item): boolean {
  return (item.bytes ?? item.target) !== undefined || (isDirectory(item) && !item.isLeftOut);
}

/** Makes what is not there yet, and returns how it then looks. It returns a promise only for a large file. */
function writeItem(item: Item, root: string): Stats | Promise<Stats> {
  const { bytes, target } = item;
  const [path, mode] = [locate(root, item.path), item.mode & PERMISSION_BITS];
  if (typeof bytes === "string") {
    const flags = constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL;
    return copyFile(bytes, path, flags).then(() => lstatSync(path));
  }
  if (!bytes) {
    if (!canWrite(item)) throw new Error(`${showPath(item.path)} cannot be copied`);
    if (target !== undefined) symlinkSync(target, path);
    else mkdirSync(path);
    return lstatSync(path);
  }
  const descriptor = openSync(path, "wx", mode);
  try {
    writeFileSync(descriptor, ByteStore.read(bytes));
    const stats = fstatSync(descriptor);
    if (stats.mode === item.mode) return stats;
    // The umask has taken some bits.
    fchmodSync(descriptor, mode);
    return fstatSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Waits for the file system's clock to move on, since a write in the same tick would leave no trace. */
async function awaitTick(root: string, items: Backup): Promise<void> {
  let newest = 0;
  for (const item of items.values())
    if (!isDirectory(item)) newest = Math.max(newest, item.changedAt);
  for (let waitedMs = 0; waitedMs < LONGEST_TICK_MS && Date.now() - newest < LONGEST_TICK_MS; ) {
    chmodSync(root, lstatSync(root).mode & PERMISSION_BITS);
    if (lstatSync(root).ctimeMs > newest) return;
    await Bun.sleep(1);
    waitedMs++;
  }
}

/** Makes the tree at `root`, and returns a backup of that copy. */
export async function writeCopy(original: Backup, root: string, pace: Pace): Promise<Backup> {
  const items = new Map<string, Item>();
  for (const item of original.values()) {
    const written = writeItem(item, root);
    const stats = written instanceof Promise ? await written : written;
    items.set(item.path, toItem(item.path, stats, item.bytes, item.target));
    const pause = pace();
    if (pause) await pause;
  }
  await awaitTick(root, items);
  return items;
}

/** Writes some files and links below the new directory `root`, as far as they have a backup. */
export async function writeSome(items: readonly Item[], root: string): Promise<void> {
  for (const item of items.filter(canWrite)) {
    mkdirSync(locate(root, dirname(item.path)), { recursive: true });
    await writeItem(item, root);
  }
}

/** Follows no link. What cannot be read, or lies on another file system, `isLeftOut`. */
export async function backUpCopy(
  root: string,
  earlier: Backup,
  store: ByteStore,
  pace: Pace,
): Promise<Backup> {
  const items = new Map<string, Item>();
  using unlocker = new Unlocker(root);
  for (const { path, fullPath, note: device, enter } of walkTree(root, 0)) {
    const file = encodePath(fullPath);
    const stats = unlessThrown(() => lstatSync(file));
    if (!stats) {
      const parent = items.get(dirname(path).replace(/^\.$/, ""));
      if (parent) parent.isLeftOut = true;
      continue;
    }
    let item = toItem(path, stats);
    const known = earlier.get(path);
    if (stats.isDirectory()) {
      unlocker.open(item);
      const isMount = path !== "" && stats.dev !== device;
      const names = isMount ? undefined : unlessThrown(() => listNames(fullPath));
      if (!names) item.isLeftOut = true;
      enter(names?.map((name) => ({ name })) ?? [], stats.dev);
    } else if (known && isSame(known, item)) item = known;
    else if (stats.isSymbolicLink()) item.target = readlinkSync(file, "buffer");
    else if (stats.isFile() && stats.size <= MAX_NEW_FILE_BYTES) {
      const descriptor = unlessThrown(() => openSync(file, "r"));
      if (descriptor === undefined) item.isLeftOut = true;
      else item = await saveFile(root, path, descriptor, store);
    }
    items.set(path, item);
    const pause = pace();
    if (pause) await pause;
  }
  if (isDirectory(items.get(""))) await awaitTick(root, items);
  return items;
}

/** Removes all that differs from the backup, and returns the paths that stay. */
async function removeChanged(backup: Backup, root: string, pace: Pace): Promise<Set<string>> {
  const staying = new Set<string>();
  for (const { path, fullPath, enter } of walkTree(root, undefined)) {
    const stats = lstatSync(encodePath(fullPath), { throwIfNoEntry: false });
    const [item, now] = [backup.get(path), stats && toEntry(path, stats)];
    // The inode tells the directory from one that was moved or mounted there.
    const isKept = isDirectory(now)
      ? isDirectory(item) && item?.inode === now?.inode
      : isSame(item, now);
    // A file that has no backup is better left as it now is than lost.
    const isOnlyCopy = item && item.inode === now?.inode && !canWrite(item);
    if (isKept && item && now) staying.add(path);
    else if (!isOnlyCopy) removeTree(fullPath);
    if (isKept && now && isDirectory(now) && !item?.isLeftOut) {
      if ((now.mode & 0o700) !== 0o700) chmodSync(encodePath(fullPath), 0o700);
      const children = listNames(fullPath).map((name) => ({ name }));
      enter(children, undefined);
    }
    const pause = pace();
    if (pause) await pause;
  }
  return staying;
}

/** Makes the tree what it was, with its modes, times and hard links. Throws, once it has done the rest, if something has no backup. */
export async function restoreCopy(backup: Backup, root: string, pace: Pace): Promise<void> {
  const staying = await removeChanged(backup, root, pace);
  const firstNames = new Map<number, string>();
  const touched: Item[] = [];
  const lost = new Set(
    backup
      .values()
      .flatMap((item) => (staying.has(item.path) || canWrite(item) ? [] : [item.path || "."])),
  );
  for (const item of backup.values()) {
    const { path, inode, hasOtherNames, bytes } = item;
    // What lay in a lost directory has no place to go.
    if (lost.size > 0 && listAncestors(path).some((one) => lost.has(one))) continue;
    if (isDirectory(item) || !staying.has(path)) touched.push(item);
    if (staying.has(path)) continue;
    const first = hasOtherNames && bytes ? firstNames.getOrInsert(inode, path) : path;
    if (first === path) await writeItem(item, root);
    else linkSync(locate(root, first), locate(root, path));
  }
  // The deepest first, since a closed directory hides those in it.
  for (const item of touched.reverse()) {
    const [path, seconds] = [locate(root, item.path), item.writtenAt / 1000];
    if (item.isLeftOut) continue;
    if (item.owner) lchownSync(path, ...item.owner);
    if (item.target === undefined) chmodSync(path, item.mode & PERMISSION_BITS);
    lutimesSync(path, seconds, seconds);
  }
  if (lost.size > 0) throw new Error(`${listSome([...lost].map(showPath))} cannot be put back.`);
}
