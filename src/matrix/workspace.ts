// Lists a workspace once. Its digest and its copies come from that list, so they always agree.
import { constants, existsSync, lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { copyFile, mkdir, symlink } from "node:fs/promises";
import { dirname, isAbsolute, join, relative } from "node:path";
import { decodePath, encodePath, listNames, showPath } from "../platform/file-names.ts";
import { isWithin } from "../platform/paths.ts";
import { isResultsDirectory } from "../platform/results-directory.ts";

const ANY_EXECUTE_BIT = 0o111;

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
  return decodePath(realpathSync(encodePath(path), "latin1"));
}

/**
 * The target that a link gets in the copy. Undefined if it leads out: the copy then holds what it
 * leads to, since an agent could otherwise write through it to the original.
 */
function chooseLinkTarget(root: string, path: string, borrowed: boolean): string | undefined {
  const link = join(root, path);
  const target = decodePath(readlinkSync(encodePath(link), "latin1"));
  const staysInside = !isAbsolute(target) && isWithin(".", join(dirname(path), target));
  if (staysInside && !borrowed) return target;
  if (!existsSync(encodePath(link))) {
    throw new Error(showPath(`${path} is a broken link to ${target}`));
  }
  const real = resolveLinks(link);
  return isWithin(root, real) ? relative(dirname(link), real) || "." : undefined;
}

/** `trail` has the real paths of `directory` and of those above it. */
function* walk(root: string, out: string, directory: string, trail: string[]): Generator<Entry> {
  const here = resolveLinks(join(root, directory));
  if (trail.some((above) => isWithin(here, above))) {
    throw new Error(`${showPath(directory)} is a link to a directory that contains it`);
  }
  const children = listNames(here).map((name) => ({ name }));
  if (here === out || (directory !== "." && isResultsDirectory(children))) return;
  yield {
    kind: "directory",
    path: directory,
    empty: children.length === 0 && !isWithin(here, out),
  };

  for (const child of children.sort((a, b) => (a.name < b.name ? -1 : 1))) {
    const path = join(directory, child.name);
    const borrowed = here !== join(root, directory);
    const bytes = encodePath(join(root, path));
    const target = lstatSync(bytes).isSymbolicLink()
      ? chooseLinkTarget(root, path, borrowed)
      : undefined;
    if (target !== undefined) {
      yield { kind: "link", path, target };
      continue;
    }
    const stats = statSync(bytes);
    if (stats.isDirectory()) yield* walk(root, out, path, [...trail, here]);
    // The .git file of a worktree or submodule would send the agent's commits to the original.
    else if (stats.isFile() && path !== ".git") {
      yield { kind: "file", path, executable: (stats.mode & ANY_EXECUTE_BIT) !== 0 };
    }
  }
}

/** Leaves out `out` and other results directories, and also sockets and pipes. */
export function listWorkspace(root: string, out: string): Workspace {
  return { root, entries: [...walk(root, out, ".", [])] };
}

export async function digestFile(path: string): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  for await (const chunk of Bun.file(encodePath(path) as string).stream()) hasher.update(chunk);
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
    const path = encodePath(join(to, entry.path));
    if (entry.kind === "directory") await mkdir(path, { recursive: true });
    else if (entry.kind === "link") await symlink(encodePath(entry.target), path);
    else await copyFile(encodePath(join(root, entry.path)), path, constants.COPYFILE_FICLONE);
  }
  return { root: to, entries };
}
