// Keeps a sandboxed agent from leaving what a later `prose` or `git` would obey. What does not
// exist yet cannot be mounted read-only, so it is looked for after the run, and set aside.
import { chmodSync, existsSync, lstatSync, readFileSync, renameSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { messageOf, problem } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { listAncestors } from "../platform/paths.ts";
import { findSpecialEntries } from "../sandbox/workspace-entries.ts";

const MAX_PROJECT_FILE_BYTES = 1024 * 1024;
const OWNER_RIGHTS = 0o700;

/** What a later run would take for its settings here. Undefined if there is no such file. */
function readProjectFile(path: string): string | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_PROJECT_FILE_BYTES
      ? readFileSync(path, "latin1")
      : "unreadable";
  } catch {
    return undefined;
  }
}

function listProjectFiles(root: string): [path: string, content: string][] {
  return findSpecialEntries(root).flatMap((entry) => {
    const path = join(entry, "cli.toml");
    const content = basename(entry) === ".prose" ? readProjectFile(path) : undefined;
    return content === undefined ? [] : [[path, content]];
  });
}

function isInRepository(directory: string): boolean {
  return listAncestors(directory)
    .slice(1)
    .some((above) => existsSync(join(above, ".git")));
}

/** Codex's own sandbox may leave an empty directory of this name, which git passes over. */
function isRepository(path: string): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && (!stats.isDirectory() || existsSync(join(path, "HEAD")));
}

/** Returns the words for what became of it. */
function setAside(path: string): string {
  // Through a link, we would rename a file that the agent could not.
  const planted = lstatSync(dirname(path)).isSymbolicLink() ? dirname(path) : path;
  const aside = `${planted}.refused-${crypto.randomUUID().slice(-6)}`;
  try {
    const { mode } = statSync(dirname(planted));
    if ((mode & OWNER_RIGHTS) !== OWNER_RIGHTS) chmodSync(dirname(planted), mode | OWNER_RIGHTS);
    renameSync(planted, aside);
    return `It was moved to ${aside}.`;
  } catch (error) {
    return `It is still there: ${messageOf(error)}`;
  }
}

/** Call the result once nothing runs any more. It returns the run's failure, if there is one. */
export function watchForPlants(roots: readonly string[]): () => Problem | undefined {
  const before = new Map(roots.flatMap(listProjectFiles));
  // A new repository is a fair job, unless it would stand in for the user's own, hooks and all.
  const shadows = roots
    .filter(isInRepository)
    .map((root) => join(root, ".git"))
    .filter((path) => !existsSync(path));
  return () => {
    const changed = roots
      .flatMap(listProjectFiles)
      .filter(([path, content]) => before.get(path) !== content);
    const planted = new Set([
      ...changed.map(([path]) => path),
      ...shadows.filter((path) => isRepository(path)),
    ]);
    if (planted.size === 0) return undefined;
    const sentences = [...planted].map(
      (path) => `The agent wrote ${path}, which later commands would obey. ${setAside(path)}`,
    );
    const action = "Read it, and delete it or move it back.";
    return problem("PERMISSION_DENIED", { reason: sentences.join("\n"), action, tool: "sandbox" });
  };
}
