// The sandbox makes these to guard them during a command. An interrupted Codex leaves them.
import { existsSync, rmdirSync } from "node:fs";
import { join } from "node:path";

const NAMES = [".git", ".codex", ".agents", ".aws"];

/** In each directory that the sandbox makes writable, which /tmp always is. */
export function absentMountPoints(directories: readonly string[]): string[] {
  return [...directories, "/tmp"]
    .flatMap((directory) => NAMES.map((name) => join(directory, name)))
    .filter((path) => !existsSync(path));
}

export function removeIfEmpty(path: string): void {
  try {
    rmdirSync(path);
  } catch {
    // It was never made, or the agent put something in it.
  }
}
