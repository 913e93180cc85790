// The narrowest options that would allow a denied call.
import { existsSync, realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { isWithin } from "../../platform/paths.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { type Access, isInWorkspace, WEB_TOOLS, WORKSPACE_TOOLS } from "./access.ts";
import {
  type Denial,
  endangersCache,
  findCommandNeeds,
  findPaths,
  type Needs,
} from "./command-needs.ts";
import { seemsToCover, writeCommandRule, writePathRule } from "./rules.ts";
import { WORKSPACE_PROFILE } from "./settings.ts";
import { splitCommand } from "./shell-parts.ts";

const EDITING_TOOLS = ["Write", "Edit", "NotebookEdit"];
const READING_TOOLS = ["Read", "Glob", "Grep"];
const SAYS_PATH = /^Claude requested permissions to (?:read from|write to) (\/.*), but /s;
/** The commonest of the files that Claude guards, for denials that give no cause. */
const GUARDED =
  /(^|\/)\.(git|claude|vscode|idea|gitconfig|gitmodules|mcp\.json|(bash|zsh)rc)(\/|$)/;
const SAYS_RULE = /has been denied\.$|denied by your permission settings/;
/** How a file tool fails on a path that a deny rule covers. */
export const DENIED_PATH = "File is in a directory that is denied by your permission settings.";
const OPEN_GUARDED =
  "No rule opens what Claude guards. Allow it with --permission-mode bypassPermissions";
const SAVE_COPY = "prose cli kernel fetch --library DIR";

function findNeeds(denial: Denial, access: Access): Needs {
  const { tool, subject, words } = denial;
  if (tool === "Bash") return findCommandNeeds(denial, access);
  const start = tool === "Glob" ? subject.replace(/[^/]*[*?[{].*/s, "") : subject;
  const path = SAYS_PATH.exec(words)?.[1] ?? resolve(access.cwd, start);
  if (READING_TOOLS.includes(tool)) return { rules: [], reads: [path], edits: [] };
  if (EDITING_TOOLS.includes(tool)) return { rules: [], reads: [], edits: [path] };
  const host = tool === "WebFetch" && URL.parse(subject)?.hostname;
  return { rules: [host ? `WebFetch(domain:${host})` : tool], reads: [], edits: [] };
}

/** The rules that a path lacks. Claude checks a link and its target alike. */
function writePathRules(tool: "Read" | "Edit", path: string, access: Access): string[] {
  const paths = [path, existsSync(path) ? realpathSync(path) : path];
  const isFree = (at: string): boolean =>
    tool === "Read"
      ? isInWorkspace(at, access) ||
        (access.libraries ?? []).some((library) => isWithin(library, at))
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

/** Names the deny rules that stopped a call. Path rules bind commands too. */
function describeDenyRules(
  { tool, subject }: Denial,
  { reads, edits }: Needs,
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
  const web = WEB_TOOLS.includes(tool) ? ", or every search and fetch with --web" : "";
  // Only the workspace profile takes rules as options, so its missing tools need the settings file.
  if (!WORKSPACE_TOOLS.includes(tool))
    return `with ${JSON.stringify(rules[0])} in permissions.allow of your Claude settings${web}`;
  // The user's settings may have chosen that mode.
  const isPlanning = words.endsWith("plan mode.");
  return `with ${shellWords([
    ...(isPlanning && EDITING_TOOLS.includes(tool) ? ["--permission-mode", "default"] : []),
    ...(access.workspaceTools ? [] : ["--native-profile", WORKSPACE_PROFILE]),
    ...rules.flatMap((rule) => ["--native-allow-tool", rule]),
  ])}`;
}

/** The advice to work on a copy of the library in the workspace, with the rules that this needs. */
function suggestCopy(denial: Denial, access: Access): string {
  const { libraries, home, cwd, cache } = access;
  const library = libraries?.find((directory) => isWithin(cache, directory));
  const copy = join(cwd, "DIR");
  const move = (text: string): string =>
    library
      ? text
          .replaceAll(`~/${relative(home, library)}`, () => library)
          .replaceAll(library, () => copy)
      : text;
  const moved = { ...denial, subject: move(denial.subject), words: move(denial.words) };
  const needs = findNeeds(moved, access);
  if (opensCache(moved, needs, access))
    return `No option opens prose's cache to writes. To change a kernel, save a copy with ${SAVE_COPY}, and pass --kernel DIR`;
  const rules = listRules(needs, access);
  const grant = rules.length > 0 ? `, and allow it ${describeGrant(denial, rules, access)}` : "";
  return `A rule for it would open prose's cache to writes. In the workspace, run ${SAVE_COPY}. Then pass --kernel DIR${grant}`;
}

export function suggestRemedy(denial: Denial, access: Access): string {
  const { tool, subject, words, cause } = denial;
  const needs = findNeeds(denial, access);
  if (opensCache(denial, needs, access)) return suggestCopy(denial, access);
  const touched = tool === "Bash" ? findPaths(splitCommand(subject), access) : needs;
  const looksGuarded = touched.edits.some((path) => GUARDED.test(relative(access.cwd, path)));
  if (words ? cause === "safetyCheck" : looksGuarded) return OPEN_GUARDED;
  const rules = listRules(needs, access);
  if (SAYS_RULE.test(words)) {
    const grant = rules.length > 0 ? `, and ${describeGrant(denial, rules, access)}` : "";
    return `Allow it by dropping ${describeDenyRules(denial, touched, access)}${grant}`;
  }
  const isEdit = EDITING_TOOLS.includes(tool);
  if (rules.length === 0 && isEdit) return OPEN_GUARDED;
  if (rules.length === 0) rules.push(tool === "Bash" && subject ? writeCommandRule(subject) : tool);
  const remedy = `Allow it ${describeGrant(denial, rules, access)}`;
  const staysInside = needs.edits.every((path) => isInWorkspace(path, access));
  return isEdit && staysInside && access.mode !== "acceptEdits"
    ? `${remedy}, or every edit in the workspace with --permission-mode acceptEdits`
    : remedy;
}
