// Directories that must exist for as long as Codex runs. We make them, and the last run that needs
// one removes it if it stayed empty.
import { existsSync, lstatSync, mkdirSync, readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { systemErrorCode } from "../../contract/errors.ts";
import type { Guardian } from "../../process/guardian.ts";

/**
 * Each run holds a directory with an empty one of this name, so that a parallel run cannot remove
 * it. The digit tells the last run whether we made the directory (1), and its parent too (2).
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

/**
 * OpenProse keeps a repository's runs in `.agents/prose`. Codex guards all of `.agents`, and can make
 * an exception only for a directory that exists. Undefined if a link, which could lead anywhere, is
 * in the way.
 */
export function findStateDirectory(cwd: string): string | undefined {
  const state = join(cwd, ".agents", "prose");
  return [dirname(state), state].every(isDirectoryOrAbsent) ? state : undefined;
}

/** Absent, or a directory with nothing in it but holds. */
export function isVacant(path: string): boolean {
  try {
    return readdirSync(path).every((name) => HOLD.test(name));
  } catch (error) {
    return systemErrorCode(error) === "ENOENT";
  }
}

function countOwnLevels(path: string): number {
  if (!existsSync(dirname(path))) return 2;
  if (!existsSync(path)) return 1;
  return Math.max(0, ...readdirSync(path).map((name) => Number(HOLD.exec(name)?.[1] ?? 0)));
}

/** Makes the directory. Returns what to remove at the end if it is empty, innermost first. */
export function holdDirectory(path: string, guardian: Pick<Guardian, "expectLitter">): string[] {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    try {
      const levels = countOwnLevels(path);
      const hold = join(path, `.prose-run-${levels}-${crypto.randomUUID().slice(-10)}`);
      const litter = [hold, ...[path, dirname(path)].slice(0, levels)];
      guardian.expectLitter(litter);
      mkdirSync(hold, { recursive: true });
      return litter;
    } catch {
      // A parallel run has just removed the directory, or its parent is not ours to write in.
    }
  }
  return [];
}
