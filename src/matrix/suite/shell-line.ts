// Puts texts into a line of shell as variables, so that the shell never reads them as commands.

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

export interface ShellPart {
  text: string;
  isData: boolean;
}

/** Whether the word at `index` is the line of an `sh -c`. */
export function isShellLine(words: readonly unknown[], index: number): boolean {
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

/** Undefined if some data stands where the shell would read even a variable's text. */
export function buildShellLine(parts: readonly ShellPart[]): string | undefined {
  let [assignments, line, count] = ["", "", 0];
  for (const { text, isData } of parts) {
    if (!isData) {
      line += text;
      continue;
    }
    if (READS_AGAIN.test(line)) return undefined;
    const name = `prose_${++count}`;
    // This form is one word both between double quotes and outside them.
    const reference = `\${${name}+"$${name}"}`;
    assignments += `${name}=${quote(text)}; `;
    line += endsInSingleQuotes(line) ? `'${reference}'` : reference;
  }
  return count > 0 && ARITHMETIC_TEST.test(line) ? undefined : assignments + line;
}
