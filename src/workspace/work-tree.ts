// What git knows of a directory: what it ignores there, and which files it already holds byte for
// byte. It reads the repository's settings, index and objects, and changes none of them.
import { existsSync, lstatSync, mkdirSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { encodePath } from "../platform/file-names.ts";
import {
  expandHome,
  listAncestors,
  listEntries,
  readTextIfAny,
  realDirectory,
} from "../platform/paths.ts";
import type { Entry } from "./entries.ts";
import { Git, type GitProgram, runGit } from "./git.ts";
import { followPointer, readGitFile } from "./git-pointers.ts";

/** The settings that say how files are read. None of them names a command. */
const TAKEN_OVER = /^(core\.(ignorecase|filemode|symlinks|autocrlf|eol)|extensions\.objectformat)$/;
/** A filter or an encoding may change a file's bytes and keep its size. */
const CONVERTED = ":(exclude,attr:!filter !working-tree-encoding)";
/** Outside a repository, a file of settings that has none of these words changes nothing for a checkpoint. */
const RULES = /include|excludesfile|attributesfile|ignorecase/i;
const MAX_PATHSPECS = 200;

/** Several parts of a run need the settings, and git is asked once. */
const configs = new Map<string, Promise<Buffer>>();

export interface Repository {
  /** The top of the work tree. */
  top: string;
  /** Its own git directory, and the one that it shares with other worktrees. Absent outside a repository. */
  directories?: { own: string; common: string };
  /** Every setting, the user's global ones too, by its key in lower case. */
  config: Map<string, string>;
}

/** Codex's own sandbox may leave an empty directory of this name, which git passes over. */
export function hasRepository(directory: string): boolean {
  const path = join(directory, ".git");
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && (!stats.isDirectory() || existsSync(join(path, "HEAD")));
}

/** The top of the work tree that holds this directory. */
export function findRepository(directory: string): string | undefined {
  return listAncestors(directory).find(hasRepository);
}

/** A linked worktree or a submodule has a file that points to its git directory. */
function locateDirectories(top: string): Repository["directories"] {
  const own = realDirectory(join(top, ".git")) ?? readGitFile(join(top, ".git"));
  const common = own && (followPointer(join(own, "commondir")) ?? own);
  const isWhole =
    own && common && existsSync(join(own, "HEAD")) && existsSync(join(common, "objects"));
  return isWhole ? { own, common } : undefined;
}

/** With GIT_DIR, git also reads the settings of another user's repository, as in a container. */
export async function readRepository(program: GitProgram, top: string): Promise<Repository> {
  const directories = locateDirectories(top);
  const call = { env: { ...program.userEnv, GIT_DIR: join(top, ".git") } };
  const source = JSON.stringify([program.userEnv, directories]);
  const listed = await configs
    .getOrInsertComputed(source, () => runGit(program, ["config", "--list", "-z"], call))
    .catch(() => void configs.delete(source));
  const settings = [...`${listed ?? ""}`.matchAll(/([^\0\n]+)(?:\n([^\0]*))?\0/g)];
  const config = new Map(settings.map(([, key = "", value = "true"]) => [key, value]));
  return { top, directories, config };
}

function locateUsersFile({ userEnv }: GitProgram, name: string): string {
  return `${userEnv.XDG_CONFIG_HOME || `${userEnv.HOME ?? ""}/.config`}/git/${name}`;
}

/** As `readRepository`, but with no settings where none can matter to a checkpoint, which spares a start of git. */
export async function readRules(program: GitProgram, top: string): Promise<Repository> {
  const { HOME = "", GIT_CONFIG_GLOBAL = "", GIT_CONFIG_SYSTEM = "" } = program.userEnv;
  const system = ["/etc/gitconfig", join(program.path, "../../etc/gitconfig"), GIT_CONFIG_SYSTEM];
  const own = [`${HOME}/.gitconfig`, locateUsersFile(program, "config"), GIT_CONFIG_GLOBAL];
  const mayMatter = (file: string): boolean => existsSync(file) && RULES.test(readTextIfAny(file));
  const isAsked = hasRepository(top) || [...system, ...own].some(mayMatter);
  return isAsked ? readRepository(program, top) : { top, config: new Map() };
}

/** Makes a git directory that reads files as the repository does, and can read its objects. */
export class Imitation extends Git {
  constructor(
    program: GitProgram,
    readonly repository: Repository,
    directory: string,
  ) {
    const { top, directories, config } = repository;
    super(program, directory, top);
    const locate = (key: string, name: string): string =>
      resolve(
        top,
        expandHome(config.get(key) ?? locateUsersFile(program, name), program.userEnv.HOME ?? "/"),
      );
    const settings = Object.entries({
      "core.repositoryformatversion": "1",
      ...Object.fromEntries([...config].filter(([key]) => TAKEN_OVER.test(key))),
      "core.excludesfile": locate("core.excludesfile", "ignore"),
      "core.attributesfile": locate("core.attributesfile", "attributes"),
    }).map(([key, value]) => `[${key.replace(".", "] ")} = ${JSON.stringify(value)}\n`);
    for (const name of ["refs", "objects", ...(directories ? ["info"] : [])])
      mkdirSync(join(directory, name), { recursive: true });
    writeFileSync(join(directory, "HEAD"), "ref: refs/heads/main\n");
    writeFileSync(join(directory, "config"), settings.join(""));
    if (!directories) return;
    const { own, common } = directories;
    this.borrow([join(common, "objects")]);
    for (const name of ["info/exclude", "info/attributes"])
      symlinkSync(join(common, name), join(directory, name));
    // A split index keeps most of its entries in these files.
    for (const { name } of listEntries(own))
      if (name.startsWith("sharedindex.")) symlinkSync(join(own, name), join(directory, name));
  }
}

/** For work that goes on meanwhile, and whose failure counts only once it is awaited. */
function inBackground<Value>(work: Promise<Value>): Promise<Value> {
  work.catch(() => {});
  return work;
}

/** By their place in the index. */
type Blobs = Record<"ids" | "sizes", string[]>;

/** Names are relative to the top. Git looks at the files while we walk them. */
export class WorkTree {
  readonly #pathspecs: string[];
  /** The place in the index of each tracked file, and -1 for the directories above them. */
  readonly #tracked = new Map<string, number>();
  /** The tracked files that the walk has met, by their names. */
  readonly met: [string, Entry][] = [];
  #git: Git | undefined;
  #index: string | undefined;
  /** Absent as long as no rule is known that could ignore a file. */
  #ignored: Promise<Set<string>> | undefined;
  #blobs: Promise<Blobs> | undefined;
  #writtenAt = 0;

  /** It knows only what lies at or below the absolute `paths`. `directory` is made for git, if that is needed. */
  constructor(
    private readonly program: GitProgram,
    readonly repository: Repository,
    private readonly paths: readonly string[],
    private readonly directory: string,
  ) {
    const named = paths.map((path) => relative(repository.top, path));
    const isWhole = named.length > MAX_PATHSPECS || named.some((path) => /^$|\0/.test(path));
    // `.git` matches nothing. Without it, ls-files fails on a path that lies deep in an ignored directory.
    this.#pathspecs = isWhole ? [] : [".git", ...named.map((path) => `:(literal)${path}`)];
  }

  /** Without the index, a tracked file may pass for an ignored one. */
  async load({ readsIndex }: { readsIndex: boolean }): Promise<this> {
    const { top, directories, config } = this.repository;
    this.#index = readsIndex && directories ? join(directories.own, "index") : undefined;
    if (this.#index)
      this.#writtenAt = statSync(this.#index, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const staged = this.#index && this.#list("ls-files", "-z", "--stage", "-v", "--");
    if (directories || config.size > 0 || existsSync(locateUsersFile(this.program, "ignore")))
      this.#askIgnored();
    for (const above of new Set(this.#ignored ? [] : this.paths.flatMap(listAncestors)))
      if (above.startsWith(top)) this.lookForRules(above);
    if (!staged) return this;
    const doubted = Promise.all([
      this.#list("diff-files", "-z", "--name-only", "--ignore-submodules", "--"),
      this.#list("ls-files", "-z", "--", CONVERTED, ...(this.#pathspecs.length > 0 ? [] : ["."])),
    ]);
    inBackground(doubted);
    this.#blobs = inBackground(this.#measure(this.#track(await staged), doubted));
    return this;
  }

  /** Call it for each directory, by its absolute path, before asking whether that is ignored. */
  lookForRules(directory: string): void {
    if (!this.#ignored && existsSync(encodePath(`${directory}/.gitignore`))) this.#askIgnored();
  }

  isTracked(name: string): boolean {
    return this.#tracked.has(name);
  }

  async isIgnored(name: string): Promise<boolean> {
    const ignored = await this.#ignored;
    return Boolean(ignored?.size) && listAncestors(name).some((one) => ignored?.has(one));
  }

  /** Gives each file that was met the id of its blob in the index, if that has the same bytes. */
  async lendBlobs(): Promise<void> {
    const { ids = [], sizes = [] } = (await this.#blobs) ?? {};
    for (const [name, entry] of this.met) {
      // Git compares whole seconds, so it can miss an edit that came just after the index was written.
      const place = entry.changedAt < this.#writtenAt ? (this.#tracked.get(name) ?? -1) : -1;
      // A change of line ends shows in the size, whichever setting or attribute made it.
      if (place >= 0 && Number(sizes[place]) === entry.size) entry.id = ids[place];
    }
  }

  get #imitation(): Git {
    this.#git ??= new Imitation(this.program, this.repository, this.directory);
    return this.#git;
  }

  #list(...args: string[]): Promise<string[]> {
    return this.#imitation.list([...args, ...this.#pathspecs], { index: this.#index });
  }

  #askIgnored(): void {
    const listed = this.#list("ls-files", "-z", "-oi", "--directory", "--exclude-standard", "--");
    this.#ignored = inBackground(listed.then(toIgnoredPaths));
  }

  /** Takes lines such as `H 100644 ID 0\tPATH`, and returns their ids. Under any tag but H, git does not look at the file. */
  #track(entries: readonly string[]): string[] {
    let last = "";
    return entries.map((entry, place) => {
      const tab = entry.indexOf("\t");
      const path = entry.slice(tab + 1);
      this.#tracked.set(path, entry.startsWith("H") ? place : -1);
      const parent = path.slice(0, Math.max(0, path.lastIndexOf("/")));
      if (parent !== last) for (const one of listAncestors(parent)) this.#tracked.set(one, -1);
      last = parent;
      return entry.slice("H 100644 ".length, tab - " 0".length);
    });
  }

  async #measure(ids: string[], doubted: Promise<string[][]>): Promise<Blobs> {
    const check = ["cat-file", "--buffer", "--batch-check=%(objectsize)"];
    const sizes = await this.#imitation.ask(check, { input: ids.join("\n") });
    for (const name of (await doubted).flat()) this.#tracked.set(name, -1);
    return { ids, sizes: sizes.split("\n") };
  }
}

/**
 * Git also lists a directory that only holds ignored files, such as `config/` before `config/.env`.
 * That is no ignored directory, unless it ignores its own .gitignore too, as `.venv` does.
 */
function toIgnoredPaths(listed: readonly string[]): Set<string> {
  const all = new Set(listed);
  const onlyHolds = (path: string, at: number): boolean =>
    path.endsWith("/") &&
    Boolean(listed[at + 1]?.startsWith(path)) &&
    !all.has(`${path}.gitignore`);
  return new Set(
    listed.flatMap((path, at) => (onlyHolds(path, at) ? [] : path.replace(/\/$/, ""))),
  );
}
