import { dirname, resolve } from "node:path";
import { shellWords } from "../../platform/shell-words.ts";
import type { Access } from "./access.ts";
import { WORKSPACE_PROFILE } from "./settings.ts";

const EDITING_TOOLS = ["Write", "Edit", "NotebookEdit"];
const SIMPLE_COMMAND = /^([\w./-]+)( [^;&|<>`$\n]*)?$/;
const PATH_OUTSIDE = /^[^']*'(\/.*?)' (?:was blocked|needs approval).*working directories/s;
/** How a file tool fails on a path that a deny rule covers. */
export const DENIED_PATH = "File is in a directory that is denied by your permission settings.";

export interface Denial {
  tool: string;
  /** The call's command or path. */
  subject: string;
  /** Claude's own. */
  words: string;
}

/** A prefix rule cannot cover a compound command or a redirection; only plain `Bash` can. */
function ruleFor(tool: string, subject: string): string {
  const [, program, rest] = (tool === "Bash" && SIMPLE_COMMAND.exec(subject)) || [];
  if (!program) return tool;
  return rest ? `Bash(${program} *)` : `Bash(${program})`;
}

function isReachable(path: string, { cwd, directories }: Access): boolean {
  return [cwd, ...directories].some((root) => resolve(cwd, path).startsWith(`${root}/`));
}

function optionsFor({ tool, subject, words }: Denial, access: Access): string[] {
  const acceptEdits = access.mode === "acceptEdits" ? [] : ["--permission-mode", "acceptEdits"];
  const profile = access.workspaceTools ? [] : ["--native-profile", WORKSPACE_PROFILE];
  const addDirectoryOf = (path: string): string[] => [
    ...[...acceptEdits, ...profile],
    ...["--native-add-dir", dirname(resolve(access.cwd, path))],
  ];
  const outside = PATH_OUTSIDE.exec(words)?.[1];
  if (outside && !isReachable(outside, access)) return addDirectoryOf(outside);
  if (!EDITING_TOOLS.includes(tool)) {
    const leavePlanMode = access.mode === "plan" ? acceptEdits : [];
    return [...leavePlanMode, ...profile, "--native-allow-tool", ruleFor(tool, subject)];
  }
  if (!isReachable(subject, access)) return addDirectoryOf(subject);
  // Under acceptEdits, Claude still guards a few files, such as its own settings.
  return acceptEdits.length > 0 ? acceptEdits : ["--permission-mode", "bypassPermissions"];
}

/** Edit rules cover every tool that edits. */
function rulesAgainst(tool: string, { denied }: Access): string[] {
  const names = EDITING_TOOLS.includes(tool) ? [tool, "Edit"] : [tool];
  return denied.filter((rule) => names.includes(rule.replace(/\(.*/, "")));
}

/** What would allow a denied call. */
export function remedyFor(denial: Denial, access: Access): string {
  const rules = rulesAgainst(denial.tool, access)
    .map((rule) => shellWords(["--native-deny-tool", rule]))
    .join(" or ");
  if (denial.words === DENIED_PATH) {
    return `Allow it by dropping ${rules || "the deny rule in your Claude settings"}`;
  }
  const allow = `Allow it with ${shellWords(optionsFor(denial, access))}`;
  return rules ? `${allow}, and without ${rules} if that covers it` : allow;
}
