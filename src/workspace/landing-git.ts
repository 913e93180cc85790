// A temporary git directory in which commits are put together and checked. It borrows the user's
// objects and converts files as their repository does, but has none of its commands.
import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import { listSome } from "../platform/clip.ts";
import { decodePath, encodePath, showPath } from "../platform/file-names.ts";
import type { Redactor } from "../secrets/redaction.ts";
import { chooseAuthor } from "./branches.ts";
import { type Git, type GitProgram, splitList } from "./git.ts";
import { imitate, type Repository } from "./work-tree.ts";

/** What lands is held in memory. */
const MAX_LANDED_MIB = 512;

export const ABSENT = "000000";
export const SUBMODULE = "160000";

/** A file as an index holds it. Where there is none, the mode is `ABSENT`. */
export interface Staged {
  mode: string;
  id: string;
}

/** By path from the top of the repository. */
export type Differences = Map<string, { before: Staged; after: Staged }>;

export interface Patch {
  text: Buffer;
  files: number;
}

interface Call {
  input?: string | Buffer;
  index?: string;
  /** The work tree, if it is not the user's. */
  tree?: string;
  env?: Record<string, string>;
}

/** The input for a command under `-z --stdin`. */
export function joinList(items: Iterable<string>): Buffer {
  return Buffer.concat([...items].flatMap((item) => [Buffer.from(encodePath(item)), Buffer.of(0)]));
}

/** The input for `--stdin` that names what `tips` have and `known` lack. */
export function composeRange(
  tips: Iterable<string>,
  known: readonly (string | undefined)[],
): string {
  return [...tips, ...known.flatMap((id) => (id ? `^${id}` : [])), ""].join("\n");
}

