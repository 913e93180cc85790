// What an agent changed in a copy of a workspace, and the patch that does the same to the original.
// It reads the settings of the original's repository, and never those of the copy's `.git`.
import { readlinkSync } from "node:fs";
import { join, relative } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import { encodePath } from "../platform/file-names.ts";
import { listAncestors, realDirectory } from "../platform/paths.ts";
import type { Redactor } from "../secrets/redaction.ts";
import { type Backup, type Item, writeSome } from "./backup.ts";
import { storeBlobs, sumSizes } from "./blobs.ts";
import { ByteStore } from "./byte-store.ts";
import { toGitMode } from "./diff.ts";
import { type GitProgram, splitList } from "./git.ts";
import { isDirectory, isFile, isLink } from "./inventory.ts";
import { listPaths } from "./landing.ts";
import {
  composeRange,
  LandingGit,
  type Patch,
  refusePaths,
  refuseTooLarge,
  type Staged,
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
  return changes.sort((a, b) => (a.path < b.path ? -1 : 1));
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
  static async open(copy: Copy, program: GitProgram, scratch: string): Promise<CopyPatcher> {
    // A copy may have started empty, with no original.
    const isReal = realDirectory(copy.source) !== undefined;
    const source = isReal ? copy.source : scratch;
    const repository = await readRepository(program, (isReal && findRepository(source)) || source);
    return new CopyPatcher({ ...copy, source }, new LandingGit(program, repository, scratch));
  }

  /** A file of the original keeps its standing there. A new one is judged by the rules that the agent left. */
  async listIgnored(paths: readonly string[]): Promise<Set<string>> {
    const { fresh, root } = this.copy;
    const isOld = (path: string): boolean => findFile(fresh, path) !== undefined;
    const [outer, inner] = await Promise.all([
      this.#askOriginal(this.#prefix ? paths : paths.filter(isOld), isOld),
      this.git.listIgnored(
        paths.filter((path) => !isOld(path)),
        root,
      ),
    ]);
    return new Set([...outer, ...inner]);
  }

  /** Throws if there can be no patch. */
  async write(changes: readonly ItemChange[], redactor: Redactor): Promise<CopyPatch> {
    const { git, copy } = this;
    const unread = changes.filter(({ before, after }) => !before && !after);
    refusePaths("These files cannot be read", listPaths(unread));
    refusePaths("These files have the bytes of an ignored file", await this.#findTwins(changes));
    refusePaths(
      "These changes are to a link that the copy could not keep",
      this.#findLinks(changes),
    );
    const old = listPaths(changes.filter(({ path }) => findFile(copy.fresh, path)));
    refusePaths(
      "These files need a filter of git's, such as LFS or encryption",
      await git.listFiltered(
        old.map((path) => join(this.#prefix, path)),
        [],
      ),
    );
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
    refusePaths(
      "These files hold a secret",
      await git.listLeaks(composeRange(trees, []), redactor),
    );
    return { ...(await git.writePatch(...trees, redactor)), needsSetup };
  }

  /** Those of `paths` that the original's repository ignores, unless it ignores the whole workspace. */
  async #askOriginal(
    paths: readonly string[],
    isOld: (path: string) => boolean,
  ): Promise<string[]> {
    const [{ git, copy }, prefix] = [this, this.#prefix];
    const anyFile = join(prefix, crypto.randomUUID());
    const asked = paths.map((path) => join(prefix, path));
    const ignored = await git.listIgnored(prefix ? [...asked, anyFile] : asked);
    if (ignored.length === 0) return [];
    this.#tracked ??= this.#listTracked();
    const tracked = await this.#tracked;
    if (ignored.includes(anyFile) && tracked.size === 0)
      return git.listIgnored(paths.filter(isOld), copy.source);
    const untracked = ignored.filter((path) => !tracked.has(path));
    return untracked.map((path) => relative(prefix, path));
  }

  async #listTracked(): Promise<Set<string>> {
    const { own } = this.git.repository.directories ?? {};
    if (!own) return new Set();
    const args = ["ls-files", "-z", "--", `:(literal)${this.#prefix || "."}`];
    return new Set(splitList(await this.git.run(args, { index: join(own, "index") })));
  }

  /** The original's links at or above the changes, where the copy had their content or another target. */
  #findLinks(changes: readonly ItemChange[]): string[] {
    const { source, fresh } = this.copy;
    return [...new Set(listPaths(changes).flatMap(listAncestors))].filter((path) => {
      const copied = fresh.get(path);
      const link =
        copied && unlessThrown(() => readlinkSync(encodePath(join(source, path)), "buffer"));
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
  async #store(items: readonly Item[]): Promise<Map<string, Staged>> {
    refuseTooLarge(sumSizes(items));
    const lacking = items.filter(({ bytes, target }) => !bytes && target === undefined);
    refusePaths("These files cannot be read", listPaths(lacking));
    const [directory, entries] = [this.git.makePath(), items.map((item) => ({ ...item }))];
    await writeSome(items, directory);
    await storeBlobs(this.git.git, directory, entries);
    refusePaths("These files cannot be read", listPaths(entries.filter(({ id }) => !id)));
    return new Map(entries.map((one) => [one.path, { mode: toGitMode(one), id: one.id ?? "" }]));
  }

  #writeTree(files: ReadonlyMap<string, Staged>): Promise<string> {
    const moved = files.entries().map(([path, file]) => [join(this.#prefix, path), file] as const);
    return this.git.writeTree(undefined, moved);
  }
}
