// The only code that writes the user's cli.toml.
import { existsSync, realpathSync } from "node:fs";
import { stringify } from "smol-toml";
import { messageOf, RunnerError } from "../contract/errors.ts";
import { writePrivateFile } from "../platform/private-files.ts";
import { findKeyLine, parseToml, readTomlFile } from "./toml-file.ts";

/** A value sets its key; undefined removes it. */
export type Edits = Readonly<Record<string, string | undefined>>;

const ONE_LINE_STRING = /^[^=]+=\s*(?:"(?:[^"\\]|\\.)*"|'[^']*')(\s*(?:#.*)?)$/;

function applyEdits(path: string, text: string, edits: Edits): string {
  const lines = text === "" ? [] : text.replace(/\r?\n$/, "").split(/\r?\n/);
  for (const [key, value] of Object.entries(edits)) {
    const assignment = value === undefined ? "" : stringify({ [key]: value }).trim();
    const index = findKeyLine(lines, key);
    if (index === -1) {
      if (assignment) lines.push(assignment);
      continue;
    }
    const comment = ONE_LINE_STRING.exec(lines[index] ?? "")?.[1];
    if (comment === undefined) {
      throw new RunnerError("CONFIG_INVALID", {
        reason: `${key} is not a quoted value on one line, so it cannot be replaced safely.`,
        source: `${path}:${index + 1}`,
        action: "Remove that setting, and run the command again.",
      });
    }
    const line = (assignment + comment).trim();
    lines.splice(index, 1, ...(line ? [line] : []));
  }
  const newline = text.includes("\r\n") ? "\r\n" : "\n";
  return lines.map((line) => line + newline).join("");
}

/** Changes some keys and keeps the other keys and the comments. Says whether anything changed. */
export function editUserFile(path: string, edits: Edits): boolean {
  const exists = existsSync(path);
  const before = exists ? readTomlFile(path) : parseToml(path, "");
  const after = parseToml(path, applyEdits(path, before.text, edits));
  if (Bun.deepEquals(before.table, after.table)) return false;
  try {
    // A dotfiles manager may have made the file a symlink, which must stay one.
    writePrivateFile(exists ? realpathSync(path) : path, after.text);
  } catch (error) {
    throw new RunnerError("CONFIG_INVALID", {
      reason: `The file cannot be written: ${messageOf(error)}`,
      source: path,
      action: "Make its directory writable, or set XDG_CONFIG_HOME to one that is.",
    });
  }
  return true;
}
