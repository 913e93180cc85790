// The output of `git diff-tree -p` as a list of files, each of which opens to its changes.
import { join } from "node:path";
import { escapeMarkup, pluralize } from "../output/text.ts";
import { clip } from "../platform/clip.ts";

const MAX_FILES = 1000;
const MAX_NAME_CHARACTERS = 1000;
const MAX_LINE_CHARACTERS = 1000;
const MAX_FILE_LINES = 1000;
const MAX_FILE_CHARACTERS = 60_000;
/** Of HTML. The files that come after so much have only their names and counts. */
const MAX_DIFF_CHARACTERS = 2_000_000;

const MAX_PATCH_BYTES = 16 * 1024 * 1024;

/** Beside the events of a matrix's attempt. */
export const PATCH = "changes.patch";

export interface Diff {
  /** The output of `git diff-tree -p`, without secrets. */
  text: string;
  /** The command or the file that has all of it. */
  source: string;
  /** The text is only the start. */
  isCut?: boolean;
}

/** The patch of an attempt, if it has one. */
export async function readPatch(directory: string): Promise<Diff | undefined> {
  const file = Bun.file(join(directory, PATCH));
  const start = file.slice(0, MAX_PATCH_BYTES);
  const text = await start.text().catch(() => "");
  return text ? { text, source: PATCH, isCut: file.size > MAX_PATCH_BYTES } : undefined;
}

const FILE_START = "\ndiff --git ";
/** The lines of a file's heading that tell what its name and its hunks do not. */
const NOTE = /^(Not shown: |(old|new) mode |(new|deleted) file mode (?!100644))/;
const TAGS: Record<string, string> = { "+": "ins", "-": "del", "@": "i", "\\": "i" };

function countOccurrences(text: string, part: string): number {
  let count = 0;
  for (let at = text.indexOf(part); at >= 0; at = text.indexOf(part, at + 1)) count++;
  return count;
}

/** What happened to a file, and its name. That keeps git's quotes, which make a tab or a newline visible. */
function describeFile([names = "", ...heading]: string[]): [label: string, name: string] {
  const find = (start: string): string | undefined =>
    heading.find((line) => line.startsWith(start))?.slice(start.length);
  if (find("rename to ")) return ["renamed", `${find("rename from ")} → ${find("rename to ")}`];
  // A name may hold " b/", but without a rename both halves of the line are equally long.
  const name = names.slice((names.length + 1) / 2).replace(/^("?)b\//, "$1");
  if (find("new file ")) return ["created", name];
  if (find("Not shown: ")) return ["changed", name];
  return [find("deleted file ") ? "deleted" : "modified", name];
}

function renderHunks(hunks: string, room: number, rest: string): string {
  const note = `<p class="gap">This diff is cut short. ${rest}</p>`;
  if (room <= 0) return note;
  const lines = hunks.slice(0, Math.min(room, MAX_FILE_CHARACTERS)).split("\n", MAX_FILE_LINES);
  const rows = lines.map((line) => {
    const tag = TAGS[line.charAt(0)] ?? "span";
    // The newline keeps the CR of a CRLF from being shown as a control character.
    return `<${tag}>${escapeMarkup(`${clip(line, MAX_LINE_CHARACTERS)}\n`)}</${tag}>`;
  });
  const isCut =
    lines.join("\n").length < hunks.length ||
    lines.some(({ length }) => length > MAX_LINE_CHARACTERS);
  return `<pre>${rows.join("")}</pre>${isCut ? note : ""}`;
}

function renderFile(part: string, room: number, rest: string): string {
  const start = `${part}\n@@`.indexOf("\n@@");
  const [heading, hunks] = [part.slice(0, start).split("\n", 10), part.slice(start + 1)];
  const [label, name] = describeFile(heading);
  const notes = heading.flatMap((line) => {
    if (/^(Binary files |GIT binary patch)/.test(line)) return "A binary file";
    return NOTE.test(line) ? clip(line, MAX_NAME_CHARACTERS) : [];
  });
  const [added, removed] = ["\n+", "\n-"].map((sign) => countOccurrences(hunks, sign));
  const row = [
    `<b>${label}</b><code>${escapeMarkup(clip(name, MAX_NAME_CHARACTERS))}</code>`,
    hunks && `<span><ins>+${added}</ins> <del>−${removed}</del></span>`,
    notes.length > 0 ? `<small>${escapeMarkup(notes.join(", "))}</small>` : "",
  ].join("");
  if (!hunks) return `<div class="file">${row}</div>\n`;
  return `<details><summary class="file">${row}</summary>${renderHunks(hunks, room, rest)}</details>\n`;
}

export function renderDiff({ text, source, isCut }: Diff, most = MAX_DIFF_CHARACTERS): string {
  const rest = `<code>${escapeMarkup(source)}</code> has the rest.`;
  // Every line of a file's content has a sign before it, so none can pass for the start of a file.
  const parts = `\n${text.replace(/\n$/, "")}`.split(FILE_START).slice(1);
  let files = "";
  for (const part of parts.slice(0, MAX_FILES))
    files += renderFile(part, Math.min(most, MAX_DIFF_CHARACTERS) - files.length, rest);
  const omitted = parts.length - MAX_FILES;
  const lost = isCut ? "The end of the patch is" : omitted > 0 && pluralize(omitted, "file");
  const gap = lost ? `<p class="gap">${lost} left out here. ${rest}</p>` : "";
  const count = `${isCut ? "At least " : ""}${pluralize(parts.length, "file")}`;
  return `<p class="quiet">${count}.</p><div class="diff">${files}</div>${gap}`;
}
