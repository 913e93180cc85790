import { parse, TomlError } from "smol-toml";
import { RunnerError } from "../contract/errors.ts";
import { decodeText, InputError, readFileUpTo } from "../platform/bounded-input.ts";

const MAX_FILE_BYTES = 1024 * 1024;

export interface TomlFile {
  path: string;
  text: string;
  table: Record<string, unknown>;
}

/** Throws CONFIG_INVALID, naming the file and, where there is one, the line. */
export function readTomlFile(path: string): TomlFile {
  try {
    return parseToml(path, decodeText(readFileUpTo(path, MAX_FILE_BYTES)));
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    throw new RunnerError("CONFIG_INVALID", {
      reason: `The file ${error.message}.`,
      source: path,
      action: "Check the path, and save the file as UTF-8 TOML of at most 1 MiB.",
    });
  }
}

export function parseToml(path: string, text: string): TomlFile {
  try {
    return { path, text, table: parse(text) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the parser's message quotes the file, which may hold a secret.
    const [cause] = error.message.split("\n");
    throw new RunnerError("CONFIG_INVALID", {
      reason: `${cause}.`,
      source: `${path}:${error.line}`,
      action: 'Write each setting once, as key = "value" with straight quotes.',
    });
  }
}

/** The index of the line that sets `key`, or opens a table of that name; -1 if none does. */
export function findKeyLine(lines: readonly string[], key: string): number {
  return lines.findIndex((line) => /^\s*\[*\s*["']?([^\s"'=.\]]+)/.exec(line)?.[1] === key);
}
