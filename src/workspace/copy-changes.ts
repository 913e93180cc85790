// What an agent changed in a copy of a workspace, and the patch that does the same to the original.
// It reads the settings of the original's repository, and never those of the copy's `.git`.
import { readlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import { listAncestors, realDirectory } from "../platform/paths.ts";
import type { Redactor } from "../secrets/redaction.ts";
import { type Backup, type Item, writeSome } from "./backup.ts";
import { ByteStore } from "./byte-store.ts";
import { isDirectory, isFile, isLink, listPaths, locate, sortByPath, sumSizes } from "./entries.ts";
import type { GitProgram } from "./git.ts";
import {
  composeRange,
  FILTERED,
  type Files,
  LandingGit,
  type Patch,
  refusePaths,
  refuseTooLarge,
  UNREADABLE,
} from "./landing-git.ts";
import { findRepository, readRepository } from "./work-tree.ts";

const IN_GIT = /(^|\/)\.git(\/|$)/;

export interface Copy {
  /** The original's directory, and the copy's. */
  source: string;
  root: string;
  /** The copy when it was made, after its set-up, and after its agent. */
  fresh: Backup;
  start: Backup;
  end: Backup;
}

export interface ItemChange {
  path: string;
  before?: Item;
  after?: Item;
}

export interface CopyPatch extends Patch {
  /** The files in which the changes cannot be separated from those of the set-up. */
  needsSetup: string[];
}

function findFile(backup: Backup, path: string): Item | undefined {
  const item = backup.get(path);
  return item && (isFile(item) || isLink(item)) ? item : undefined;
}

function digestSmall({ bytes, target }: Item): bigint | undefined {
  const content = typeof bytes === "object" ? ByteStore.read(bytes) : target;
  return content === undefined ? undefined : Bun.hash.xxHash3(content);
}

/** Only git can tell of two large files. */
function isAlike(a: Item | undefined, b: Item | undefined): boolean {
  if (a === b || !a || !b || a.mode !== b.mode || a.size !== b.size) return a === b;
  return (digestSmall(a) ?? "unknown") === digestSmall(b);
}

/** The files and links that differ, ignored or not. A directory that cannot be read counts as the file `*` in it. */
export function compareCopy({ start, end }: Copy): ItemChange[] {
  const changes: ItemChange[] = [];
  const note = (path: string): void => {
    const [before, after] = [findFile(start, path), findFile(end, path)];
    if (path && !IN_GIT.test(path) && !isAlike(before, after))
      changes.push({ path, before, after });
  };
  for (const [path, item] of end) {
    if (item !== start.get(path)) note(path);
    if (item.isLeftOut && isDirectory(item) && !IN_GIT.test(path))
      changes.push({ path: join(path, "*") });
  }
  for (const path of start.keys())
    if (!end.has(path) && !listAncestors(path).some((one) => end.get(one)?.isLeftOut)) note(path);
  return sortByPath(changes);
}

export class CopyPatcher {
  /** The original, by its path from the top of its repository. */
  readonly #prefix: string;
  #tracked: Promise<Set<string>> | undefined;

  private constructor(
    private readonly copy: Copy,
    private readonly git: LandingGit,
  ) {
    this.#prefix = relative(git.repository.top, copy.source);
  }

  /** `scratch` is a directory that no agent has had. */
  static async open(
    copy: Copy,
    program: GitProgram,
    redactor: Redactor,
    scratch: string,
  ): Promise<CopyPatcher> {
    // A copy may have started empty, with no original.
    const isReal = realDirectory(copy.source) !== undefined;
    const source = isReal ? copy.source : scratch;
    const repository = await readRepository(program, (isReal && findRepository(source)) || source);
    const git = new LandingGit(program, repository, redactor, scratch);
    return new CopyPatcher({ ...copy, source }, git);
  }

  /** A file of the original keeps its standing there. A new one is judged by the rules that the agent left. */
  async listIgnored(paths: readonly string[]): Promise<Set<string>> {
    const added = paths.filter((path) => !this.#isOld(path));
    const found = [this.#askOriginal(paths), this.git.listIgnored(added, this.copy.root)];
    return new Set((await Promise.all(found)).flat());
  }

  /** Throws if there can be no patch. */
  async write(changes: readonly ItemChange[]): Promise<CopyPatch> {
    const { git, copy } = this;
    const paths = listPaths(changes);
    refusePaths(UNREADABLE, listPaths(changes.filter(({ before, after }) => !before && !after)));
    refusePaths("These files have the bytes of an ignored file", await this.#findTwins(changes));
    refusePaths("These changes are to a link that the copy could not keep", this.#findLinks(paths));
    const old = paths.filter(this.#isOld).map((path) => join(this.#prefix, path));
    refusePaths(FILTERED, await git.listFiltered(old));
    const mixed = changes.filter(
      ({ path, before }) => !isAlike(findFile(copy.fresh, path), before),
    );
    const [from, to, base] = await Promise.all([
      this.#store(changes.flatMap(({ before }) => before ?? [])),
      this.#store(changes.flatMap(({ after }) => after ?? [])),
      this.#store(mixed.flatMap(({ path }) => findFile(copy.fresh, path) ?? [])),
    ]);
    const needsSetup: string[] = [];
    for (const { path } of mixed) {
      const [original, start, end] = [base.get(path), from.get(path), to.get(path)];
      if (Bun.deepEquals(original, start)) continue;
      const merged = original && start && end && (await git.merge(original, start, end));
      if (merged) {
        from.set(path, original);
        to.set(path, merged);
      } else if (!original && !end) from.delete(path);
      else if (!Bun.deepEquals(start, end)) needsSetup.push(path);
    }
    const trees = await Promise.all([this.#writeTree(from), this.#writeTree(to)]);
    await git.refuseLeaks(composeRange(trees));
    return { ...(await git.writePatch(...trees)), needsSetup };
  }

  readonly #isOld = (path: string): boolean => findFile(this.copy.fresh, path) !== undefined;

  /** Those of `paths` that the original's repository ignores, unless it ignores the whole workspace. */
  async #askOriginal(paths: readonly string[]): Promise<string[]> {
    const [{ git, copy }, prefix] = [this, this.#prefix];
    const [old, anyFile] = [paths.filter(this.#isOld), join(prefix, crypto.randomUUID())];
    const ignored = await git.listIgnored(
      prefix ? [...paths.map((path) => join(prefix, path)), anyFile] : old,
    );
    if (ignored.length === 0) return [];
    this.#tracked ??= this.#listTracked();
    const tracked = await this.#tracked;
    if (ignored.includes(anyFile) && tracked.size === 0) return git.listIgnored(old, copy.source);
    return ignored.filter((path) => !tracked.has(path)).map((path) => relative(prefix, path));
  }

  async #listTracked(): Promise<Set<string>> {
    const { own } = this.git.repository.directories ?? {};
    const args = ["ls-files", "-z", "--", `:(literal)${this.#prefix || "."}`];
    return new Set(own ? await this.git.list(args, { index: join(own, "index") }) : []);
  }

  /** The original's links at or above the changes, where the copy had their content or another target. */
  #findLinks(paths: readonly string[]): string[] {
    const { source, fresh } = this.copy;
    return [...new Set(paths.flatMap(listAncestors))].filter((path) => {
      const copied = fresh.get(path);
      const link = copied && unlessThrown(() => readlinkSync(locate(source, path), "buffer"));
      return link && !link.equals(Buffer.from(copied.target ?? ""));
    });
  }

  /** The changed files with the bytes of one that only an ignored file of the original has, as after `cp .env`. */
  async #findTwins(changes: readonly ItemChange[]): Promise<string[]> {
    const files = changes.flatMap(({ after }) => (after?.bytes && after.size > 0 ? after : []));
    const sizes = new Set(files.map(({ size }) => size));
    const byDigest = Map.groupBy(files, digestSmall);
    const sources = [...this.copy.fresh.values()].filter(
      (item) => item.bytes && sizes.has(item.size) && !IN_GIT.test(item.path),
    );
    const groups = [...Map.groupBy(sources, digestSmall)].filter(
      ([digest]) => digest !== undefined && byDigest.has(digest),
    );
    if (groups.length === 0) return [];
    const ignored = await this.listIgnored(groups.flatMap(([, items]) => listPaths(items)));
    return groups
      .filter(([, items]) => items.every(({ path }) => ignored.has(path)))
      .flatMap(([digest]) => listPaths(byDigest.get(digest) ?? []));
  }

  /** The blobs are raw, since `git apply` works on the files as they are. */
  async #store(items: readonly Item[]): Promise<Files> {
    refuseTooLarge(sumSizes(items));
    const directory = this.git.makePath();
    await writeSome(items, directory);
    const entries = items.map((item) => ({ ...item }));
    return this.git.load(entries, directory);
  }

  #writeTree(files: Files): Promise<string> {
    const moved = files.entries().map(([path, file]) => [join(this.#prefix, path), file] as const);
    return this.git.writeTree(new Map(moved));
  }
}
