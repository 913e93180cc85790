// A private, writable copy of a repository's index, refs and config, which our sandbox mounts in place
// of the user's. The objects are borrowed, read-only. This never writes in the user's repository.
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import { readTextIfAny } from "../platform/paths.ts";
import type { Author } from "../workspace/branches.ts";
import type { AgentsCommits, RepositoryPaths } from "../workspace/commits.ts";
import { listChildren, walkTree } from "../workspace/walk.ts";
import type { Mount } from "./bubblewrap.ts";

/** Beside `objects`, so that a relative path among the user's own alternates still leads there. */
const BORROWED = "borrowed-objects";
/** Git writes in these directories. Any other, such as `hooks` or `rebase-merge`, is the user's, read-only. */
const WRITTEN = ["objects", "refs", "logs", "info", "rr-cache"];
/**
 * Read-only even where the user has none: what git adds there would leave a `.git` file in the
 * workspace that points nowhere, or be a hook that seems installed.
 */
const CLOSED = ["modules", "worktrees", "hooks"];
const DEEPER_FILES = ["info/exclude", "info/attributes", "info/sparse-checkout", "logs/HEAD"];
/** A lock is that of a git which runs outside, and FETCH_HEAD may be large. */
const LEFT_OUT = /\.lock$|^(packed-refs|FETCH_HEAD|gc\.(pid|log))$/;
const OBJECT_FILE = /^([\da-f]{2}\/[\da-f]+|pack\/[\w-]+\.(pack|idx))$/;

const MAX_FILE_BYTES = 256 * 1024 * 1024;
const ID = /^(?:[\da-f]{40}|[\da-f]{64})$/;
const PACKED_REF = /^([\da-f]{40,64}) (refs\/\S+)$/gm;
const STASHED = /^[\da-f]+ ([\da-f]{40,64}) /gm;
const LOOSE_NAME = /^[^\s\0]+(?<!\.lock)$/;
const SYMBOLIC = "ref: ";

/** By full name. A value is an object's id, or `ref: NAME`. */
type Refs = Map<string, string>;

/** Root has another id in the sandbox. With the default check, git would then read every file anew. */
const CONFIG = `
[gc]
\tauto = 0
[maintenance]
\tauto = false
${process.getuid?.() === 0 ? "[core]\n\tcheckStat = minimal\n" : ""}`;

/** The sandbox's `~/.gitconfig`, which so holds for a new repository too. */
export function composeUserConfig({ name, email }: Author): string {
  const quote = (value: string): string =>
    `"${value.replace(/["\\]/g, "\\$&").replaceAll("\n", " ")}"`;
  return `[user]\n\tname = ${quote(name)}\n\temail = ${quote(email)}\n`;
}

/** What lies at a path below `root`, unless a link is on the way. */
function inspect(root: string, path: string): fs.Stats | undefined {
  const [name = "", ...rest] = path.split("/");
  const stats = unlessThrown(() => fs.lstatSync(join(root, name), { throwIfNoEntry: false }));
  if (rest.length === 0) return stats;
  return stats?.isDirectory() ? inspect(join(root, name), rest.join("/")) : undefined;
}

function hasDirectory(root: string, path: string): boolean {
  return inspect(root, path)?.isDirectory() === true;
}

/** Empty for anything but a file. */
function readPlainFile(root: string, path: string): string {
  const stats = inspect(root, path);
  return stats?.isFile() && stats.size <= MAX_FILE_BYTES ? readTextIfAny(join(root, path)) : "";
}

/**
 * Git would obey the directory's config, and an agent may have written that. So this reads the
 * files, follows no link and takes only what has the form of a ref.
 */
function readRefs(directory: string): Refs {
  const packed = readPlainFile(directory, "packed-refs").matchAll(PACKED_REF);
  const refs: Refs = new Map(packed.map(([, id = "", name = ""]) => [name, id]));
  if (!hasDirectory(directory, "refs")) return refs;
  for (const { type, path, fullPath, enter } of walkTree(join(directory, "refs"), undefined)) {
    if (type === "directory") enter(listChildren(fullPath), undefined);
    if (type !== "file" || !LOOSE_NAME.test(path)) continue;
    const value = readTextIfAny(fullPath).trim();
    if (ID.test(value) || value.startsWith(SYMBOLIC)) refs.set(`refs/${path}`, value);
  }
  return refs;
}

/** The id that `directory`'s HEAD leads to. A branch that has no commit yet gives none. */
function readHead(directory: string, refs: Refs): string | undefined {
  const head = readPlainFile(directory, "HEAD").trim();
  const id = head.startsWith(SYMBOLIC) ? refs.get(head.slice(SYMBOLIC.length)) : head;
  return id && ID.test(id) ? id : undefined;
}

function writeFile(path: string, content: string): void {
  fs.mkdirSync(dirname(path), { recursive: true });
  fs.writeFileSync(path, content);
}

