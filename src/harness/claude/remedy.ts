// The narrowest options that would allow a denied call.
import { existsSync, realpathSync } from "node:fs";
import { relative, resolve } from "node:path";
import { isWithin } from "../../platform/paths.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { type Access, isInWorkspace, WORKSPACE_TOOLS } from "./access.ts";
import {
  endangersCache,
  findCommandNeeds,
  findPaths,
  type Needs,
  type Paths,
} from "./command-needs.ts";
import { seemsToCover, writeCommandRule, writePathRule } from "./rules.ts";
import { WORKSPACE_PROFILE } from "./settings.ts";
import { splitCommand } from "./shell-parts.ts";

const EDITING_TOOLS = ["Write", "Edit", "NotebookEdit"];
const READING_TOOLS = ["Read", "Glob", "Grep"];
const SAYS_PATH = /^Claude requested permissions to (?:read from|write to) (\/.*), but /s;
/** The commonest of what Claude guards, for denials that give no cause. */
const GUARDED =
  /(^|\/)\.(git|claude|vscode|idea|gitconfig|gitmodules|mcp\.json|(bash|zsh)rc)(\/|$)/;
const SAYS_RULE = /has been denied\.$|denied by your permission settings/;
/** How a file tool fails on a path that a deny rule covers. */
export const DENIED_PATH = "File is in a directory that is denied by your permission settings.";
const OPEN_GUARDED =
  "No rule opens what Claude guards. Allow it with --permission-mode bypassPermissions";
const KEEP_CACHE =
  "A rule for it would open prose's cache to writes. Save a copy with prose cli kernel fetch --library DIR, and pass --kernel DIR";

export interface Denial {
  tool: string;
  /** The call's command, path or URL. */
  subject: string;
  /** Claude's own. Empty if it gave no cause. */
  words: string;
  /** Claude's name for the kind of cause. */
  cause?: string | null;
}

function findNeeds({ tool, subject, words }: Denial, access: Access): Needs {
  if (tool === "Bash") return findCommandNeeds(subject, words, access);
  const start = tool === "Glob" ? subject.replace(/[^/]*[*?[{].*/s, "") : subject;
  const path = SAYS_PATH.exec(words)?.[1] ?? resolve(access.cwd, start);
  if (READING_TOOLS.includes(tool)) return { rules: [], reads: [path], edits: [] };
  if (EDITING_TOOLS.includes(tool)) return { rules: [], reads: [], edits: [path] };
  const host = tool === "WebFetch" && URL.parse(subject)?.hostname;
  return { rules: [host ? `WebFetch(domain:${host})` : tool], reads: [], edits: [] };
}

/** Claude checks a link and its target alike. */
function writePathRules(tool: "Read" | "Edit", path: string, access: Access): string[] {
  const paths = [path, existsSync(path) ? realpathSync(path) : path];
  const isFree = (at: string): boolean =>
    tool === "Read"
      ? isInWorkspace(at, access) || (access.library !== undefined && isWithin(access.library, at))
      : isInWorkspace(at, access) && access.mode === "acceptEdits";
  if (paths.every(isFree)) return [];
  return paths.map((at) => writePathRule(tool, at, realDirectory(at) !== undefined));
}

function listRules({ rules, reads, edits }: Needs, access: Access): string[] {
  const all = [
    ...rules,
    ...reads.flatMap((path) => writePathRules("Read", path, access)),
    ...edits.flatMap((path) => writePathRules("Edit", path, access)),
  ];
  return [...new Set(all)];
}

function opensCache({ tool, subject }: Denial, { edits }: Needs, access: Access): boolean {
  const { cache, cwd } = access;
  if (isWithin(cache, cwd)) return false;
  if (edits.some((path) => isWithin(cache, path) || isWithin(path, cache))) return true;
  return tool === "Bash" && endangersCache(subject, access);
}

/** Edit rules cover every tool that edits, and both kinds of path rule bind commands too. */
function describeDenyRules(
  { tool, subject }: Denial,
  { reads, edits }: Paths,
  access: Access,
): string {
  const subjects = { [tool]: [subject], Read: [...reads, ...edits], Edit: edits };
  const covering = access.denied.filter((rule) =>
    subjects[rule.replace(/\(.*/s, "")]?.some((each) => seemsToCover(rule, each)),
  );
  if (covering.length === 0) return "the deny rule that covers it, here or in your Claude settings";
  return shellWords(covering.flatMap((rule) => ["--native-deny-tool", rule]));
}

function describeGrant({ tool, words }: Denial, rules: string[], access: Access): string {
  // The one profile that takes rules as options lacks this tool.
  if (!WORKSPACE_TOOLS.includes(tool))
    return `with ${JSON.stringify(rules[0])} in permissions.allow of your Claude settings`;
  const isPlanning = access.mode === "plan" || words.endsWith("plan mode.");
  return `with ${shellWords([
    ...(isPlanning && EDITING_TOOLS.includes(tool) ? ["--permission-mode", "default"] : []),
    ...(access.workspaceTools ? [] : ["--native-profile", WORKSPACE_PROFILE]),
    ...rules.flatMap((rule) => ["--native-allow-tool", rule]),
  ])}`;
}

function isGuarded({ cause, words }: Denial, { edits }: Paths, { cwd }: Access): boolean {
  return words ? cause === "safetyCheck" : edits.some((path) => GUARDED.test(relative(cwd, path)));
}

export function suggestRemedy(denial: Denial, access: Access): string {
  const { tool, subject, words } = denial;
  const needs = findNeeds(denial, access);
  const touched = tool === "Bash" ? findPaths(splitCommand(subject), access) : needs;
  if (opensCache(denial, needs, access)) return KEEP_CACHE;
  if (isGuarded(denial, touched, access)) return OPEN_GUARDED;
  const rules = listRules(needs, access);
  if (SAYS_RULE.test(words)) {
    const grant = rules.length > 0 ? `, and ${describeGrant(denial, rules, access)}` : "";
    return `Allow it by dropping ${describeDenyRules(denial, touched, access)}${grant}`;
  }
  if (rules.length === 0 && EDITING_TOOLS.includes(tool)) return OPEN_GUARDED;
  if (rules.length === 0) rules.push(tool === "Bash" && subject ? writeCommandRule(subject) : tool);
  const grant = describeGrant(denial, rules, access);
  const editsWorkspace =
    EDITING_TOOLS.includes(tool) &&
    access.mode !== "acceptEdits" &&
    needs.edits.every((path) => isInWorkspace(path, access));
  const wider = ", or every edit in the workspace with --permission-mode acceptEdits";
  return `Allow it ${grant}${editsWorkspace ? wider : ""}`;
}
