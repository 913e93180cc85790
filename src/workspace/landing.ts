// Separates a run's changes from the user's uncommitted work, puts them on the commit that the run
// started from, and writes that as a patch or a branch.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { guardWrite, RunnerError, unlessThrown } from "../contract/errors.ts";
import type { RunResult } from "../contract/result.ts";
import { findDetour } from "../platform/paths.ts";
import { ORDINARY_FILE_MODE, replaceFile } from "../platform/private-files.ts";
import { readBlobs, writeFlatTree } from "./blobs.ts";
import { Branches, chooseAuthor } from "./branches.ts";
import {
  type Closed,
  classifyChange,
  type Entry,
  type FileChange,
  hasContent,
  isIgnored,
  isLink,
  listFiles,
  listPaths,
  locate,
  type Side,
} from "./entries.ts";
import {
  composeRange,
  type Differences,
  FILTERED,
  type Files,
  type LandingGit,
  refusePaths,
  SUBMODULE,
} from "./landing-git.ts";
import { findRepository } from "./work-tree.ts";

export type Landed = Pick<RunResult, "patch" | "branches">;

/** One side of the changes in an index, and how that differs from the base. */
type Stage = { index: string; differences: Differences };

/** What a run changed, by paths from the top of the repository. */
class RunChanges {
  /** The changes that git does not ignore. */
  readonly own: FileChange[];
  readonly ignored: FileChange[];
  /** The workspace, by its path from the top. */
  readonly prefix: string;
  #start: Promise<Stage> | undefined;

  constructor(
    private readonly git: LandingGit,
    private readonly base: string,
    { root, changes }: Pick<Closed, "root" | "changes">,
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

  /** How the files that the run changed differed from the base at its start. That is the user's work. */
  get start(): Promise<Stage> {
    this.#start ??= this.#stage("before");
    return this.#start;
  }

  /** A tree of one side alone, with no conversion. */
  async writeRawTree(side: Side): Promise<string> {
    return this.git.writeTree(await this.#load(side));
  }

  /** The tree of the base with the run's changes alone. Throws if there can be none. */
  async separate(): Promise<string> {
    const { git, base } = this;
    const { top } = git.repository;
    const paths = new Set(listPaths(this.own));
    const [start, end] = [await this.start, await this.#stage("after")];
    const isNested = (path: string): boolean =>
      end.differences.get(path)?.before.mode === SUBMODULE ||
      (unlessThrown(() => findRepository(dirname(join(top, path)))) ?? top) !== top;
    const nested = [...paths.union(end.differences)].filter(isNested);
    refusePaths("These changes are in a submodule or a nested repository", nested);
    refusePaths(FILTERED, await git.listFiltered([...paths], start.index, end.index));

    const landed: Files = new Map();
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
    return git.writeTree(landed, base);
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
    const trees = [
      await this.git.writeTree(await this.git.load(gone)),
      await this.writeRawTree("after"),
    ];
    const options = ["-r", "-z", "-M", "--diff-filter=R", "--name-status"];
    // Each move has three items: its kind, the old path and the new one.
    const items = await this.git.list(["diff-tree", ...options, ...trees]);
    for (let at = 0; at < items.length; at += 3)
      moves.set(items[at + 2] ?? "", items[at + 1] ?? "");
    return moves;
  }

  /** One side as `git add` would put it on the base, with line ends converted. */
  async #stage(side: Side): Promise<Stage> {
    const { git, base, own } = this;
    const files = await this.#load(side);
    const gone = listPaths(own).filter((path) => !files.has(path));
    const [index, cwd] = [await git.makeIndex(base, git.standIn(gone)), git.makePath()];
    mkdirSync(cwd);
    for await (const [file, bytes] of readBlobs(git, listFiles(own, side))) {
      const path = locate(cwd, file.path);
      mkdirSync(locate(cwd, dirname(file.path)), { recursive: true });
      if (isLink(file)) symlinkSync(bytes, path);
      else writeFileSync(path, bytes, { mode: 0o600 | (file.mode & 0o100), flag: "wx" });
    }
    return { index, differences: await git.add(files.keys(), base, { index, cwd }) };
  }

  /** A checkpoint does not keep a large new file, but the workspace still has it. */
  #load(side: Side): Promise<Files> {
    const { git, own } = this;
    return git.load(listFiles(own, side), side === "after" ? git.repository.top : undefined);
  }
}

export class Landing {
  readonly landed: Landed = {};
  readonly branches: Branches;
  /** The commit that the run started from, or the empty tree. */
  readonly base: string;
  /** Absent without a checkpoint. */
  readonly changes: RunChanges | undefined;

