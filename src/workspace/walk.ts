// The one walk of a directory tree. It only reads, and takes names that are not UTF-8 in the
// spelling of platform/file-names.ts.
import { type Dirent, lstatSync, readdirSync, type Stats } from "node:fs";
import { setImmediate } from "node:timers/promises";
import { interrupted, unlessThrown } from "../contract/errors.ts";
import { decodePath, encodePath } from "../platform/file-names.ts";

const SLICE_MS = 10;

export interface Child {
  name: string;
  /** Of the name itself, and not of what a link leads to. A pipe, a socket or a device has none. */
  type?: "file" | "directory" | "link";
}

export interface Visit<Note> extends Child {
  /** Relative to the root, and empty for the root itself. */
  path: string;
  fullPath: string;
  /** What the caller noted when it entered the directory above. */
  note: Note;
  /** Has the walk go through these children next. It takes over the list. */
  enter(children: Child[], note: Note): void;
}

function readType(entry: Dirent | Stats | undefined): Child["type"] {
  if (entry?.isFile()) return "file";
  if (entry?.isDirectory()) return "directory";
  return entry?.isSymbolicLink() ? "link" : undefined;
}

/** Throws if the directory cannot be read. */
export function listChildren(directory: string): Child[] {
  const entries = readdirSync(encodePath(directory), { encoding: "latin1", withFileTypes: true });
  return entries.map((entry) => {
    const name = decodePath(entry.name);
    // Some file systems list no types.
    const type =
      readType(entry) ??
      readType(lstatSync(encodePath(`${directory}/${name}`), { throwIfNoEntry: false }));
    return { name, type };
  });
}

/**
 * Goes depth first from the root, in the order of the names, and only where the caller calls `enter`.
 * So the caller decides which links are followed, and what an unreadable directory means.
 */
export function* walkTree<Note>(root: string, rootNote: Note): Generator<Visit<Note>> {
  const top: Child = { name: "", type: "directory" };
  // A stack, since a tree may be deeper than calls can go. The next child is the last of its list.
  const levels = [{ prefix: "", children: [top], note: rootNote }];
  for (let level = levels.at(-1); level; level = levels.at(-1)) {
    const child = level.children.pop();
    if (!child) {
      levels.pop();
      continue;
    }
    const path = level.prefix + child.name;
    const enter = (children: Child[], note: Note): void => {
      children.sort((a, b) => (a.name < b.name ? 1 : -1));
      levels.push({ prefix: path && `${path}/`, children, note });
    };
    const fullPath = path ? `${root}/${path}` : root;
    yield { name: child.name, type: child.type, path, fullPath, note: level.note, enter };
  }
}

/** Whether a walk comes to `path` before `other`: a slash sorts before all that a name can hold. */
export function comesBefore(path: string, other: string): boolean {
  return path !== other && path.replaceAll("/", "\0\0") < other.replaceAll("/", "\0\0");
}

/** The links down to `levels` below `root`, in the directories whose name `enters` accepts. It follows none. */
export function listLinksIn(
  root: string,
  levels: number,
  enters?: (name: string) => boolean,
): string[] {
  const links: string[] = [];
  for (const { name, type, fullPath, note: depth, enter } of walkTree(root, 0)) {
    if (type === "link") links.push(fullPath);
    if (type !== "directory" || depth >= levels || enters?.(name) === false) continue;
    // A directory that cannot be read shows no link.
    const children = unlessThrown(() =>
      listChildren(fullPath).filter((child) => child.type !== "file"),
    );
    enter(children ?? [], depth + 1);
  }
  return links;
}

/** Await it between the steps of a long walk: it lets timers and signals in, and throws on a stop. */
export type Pace = () => Promise<void> | undefined;

export function createPace(stop?: AbortSignal): Pace {
  let pausedAt = performance.now();
  const pause = async (): Promise<void> => {
    await setImmediate();
    if (stop?.aborted) throw interrupted(stop);
    pausedAt = performance.now();
  };
  return () => (performance.now() - pausedAt > SLICE_MS ? pause() : undefined);
}

/** Either file shows that a directory holds a matrix's results. */
export const MANIFEST = "prose-matrix.json";
export const LOCK = "prose-matrix.lock";

/** Results are no part of a workspace or a library that they lie in, so walks of those leave them out. */
export function isResultsDirectory(children: readonly { name: string }[]): boolean {
  return children.some(({ name }) => name === MANIFEST || name === LOCK);
}
