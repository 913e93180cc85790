// OpenProse keeps a repository's runs in `.agents/prose`. Codex guards all of `.agents`, and can
// make an exception only for a directory that exists. So we make it, and remove it if it stays empty.
import { existsSync, lstatSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Guardian } from "../../process/guardian.ts";

/**
 * Each run holds the state directory with an empty one of this name, so that a parallel run cannot
 * remove it. The digit tells the last run how many of `prose` and `.agents` were made by us.
 */
const HOLD = /^\.prose-run-([0-2])-/;
const MAX_ATTEMPTS = 3;

function isDirectoryOrAbsent(path: string): boolean {
  try {
    return lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true;
  } catch {
    return false;
  }
}

/** The state directory, unless a link is in its way: a cloned repository could point it anywhere. */
export function findStateDirectory(cwd: string): string | undefined {
  const state = join(cwd, ".agents", "prose");
  return [dirname(state), state].every(isDirectoryOrAbsent) ? state : undefined;
}

function countOwnLevels(state: string): number {
  if (!existsSync(dirname(state))) return 2;
  if (!existsSync(state)) return 1;
  return Math.max(0, ...readdirSync(state).map((name) => Number(HOLD.exec(name)?.[1] ?? 0)));
}

/** Makes the state directory. Returns what to remove at the end if it is empty, innermost first. */
export function holdStateDirectory(
  state: string,
  guardian: Pick<Guardian, "expectLitter">,
): string[] {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    try {
      const levels = countOwnLevels(state);
      const hold = join(state, `.prose-run-${levels}-${crypto.randomUUID().slice(-10)}`);
      const litter = [hold, ...[state, dirname(state)].slice(0, levels)];
      guardian.expectLitter(litter);
      mkdirSync(hold, { recursive: true });
      return litter;
    } catch {
      // A parallel run has just removed the directory, or the workspace is not ours to write in.
    }
  }
  return [];
}
