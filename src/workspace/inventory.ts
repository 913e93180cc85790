// Lists a workspace before a run, and finds what differs afterwards. It reads names, modes, sizes
// and times, and never a file's content. It follows no link, and enters no ignored directory.
import { lstatSync, type Stats } from "node:fs";
import { dirname, join, relative } from "node:path";
import { systemErrorCode, unlessThrown } from "../contract/errors.ts";
import { encodePath, listNames } from "../platform/file-names.ts";
import { isWithin } from "../platform/paths.ts";
import {
  type Closed,
  type Entry,
  type FileChange,
  hasContent,
  hasSameStamp,
  type Inventory,
  isDirectory,
  locate,
  nameEntry,
  readEntry,
  sortByPath,
  toEntry,
  type Unlocker,
} from "./entries.ts";
import type { GitProgram } from "./git.ts";
import { createPace, type Pace, walkTree } from "./walk.ts";
import {
  findRepository,
  hasRepository,
  type Repository,
  readRules,
  WorkTree,
} from "./work-tree.ts";

const MAX_ENTRIES = 500_000;
const TOO_MANY = `the workspace has more than ${MAX_ENTRIES} files that git does not ignore`;
const MAX_IGNORED_FILE_BYTES = 1024 * 1024;
/** The clock of a file system lags ours by less than this. */
const TICK_MS = 20;

type Place = Pick<Inventory, "root" | "skipped" | "skippedFiles">;

type Differences = Pick<Closed, "changes" | "leftOut" | "lost">;

export interface Tools {
  /** Without git, nothing is ignored. */
  git: GitProgram | undefined;
  /** A directory that no agent has had, for git's own files. */
  scratch: string;
  stop?: AbortSignal;
  /** The repositories that were read before the run. */
  known?: readonly Repository[];
  unlocker?: Unlocker;
}

/** A file system that keeps no time of birth gives 0. */
function isOlder(stats: Stats, takenAt: number): boolean {
  const hasOneName = stats.nlink === 1 || stats.isDirectory();
  return hasOneName && stats.birthtimeMs > 0 && stats.birthtimeMs < takenAt - TICK_MS;
}

class Lister {
  readonly entries: Entry[] = [];
  readonly trees: WorkTree[] = [];
  /** The entries that were made before `takenAt`, and have no other name. */
  readonly old = new Set<Entry>();
  readonly pace: Pace;

  constructor(
    private readonly place: Place,
    private readonly tools: Tools,
    /** When the inventory was taken. Absent while it is being taken. */
    private readonly takenAt?: number,
  ) {
    this.pace = createPace(tools.stop);
  }

  async openTree(top: string, paths: readonly string[]): Promise<WorkTree | undefined> {
    const { git, scratch, known } = this.tools;
    if (!git) return undefined;
    const directory = join(scratch, crypto.randomUUID());
    const repository = known?.find((one) => one.top === top) ?? (await readRules(git, top));
    const tree = new WorkTree(git, repository, paths, directory);
    this.trees.push(tree);
    return tree.load({ readsIndex: this.takenAt === undefined });
  }

  /** Adds what is at the absolute path `start`, and below it. */
  async add(start: string, startTree: WorkTree | undefined): Promise<void> {
    const { root, skipped, skippedFiles } = this.place;
    for (const { fullPath, note: tree, enter } of walkTree(start, startTree)) {
      const stats = unlessThrown(() => lstatSync(encodePath(fullPath)));
      if (!stats || skipped.includes(fullPath)) continue;
      if (skippedFiles.some(({ dev, ino }) => ino === stats.ino && dev === stats.dev)) continue;
      const entry = toEntry(fullPath.slice(root.length + 1), stats);
      const name = fullPath.slice((tree?.repository.top.length ?? 0) + 1);
      const isGit = fullPath.endsWith("/.git");
      if (stats.isDirectory()) tree?.lookForRules(fullPath);
      if (tree?.isTracked(name)) tree.met.push([name, entry]);
      else if (isGit || (entry.path && (await tree?.isIgnored(name)))) entry.isIgnored = true;
      if (this.entries.push(entry) > MAX_ENTRIES) throw new Error(TOO_MANY);

      if (this.takenAt && isOlder(stats, this.takenAt)) this.old.add(entry);
      const isSmall = !entry.isIgnored || entry.size <= MAX_IGNORED_FILE_BYTES;
      const isEntered = stats.isDirectory() && !entry.isIgnored;
      const names = isEntered ? unlessThrown(() => listNames(fullPath)) : undefined;
      if (names) {
        const isNested = names.includes(".git") && fullPath !== tree?.repository.top;
        const hasOwnRules = isNested && unlessThrown(() => hasRepository(fullPath));
        const children = names.map((child) => ({ name: child }));
        enter(children, hasOwnRules ? await this.openTree(fullPath, [fullPath]) : tree);
      } else if (!isSmall || !(stats.isFile() || stats.isSymbolicLink())) entry.isLeftOut = true;
      const pause = this.pace();
      if (pause) await pause;
    }
  }
}

