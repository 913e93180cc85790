// Finds the few names in a workspace that a sandbox treats specially.
import { type Dirent, readdirSync } from "node:fs";
import { basename, join } from "node:path";

/** For each root, nearest first. Looking at all of a large tree would hold up every run. */
const MAX_DIRECTORIES = 500;
const SPECIAL = /^\.(git|prose|env.*)$/;
const NOT_ENTERED = /^(\.|node_modules$)/;

/** None if it cannot be read. */
export function listEntries(directory: string): Dirent[] {
  try {
    return readdirSync(directory, { withFileTypes: true });
  } catch {
    return [];
  }
}

/** The paths of each `.git`, `.prose` and `.env*`. It follows no link. */
export function findSpecialEntries(root: string): string[] {
  const [directories, found] = [[root], [] as string[]];
  for (const directory of directories) {
    for (const entry of listEntries(directory)) {
      const { name } = entry;
      if (SPECIAL.test(name)) found.push(join(directory, name));
      else if (
        directories.length < MAX_DIRECTORIES &&
        entry.isDirectory() &&
        !NOT_ENTERED.test(name)
      )
        directories.push(join(directory, name));
    }
  }
  return found;
}

export function isDotenv(path: string): boolean {
  return basename(path).startsWith(".env");
}