/** A key that is an ordinary word, as for a local model, is no reason to refuse a file. */
export function holdsSecret(content: Buffer, redactor: Redactor): boolean {
  const text = content.toString();
  return redactor.label(text) !== text;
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

export class LandingGit {
  readonly git: Git;
  readonly #borrowed: string[];

  /** `parent` is a private directory, and `more` are further directories of objects. */
  constructor(
    program: GitProgram,
    readonly repository: Repository,
    parent: string,
    more: readonly string[] = [],
  ) {
    this.git = imitate(program, repository, join(parent, crypto.randomUUID()));
    const { common } = repository.directories ?? {};
    this.#borrowed = common ? [join(common, "objects")] : [];
    this.git.borrow([...this.#borrowed, ...more]);
    if (common) symlinkSync(join(common, "shallow"), join(this.git.directory, "shallow"));
  }

  /** A new name in the private directory. */
  makePath(): string {
    return join(this.git.directory, crypto.randomUUID());
  }

  run(
    args: string[],
    { input, index, tree = this.repository.top, env }: Call = {},
  ): Promise<Buffer> {
    const own = { ...env, ...(index && { GIT_INDEX_FILE: index }) };
    return this.git.run(args, { cwd: tree, env: own, input: [input ?? ""] });
  }

  async ask(args: string[], call?: Call): Promise<string> {
    return `${await this.run(args, call)}`.trim();
  }

  /** `args` start with one of git's `diff-*` commands. */
  async compare([command = "", ...args]: string[], call?: Call): Promise<Differences> {
    const items = splitList(await this.run([command, "-r", "-z", ...args], call));
    const differences: Differences = new Map();
    for (let at = 0; at < items.length; at += 2) {
      const [from = "", to = "", fromId = "", toId = ""] = items[at]?.slice(1).split(" ") ?? [];
      const before = { mode: from, id: fromId };
      differences.set(items[at + 1] ?? "", { before, after: { mode: to, id: toId } });
    }
    return differences;
  }

  /** A new index, which holds the tree of `start` with these files put in. */
  async makeIndex(
    start?: string,
    files: Iterable<readonly [string, Staged]> = [],
  ): Promise<string> {
    const index = this.makePath();
    if (start) await this.run(["read-tree", start], { index });
    const input = joinList([...files].map(([path, { mode, id }]) => `${mode} ${id}\t${path}`));
    if (input.length > 0) await this.run(["update-index", "-z", "--index-info"], { index, input });
    return index;
  }

  /** Does what `git add` would with these paths of a work tree, and says how the index then differs from `base`. */
  async add(paths: Iterable<string>, base: string, call: Call): Promise<Differences> {
    const args = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
    await this.run(args, { ...call, input: joinList(paths) });
    return this.compare(["diff-index", "--cached", base], call);
  }

  async writeTree(start?: string, files?: Iterable<readonly [string, Staged]>): Promise<string> {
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
  async writePatch(from: string, to: string, redactor: Redactor): Promise<Patch> {
    const [text, { size: files }] = await Promise.all([
      this.run(["diff-tree", "-p", "--binary", "-M", from, to]),
      this.compare(["diff-tree", from, to]),
    ]);
    if (holdsSecret(text, redactor))
      throw new Error("A line that the patch would remove holds a secret");
    return { text, files };
  }

  /** `env` may name another author or committer. */
  commit(
    tree: string,
    parent: string | undefined,
    message: string,
    env: Record<string, string>,
  ): Promise<string> {
    const { name, email } = chooseAuthor(this.repository);
    const author = {
      GIT_AUTHOR_NAME: name,
      GIT_AUTHOR_EMAIL: email,
      GIT_COMMITTER_NAME: name,
      GIT_COMMITTER_EMAIL: email,
    };
    const args = ["commit-tree", ...(parent ? ["-p", parent] : []), tree];
    return this.ask(args, { input: message, env: { ...author, ...env } });
  }

  /** `objects` is a directory to read in place of our own. */
  async pack(range: string, objects?: string): Promise<Buffer> {
    const GIT_ALTERNATE_OBJECT_DIRECTORIES = JSON.stringify(this.#borrowed[0]);
    const env: Call["env"] = objects
      ? { GIT_OBJECT_DIRECTORY: objects, GIT_ALTERNATE_OBJECT_DIRECTORIES }
      : {};
    const input = await this.#listObjects(range, env);
    const sizes = await this.ask(["cat-file", "--batch-check=%(objectsize) %(rest)"], {
      env,
      input,
    });
    refuseTooLarge(
      sizes.split("\n").reduce((sum, line) => sum + Number.parseInt(line || "0", 10), 0),
    );
    return this.run(["pack-objects", "--stdout", "-q"], { env, input });
  }

  /** Those of these paths that git would ignore if they were new, by the rules in the work tree. */
  async listIgnored(paths: readonly string[], tree?: string): Promise<string[]> {
    if (paths.length === 0) return [];
    const isSha256 = this.repository.config.get("extensions.objectformat") === "sha256";
    const anyFile = { mode: "100644", id: "1".repeat(isSha256 ? 64 : 40) };
    const index = await this.makeIndex(
      undefined,
      paths.map((path) => [path, anyFile]),
    );
    return splitList(
      await this.run(["ls-files", "-z", "-ci", "--exclude-standard"], { index, tree }),
    );
  }

  /** Those of `paths` that have a `filter` attribute, by one of the indexes or by the work tree. */
  async listFiltered(paths: readonly string[], indexes: readonly string[]): Promise<string[]> {
    if (paths.length === 0) return [];
    const input = joinList(paths);
    const ask = (index?: string, ...more: string[]): Promise<Buffer> =>
      this.run(["check-attr", ...more, "-z", "--stdin", "filter"], { index, input });
    const asked = [ask(indexes[0]), ...indexes.map((index) => ask(index, "--cached"))];
    // Each answer has three items: the path, the attribute and its value.
    const answers = (await Promise.all(asked)).map(splitList);
    return paths.filter((_, at) =>
      answers.some((items) => !/^(unspecified|unset)$/.test(items[3 * at + 2] ?? "")),
    );
  }

  /** The objects of a range that hold a secret: a file by its path, and a commit by its id. */
  async listLeaks(range: string, redactor: Redactor): Promise<string[]> {
    const input = await this.#listObjects(range);
    const all = await this.run(["cat-file", "--batch=%(objectsize) %(objectname) %(rest)"], {
      input,
    });
    const leaks: string[] = [];
    for (let at = 0; at < all.length; ) {
      const start = all.indexOf("\n", at) + 1;
      const [, size, id = "", path] =
        /^(\d+) (\w+) (.*)\n/s.exec(all.toString("latin1", at, start)) ?? [];
      if (!size) throw new Error(`git has lost an object: ${all.toString("utf8", at, start)}`);
      at = start + Number(size) + 1;
      if (holdsSecret(all.subarray(start, at), redactor)) leaks.push(decodePath(path || id));
    }
    return leaks;
  }

  /** A line for each object: its id, and then any path. */
  #listObjects(input: string, env?: Call["env"]): Promise<Buffer> {
    return this.run(["rev-list", "--objects", "--ignore-missing", "--stdin"], { env, input });
  }
}
