import { realpathSync, statSync } from "node:fs";

/** The real path of a directory, or undefined if there is none. */
export function realDirectory(path: string): string | undefined {
  try {
    return statSync(path).isDirectory() ? realpathSync(path) : undefined;
  } catch {
    return undefined;
  }
}
