// Separates a run's changes from the user's uncommitted work, and puts them on the commit that the run
// started from. It writes only in a private directory.
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import { encodePath } from "../platform/file-names.ts";
import { readBlobs, storeBlobs, sumSizes } from "./blobs.ts";
import type { Entry, FileChange } from "./checkpoint-state.ts";
import { classifyChange, isIgnored, toGitMode } from "./diff.ts";
import { splitList } from "./git.ts";
import { hasContent, isLink } from "./inventory.ts";
import {
  ABSENT,
  type Differences,
  type LandingGit,
  refusePaths,
  refuseTooLarge,
  type Staged,
  SUBMODULE,
} from "./landing-git.ts";
import { findRepository } from "./work-tree.ts";

type Side = "before" | "after";

export function listPaths(files: readonly { path: string }[]): string[] {
  return files.map(({ path }) => path);
}

function listFiles(changes: readonly FileChange[], side: Side): Entry[] {
  return changes.map((change) => change[side]).filter(hasContent);
}

/** What a run changed, by paths from the top of the repository. */
export class RunChanges {
  /** The changes that git does not ignore. */
  readonly own: FileChange[];
  readonly ignored: FileChange[];
  /** The workspace, by its path from the top. */
  readonly prefix: string;
  #start: ReturnType<RunChanges["stage"]> | undefined;

  /** `base` is the commit or the empty tree that the run started from. The paths of `changes` start at `root`. */
  constructor(
    private readonly git: LandingGit,
    private readonly base: string,
    root: string,
    changes: readonly FileChange[],
  ) {
    this.prefix = relative(git.repository.top, root);
    const move = (entry?: Entry): Entry | undefined =>
      entry && { ...entry, path: join(this.prefix, entry.path) };
    const all = changes.filter(classifyChange).map(({ path, before, after }) => ({
      path: join(this.prefix, path),
      before: move(before),
      after: move(after),
    }));
    this.own = all.filter((change) => !isIgnored(change));
    this.ignored = all.filter(isIgnored);
  }

  /** How the files that the run changed differed from `base` at its start. That is the user's work. */
  get start(): Promise<{ index: string; differences: Differences }> {
    this.#start ??= this.stage("before");
    return this.#start;
  }

  /** One side as `git add` would put it on `base`, with line ends converted, and how that differs from `base`. */
  async stage(side: Side): Promise<{ index: string; differences: Differences }> {
    const { git, base } = this;
    const files = await this.#load(side);
    const absent = { mode: ABSENT, id: base };
    const gone = this.own.filter((change) => !hasContent(change[side]));
    const index = await git.makeIndex(
      base,
      gone.map(({ path }) => [path, absent]),
    );
    const tree = git.makePath();
    mkdirSync(tree);
    for await (const [file, content] of readBlobs(git.git, files)) {
      const path = join(tree, file.path);
      mkdirSync(encodePath(dirname(path)), { recursive: true });
      if (isLink(file)) symlinkSync(content, encodePath(path));
      else
        writeFileSync(encodePath(path), content, { mode: 0o600 | (file.mode & 0o100), flag: "wx" });
    }
    return { index, differences: await git.add(listPaths(files), base, { index, tree }) };
  }

  /** A tree of one side alone, with no conversion. */
  async writeRawTree(side: Side): Promise<string> {
    return this.#writeRaw(await this.#load(side));
  }

  /** The tree of `base` with the run's changes alone. Throws if there can be none. */
  async separate(): Promise<string> {
    const { git, base } = this;
    const { top } = git.repository;
    const paths = new Set(listPaths(this.own));
    const [start, end] = [await this.start, await this.stage("after")];
    const isNested = (path: string): boolean =>
      end.differences.get(path)?.before.mode === SUBMODULE ||
      (unlessThrown(() => findRepository(dirname(join(top, path)))) ?? top) !== top;
    const nested = [...paths.union(end.differences)].filter(isNested);
    refusePaths("These changes are in a submodule or a nested repository", nested);
    const filtered = await git.listFiltered([...paths], [start.index, end.index]);
    refusePaths("These files need a filter of git's, such as LFS or encryption", filtered);

    const landed = new Map<string, Staged>();
    const mixed = [...(await this.findMoves()).values()];
    for (const [path, { before: committed, after }] of end.differences) {
      const users = start.differences.get(path)?.after;
      if (Bun.deepEquals(users, after)) continue;
      const file = users ? await git.merge(committed, users, after) : after;
      // A path that the run left alone differs where the user deleted a file, and the run made a directory.
      if (file && paths.has(path)) landed.set(path, file);
      else mixed.push(path);
    }
    refusePaths("The run's changes cannot be separated from your uncommitted work in", mixed);
    return git.writeTree(base, landed);
  }

  /** The user's untracked, ignored or edited files that the run moved or backed up: each old path, by the new one. */
  async findMoves(): Promise<Map<string, string>> {
    const { differences } = await this.start;
    const theirs = [...this.ignored, ...this.own.filter(({ path }) => differences.has(path))];
    const sources = listFiles(theirs, "before").filter(({ id, size }) => id && size > 0);
    const byId = new Map(sources.map(({ id, path }) => [id, path]));
    const moves = new Map<string, string>();
    for (const { path, before, after } of this.own) {
      if (!hasContent(after)) continue;
      if (after.isMovedIn || after.isCopyOfIgnored) moves.set(path, path);
      // Only the very bytes tell a backup: a similar file may stem from a committed one.
      const from = byId.get(after.id);
      if (from && !before) moves.set(path, from);
    }
    const deleted = new Set(listPaths(theirs.filter(({ after }) => !hasContent(after))));
    const gone = sources.filter(({ path }) => deleted.has(path));
    if (gone.length === 0) return moves;
    const trees = [await this.#writeRaw(gone), await this.writeRawTree("after")];
    const options = ["-r", "-z", "-M", "--diff-filter=R", "--name-status"];
    // Each move has three items: its kind, the old path and the new one.
    const items = splitList(await this.git.run(["diff-tree", ...options, ...trees]));
    for (let at = 0; at < items.length; at += 3)
      moves.set(items[at + 2] ?? "", items[at + 1] ?? "");
    return moves;
  }

  /** The files of one side, each with its blob. A checkpoint does not keep a large new file. */
  async #load(side: Side): Promise<Entry[]> {
    const files = listFiles(this.own, side);
    refuseTooLarge(sumSizes(files));
    const lacking = (): Entry[] => files.filter(({ id }) => !id);
    if (side === "after") await storeBlobs(this.git.git, this.git.repository.top, lacking());
    refusePaths("These files cannot be read", listPaths(lacking()));
    return files;
  }

  #writeRaw(files: readonly Entry[]): Promise<string> {
    return this.git.writeTree(
      undefined,
      files.map((file) => [file.path, { mode: toGitMode(file), id: file.id ?? "" }]),
    );
  }
}
