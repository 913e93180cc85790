// Lists a workspace once. Its digest and its copies come from that list, so they always agree.
import {
  constants,
  existsSync,
  lstatSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  statSync,
} from "node:fs";
import { copyFile, mkdir, symlink } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative } from "node:path";
import {
  callOn,
  decodePath,
  encodePath,
  listNames,
  reachPath,
  showPath,
} from "../platform/file-names.ts";
import { isWithin } from "../platform/paths.ts";
import { isResultsDirectory } from "../platform/results-directory.ts";

const ANY_EXECUTE_BIT = 0o111;
const SMALL_FILE_BYTES = 64 * 1024;

/** Git rewrites its index and packs at will, and no two clones agree on them. */
const GIT_INTERNALS = /(^|\/)\.git\/(?!HEAD$|refs\/heads\/)/;

/** `path` is relative to the workspace. */
type Entry =
  | { kind: "directory"; path: string; empty: boolean }
  | { kind: "file"; path: string; executable: boolean }
  | { kind: "link"; path: string; target: string };

export interface Workspace {
  root: string;
  entries: readonly Entry[];
}

function resolveLinks(path: string): string {
  return decodePath(callOn(path, (at) => realpathSync(at, "latin1")));
}

/**
 * The target that a link gets in the copy. Undefined if it leads out: the copy then holds what it
 * leads to, since an agent could otherwise write through it to the original.
 */
function chooseLinkTarget(root: string, path: string, borrowed: boolean): string | undefined {
  const link = join(root, path);
  const target = decodePath(callOn(link, (at) => readlinkSync(at, "latin1")));
  const staysInside = !isAbsolute(target) && isWithin(".", join(dirname(path), target));
  if (staysInside && !borrowed) return target;
  if (!callOn(link, existsSync)) {
    throw new Error(showPath(`${path} is a broken link to ${target}`));
  }
  const real = resolveLinks(link);
  return isWithin(root, real) ? relative(dirname(link), real) || "." : undefined;
}

/** A path that is yet to be listed. */
interface Place {
  path: string;
  /** The real path of its directory. */
  parent: string;
  /** The real paths of the directories whose links led here. */
  trail: readonly string[];
}

/** Leaves out `out` and other results directories, sockets, pipes, and the `hidden` real paths. */
export function listWorkspace(root: string, out: string, hidden?: ReadonlySet<string>): Workspace {
  const entries: Entry[] = [];
  // A stack, since a tree may be deeper than calls can go.
  const places: Place[] = [];

  function enter(path: string, here: string, trail: readonly string[]): void {
    const children = listNames(here).map((name) => ({ name }));
    if (here === out || (path !== "." && isResultsDirectory(children))) return;
    entries.push({ kind: "directory", path, empty: children.length === 0 && !isWithin(here, out) });
    for (const { name } of children.sort((a, b) => (a.name < b.name ? 1 : -1))) {
      places.push({ path: join(path, name), parent: here, trail });
    }
  }

  function visit({ path, parent, trail }: Place): void {
    const own = join(parent, basename(path));
    const isLink = callOn(own, (at) => lstatSync(at)).isSymbolicLink();
    const target = isLink ? chooseLinkTarget(root, path, own !== join(root, path)) : undefined;
    if (target !== undefined) return void entries.push({ kind: "link", path, target });
    if (hidden?.has(isLink ? resolveLinks(own) : own)) return;
    const stats = callOn(own, (at) => statSync(at));
    // The .git file of a worktree or submodule would send the agent's commits to the original.
    if (stats.isFile() && path !== ".git") {
      entries.push({ kind: "file", path, executable: (stats.mode & ANY_EXECUTE_BIT) !== 0 });
    }
    if (!stats.isDirectory()) return;
    const [here, above] = isLink ? [resolveLinks(own), [...trail, parent]] : [own, trail];
    if (above.some((directory) => isWithin(here, directory))) {
      throw new Error(`${showPath(path)} is a link to a directory that contains it`);
    }
    enter(path, here, above);
  }

  enter(".", resolveLinks(root), []);
  for (let place = places.pop(); place; place = places.pop()) visit(place);
  return { root, entries };
}

export async function digestFile(path: string): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  using file = reachPath(path);
  // A stream costs more to set up than a small file does to read.
  if (statSync(file.path).size <= SMALL_FILE_BYTES) hasher.update(readFileSync(file.path));
  else for await (const chunk of Bun.file(file.path as string).stream()) hasher.update(chunk);
  return hasher.digest("hex");
}

/** Digests names and contents, but not the location or the times. Incomplete if `stop` aborts. */
export async function digestWorkspace(
  { root, entries }: Workspace,
  stop?: AbortSignal,
): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  for (const entry of entries) {
    if (stop?.aborted) break;
    if (GIT_INTERNALS.test(entry.path) || (entry.kind === "directory" && !entry.empty)) continue;
    const content = entry.kind === "file" ? await digestFile(join(root, entry.path)) : null;
    hasher.update(JSON.stringify([entry, content]));
  }
  return hasher.digest("hex");
}

/** The copy is incomplete if `stop` aborts. */
export async function copyWorkspace(
  { root, entries }: Workspace,
  to: string,
  stop?: AbortSignal,
): Promise<Workspace> {
  for (const entry of entries) {
    if (stop?.aborted) break;
    using copy = reachPath(join(to, entry.path));
    const { path } = copy;
    if (entry.kind === "directory") await mkdir(path, { recursive: true });
    else if (entry.kind === "link") await symlink(encodePath(entry.target), path);
    else {
      using original = reachPath(join(root, entry.path));
      await copyFile(original.path, path, constants.COPYFILE_FICLONE);
    }
  }
  return { root: to, entries };
}
