import { lstatSync, readdirSync, rmdirSync, unlinkSync } from "node:fs";
import { join } from "node:path";

// Empties a daemon's directory, within bounds, since a live daemon may keep adding files.
export const MAX_ENTRIES = 4096;
export const MAX_BYTES = 64 * 1024 * 1024;
export const MAX_DEPTH = 16;

/** Removes all in `root` but the entry `spared`, following no symlink. Throws past a bound. */
export function scrub(root: string, spared: string): void {
  let entries = 0;
  let bytes = 0;

  function remove(path: string, depth: number): void {
    const stats = lstatSync(path);
    entries += 1;
    bytes += stats.isFile() ? stats.size : 0;
    if (entries > MAX_ENTRIES) throw new Error(`it has more than ${MAX_ENTRIES} entries`);
    if (bytes > MAX_BYTES) throw new Error(`it holds more than ${MAX_BYTES} bytes`);
    if (depth > MAX_DEPTH) throw new Error(`it is more than ${MAX_DEPTH} levels deep`);
    if (stats.isDirectory()) {
      for (const name of readdirSync(path)) remove(join(path, name), depth + 1);
      rmdirSync(path);
    } else {
      unlinkSync(path);
    }
  }

  if (!lstatSync(root).isDirectory()) throw new Error("it is no longer a directory");
  for (const name of readdirSync(root)) if (name !== spared) remove(join(root, name), 1);
}
