// Reads a TOML file: a config file or a matrix. No error quotes it, since it may hold a secret.
import { parse, TomlError } from "smol-toml";
import { RunnerError } from "../contract/errors.ts";
import { decodeText, InputError, readFileUpTo } from "../platform/bounded-input.ts";

const MAX_FILE_BYTES = 1024 * 1024;

const CORRECT_TOML =
  'Write each setting once, as key = "value", with straight quotes, ordinary spaces and LF or CRLF line ends. Write a path with forward slashes.';

/** TOML reads `100.000` as 100, where much of the world means 100000. Only a cost has decimals. */
const GROUPED_COUNT = /^[ \t]*(?!\w*cost\b)\w+[ \t]*=[ \t]*[1-9]\d{0,2}\.000\b/;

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
    const reason = `${path} ${error.message}.`;
    const action = error.fix ?? "Check the path, and save the file as UTF-8 TOML of at most 1 MiB.";
    throw new RunnerError("CONFIG_INVALID", { reason, source: path, action });
  }
}

function syntaxError(source: string, cause: string, action: string): RunnerError {
  const reason = `Invalid TOML at ${source}: ${cause}.`;
  return new RunnerError("CONFIG_INVALID", { reason, source, action });
}

export function parseToml(path: string, text: string): TomlFile {
  // What follows the start of a multi-line string may be anything.
  const [plain = ""] = text.split(/"""|'''/, 1);
  const grouped = plain.split("\n").findIndex((line) => GROUPED_COUNT.test(line));
  if (grouped !== -1) {
    const cause = "its number may have a thousands separator";
    throw syntaxError(`${path}:${grouped + 1}`, cause, "Write the digits alone.");
  }
  try {
    return { path, text, table: parse(text) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // After its first line, the parser's message quotes the file.
    const fault = error.message.replace(/^Invalid TOML document: |\n.*/gs, "");
    throw syntaxError(`${path}:${error.line}`, `${fault}, in column ${error.column}`, CORRECT_TOML);
  }
}

/** The index of the line that sets `key`, or opens a table of that name; -1 if none does. */
export function findKeyLine(lines: readonly string[], key: string): number {
  return lines.findIndex((line) => /^\s*\[*\s*["']?([^\s"'=.\]]+)/.exec(line)?.[1] === key);
}
