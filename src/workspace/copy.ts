// Lists a workspace once, and digests and copies it from that list, so that the two always agree.
// It writes only below the copy's directory, and no link in a copy leads back to an original.
import { constants, existsSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { copyFile, mkdir, symlink } from "node:fs/promises";
import { dirname, isAbsolute, join, relative } from "node:path";
import { decodePath, encodePath, resolveLinks, showPath } from "../platform/file-names.ts";
import { isWithin } from "../platform/paths.ts";
import { SMALL_FILE_BYTES } from "./byte-store.ts";
import { createPace, isResultsDirectory, listChildren, walkTree } from "./walk.ts";

export const ANY_EXECUTE_BIT = 0o111;

/** Git rewrites its index and packs at will, and no two clones agree on them. */
const GIT_INTERNALS = /(^|\/)\.git\/(?!HEAD$|refs\/heads\/)/;
const LEAVES = /^\.\.(\/|$)/;

/** `path` is relative to the workspace. `bytes` are those that the digest has read, if it had room for them. */
type Entry =
  | { kind: "directory"; path: string; empty: boolean }
  | { kind: "file"; path: string; mode: number; size: number; bytes?: Buffer }
  | { kind: "link"; path: string; target: string };

export interface Workspace {
  root: string;
  entries: readonly Entry[];
}

/**
 * The target that a link gets in the copy. Undefined if it leads out: the copy then holds what it
 * leads to, since an agent could otherwise write through it to the original. `isBorrowed` says
 * that the link itself lies behind such a link.
 */
function chooseLinkTarget(root: string, path: string, isBorrowed: boolean): string | undefined {
  const link = join(root, path);
  const target = decodePath(readlinkSync(encodePath(link), "latin1"));
  const staysInside = !isAbsolute(target) && !LEAVES.test(join(dirname(path), target));
  if (staysInside && !isBorrowed) return target;
  if (!existsSync(encodePath(link))) {
    throw new Error(showPath(`${path} is a broken link to ${target}`));
  }
  const real = resolveLinks(link);
  return isWithin(root, real) ? relative(dirname(link), real) || "." : undefined;
}

/** Leaves out `out` and other results directories, sockets, pipes, and the `hidden` real paths. */
export function listWorkspace(root: string, out: string, hidden?: ReadonlySet<string>): Workspace {
  const entries: Entry[] = [];
  // `parent` is a real path. The trail has those of the directories whose links led there.
  const start = { parent: resolveLinks(root), trail: [] as string[] };
  for (const { name, type, path: relativePath, note, enter } of walkTree(root, start)) {
    const [path, isLink] = [relativePath || ".", type === "link"];
    // `join` would take longer than the system call.
    const own = name ? `${note.parent === "/" ? "" : note.parent}/${name}` : note.parent;
    const target = isLink ? chooseLinkTarget(root, path, own !== join(root, path)) : undefined;
    if (target !== undefined) {
      entries.push({ kind: "link", path, target });
      continue;
    }
    const real = isLink ? resolveLinks(own) : own;
    if (path !== "." && hidden?.has(real)) continue;
    const stats = statSync(encodePath(real));
    // The .git file of a worktree or submodule would send the agent's commits to the original.
    if (stats.isFile() && path !== ".git") {
      entries.push({ kind: "file", path, mode: stats.mode, size: stats.size });
    }
    if (!stats.isDirectory()) continue;
    const trail = isLink ? [...note.trail, note.parent] : note.trail;
    if (trail.some((directory) => isWithin(real, directory))) {
      throw new Error(`${showPath(path)} is a link to a directory that contains it`);
    }
    const children = listChildren(real);
    if (real === out || (path !== "." && isResultsDirectory(children))) continue;
    entries.push({ kind: "directory", path, empty: children.length === 0 && !isWithin(real, out) });
    enter(children, { parent: real, trail });
  }
  return { root, entries };
}

/** `known` are the file's bytes, if they have been read. */
export async function digestFile(path: string, known?: Buffer): Promise<string> {
  const file = encodePath(path);
  // A stream costs more to set up than a small file does to read.
  if (known || statSync(file).size <= SMALL_FILE_BYTES)
    return Bun.SHA256.hash(known ?? readFileSync(file), "hex");
  const hasher = new Bun.CryptoHasher("sha256");
  for await (const chunk of Bun.file(file as string).stream()) hasher.update(chunk);
  return hasher.digest("hex");
}

/**
 * Digests names and contents, but not the location or the times. Incomplete if `stop` aborts. As far
 * as `room` lasts, small files stay in memory, so that a copy need not read them again.
 */
export async function digestWorkspace(
  { root, entries }: Workspace,
  stop?: AbortSignal,
  digestOne = digestFile,
  room = { bytes: 0 },
): Promise<string> {
  const hasher = new Bun.CryptoHasher("sha256");
  const pace = createPace();
  for (const entry of entries) {
    const pause = pace();
    if (pause) await pause;
    if (stop?.aborted) break;
    if (GIT_INTERNALS.test(entry.path) || (entry.kind === "directory" && !entry.empty)) continue;
    if (entry.kind !== "file") {
      hasher.update(JSON.stringify([entry, null]));
      continue;
    }
    const { kind, path, mode, size } = entry;
    const file = `${root}/${path}`;
    const bytes = size <= SMALL_FILE_BYTES ? readFileSync(encodePath(file)) : undefined;
    room.bytes -= bytes?.length ?? 0;
    if (room.bytes > 0) entry.bytes = bytes;
    // Stored digests cover these fields, in this order.
    const named = { kind, path, executable: (mode & ANY_EXECUTE_BIT) !== 0 };
    hasher.update(JSON.stringify([named, await digestOne(file, bytes)]));
  }
  return hasher.digest("hex");
}

export async function copyWorkspace({ root, entries }: Workspace, to: string): Promise<void> {
  for (const entry of entries) {
    const copy = encodePath(join(to, entry.path));
    if (entry.kind === "directory") await mkdir(copy, { recursive: true });
    else if (entry.kind === "link") await symlink(encodePath(entry.target), copy);
    else await copyFile(encodePath(join(root, entry.path)), copy, constants.COPYFILE_FICLONE);
  }
}
