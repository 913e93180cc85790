// Codex's sandbox guards a few names in each writable directory by mounting over them. It makes
// the absent ones for the length of a command, and leaves them if the command is cut short.
import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import { isVacant } from "./held-directories.ts";

export const GUARDED_NAMES = [".git", ".codex", ".agents", ".aws"];

function listMountPoints(directories: readonly string[]): string[] {
  return directories.flatMap((directory) => GUARDED_NAMES.map((name) => join(directory, name)));
}

/** Worth removing: even an empty .git makes tools take all that lies below it for a repository. */
export function listAbsentMountPoints(directories: readonly string[]): string[] {
  return listMountPoints(directories).filter((path) => !existsSync(path));
}

/**
 * Two runs that make and remove the same mount point lose commands, since Codex coordinates this
 * through TMPDIR, which is private to each. It leaves alone a directory that has something in it.
 */
export function listContestedMountPoints(shared: readonly string[]): string[] {
  return process.platform === "linux" ? listMountPoints(shared).filter(isVacant) : [];
}

/** The Linux sandbox cannot mount over a symbolic link, and then starts no command at all. */
export function listLinkedMountPoints(directories: readonly string[]): string[] {
  return listMountPoints(directories).filter((path) => {
    try {
      return process.platform === "linux" && lstatSync(path).isSymbolicLink();
    } catch {
      return false;
    }
  });
}

/** The run's own TMPDIR gets mount points too, and no other run can have left them there. */
export function wasCommandCutShort(temporary: string): boolean {
  return listMountPoints([temporary]).some((path) => existsSync(path));
}