  /** `signature` is for a commit of ours. Its `env` may name another author or committer. */
  constructor(
    readonly git: LandingGit,
    private readonly head: string | undefined,
    closed: Pick<Closed, "root" | "changes"> | undefined,
    private readonly signature: { message: string; env: Record<string, string> },
  ) {
    this.branches = new Branches(git.program, git.repository);
    this.base = head ?? writeFlatTree(git, []);
    this.changes = closed && new RunChanges(git, this.base, closed);
  }

  /** Does what `--patch` and `--branch` ask for, or throws and does neither. `tip` is the agent's last commit, if that may stay. */
  async deliver(asked: { patch?: string; branch?: string }, tip?: string): Promise<void> {
    const { tree, own, from } = await this.separate(tip);
    const patch = asked.patch ? await this.#writePatch(asked.patch, from, tree) : undefined;
    try {
      if (asked.branch !== undefined) {
        const last = tip ? await this.#complete(tip, tree) : own;
        this.landed.branches = [];
        if (last) await this.addBranch(asked.branch, last);
      }
    } catch (error) {
      if (patch) rmSync(patch.path, { force: true });
      throw error;
    }
    this.landed.patch = patch;
  }

  async addBranch(name: string, commit: string, known: readonly string[] = []): Promise<void> {
    const pack = await this.git.pack(composeRange([commit], [...known, this.head]));
    await this.branches.add(name, commit, pack);
    this.landed.branches = [...(this.landed.branches ?? []), { name, commit }];
  }

  /** `own` has the run's changes as one commit, unless there are none. Outside a repository, the patch goes from the files as they were. */
  async separate(tip?: string): Promise<{ from: string; tree: string; own?: string }> {
    const { git, head, base, changes } = this;
    if (!changes) throw new Error("What the run changed is not known");
    const [from, whole] = git.repository.directories
      ? [await git.ask(["rev-parse", `${base}^{tree}`]), await changes.separate()]
      : [await changes.writeRawTree("before"), await changes.writeRawTree("after")];
    const tree = tip ? await this.#dropUntracked(whole, tip) : whole;
    if (tree === from) return { from, tree };
    const own = await this.#commit(tree, head);
    await git.refuseLeaks(composeRange([own], [head]));
    return { from, tree, own };
  }

  /** After `git rm --cached`, an ignored file is still in the workspace, but must not be added again. */
  async #dropUntracked(tree: string, tip: string): Promise<string> {
    const { git } = this;
    const added = await git.compare(["diff-tree", "--diff-filter=A", tip, tree]);
    return git.writeTree(git.standIn(await git.listIgnored([...added.keys()])), tree);
  }

  /** The agent's last commit, or one of ours on it with what the agent left uncommitted. */
  async #complete(tip: string, tree: string): Promise<string> {
    const isWhole = tree === (await this.git.ask(["rev-parse", `${tip}^{tree}`]));
    return isWhole ? tip : this.#commit(tree, tip);
  }

  #commit(tree: string, parent: string | undefined): Promise<string> {
    const { name, email } = chooseAuthor(this.git.repository);
    const author = { GIT_AUTHOR_NAME: name, GIT_AUTHOR_EMAIL: email };
    const committer = { GIT_COMMITTER_NAME: name, GIT_COMMITTER_EMAIL: email };
    const env = { ...author, ...committer, ...this.signature.env };
    const args = ["commit-tree", ...(parent ? ["-p", parent] : []), tree];
    return this.git.ask(args, { input: this.signature.message, env });
  }

  async #writePatch(path: string, from: string, to: string): Promise<Landed["patch"]> {
    const { text, files } = await this.git.writePatch(from, to);
    const detour = findDetour(path);
    const written = detour?.path ?? path;
    guardWrite(written, () => {
      mkdirSync(dirname(written), { recursive: true });
      replaceFile(written, text, ORDINARY_FILE_MODE);
    });
    if (detour) throw RunnerError.from(detour.failure);
    return { path, files };
  }
}
