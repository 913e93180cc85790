// Claude saves a new conversation in the user's own directory, but appends to any file that it
// resumes. So even a first turn resumes a file, whose one entry the model never sees.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Launch, LaunchRequest } from "../adapter.ts";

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

/** Only a subagent's history has its whole usage, so to keep a cap Claude must keep one, and copy it to us. */
export function planHistory(
  { history: kept, keepsCaps, directory }: LaunchRequest,
  cwd: string,
): Pick<Launch, "args" | "files"> {
  const mirror = keepsCaps.includes("tokens") ? ["--session-mirror"] : [];
  if (!kept && mirror.length === 0) return { args: ["--no-session-persistence"], files: {} };
  const history = kept ?? { directory: directory.path, file: undefined };
  const id = crypto.randomUUID();
  const file = history.file ?? join(history.directory, `${id}.jsonl`);
  const content = history.file
    ? readFileSync(file, "utf8").replace(SAVED_COST, "")
    : writeSeed(id, cwd);
  return { args: ["--resume", file, ...mirror], files: { [file]: content } };
}
