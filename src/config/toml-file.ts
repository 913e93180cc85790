import { parse, TomlError } from "smol-toml";
import { RunnerError } from "../contract/errors.ts";
import { decodeText, InputError, readFileUpTo } from "../platform/bounded-input.ts";
import { findSyntaxSlip, NUMBERS, type SlipRow } from "../platform/slips.ts";

const MAX_FILE_BYTES = 1024 * 1024;

// biome-ignore format: a table reads best with one line to a row
const TOML_SLIPS: readonly SlipRow[] = [
  ...NUMBERS,
  [/^\s*(?:\/\/|;)|""\s*\/\//, "a comment that does not start with #", "Start it with #."],
  [/^\s*[\w-]+\s*:/, "a colon in place of =", 'Write key = "value".'],
  [/=\s*$/, "a key with no value", "Give it one, or remove the line."],
  [/=\s*(?:True|TRUE|False|FALSE)\s*$/, "true or false with a capital", "Write it in lower case."],
  [/=\s*(?:""|'')\s*,\s*["']/, "several values with no brackets", 'Write a list as ["a", "b"].'],
  [/=\s*\[?\s*(?!(?:true|false|[\d.]+)\s*$)[^\s"'[{]/, "text without quotes", 'Put it between straight quotes: key = "value".'],
];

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
    throw new RunnerError("CONFIG_INVALID", {
      reason: `${path} ${error.message}.`,
      source: path,
      action: error.fix ?? "Check the path, and save the file as UTF-8 TOML of at most 1 MiB.",
    });
  }
}

function syntaxError(file: Omit<TomlFile, "table">, line: number, otherwise: string): RunnerError {
  const text = file.text.split(/\r?\n/)[line - 1] ?? "";
  const slip = findSyntaxSlip(text, TOML_SLIPS);
  const source = `${file.path}:${line}`;
  return new RunnerError("CONFIG_INVALID", {
    reason: `Invalid TOML at ${source}: ${slip ? `it has ${slip.cause}` : otherwise}.`,
    source,
    action:
      slip?.fix ?? 'Write each setting once, as key = "value", and close every quote and bracket.',
  });
}

export function parseToml(path: string, text: string): TomlFile {
  // What follows the start of a multi-line string may be anything.
  const [plain = ""] = text.split(/"""|'''/, 1);
  const grouped = plain.split("\n").findIndex((line) => GROUPED_COUNT.test(line));
  if (grouped !== -1) throw syntaxError({ path, text }, grouped + 1, "its number is ambiguous");
  try {
    return { path, text, table: parse(text) };
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The rest of the parser's message quotes the file, which may hold a secret.
    const [first = ""] = error.message.split("\n");
    throw syntaxError({ path, text }, error.line, first.replace("Invalid TOML document: ", ""));
  }
}

/** The index of the line that sets `key`, or opens a table of that name; -1 if none does. */
export function findKeyLine(lines: readonly string[], key: string): number {
  return lines.findIndex((line) => /^\s*\[*\s*["']?([^\s"'=.\]]+)/.exec(line)?.[1] === key);
}
