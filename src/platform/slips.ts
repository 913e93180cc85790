// Names the slips that editors, web pages and other systems leave in text that we had to refuse.
import { existsSync } from "node:fs";
import { dirname, relative, resolve } from "node:path";

/** Neither part quotes the text, which may be a misplaced secret. */
export interface Slip {
  /** Completes "it has …". */
  cause: string;
  fix: string;
}

export type SlipRow = readonly [pattern: RegExp, cause: string, fix: string];

/** What looks right on screen. A name or a rule with one of these matches nothing. */
// biome-ignore format: a table reads best with one line to a row
export const UNSEEN: readonly SlipRow[] = [
  [/[\u00A0\u2007\u202F]/, "a no-break space", "Type it again with an ordinary space, or none."],
  [/[\u200B\u2060\uFEFF]/, "an invisible character", "Type it again instead of pasting it."],
  [/\r(?!\n)/, "a carriage return", "Save the file that it comes from with LF line ends."],
  [/^[“”„‘]/, "curly quotes", "Remove them: only straight quotes enclose a value."],
];

// biome-ignore format: a table reads best with one line to a row
const CHARACTERS: readonly SlipRow[] = [
  [/[“”„‘’]/, "curly quotes", 'Use straight quotes (") in their place.'],
  ...UNSEEN,
  [/[\u3000\uFF01-\uFF5E]/, "full-width characters", "Type it again in ASCII."],
  [/[\u2010-\u2015\u2212]/, "a typographic dash", "Type a plain hyphen (-)."],
];

// biome-ignore format: a table reads best with one line to a row
export const NUMBERS: readonly SlipRow[] = [
  [/(?:^|=)\s*[1-9]\d{0,2}([,.' ]\d{3})+\s*$/, "a thousands separator", "Write the digits alone, and decimals after a point."],
  [/(?:^|=)\s*\d+,\d+\s*$/, "a decimal comma", "Write a point, as in 2.50."],
  [/(?:^|=)\s*(?:[$€£]\s*[\d.,]+|[\d.,]+\s*(?:[$€£]|USD))\s*$/, "a currency sign", "Write the number of dollars alone."],
];

// biome-ignore format: a table reads best with one line to a row
const SURROUNDINGS: readonly SlipRow[] = [
  [/^\s|\s$/, "a space at one end", "Remove the space."],
  [/^["']|["']$/, "quotes as a part of it", "Remove the extra quotes."],
];

// biome-ignore format: a table reads best with one line to a row
export const ESCAPES: readonly SlipRow[] = [
  [/\p{Cc}./u, "a control character, as a backslash gives between double quotes", "Write the path with forward slashes."],
];

// biome-ignore format: a table reads best with one line to a row
const PATHS: readonly SlipRow[] = [
  [/\$\{?\w|%\w+%/, "a variable, which only a shell expands", "Write ~/ for your home directory, or the whole path."],
  [/(?:^|\/)[A-Za-z]:(?:[\\/]|$)|\w\\\w|^[.~]+\\/, "the form of a Windows path", "Write this machine's path, with forward slashes."],
  [/^~\w/, "~ before a name, which only a shell expands", "Write ~/ for your home directory, or the whole path."],
  [/\\ /, "a backslash before a space, which only a shell needs", "Remove the backslash."],
];

export function findSlip(text: string, rows: readonly SlipRow[]): Slip | undefined {
  const row = rows.find(([pattern]) => pattern.test(text));
  return row && { cause: row[1], fix: row[2] };
}

/** What is wrong with a value that is not of its kind. */
export function findValueSlip(text: string, choices: readonly string[] = []): Slip | undefined {
  const meant = choices.find((one) => one !== text && one.toLowerCase() === text.toLowerCase());
  if (meant) return { cause: "the wrong letter case", fix: `Write ${meant}.` };
  return findSlip(text, [...CHARACTERS, ...NUMBERS, ...SURROUNDINGS]);
}

/** What is wrong with the part of a path that does not exist. */
export function findPathSlip(path: string): Slip | undefined {
  let present = resolve(path);
  while (!existsSync(present)) present = dirname(present);
  return findSlip(relative(present, path), [...ESCAPES, ...PATHS, ...CHARACTERS, ...SURROUNDINGS]);
}

/** The patterns below can take quadratic time. */
const LONGEST_SYNTAX_CHARS = 16_384;
const STRING = /"(?:[^"\\\n]|\\.)*"|'[^'\n]*'/g;
const BAD_ESCAPE =
  /^(?:[^"\\\n]|"(?:[^"\\\n]|\\.)*")*?"(?:[^"\\\n]|\\["\\/bfnrt])*\\(?!["\\/bfnrt]|u[\dA-Fa-f]{4})/m;

/** What is wrong with TOML or JSON that does not parse. `rows` are tried with its strings emptied. */
export function findSyntaxSlip(text: string, rows: readonly SlipRow[]): Slip | undefined {
  if (text.length > LONGEST_SYNTAX_CHARS) return undefined;
  if (BAD_ESCAPE.test(text) || /"[A-Za-z]:\\"/.test(text)) {
    const fix = "Write a path with forward slashes, or double each backslash.";
    return { cause: "a backslash between double quotes, where it starts an escape", fix };
  }
  const bare = text
    .replace(STRING, (string) => string.charAt(0).repeat(2))
    .replace(/#[^\r\n]*/g, "");
  return findSlip(bare, [
    [/^\s*```/m, "a Markdown code fence", "Remove the lines of backticks."],
    [/^\{\\rtf/, "the markup of rich text", "Save it as plain text."],
    ...CHARACTERS,
    ...rows,
  ]);
}

/** A complaint, with the slip behind it if there is one. */
export function blameSlip(complaint: string, slip: Slip | undefined): string {
  return slip ? `${complaint} (it has ${slip.cause})` : complaint;
}