/** Copies a git directory less its objects and refs, and follows no link. Returns the mounts for it. */
function copyDirectory(from: string, to: string, empty: string): Mount[] {
  fs.mkdirSync(to);
  const shown = new Map(CLOSED.map((name) => [name, empty]));
  for (const { name, type } of listChildren(from)) {
    const [source, copy] = [join(from, name), join(to, name)];
    if (type === "directory" && !WRITTEN.includes(name)) shown.set(name, source);
    if (type !== "file" || LEFT_OUT.test(name) || shown.has(name)) continue;
    // By the index's time, git tells which files may have changed just as it was written.
    const { atime, mtime } = fs.statSync(source);
    fs.copyFileSync(source, copy, fs.constants.COPYFILE_FICLONE);
    fs.utimesSync(copy, atime, mtime);
  }
  for (const path of DEEPER_FILES) {
    const text = readPlainFile(from, path);
    if (text) writeFile(join(to, path), text);
  }
  const inner = [...shown].map(([name, source]) => ({ from: source, at: join(from, name) }));
  return [{ from: to, at: from, isWritable: true }, ...inner];
}

/** Any other repository stays read-only, such as one that keeps its refs in a reftable. */
export function canCopy({ directories: { common } }: RepositoryPaths): boolean {
  const hasParts = ["objects", "refs"].every((name) => hasDirectory(common, name));
  return hasParts && !fs.existsSync(join(common, "reftable"));
}

export class GitCopy {
  readonly mounts: Mount[];
  readonly #common: string;
  readonly #own: string;
  readonly #head: string | undefined;
  /** Every id that the user's refs named at the start. */
  readonly #known: Set<string>;

  /** `path` is a new directory that the sandbox does not show, and `empty` an empty one. */
  constructor(
    private readonly repository: RepositoryPaths,
    path: string,
    empty: string,
  ) {
    const { own, common } = repository.directories;
    this.#common = join(path, "common");
    this.#own = own === common ? this.#common : join(path, "own");
    this.mounts = [
      ...copyDirectory(common, this.#common, empty),
      ...(own === common ? [] : copyDirectory(own, this.#own, empty)),
      { from: join(common, "objects"), at: join(common, BORROWED) },
    ];
    writeFile(join(this.#common, "objects/info/alternates"), `../${BORROWED}\n`);
    fs.appendFileSync(join(this.#common, "config"), CONFIG);
    fs.mkdirSync(join(this.#common, "refs/heads"), { recursive: true });

    const refs = readRefs(common);
    // On a clean tree, `git stash; git stash pop` would make the user's last stash a change of the run's.
    refs.delete("refs/stash");
    // One file of packed refs is much quicker to write, and to remove, than thousands of loose ones.
    const packed: string[] = [];
    for (const [name, value] of refs) {
      if (ID.test(value)) packed.push(`${value} ${name}\n`);
      else if (!name.includes("..")) writeFile(join(this.#common, name), `${value}\n`);
    }
    writeFile(join(this.#common, "packed-refs"), packed.join(""));
    this.#head = readHead(this.#own, refs);
    this.#known = new Set([...refs.values(), this.#head ?? ""].filter((id) => ID.test(id)));
  }

  /** Call it once nothing runs any more. If the agent made a ref, its objects move to a new `directory()`. */
  takeCommits(directory: () => string): AgentsCommits | undefined {
    const refs = readRefs(this.#common);
    const head = readHead(this.#own, refs);
    // The ref `refs/stash` names only the newest entry.
    const stashed = readPlainFile(this.#common, "logs/refs/stash").matchAll(STASHED);
    const stashes = stashed.map(([, id = ""], at) => [`refs/stashes/${at}`, id] as const);
    const named = [["HEAD", head ?? ""] as const, ...refs, ...stashes];
    const isNew = ([name, id]: readonly [string, string]): boolean =>
      ID.test(id) && !this.#known.has(id) && !/^refs\/(remotes\/|stash$)/.test(name);
    const tips = new Map(named.filter(isNew));
    if (tips.size === 0) return undefined;
    const objects = directory();
    if (hasDirectory(this.#common, "objects")) moveObjects(join(this.#common, "objects"), objects);
    return { ...this.repository, head: this.#head, known: [...this.#known], tips, objects };
  }
}

/** Leaves behind the agent's alternates and links. */
function moveObjects(from: string, to: string): void {
  for (const { type, path, fullPath, enter } of walkTree(from, undefined)) {
    if (type === "directory" && !path.includes("/")) enter(listChildren(fullPath), undefined);
    if (type !== "file" || !OBJECT_FILE.test(path)) continue;
    fs.mkdirSync(dirname(join(to, path)), { recursive: true });
    fs.renameSync(fullPath, join(to, path));
  }
}
