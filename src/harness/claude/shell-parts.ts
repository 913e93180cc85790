// Splits a command line well enough to suggest rules for it. It decides no permission.

const QUOTED = /'[^']*'|"(?:\\.|[^"\\])*"/.source;
const WORD = `(?:${QUOTED}|\\\\.|\\$\\([^)]*\\)|[^\\s;&|<>'"\\\\])+`;
const REDIRECTION = `(?<operator>[\\d&]?[<>]+[&|]?)[ \\t]*(?<target>${WORD})`;
const TOKEN = new RegExp(`[ \\t]*(?:#[^\\n]*|${REDIRECTION}|(?<word>${WORD})|[;&|\\n])`, "gs");
const HEREDOC = /<<-?\s*(['"]?)(\w+)\1([^\n]*)\n(?:.*?\n)??\t*\2(?=\n|$)/gs;
const KEYWORD = /^(if|then|elif|else|fi|while|until|do|done|!)$/;
const LISTED_PART = new RegExp(`(?:${QUOTED}|\\\\.|(?!, ).)+`, "gs");

/** One simple command. */
export interface Part {
  /** The command as it was typed, without redirections. */
  text: string;
  /** Its words, without their quotes. */
  words: string[];
  inputs: string[];
  outputs: string[];
}

function unquote(word: string): string {
  return word.replace(/'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)/gs, "$1$2$3");
}

export function splitCommand(command: string): Part[] {
  const parts: Part[] = [];
  let part: Part = { text: "", words: [], inputs: [], outputs: [] };
  for (const token of `${command.replace(HEREDOC, "$3")}\n`.matchAll(TOKEN)) {
    const { operator, target, word } = token.groups ?? {};
    if (operator && target) {
      if (operator === "<") part.inputs.push(unquote(target));
      if (/>\|?$/.test(operator)) part.outputs.push(unquote(target));
    } else if (!word) {
      if (part.text || part.outputs.length > 0) parts.push(part);
      part = { text: "", words: [], inputs: [], outputs: [] };
    } else if (part.text || !KEYWORD.test(word)) {
      part.text += part.text ? token[0] : word;
      part.words.push(unquote(word));
    }
  }
  return parts;
}

/** A command without its heredocs' bodies and quoted text. A quoted expansion leaves a `$`. */
export function stripText(command: string): string {
  return command
    .replace(HEREDOC, "<<$3")
    .replace(new RegExp(QUOTED, "gs"), (quoted) => (/^".*[$`]/s.test(quoted) ? "$" : ""));
}

/** The entries of Claude's list of what needs approval, which has a comma between them. */
export function splitList(list: string): Part[][] {
  return (list.match(LISTED_PART) ?? []).map(splitCommand);
}
