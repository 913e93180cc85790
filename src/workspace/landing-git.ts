// A temporary git directory in which commits are put together and checked. It borrows the user's
// objects and converts files as their repository does, but has none of its commands.
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import { listSome } from "../platform/clip.ts";
import { decodePath, encodePath, showPath } from "../platform/file-names.ts";
import type { Redactor } from "../secrets/redaction.ts";
import { storeBlobs } from "./blobs.ts";
import { type Entry, listPaths, sumSizes, toGitMode } from "./entries.ts";
import type { GitCall, GitProgram } from "./git.ts";
import { Imitation, type Repository } from "./work-tree.ts";

/** What lands is held in memory. */
const MAX_LANDED_MIB = 512;
const ABSENT = "000000";
export const SUBMODULE = "160000";
export const UNREADABLE = "These files cannot be read";
export const FILTERED = "These files need a filter of git's, such as LFS or encryption";

/** A file as an index holds it. Where there is none, the mode is `ABSENT`. */
type Staged = Record<"mode" | "id", string>;

/** By path from the top of the repository. */
export type Files = Map<string, Staged>;
export type Differences = Map<string, { before: Staged; after: Staged }>;

export interface Patch {
  text: Buffer;
  files: number;
}

/** The input for a command under `-z --stdin`. */
function joinList(items: Iterable<string>): Buffer {
  return Buffer.concat([...items].flatMap((item) => [Buffer.from(encodePath(item)), Buffer.of(0)]));
}

/** The input for `--stdin` that names what `tips` have and `known` lack. */
export function composeRange(
  tips: Iterable<string>,
  known: readonly (string | undefined)[] = [],
): string {
  return [...tips, ...known.flatMap((id) => (id ? `^${id}` : [])), ""].join("\n");
}

/** Throws unless `paths` is empty. `what` starts a sentence that ends with them. */
export function refusePaths(what: string, paths: readonly string[]): void {
  const named = listSome([...new Set(paths)].map(showPath));
  if (named) throw new RunnerError("CHANGES_NOT_LANDED", { reason: `${what}: ${named}.` });
}

export function refuseTooLarge(bytes: number): void {
  if (bytes > MAX_LANDED_MIB * 1024 * 1024)
    throw new Error(`The files have more than ${MAX_LANDED_MIB} MiB`);
}

export class LandingGit extends Imitation {
  /** `parent` is a private directory, and `more` are further directories of objects. */
  constructor(
    program: GitProgram,
    repository: Repository,
    readonly redactor: Redactor,
    parent: string,
    more: readonly string[] = [],
  ) {
    super(program, repository, join(parent, crypto.randomUUID()));
    const { common } = repository.directories ?? {};
    this.borrow(common ? [join(common, "objects"), ...more] : more);
    if (common) symlinkSync(join(common, "shallow"), join(this.directory, "shallow"));
  }

  /** A new name in the private directory. */
  makePath(): string {
    return join(this.directory, crypto.randomUUID());
  }

  /** The files with no conversion. Those without a blob are read below `root`, and throw if that is absent. */
  async load(files: Entry[], root?: string): Promise<Files> {
    refuseTooLarge(sumSizes(files));
    const listLacking = (): Entry[] => files.filter(({ id }) => !id);
    if (root) await storeBlobs(this, root, listLacking());
    refusePaths(UNREADABLE, listPaths(listLacking()));
    return new Map(files.map((file) => [file.path, { mode: toGitMode(file), id: file.id ?? "" }]));
  }

  /** What an index takes to have nothing at these paths, or else a file of this mode. */
  standIn(paths: readonly string[], mode = ABSENT): Files {
    return new Map(paths.map((path) => [path, { mode, id: "1".repeat(this.idLength) }]));
  }

  /** `args` start with one of git's `diff-*` commands. */
  async compare([command = "", ...args]: string[], call?: GitCall): Promise<Differences> {
    const items = await this.list([command, "-r", "-z", ...args], call);
    const differences: Differences = new Map();
    for (let at = 0; at < items.length; at += 2) {
      const [from = "", to = "", fromId = "", toId = ""] = items[at]?.slice(1).split(" ") ?? [];
      const before = { mode: from, id: fromId };
      differences.set(items[at + 1] ?? "", { before, after: { mode: to, id: toId } });
    }
    return differences;
  }

  /** A new index, which holds the tree of `start` with these files put in. */
  async makeIndex(start?: string, files: Files = new Map()): Promise<string> {
    const index = this.makePath();
    if (start) await this.run(["read-tree", start], { index });
    const input = joinList([...files].map(([path, { mode, id }]) => `${mode} ${id}\t${path}`));
    if (input.length > 0) await this.run(["update-index", "-z", "--index-info"], { index, input });
    return index;
  }

