// Finds what a glob matches, in a fixed order. A path that cannot be read costs only itself.
import { type BigIntStats, lstatSync, readdirSync, statSync } from "node:fs";
import { normalize } from "node:path";
import { systemErrorCode } from "../../contract/errors.ts";
import { callOn, decodePath, listNames } from "../../platform/file-names.ts";
import { noteGarbage } from "../../platform/garbage.ts";
import { isGlobstar, matches, parsePattern, type Segment, skipGlobstars } from "./pattern.ts";

/** Nothing is there. ELOOP is a link that leads to itself. */
const ABSENT = ["ENOENT", "ENOTDIR", "ELOOP"];
/** About what one visit leaves behind. */
const VISIT_BYTES = 500;
/** Past this size, a directory is listed without the types, which would double the memory. */
const HUGE_DIRECTORY_BYTES = 512 * 1024;

/** `path` is relative to the root. `code` says why it, or all below it, could not be read. */
export type Found = { path: string } & ({ stats: BigIntStats } | { code: string });

export interface Tree {
  root: string;
  /** Takes an absolute path. Nothing at or below one that it picks is found. */
  skips?(path: string): boolean;
  /** Files that are not found, under any name. */
  skippedFiles?: readonly Pick<BigIntStats, "dev" | "ino">[];
  /** A link that a wildcard matches is found as itself. */
  hasLinks?: boolean;
}

/** Undefined stands for work that found nothing, and lets the caller pause. */
type Walk = Generator<Found | undefined>;
/** One directory's part of a walk. It hands over each directory below, so that nothing recurses. */
type Level = Generator<Found | undefined | { below: Level }>;

function describeFailure(path: string, error: unknown): Found | undefined {
  const code = systemErrorCode(error);
  if (!code) throw error;
  return ABSENT.includes(code) ? undefined : { path, code };
}

/** The directory's names. It may leave out the plain files that no last segment matches. */
function listCandidates(directory: string, segments: readonly Segment[]): string[] {
  const last = segments.filter(({ next }) => !next);
  if (callOn(directory, (at) => statSync(at)).size > HUGE_DIRECTORY_BYTES)
    return listNames(directory);
  const entries = callOn(directory, (at) =>
    readdirSync(at, { encoding: "latin1", withFileTypes: true }),
  );
  return entries.flatMap((entry) => {
    const name = decodePath(entry.name);
    return !entry.isFile() || last.some((segment) => matches(segment, name)) ? name : [];
  });
}

function* visit(tree: Tree, path: string, name: string, segments: readonly Segment[]): Level {
  const full = `${tree.root}/${path}`;
  if (tree.skips?.(path.startsWith("..") || tree.root === "/" ? normalize(full) : full)) return;
  const options = { bigint: true, throwIfNoEntry: false } as const;
  const named = segments.filter(({ text }) => text === name);
  let matched = segments.filter((segment) => matches(segment, name));
  let stats: BigIntStats | undefined;
  try {
    stats = matched.length > 0 ? callOn(full, (at) => lstatSync(at, options)) : undefined;
    if (stats?.isSymbolicLink() && !tree.hasLinks) {
      // No wildcard follows a link, so no loop of links is ever walked.
      matched = named.filter((segment) => !isGlobstar(segment));
      stats = matched.length > 0 ? callOn(full, (at) => statSync(at, options)) : undefined;
    }
  } catch (error) {
    return yield describeFailure(path, error);
  }
  if (tree.skippedFiles?.some(({ dev, ino }) => stats?.ino === ino && stats.dev === dev)) return;
  yield stats && matched.some(({ next }) => !next) ? { path, stats } : undefined;
  const below = matched.flatMap((one) => (isGlobstar(one) ? one : (one.next ?? [])));
  if (stats?.isDirectory() && below.length > 0) yield { below: descend(tree, path, below) };
}

function* descend(tree: Tree, directory: string, first: readonly Segment[]): Level {
  const segments = skipGlobstars(first);
  let names: string[] = [];
  try {
    if (segments.some(({ glob }) => glob))
      names = listCandidates(`${tree.root}/${directory}`, segments);
  } catch (error) {
    yield describeFailure(directory, error);
  }
  // A plain name needs no listing, and may be `..`.
  for (const { text, glob } of segments) if (!glob && !names.includes(text)) names.push(text);
  for (const name of names.sort()) {
    noteGarbage(VISIT_BYTES);
    yield* visit(tree, directory ? `${directory}/${name}` : name, name, segments);
  }
}

/** `pattern` is relative to the root. */
export function* walkMatches(tree: Tree, pattern: string): Walk {
  const levels = [descend(tree, "", parsePattern(pattern))];
  for (let level = levels.at(-1); level; level = levels.at(-1)) {
    const { done, value } = level.next();
    if (done) levels.pop();
    else if (value && "below" in value) levels.push(value.below);
    else yield value;
  }
}

/** Whether a walk comes to `path` before `other`: a slash sorts before all that a name can hold. */
export function comesBefore(path: string, other: string): boolean {
  return path !== other && path.replaceAll("/", "\0\0") < other.replaceAll("/", "\0\0");
}
