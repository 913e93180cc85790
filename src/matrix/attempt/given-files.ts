// Puts files of the suite into an attempt's workspace, over whatever is there. It follows no link.
import { chmodSync, lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { PRIVATE_DIRECTORY_MODE } from "../../platform/private-files.ts";
import { removeTree } from "../../platform/remove-tree.ts";
import type { Texts } from "../suite/cases.ts";

/** Makes a real directory of each part of `path`, since the agent may have left a link on the way. */
function clearWay(root: string, path: string): void {
  if (path !== root) clearWay(root, dirname(path));
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (stats?.isDirectory()) chmodSync(path, stats.mode | PRIVATE_DIRECTORY_MODE);
  else {
    removeTree(path);
    mkdirSync(path);
  }
}

/** Makes room for a new file at `path`, which lies below `root`. */
export function clearPlace(root: string, path: string): void {
  clearWay(root, dirname(path));
  removeTree(path);
}

/** Writes some of a case's `files`. One that begins with `#!` can be run. */
export function writeTexts(texts: Texts | undefined, workspace: string): void {
  for (const [name, text] of Object.entries(texts ?? {})) {
    const path = join(workspace, name);
    clearPlace(workspace, path);
    writeFileSync(path, text, { flag: "wx", mode: text.startsWith("#!") ? 0o777 : 0o666 });
  }
}
