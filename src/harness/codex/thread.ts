// The thread that a turn resumes.
import { readFileSync } from "node:fs";
import { parseJson } from "../../platform/parse-json.ts";

export interface Thread {
  id: string;
  /** The record of what it has used so far. Codex goes on counting from there. */
  used: unknown;
}

const UUID_CHARACTERS = 36;

export function readThread(file: string): Thread {
  const totals = readFileSync(file, "utf8").match(/(?<="total_token_usage":)\{[^{}]*\}/g);
  return {
    id: file.replace(/\.jsonl$/, "").slice(-UUID_CHARACTERS),
    used: parseJson(totals?.at(-1) ?? ""),
  };
}