/** `repositories` hold the blobs of the entries that have an id. The first has the root's rules. */
export async function takeInventory(
  place: Place,
  tools: Tools,
): Promise<{ inventory: Inventory; repositories: Repository[] }> {
  const { root } = place;
  const [takenAt, lister] = [Date.now(), new Lister(place, tools)];
  let top = findRepository(root) ?? root;
  let tree = await lister.openTree(top, [root]);
  const name = relative(top, root);
  // A workspace that its repository ignores whole, as one in HOME may, is a directory of its own.
  if (name && !tree?.isTracked(name) && (await tree?.isIgnored(name))) {
    lister.trees.pop();
    top = root;
    tree = await lister.openTree(top, [root]);
  }
  await lister.add(root, tree);
  for (const one of lister.trees) await one.lendBlobs();
  const repositories = lister.trees.map(({ repository }) => repository);
  return { inventory: { ...place, top, takenAt, entries: lister.entries }, repositories };
}

/** A second write in the same tick of the file system's clock keeps the time. Some count whole seconds. */
function isRecent({ changedAt }: Entry, takenAt: number): boolean {
  return takenAt - changedAt < (changedAt % 1000 === 0 ? 2000 : TICK_MS);
}

/** Whether a checkpoint can bring it back. */
function isCovered(entry: Entry): boolean {
  return !entry.isLeftOut && (isDirectory(entry) || entry.id !== undefined);
}

/** What became of the entries, and the directories that may hold new ones. */
async function recheck(
  { root, entries, takenAt }: Inventory,
  pace: Pace,
  unlocker: Unlocker | undefined,
): Promise<Differences & { touched: string[] }> {
  const changes: FileChange[] = [];
  const [leftOut, lost, touched]: [string[], string[], string[]] = [[], [], []];
  const gone = new Set<string>();
  for (const before of entries) {
    const { path } = before;
    let after: Entry | undefined;
    try {
      const isBelowGone = gone.size > 0 && gone.has(dirname(path).replace(/^\.$/, ""));
      after = isBelowGone ? undefined : readEntry(root, path);
    } catch (error) {
      if (!systemErrorCode(error)) throw error;
      leftOut.push(nameEntry(before));
      continue;
    }
    const isStamped = after !== undefined && hasSameStamp(before, after);
    const isGone = !after || isDirectory(after) !== isDirectory(before);
    if (isGone && !isCovered(before)) lost.push(nameEntry(before));
    if (before.isLeftOut) {
      // A change deep in a directory does not show in its own time.
      const isDeep = isDirectory(before) && !/(^|\/)\.git$/.test(path);
      if (isDeep || !isStamped) leftOut.push(nameEntry(before));
      continue;
    }
    const mayDiffer = !isStamped || isRecent(before, takenAt);
    if (isDirectory(before) && !isDirectory(after)) gone.add(path);
    if (isDirectory(after) && mayDiffer) touched.push(path);
    if (before.mode !== after?.mode) unlocker?.open(after);
    if (before.mode !== after?.mode || (hasContent(before) && (before.id ? mayDiffer : !isStamped)))
      changes.push({ path, before, after: after && { ...after, isIgnored: before.isIgnored } });
    const pause = pace();
    if (pause) await pause;
  }
  return { changes, leftOut, lost, touched };
}

/**
 * A change may prove to be none, once the bytes are compared. A path keeps its standing from before
 * the run, so that no edit of a .gitignore hides a change, or makes an ignored directory seem new.
 */
export async function findDifferences(inventory: Inventory, tools: Tools): Promise<Differences> {
  const { root, top, entries } = inventory;
  const lister = new Lister(inventory, tools, inventory.takenAt);
  const { changes, leftOut, lost, touched } = await recheck(inventory, lister.pace, tools.unlocker);
  const added = new Set<string>();
  for (const directory of touched) {
    const names = unlessThrown(() => listNames(join(root, directory)));
    if (!names) leftOut.push(`${directory}/`);
    for (const name of names ?? []) added.add(join(directory, name));
  }
  if (added.size > 0) for (const { path } of entries) added.delete(path);

  const byDirectory = Map.groupBy(added, (path) => join(root, dirname(path)));
  const byTop = Map.groupBy(byDirectory, ([directory]) => {
    const own = unlessThrown(() => findRepository(directory));
    return own && own !== root && isWithin(root, own) ? own : top;
  });
  for (const [own, directories] of byTop) {
    const paths = directories.flatMap(([, inside]) => inside.map((path) => join(root, path)));
    const tree = await lister.openTree(own, paths);
    for (const path of paths) await lister.add(path, tree);
  }
  for (const { path, before, after } of changes) {
    if (!after || after.inode === before?.inode) continue;
    const stats = unlessThrown(() => lstatSync(locate(root, path)));
    if (stats && isOlder(stats, inventory.takenAt)) lister.old.add(after);
  }
  const covered = new Set(
    lister.old.size > 0 ? entries.filter(isCovered).map(({ inode }) => inode) : [],
  );
  for (const one of lister.old) if (!covered.has(one.inode)) one.isMovedIn = true;
  for (const after of lister.entries) {
    if (after.isLeftOut) leftOut.push(nameEntry(after));
    else changes.push({ path: after.path, after });
  }
  return { changes: sortByPath(changes), leftOut: leftOut.sort(), lost };
}
