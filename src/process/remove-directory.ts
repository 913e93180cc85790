import { chmodSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";

function unlock(directory: string): void {
  chmodSync(directory, 0o700);
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    if (entry.isDirectory()) unlock(join(directory, entry.name));
  }
}

/** Removes a directory of ours without following symlinks, and says whether it is gone. */
export function removeDirectory(path: string): boolean {
  const remove = (): void => rmSync(path, { recursive: true, force: true });
  try {
    try {
      remove();
    } catch {
      // Tools such as Go leave read-only directories in TMPDIR.
      unlock(path);
      remove();
    }
    return true;
  } catch {
    return false;
  }
}

export function removeIfEmpty(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    // It was never made, or somebody put something in it.
  }
}