  /** Does what `git add` would with these paths of a work tree, and says how the index then differs from `base`. */
  async add(paths: Iterable<string>, base: string, call: GitCall): Promise<Differences> {
    const args = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    await this.run(args, { ...call, input: joinList(paths) });
    return this.compare(["diff-index", "--cached", base], call);
  }

  async writeTree(files: Files, start?: string): Promise<string> {
    return this.ask(["write-tree", "--missing-ok"], { index: await this.makeIndex(start, files) });
  }

  /** What was done from `start` to `end`, done to `base` instead. Undefined if that conflicts. */
  async merge(base: Staged, start: Staged, end: Staged): Promise<Staged | undefined> {
    const files: string[] = [];
    for (const { mode, id } of [base, start, end]) {
      if (!mode.startsWith("100")) return undefined;
      const file = this.makePath();
      writeFileSync(file, await this.run(["cat-file", "blob", id]));
      files.push(file);
    }
    const input = await this.run(["merge-file", "--stdout", ...files]).catch(() => undefined);
    const mode = end.mode === start.mode ? base.mode : end.mode;
    return input && { mode, id: await this.ask(["hash-object", "-w", "--stdin"], { input }) };
  }

  /** For `git apply`. Throws if its text holds a secret. */
  async writePatch(from: string, to: string): Promise<Patch> {
    const [text, { size: files }] = await Promise.all([
      this.run(["diff-tree", "-p", "--binary", "-M", from, to]),
      this.compare(["diff-tree", from, to]),
    ]);
    if (this.#holdsSecret(text))
      throw new Error("A line that the patch would remove holds a secret");
    return { text, files };
  }

  /** `objects` is a directory to read in place of our own. */
  async pack(range: string, objects?: string): Promise<Buffer> {
    const borrowed = JSON.stringify(`${this.repository.directories?.common}/objects`);
    const env = objects
      ? { GIT_OBJECT_DIRECTORY: objects, GIT_ALTERNATE_OBJECT_DIRECTORIES: borrowed }
      : undefined;
    const call = { env, input: await this.#listObjects(range, env) };
    const sizes = await this.ask(["cat-file", "--batch-check=%(objectsize) %(rest)"], call);
    refuseTooLarge(sizes.split("\n").reduce((sum, line) => sum + Number(line.split(" ")[0]), 0));
    return this.run(["pack-objects", "--stdout", "-q"], call);
  }

  /** Those of these paths that git would ignore if they were new, by the rules in the work tree `cwd`. */
  async listIgnored(paths: readonly string[], cwd?: string): Promise<string[]> {
    if (paths.length === 0) return [];
    const index = await this.makeIndex(undefined, this.standIn(paths, "100644"));
    return this.list(["ls-files", "-z", "-ci", "--exclude-standard"], { index, cwd });
  }

  /** Those of `paths` that have a `filter` attribute, by one of the indexes or by the work tree. */
  async listFiltered(paths: readonly string[], ...indexes: string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const input = joinList(paths);
    const ask = (index?: string, ...more: string[]): Promise<string[]> =>
      this.list(["check-attr", ...more, "-z", "--stdin", "filter"], { index, input });
    const asked = [ask(indexes[0]), ...indexes.map((index) => ask(index, "--cached"))];
    // Each answer has three items: the path, the attribute and its value.
    const answers = await Promise.all(asked);
    return paths.filter((_, at) =>
      answers.some((items) => !/^(unspecified|unset)$/.test(items[3 * at + 2] ?? "")),
    );
  }

  /** Throws if objects of the range hold a secret. It names a file by its path, and a commit by its id. */
  async refuseLeaks(range: string, what = "These files hold a secret"): Promise<void> {
    const format = "--batch=%(objectsize) %(objectname) %(rest)";
    const all = await this.run(["cat-file", format], { input: await this.#listObjects(range) });
    const leaks: string[] = [];
    for (let at = 0; at < all.length; ) {
      const start = all.indexOf("\n", at) + 1;
      const [, size, id = "", path] =
        /^(\d+) (\w+) (.*)\n/s.exec(all.toString("latin1", at, start)) ?? [];
      if (!size) throw new Error(`git has lost an object: ${all.toString("utf8", at, start)}`);
      at = start + Number(size) + 1;
      if (this.#holdsSecret(all.subarray(start, at))) leaks.push(decodePath(path || id));
    }
    refusePaths(what, leaks);
  }

  /** A key that is an ordinary word, as for a local model, is no reason to refuse a file. */
  #holdsSecret(content: Buffer): boolean {
    const text = content.toString();
    return this.redactor.label(text) !== text;
  }

  /** A line for each object: its id, and then any path. */
  #listObjects(input: string, env?: GitCall["env"]): Promise<Buffer> {
    return this.run(["rev-list", "--objects", "--ignore-missing", "--stdin"], { env, input });
  }
}
