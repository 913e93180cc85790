// The sandbox makes these to guard them during a command, and leaves them if that is cut short.
// Even an empty .git makes other tools take all that lies below it for a repository.
import { existsSync } from "node:fs";
import { join } from "node:path";

export const GUARDED_NAMES = [".git", ".codex", ".agents", ".aws"];

/** In each directory that the sandbox makes writable, which /tmp always is. */
export function listAbsentMountPoints(directories: readonly string[]): string[] {
  return [...directories, "/tmp"]
    .flatMap((directory) => GUARDED_NAMES.map((name) => join(directory, name)))
    .filter((path) => !existsSync(path));
}

/** The run's own TMPDIR gets them too, and no other run can have put them there. */
export function wasCommandCutShort(temporary: string): boolean {
  return GUARDED_NAMES.some((name) => existsSync(join(temporary, name)));
}
