// The sandbox's HOME goes with the run. This tells the work that an agent left there from what its tools did.
import { join } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import type { Access, HarnessEvent } from "../harness/adapter.ts";
import { suggestWriting } from "../harness/reading/blocked-write.ts";
import { denialEvent } from "../harness/reading/steps.ts";
import { listChildren, walkTree } from "../workspace/walk.ts";

/** The places in HOME in which tools keep their caches and settings. */
export const TOOLS_PLACE =
  /^(\.\w|(go|perl5|node_modules|R\/[^/]+-library|(nltk|scikit_learn)_data|seaborn-data|tensorflow_datasets)$)/;

/** A directory with one of these is a virtual environment or a cache, whatever its name. */
const TOOLS_FILES = ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"];

/** OpenProse keeps here the runs that belong to no repository. */
const STATE = ".agents/prose";

/** The files below `root`, and relative to it, that no tool would have left. */
export function listWork(root: string): string[] {
  const files: string[] = [];
  for (const { type, path, fullPath, enter } of walkTree(root, undefined)) {
    const isState = path === ".agents" || `${path}/`.startsWith(`${STATE}/`);
    if (TOOLS_PLACE.test(path) && !isState) continue;
    if (type === "file") files.push(path);
    const children = (type === "directory" && unlessThrown(() => listChildren(fullPath))) || [];
    if (!path || !children.some(({ name }) => TOOLS_FILES.includes(name)))
      enter(children, undefined);
  }
  return files;
}

/** One denial for all `lost`, which are relative to `home`. */
export function denyLostFiles(lost: string[], home: string, { toLevel }: Access): HarnessEvent[] {
  const [first] = lost;
  if (!first) return [];
  const others = lost.length > 1 ? ` ${lost.length} files are, in all.` : "";
  const message = `${join(home, first)} was written in the sandbox's own HOME, and is lost.${others}`;
  // The directories below STATE have new names in each run.
  const path = join(home, first.startsWith(STATE) ? `${STATE}/any` : first);
  const limits = { workspace: [], home, toLevel, isReadOnly: false, isGuarded: () => false };
  return [denialEvent("sandbox", message, suggestWriting([path], limits))];
}
