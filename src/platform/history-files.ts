// The files in which a harness keeps a conversation.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";

/** Every task has this key. A history without it would resume as a conversation with no beginning. */
const TASK_MARK = "interactionMode";
/** A name ends in an id that rises with time, and `.jsonl`. */
const ID_CHARACTERS = 42;

function toRank(path: string): string {
  return `${path.split("/").length} ${path.slice(-ID_CHARACTERS)}`;
}

/** Relative paths, with the main agent's first. None until that file holds a task. */
export function listHistoryFiles(directory: string): string[] {
  const found = existsSync(directory) ? [...new Bun.Glob("**/*.jsonl").scanSync(directory)] : [];
  const [main] = found.sort((a, b) => (toRank(a) < toRank(b) ? -1 : 1));
  return main && readFileSync(join(directory, main)).includes(TASK_MARK) ? found : [];
}
