// What Claude wants granted before it runs a command. A denial names only the first obstacle.
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { isWithin } from "../../platform/paths.ts";
import { type Access, isInWorkspace } from "./access.ts";
import { hasExactRule, writeCommandRule } from "./rules.ts";
import { type Part, splitCommand, splitList, stripText } from "./shell-parts.ts";

/** Commands that Claude runs unasked where it may read their paths. */
const READS =
  /^(cd|ls|find(?!.* -(delete|exec))|cat|head|tail|sort|uniq|wc|cut|paste|column|file|stat|diff|strings|hexdump|od|nl|grep|rg|sed|jq|(md5|sha1|sha256)sum)( |$)/;
/** Commands for which Claude wants leave to edit every path, the source of `cp` too. */
const EDITS = /^(mkdir|touch|rm|rmdir|mv|cp|tee|sed(?=.* (-i|--in-place)))( |$)/s;
const HARMLESS = /^(echo|printf|date|pwd|true|false|test|\[\[?)( |$)/;
/** Commands that need a rule, though they change no file. */
const DIGESTS = /^(shasum|openssl dgst(?!.* --?out)) /s;
const SETS_VARIABLE = /^(for |export |\w+=('[^']*'|"[^"]*"|\S*)$)/;
/** An expansion, a group or a piped heredoc, which Claude may decline to parse. */
const INTRICATE = /[$`(){}]|<<.*\|/;
const PIPE = /(?<!\|)\|(?!\|)/;
/** A subshell, a background job, and a pipe inside a loop or an `if`: only `Bash` allows these. */
const BEYOND_RULES = [
  /(^|[;&|\n])\s*((do|then|else)\s+)?\(/,
  /(?<![&|<>\\])&(?![&>])/,
  /\b(for|while|until|if)\s.*[^|]\|[^|].*\b(done|fi)\b/s,
];

// How Claude's denials word their causes.
const SAYS_UNPARSED =
  /^(Contains|Brace|Heredoc|Arithmetic|IFS|Word contains|Redirect has) |as shell code$|^(?!A group of commands in paren).*can't be checked before it runs$/s;
const SAYS_PARTS = /The following parts? requires? approval: (.*)/s;
const SAYS_PATH = /^(.*?) '(\/.*?)' (?:was blocked|needs approval)/s;
const SAYS_WHOLE = /^This command requires approval|^find with /;
const SAYS_NO_CAUSE = /^$|has been denied\.$/;

export interface Denial {
  tool: string;
  /** The call's command, path or URL. */
  subject: string;
  /** Claude's message. Empty if it gave no cause. */
  words: string;
  /** Claude's name for the kind of cause. */
  cause?: string | null;
  /** Whether a command had succeeded before this call. */
  hasShellRun?: boolean;
}

/** What a call lacks: rules for tools and commands, and leave to read or edit absolute paths. */
export interface Needs {
  rules: string[];
  reads: string[];
  edits: string[];
}

/** The paths that Claude checks in these commands. */
export function findPaths(parts: Part[], { cwd, home }: Access): Needs {
  const found: Needs = { rules: [], reads: [], edits: [] };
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

/** Whether Claude cannot tell which files a command changes, and so takes no rule but `Bash`. */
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

/** `listed` means that the denial named this part, which a path outside the workspace also causes. */
function needsRule(part: Part, listed: boolean, access: Access): boolean {
  const { text, words } = part;
  if (text === "" || SETS_VARIABLE.test(text)) return false;
  const { reads, edits } = findPaths([part], access);
  const staysInside = [...reads, ...edits].every((path) => isInWorkspace(path, access));
  if ((listed && staysInside) || words[0] === "tee") return true;
  if (!EDITS.test(text)) return !READS.test(text) && !HARMLESS.test(text);
  // Even acceptEdits asks before sed changes a file outside, and older versions for any absolute path.
  return (
    access.mode !== "acceptEdits" || (words[0] === "sed" && (!staysInside || / ["']?\//.test(text)))
  );
}

function chooseRules(denial: Denial, parts: Part[], access: Access): string[] {
  const { subject, words, hasShellRun } = denial;
  // Claude matches a command that it cannot parse only by its very text, with no wildcard.
  const whole = hasExactRule(subject.trim()) ? writeCommandRule(subject.trim()) : "Bash";
  if (SAYS_UNPARSED.test(words)) return [whole];
  const syntax = stripText(subject);
  const known = [SAYS_PARTS, SAYS_PATH, SAYS_WHOLE, SAYS_NO_CAUSE].some((says) => says.test(words));
  if (!known || BEYOND_RULES.some((form) => form.test(syntax)) || isUncheckable(parts, access))
    return ["Bash"];
  const isPiped = PIPE.test(syntax);
  if (parts.some(({ text }) => SETS_VARIABLE.test(text))) {
    if (whole !== "Bash" && !isPiped) return [whole];
    // Claude takes rules by part for a command that sets a variable only once its shell has run.
    if (!hasShellRun) return ["Bash"];
  }
  const list = SAYS_PARTS.exec(words)?.[1];
  const isNamed = list !== undefined || SAYS_WHOLE.test(words);
  const rules = (list ? splitList(list) : [parts])
    .flatMap((entry) =>
      entry.filter((part) => needsRule(part, isNamed && entry.length === 1, access)),
    )
    .map(({ text }) => writeCommandRule(text));
  if (!SAYS_NO_CAUSE.test(words) || !INTRICATE.test(syntax)) return rules;
  // Each side of a pipe that Claude did parse needs a rule of its own.
  return isPiped ? [whole, ...rules] : [whole];
}

/** Whether a part of this command that needs a rule names our cache, and might change it. */
export function endangersCache(command: string, { cwd, home, cache }: Access): boolean {
  return splitCommand(command).some(({ text, words }) => {
    const onlyReads = [READS, HARMLESS, DIGESTS].some((kind) => kind.test(text));
    if (onlyReads && !EDITS.test(text) && !/\$\(|`/.test(text)) return false;
    return words.some(
      (word) => word.includes(cache) || isWithin(cache, resolve(cwd, word.replace(/^~/, home))),
    );
  });
}

export function findCommandNeeds(denial: Denial, access: Access): Needs {
  const parts = splitCommand(denial.subject);
  const rules = chooseRules(denial, parts, access);
  const { reads, edits } = findPaths(parts, access);
  // The path in Claude's message is right even after an earlier call's `cd`.
  const [, action = "", path] = SAYS_PATH.exec(denial.words) ?? [];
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
