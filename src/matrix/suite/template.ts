// Fills the placeholders in a case's values from a match of `each`, a dataset's row and a cell's
// `vars`. A row may come from a stranger, so its text never becomes a command, an option or a way out.
import { parse } from "node:path";
import { general } from "../../contract/settings.ts";
import { didYouMean } from "../../platform/did-you-mean.ts";
import { isRecord } from "../../platform/parse-json.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { READS_PROGRAM } from "../../run/plan/workspace-warnings.ts";
import { pickField, type Row } from "./dataset.ts";

/** After a dollar sign, braces name a shell variable. */
const MATCH_PLACEHOLDER = /(?<!\$)\{(?<name>path|name)\}/g;
const PLACEHOLDER =
  /\{(?<escaped>\{\p{L}[\p{L}\p{N}_ .[\]-]*\}|\{_\w*\})\}|(?<!\$)\{(?<name>[^{}\n]+)\}/gu;
/** Other braces, as of JSON, a glob or a regular expression, are text unless they name a value. */
const LOOKS_LIKE_NAME = /^(\p{L}[\p{L}\p{N}_ -]*|_\w*)$/u;
/** A part of a column, as in `choices[0]` or `meta.topic`. */
const FIELD = /^[\p{L}\p{N}_]+(\.[\p{L}\p{N}_]+|\[\d+\])+$/u;
/** A placeholder as other template languages write it. */
const FOREIGN = /\{\{ *([^{}]+?) *\}\}|\$\{([^{}]+)\}/g;
/** The end of a command at which grep takes a word for an option, if it begins with a dash. */
const AT_GREPS_OPTIONS = /\b([ef]?grep|rg)(\s+(-\w*[^\We]|--\w[\w-]*))*\s+["']?$/;
/** The words of a command up to the line that it gives a shell, joined by NULs. */
const SHELL_CALL = /(?:^|[\0/])(?:ba|da|m?k|z|a)?sh((?:\0(?:[-+]\w*o\0\w+|[-+][\w-]+))+)$/i;
/** What can open or close quotes. */
const TOKEN = /\\.?|\$\(|(?<!\S)#|[()'"`\n]/gs;
/** The start of a line, if it ends where a shell reads a variable's text again, or expands none. */
const READS_AGAIN =
  /(?:sh(?:\s+-\w+)*\s+-\w*c\s+(?:'[^']*|"(?:\\.|[^"\\])*)?|\beval\s[^;&|\n]*|\(\([^)]*|<<-?\s*['"\\].*)$/s;
/** Bash evaluates both sides of such a comparison. */
const ARITHMETIC_TEST = /\[\[[^\]]*\s-(eq|ne|[lg][te])\s/;
/** Settings refuse these characters, which are seldom typed on purpose, but which data may hold. */
const INVISIBLE = /[\u00A0\u2007\u202F\u200B\u2060\uFEFF\uFFFD\r]/g;
const LEADS_OUT = /^\/|^~(\/|$)|(^|\/)\.(\.|git)(\/|$)/i;
const COMMAND_KEYS = ["argv", "setup", "check"];
const GLOB_KEYS = [general.expect.key, general.reject.key, "check_files"];

/** Stands for a word, or part of one, that must not be taken for an option or a file. */
export const MASK = "…";

export interface Values {
  /** The path that `each` found. */
  match?: string;
  row?: Row;
  /** Absent in a file with no dataset and no `vars`, where unknown braces are only text. */
  vars?: Readonly<Record<string, string>>;
  /** The settings that name files. */
  pathKeys: ReadonlySet<string>;
}

interface Piece {
  text: string;
  from: "file" | "match" | "var" | "row";
}

/** The message completes a sentence that starts with the key. */
export class TemplateError extends Error {
  constructor(
    message: string,
    readonly action: string,
  ) {
    super(message);
  }
}

export function hasPlaceholder(value: unknown): boolean {
  return JSON.stringify(value).search(MATCH_PLACEHOLDER) >= 0;
}

function lookUp(name: string, values: Values): Piece[] {
  const { match, row, vars = {} } = values;
  const stem = name === "name" && match ? parse(match).name : undefined;
  const path = name === "path" ? match : stem;
  const column = row?.columns.get(name);
  if (Object.hasOwn(vars, name)) {
    const complaint = `has {${name}}, which both the case and the cell's vars fill in`;
    if ((path ?? column) !== undefined) throw new TemplateError(complaint, "Rename it in vars.");
    // A cell's prompt may hold the row's columns.
    const pieces = split(vars[name] ?? "", { ...values, vars: {} });
    return pieces.map(({ text, from }) => ({ text, from: from === "row" ? from : "var" }));
  }
  if (path !== undefined) return [{ text: path, from: "match" }];
  if (column !== undefined) return [{ text: column, from: "row" }];
  // People capitalize a spreadsheet's header as they like.
  const columns = [...(row?.columns ?? [])];
  const [alike, rival] = columns.filter(([one]) => one.toLowerCase() === name.toLowerCase());
  if (alike && !rival) return [{ text: alike[1], from: "row" }];
  const [head = "", ...keys] = FIELD.test(name) ? name.split(/[.[\]]+/).filter(Boolean) : [];
  const whole = row?.columns.get(head);
  const field = whole && pickField(whole, keys);
  if (field !== undefined) return [{ text: field, from: "row" }];
  if (!values.vars || (whole === undefined && !LOOKS_LIKE_NAME.test(name)))
    return [{ text: `{${name}}`, from: "file" }];
  const known = [...columns.map(([one]) => one), ...Object.keys(vars)];
  if (match) known.push("path", "name");
  throw new TemplateError(
    `has {${name}}, which is no column and none of the cell's vars`,
    `${didYouMean(name, known)}Known here: ${known.join(", ") || "none"}. For the braces themselves, write {{${name}}}.`,
  );
}

function split(template: string, values: Values): Piece[] {
  const pieces: Piece[] = [];
  let end = 0;
  const pattern = values.vars ? PLACEHOLDER : MATCH_PLACEHOLDER;
  for (const { 0: whole, index, groups = {} } of template.matchAll(pattern)) {
    pieces.push({ text: template.slice(end, index) + (groups.escaped ?? ""), from: "file" });
    if (groups.name) pieces.push(...lookUp(groups.name, values));
    end = index + whole.length;
  }
  if (pieces.every(({ from }) => from === "file")) refuseForeign(template, values);
  return [...pieces, { text: template.slice(end), from: "file" }];
}

/** For a text with no placeholder of ours, which would otherwise be the same for every row. */
function refuseForeign(template: string, { row, vars = {} }: Values): void {
  for (const [whole, doubled, name = doubled ?? ""] of template.matchAll(FOREIGN)) {
    if (!row?.columns.has(name) && !Object.hasOwn(vars, name)) continue;
    const action = `Write {${name}}, or give a variable of a script another name.`;
    throw new TemplateError(`has ${whole}, which is not filled in`, action);
  }
}

/** `before` is the command up to the pieces. */
function refuseOption(before: string, pieces: readonly Piece[]): void {
  const isOption = ({ text, from }: Piece, at: number): boolean =>
    from === "row" &&
    text.startsWith("-") &&
    AT_GREPS_OPTIONS.test(before + join(pieces.slice(0, at)));
  const complaint = 'gives grep a text that begins with "-", which it would take for an option';
  if (pieces.some(isOption)) throw new TemplateError(complaint, "Put -e before the placeholder.");
}

function join(pieces: readonly Piece[], show = (text: string): string => text): string {
  // Unlike an array's join, this makes no copy of a column that stands alone.
  return pieces.reduce((all, { text, from }) => all + (from === "row" ? show(text) : text), "");
}

/** A row may choose only below the directory that the matrix file wrote before it. */
function joinPath(pieces: readonly Piece[], show?: (text: string) => string): string {
  const first = pieces.findIndex(({ from }) => from === "row");
  if (first < 0) return join(pieces);
  const [head, tail] = [join(pieces.slice(0, first)), join(pieces.slice(first))];
  const isEmpty = pieces.some(({ text, from }) => from === "row" && text === "");
  const leadsOut = LEADS_OUT.test(head.replace(/.*[/=]/s, "") + tail);
  if (!isEmpty && !leadsOut && (head || !tail.startsWith("-"))) return join(pieces, show);
  throw new TemplateError(
    `would be the path ${JSON.stringify(head + tail)}`,
    'Correct the row: its part of a path cannot be empty, begin with "/", "~/" or "-", or hold ".." or ".git". Write the directory in the matrix file.',
  );
}

/** Whether the word at `index` is the line of an `sh -c`. */
function isShellLine(words: readonly unknown[], index: number): boolean {
  const options = SHELL_CALL.exec(words.slice(0, index).join("\0"))?.[1] ?? "";
  return /\0-[a-z]*c/i.test(options);
}

function endsInSingleQuotes(line: string): boolean {
  const open: string[] = [];
  for (const [token] of line.matchAll(TOKEN)) {
    const inner = open.at(-1);
    const closer = inner === "#" ? "\n" : inner?.endsWith("(") ? ")" : inner;
    // Between single quotes and in a comment, a backslash escapes nothing.
    const isRaw = inner === "'" || inner === "#";
    if ((isRaw ? token.at(-1) : token) === closer) open.pop();
    else if (!isRaw && (inner === '"' ? /^(\$\(|`)$/ : /^(\$?\(|['"`#])$/).test(token))
      open.push(token);
  }
  return open.at(-1) === "'";
}

function quote(text: string): string {
  const spell = (character: string): string =>
    `'"$(printf '${[...Buffer.from(character)].map((byte) => `\\${byte.toString(8)}`).join("")}')"'`;
  return `'${text.replaceAll("'", "'\\''").replace(INVISIBLE, spell)}'`;
}

/** Puts data into a line of shell as variables, so that the shell never reads it as commands. */
function joinShellLine(pieces: readonly Piece[], key: string): string {
  refuseOption("", pieces);
  const [first, second] = pieces.filter(({ text }) => text.trim());
  if (!second && (first?.from === "row" || first?.from === "var") && /\s/.test(first.text))
    throw new TemplateError(
      "is only a placeholder, whose text is one word to a shell, and no command line",
      'To run it, write it into a script: files = { "check.sh" = "{COLUMN}" }.',
    );
  let [assignments, line, count, isMisread] = ["", "", 0, false];
  for (const { text, from } of pieces) {
    if (from === "file" || from === "match") {
      line += from === "match" && key === general.verify.key ? shellWords([text]) : text;
      continue;
    }
    isMisread ||= READS_AGAIN.test(line);
    const name = `prose_${++count}`;
    // This form is one word both between double quotes and outside them.
    const reference = `\${${name}+"$${name}"}`;
    assignments += `${name}=${quote(text)}; `;
    line += endsInSingleQuotes(line) ? `'${reference}'` : reference;
  }
  if (!isMisread && (count === 0 || !ARITHMETIC_TEST.test(line))) return assignments + line;
  throw new TemplateError(
    "has a placeholder in eval, a second sh -c, arithmetic or a quoted here-document, where a shell would misread its text",
    "Give it to a script as an argument, or compare numbers with [ ].",
  );
}

function fillWord(
  words: readonly unknown[],
  index: number,
  key: string,
  values: Values,
  isMasked: boolean,
): string {
  const pieces = split(String(words[index]), values);
  const own = join(pieces, () => MASK);
  const isProgram =
    key === "argv" ? index === 1 && READS_PROGRAM.includes(String(words[0])) : index === 0;
  if (key !== "argv" && isShellLine(words, index))
    return isMasked ? own : joinShellLine(pieces, key);
  if (key !== "argv") refuseOption(`${words.slice(0, index).join(" ")} `, pieces);
  // Only the matrix file can make a word a path, by its place, a slash or an extension.
  if (!/\s/.test(own) && (isProgram || /\/|\.\w+$/.test(own))) return joinPath(pieces);
  return isMasked ? own : join(pieces);
}

/** A gate's glob, and perhaps the text that follows its `::`. */
function fillGlob(template: string, values: Values): string {
  const [glob = [], ...texts] = template.split("::").map((part) => split(part, values));
  const escaped = joinPath(glob, (text) => text.replace(/[*?[\]{}\\]|^!|(?<=:):/g, "\\$&"));
  if (texts.flat().every(({ from }) => from === "file") || join(texts.flat()).trim())
    return [escaped, ...texts.map((pieces) => join(pieces))].join("::");
  const action = "Fill in that value, or remove the row.";
  throw new TemplateError("would look for an empty text, which every file holds", action);
}

function fillText(template: string, key: string, values: Values): string {
  if (GLOB_KEYS.includes(key)) return fillGlob(template, values);
  const pieces = split(template, values);
  if (key === general.verify.key) return joinShellLine(pieces, key);
  return key === "workspace" || values.pathKeys.has(key) ? joinPath(pieces) : join(pieces);
}

/** The value of `key` for one case. In a command that `isMasked`, a row's text is left out unless it is a path. */
export function fill(value: unknown, key: string, values: Values, isMasked = false): unknown {
  if (typeof value === "string") return fillText(value, key, values);
  if (Array.isArray(value)) {
    return value.map((item, index) =>
      COMMAND_KEYS.includes(key) && typeof item === "string"
        ? fillWord(value, index, key, values, isMasked)
        : fill(item, key, values),
    );
  }
  if (!isRecord(value) || value instanceof Date) return value;
  const entries = Object.entries(value).map(([name, one]) => [
    key === "files" ? joinPath(split(name, values)) : name,
    fill(one, key, values),
  ]);
  const table = Object.fromEntries(entries);
  if (Object.keys(table).length === entries.length) return table;
  throw new TemplateError("names one file twice", "Correct the row, or give each a directory.");
}
