// The files in which a harness keeps a conversation.
import { closeSync, constants, existsSync, openSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";

/** Every task has this key. A history without it would resume as a conversation with no beginning. */
const TASK_MARK = "interactionMode";
/** A name ends in an id that rises with time, and `.jsonl`. */
const ID_CHARACTERS = 42;

function countLevels(path = ""): number {
  return path.split("/").length;
}

function toRank(path: string): string {
  return `${countLevels(path)} ${path.slice(-ID_CHARACTERS)}`;
}

/** A sandboxed agent may swap in a link at any moment, to have us read a file that it cannot. */
export function readHistoryFile(directory: string, path: string): string {
  const file = join(directory, path);
  const descriptor = openSync(file, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    const link = `/proc/self/fd/${descriptor}`;
    const opened = existsSync(link) ? readlinkSync(link).replace(/ \(deleted\)$/, "") : file;
    if (opened !== file) throw new Error(`${file} is a link.`);
    return readFileSync(descriptor, "utf8");
  } finally {
    closeSync(descriptor);
  }
}

/** Relative paths, with the main agent's first. None until that file holds a task. */
export function listHistoryFiles(directory: string): string[] {
  const found = existsSync(directory) ? [...new Bun.Glob("**/*.jsonl").scanSync(directory)] : [];
  found.sort((a, b) => (toRank(a) < toRank(b) ? -1 : 1));
  // Gemini begins a file at every start, beside the one that it uses.
  const main = found.findIndex(
    (path) =>
      countLevels(path) === countLevels(found[0]) &&
      readHistoryFile(directory, path).includes(TASK_MARK),
  );
  return main < 0 ? [] : found.slice(main);
}
