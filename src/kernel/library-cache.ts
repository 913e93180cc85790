// Makes our copy of a published library match its inventory. A file appears there only whole and
// verified, so downloads need no lock, and a command finishes what an interrupted one began.

import {
  existsSync,
  mkdirSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod/mini";
import { RunnerError, unlessThrown } from "../contract/errors.ts";
import type { Library, LibraryFile, Retrieval } from "../contract/kernel.ts";
import { InputError } from "../platform/bounded-input.ts";
import { sha256 } from "../platform/digest.ts";
import { cacheDirectory } from "../platform/environment.ts";
import { tryLock } from "../platform/file-lock.ts";
import { isWithin } from "../platform/paths.ts";
import { PRIVATE_DIRECTORY_MODE } from "../platform/private-files.ts";
import { describeLeftovers, type Leftover, removeTree } from "../platform/remove-tree.ts";
import {
  checkLimits,
  digestLibrary,
  isIgnored,
  MAX_LIBRARY_BYTES,
  PUBLISHED_ENTRY,
  readLibrary,
} from "./library.ts";
import { invalidReleaseError, type Release, releasePath, request, withDeadline } from "./origin.ts";

const FILES_AT_ONCE = 6;
const LIBRARY_DEADLINE_MS = 120_000;
const PRUNE_WAIT_MS = 10_000;

const entrySchema = z.object({ mode: z.enum(["100644", "100755"]), sha256: z.string() });

interface ListedFile extends LibraryFile {
  executable: boolean;
}

function staysInside(path: string): boolean {
  const plain = path.split("/").every((name) => !["", ".", ".."].includes(name));
  return plain && path.isWellFormed() && !/[\\\0]/.test(path);
}

/** Throws IMAGE_INVALID for a path that leads out, and an InputError for what we cannot copy. */
export function listInventory(inventory: string): ListedFile[] {
  const entries = Object.entries(z.record(z.string(), z.unknown()).parse(JSON.parse(inventory)));
  const [astray] = entries.find(([path]) => !staysInside(path)) ?? [];
  if (astray !== undefined) {
    const complaint = `names ${JSON.stringify(astray)}, which is no path in its release`;
    throw invalidReleaseError("inventory", complaint);
  }
  checkLimits(entries.length, 0);
  return entries.flatMap(([path, entry]) => {
    if (isIgnored(path)) return [];
    const { data } = entrySchema.safeParse(entry);
    if (!data) throw new InputError("unreadable", `holds ${path}, which is not a regular file`);
    return { path, sha256: data.sha256, executable: data.mode === "100755" };
  });
}

/** Removes what the inventory does not vouch for, and returns the paths that are left. */
function prune(directory: string, listed: readonly ListedFile[]): Set<string> {
  // Two commands that prune at once would each remove what the other has mended.
  // A read-only cache has no lock, and serves as long as its copy is whole.
  using _ = unlessThrown(() => tryLock(`${dirname(directory)}.lock`, { waitMs: PRUNE_WAIT_MS }));
  const digests = new Map(listed.map((file) => [file.path, file.sha256]));
  const kept = new Set<string>();
  /** The wrong files, and the directories on the way to them. */
  const wrong = new Set<string>();
  let leftovers: Leftover[];
  try {
    for (const file of existsSync(directory) ? readLibrary(directory) : []) {
      const path = join(directory, file.path);
      const isRight = digests.get(file.path) === file.sha256;
      // Removing a linked directory would take kept files with it.
      const isLinked = file.outside || (!isRight && realpathSync(dirname(path)) !== dirname(path));
      if (isLinked) throw new InputError("unreadable", "holds a link");
      if (isRight) kept.add(file.path);
      else for (let up = path; isWithin(directory, up); up = dirname(up)) wrong.add(up);
    }
    leftovers = removeTree(directory, (path) => !wrong.has(path));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    leftovers = removeTree(directory);
    kept.clear();
  }
  if (leftovers.length === 0) return kept;
  throw new RunnerError("KERNEL_RETRIEVAL_FAILED", describeLeftovers(leftovers));
}

function store(directory: string, { path, executable }: ListedFile, bytes: Uint8Array): void {
  // Outside the copy, where another command would prune it.
  const draft = `${directory}.${crypto.randomUUID()}.tmp`;
  try {
    writeFileSync(draft, bytes, { mode: executable ? 0o777 : 0o666, flag: "wx" });
    mkdirSync(dirname(join(directory, path)), { recursive: true });
    renameSync(draft, join(directory, path));
  } finally {
    rmSync(draft, { force: true });
  }
}

async function download(
  release: Release,
  file: ListedFile,
  stop: AbortSignal,
): Promise<Uint8Array> {
  if (file.path === PUBLISHED_ENTRY) return Buffer.from(release.text);
  const path = releasePath(release.release) + file.path.replace(/[^/]+/g, encodeURIComponent);
  const get = (): ReturnType<typeof request> =>
    withDeadline(file.path, stop, (signal) => request("library", path, MAX_LIBRARY_BYTES, signal));
  // Among hundreds of requests, one that fails in passing is likely.
  const { body } = await get().catch((error) => {
    const { code, retryable } = error instanceof RunnerError ? error.problem : {};
    if (code === "KERNEL_RETRIEVAL_FAILED" && retryable) return get();
    throw error;
  });
  if (sha256(body) === file.sha256) return body;
  throw invalidReleaseError("library", `has the wrong digest for ${file.path}`);
}

/** The first failure stops the other workers, and is thrown once they have all ended. */
async function workSideBySide(
  work: (signal: AbortSignal) => Promise<void>,
  stop: AbortSignal,
): Promise<void> {
  const failure = new AbortController();
  const signal = AbortSignal.any([stop, failure.signal]);
  const start = (): Promise<void> => work(signal).catch((error) => failure.abort(error));
  await Promise.all(Array.from({ length: FILES_AT_ONCE }, start));
  failure.signal.throwIfAborted();
}

/** Checks every file on every call: an agent that nothing confines may have changed one. */
export async function cacheLibrary(release: Release, retrieval: Retrieval): Promise<Library> {
  const listed = listInventory(release.inventory);
  const cache = cacheDirectory(retrieval.env);
  const libraries = join(cache, "libraries");
  mkdirSync(libraries, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
  const directory = join(realpathSync(libraries), sha256(release.inventory));
  const library = {
    directory,
    files: listed,
    sha256: digestLibrary(listed),
    cache: realpathSync(cache),
  };
  const kept = prune(directory, listed);
  if (kept.size === listed.length) return library;

  const missing = listed.filter(({ path }) => !kept.has(path)).values();
  let bytes = [...kept].reduce((sum, path) => sum + statSync(join(directory, path)).size, 0);
  const addMissing = async (signal: AbortSignal): Promise<void> => {
    for (const file of missing) {
      const content = await download(release, file, signal);
      bytes += content.length;
      checkLimits(kept.add(file.path).size, bytes);
      store(directory, file, content);
      retrieval.onLibraryProgress?.({ files: kept.size, total: listed.length });
    }
  };
  const addAll = (signal: AbortSignal): Promise<void> => workSideBySide(addMissing, signal);
  try {
    await withDeadline("the library", retrieval.interrupts.stop, addAll, LIBRARY_DEADLINE_MS);
  } finally {
    retrieval.onLibraryProgress?.(undefined);
  }
  return library;
}
