// What Claude wants granted before it runs a command. A denial names only the first obstacle.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isWithin } from "../../platform/paths.ts";
import { type Access, isInWorkspace } from "./access.ts";
import { hasExactRule, writeCommandRule } from "./rules.ts";
import { isIntricate, type Part, splitCommand, splitList } from "./shell-parts.ts";

/** Claude runs these unasked where it may read their paths. */
const READS =
  /^(cd|ls|find(?!.* -(delete|exec))|cat|head|tail|sort|uniq|wc|cut|paste|column|file|stat|diff|strings|hexdump|od|nl|grep|rg|sed|jq|(md5|sha1|sha256)sum)( |$)/;
/** Claude wants leave to edit every path of these, the source of `cp` too. */
const EDITS = /^(mkdir|touch|rm|rmdir|mv|cp|tee|sed(?=.* (-i|--in-place)))( |$)/s;
const HARMLESS = /^(echo|printf|date|pwd|true|test|\[)( |$)/;

const SAYS_UNPARSED = /^Contains |can't be checked before it runs$/;
const SAYS_PARTS = /The following parts? requires? approval: (.*)/s;
const SAYS_PATH = /^(.*?) '(\/.*?)' (?:was blocked|needs approval)/s;
const SAYS_WHOLE = /^This command requires approval|^find with /;
const SAYS_NO_CAUSE = /^$|has been denied\.$/;

/** Absolute. */
export interface Paths {
  reads: string[];
  edits: string[];
}

/** What a call lacks: paths, and rules for tools and commands. */
export interface Needs extends Paths {
  rules: string[];
}

export function findPaths(parts: Part[], { cwd, home }: Access): Paths {
  const found: Paths = { reads: [], edits: [] };
  let directory = cwd;
  // Claude checks the directory in which a glob starts.
  const locate = (word: string): string =>
    resolve(directory, word.replace(/^~(?=\/|$)/, home).replace(/[^/]*\*.*/s, ""));
  for (const { text, words, inputs, outputs } of parts) {
    const paths = words.slice(1).flatMap((word) => (word.startsWith("-") ? [] : locate(word)));
    // A pattern or a script, such as sed's `/x/d`, only looks like a path.
    const named = READS.test(text) ? paths.filter((path) => existsSync(path)) : paths;
    if (EDITS.test(text)) found.edits.push(...named);
    else if (READS.test(text)) found.reads.push(...named);
    found.reads.push(...inputs.map(locate));
    found.edits.push(...outputs.map(locate).filter((path) => path !== "/dev/null"));
    if (words[0] === "cd") directory = paths[0] ?? home;
  }
  return found;
}

/** Claude cannot tell which files such a command changes, and takes no rule for it but `Bash`. */
function isUncheckable(parts: Part[], { cwd }: Access): boolean {
  const moves = parts.some(
    ({ words: [name, to = "~"] }) => name === "cd" && resolve(cwd, to) !== cwd,
  );
  return parts.some(({ text, outputs }) => {
    const written = outputs.filter((path) => path !== "/dev/null");
    if (EDITS.test(text)) written.push(text);
    return /^(cp|mv)( .*)? -/s.test(text) || written.some((each) => moves || /\$\(|`/.test(each));
  });
}

function needsRule(part: Part, listed: boolean, access: Access): boolean {
  const { reads, edits } = findPaths([part], access);
  if (listed && [...reads, ...edits].every((path) => isInWorkspace(path, access))) return true;
  if (/^tee\b/.test(part.text)) return true;
  if (EDITS.test(part.text))
    return (
      access.mode !== "acceptEdits" ||
      (part.words[0] === "sed" && !edits.every((path) => isInWorkspace(path, access)))
    );
  return part.text !== "" && !READS.test(part.text) && !HARMLESS.test(part.text);
}

function chooseRules(command: string, parts: Part[], words: string, access: Access): string[] {
  // For a command that it cannot parse, Claude takes only a rule with its very text.
  const whole = hasExactRule(command) ? writeCommandRule(command) : "Bash";
  if (SAYS_UNPARSED.test(words)) return [whole];
  const known = [SAYS_PARTS, SAYS_PATH, SAYS_WHOLE, SAYS_NO_CAUSE].some((says) => says.test(words));
  if (!known || isUncheckable(parts, access)) return ["Bash"];
  const list = SAYS_PARTS.exec(words)?.[1];
  const listed = list !== undefined || (SAYS_WHOLE.test(words) && parts.length === 1);
  const rules = (list ? splitList(list) : parts)
    .filter((part) => needsRule(part, listed, access))
    .map(({ text }) => writeCommandRule(text));
  if (!SAYS_NO_CAUSE.test(words) || !isIntricate(command)) return rules;
  // Each side of a pipe that Claude did parse needs a rule of its own.
  return command.includes("|") ? [whole, ...rules] : [whole];
}

/** Whether a rule for this command could let it change our cache. */
export function endangersCache(command: string, { cwd, home, cache }: Access): boolean {
  return splitCommand(command).some(({ text, words }) => {
    if (READS.test(text) && !EDITS.test(text)) return false;
    if (text.startsWith("shasum ")) return false;
    return words.some(
      (word) => word.includes(cache) || isWithin(cache, resolve(cwd, word.replace(/^~/, home))),
    );
  });
}

export function findCommandNeeds(command: string, words: string, access: Access): Needs {
  const parts = splitCommand(command);
  const rules = chooseRules(command.trim(), parts, words, access);
  const { reads, edits } = findPaths(parts, access);
  // Claude's own path is right even after an earlier call's `cd`.
  const [, action = "", path] = SAYS_PATH.exec(words) ?? [];
  if (path && ![...reads, ...edits].includes(path)) {
    (EDITS.test(action) || action.startsWith("Output") ? edits : reads).push(path);
  }
  if (rules.includes("Bash"))
    return { rules: ["Bash"], reads: [], edits: edits.filter((at) => isWithin(access.cache, at)) };
  // A command's rule covers the workspace files that it names, but not its redirections.
  const redirected = findPaths(
    parts.map((part) => (part.words[0] === "cd" ? part : { ...part, text: "" })),
    access,
  ).edits;
  const isUncovered = (at: string): boolean =>
    !isInWorkspace(at, access) || redirected.includes(at) || (at === path && !EDITS.test(action));
  return { rules, reads, edits: edits.filter(isUncovered) };
}
