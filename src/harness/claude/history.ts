// Claude saves a new conversation in the user's own directory, but appends to any file that it
// resumes. So even a first turn resumes a file, whose one entry the model never sees.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { History, Launch } from "../adapter.ts";

/** From these entries, later versions would report the cost of the whole conversation. */
const SAVED_COST = /(?<=^|\n)\{"type":"cost-state"[^\n]*\n/g;

function writeSeed(sessionId: string, cwd: string): string {
  const note = {
    type: "system",
    subtype: "informational",
    level: "info",
    content: "",
    isMeta: true,
  };
  const place = { uuid: crypto.randomUUID(), parentUuid: null, isSidechain: false, sessionId, cwd };
  return `${JSON.stringify({ ...note, ...place, timestamp: new Date() })}\n`;
}

export function planHistory(
  history: History | undefined,
  cwd: string,
): Pick<Launch, "args" | "files"> {
  if (!history) return { args: ["--no-session-persistence"], files: {} };
  const id = crypto.randomUUID();
  const file = history.file ?? join(history.directory, `${id}.jsonl`);
  const content = history.file
    ? readFileSync(file, "utf8").replace(SAVED_COST, "")
    : writeSeed(id, cwd);
  return { args: ["--resume", file], files: { [file]: content } };
}
