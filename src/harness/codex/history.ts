// Codex's records do not tell narration from an answer, and leave out some calls. The history that
// it keeps in its home has both.
import { closeSync, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { parseJson } from "../../platform/parse-json.ts";

const TAIL_BYTES = 256 * 1024;

const entry = z.object({
  type: z.literal("response_item"),
  payload: z.object({
    type: z.string(),
    role: z.nullish(z.string()),
    phase: z.nullish(z.string()),
    content: z.catch(z.array(z.object({ text: z._default(z.string(), "") })), []),
  }),
});

function readTail(path: string): string {
  const descriptor = openSync(path, "r");
  try {
    const start = Math.max(0, fstatSync(descriptor).size - TAIL_BYTES);
    const tail = Buffer.allocUnsafe(TAIL_BYTES);
    return tail.toString("utf8", 0, readSync(descriptor, tail, 0, TAIL_BYTES, start));
  } finally {
    closeSync(descriptor);
  }
}

/** The last lines of a thread's history. None if it cannot be read: the records then decide. */
function readLastLines(home: string, thread: string): string[] {
  const sessions = join(home, "sessions");
  try {
    const names = readdirSync(sessions, { recursive: true, encoding: "utf8" });
    const name = names.find((path) => path.endsWith(`${thread}.jsonl`));
    return name ? readTail(join(sessions, name)).split("\n") : [];
  } catch {
    return [];
  }
}

/** Whether the last thing that the model did was to call a tool, or to say what it would do next. */
export function endsWithoutAnswer(home: string, thread: string): boolean {
  for (const line of readLastLines(home, thread).reverse()) {
    const item = entry.safeParse(parseJson(line)).data?.payload;
    const hasText = item?.content.some(({ text }) => text.trim() !== "");
    if (item?.role === "assistant" && hasText) return item.phase === "commentary";
    if (item?.type.endsWith("_call_output")) return true;
  }
  return false;
}
