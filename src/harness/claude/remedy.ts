import { dirname, resolve } from "node:path";
import { shellWords } from "../../platform/shell-words.ts";
import type { Access } from "./access.ts";
import { WORKSPACE_PROFILE } from "./settings.ts";

const EDITING_TOOLS = ["Write", "Edit", "NotebookEdit"];
const SIMPLE_COMMAND = /^([\w./-]+)( [^;&|<>`$\n]*)?$/;

/** A prefix rule cannot cover a compound command or a redirection; only plain `Bash` can. */
function ruleFor(tool: string, subject: string): string {
  const [, program, rest] = (tool === "Bash" && SIMPLE_COMMAND.exec(subject)) || [];
  if (!program) return tool;
  return rest ? `Bash(${program} *)` : `Bash(${program})`;
}

function isReachable(path: string, { cwd, directories }: Access): boolean {
  return [cwd, ...directories].some((root) => resolve(cwd, path).startsWith(`${root}/`));
}

function optionsFor(tool: string, subject: string, access: Access): string[] {
  const acceptEdits = access.mode === "acceptEdits" ? [] : ["--permission-mode", "acceptEdits"];
  const profile = access.workspaceTools ? [] : ["--native-profile", WORKSPACE_PROFILE];
  if (!EDITING_TOOLS.includes(tool)) {
    const leavePlanMode = access.mode === "plan" ? acceptEdits : [];
    return [...leavePlanMode, ...profile, "--native-allow-tool", ruleFor(tool, subject)];
  }
  if (!isReachable(subject, access)) {
    return [...acceptEdits, ...profile, "--native-add-dir", dirname(resolve(access.cwd, subject))];
  }
  // Under acceptEdits, Claude still guards a few files, such as its own settings.
  return acceptEdits.length > 0 ? acceptEdits : ["--permission-mode", "bypassPermissions"];
}

/** What would allow a denied call. `subject` is its command or path. */
export function remedyFor(tool: string, subject: string, access: Access): string {
  const allow = `Allow it with ${shellWords(optionsFor(tool, subject, access))}`;
  const rule = access.denied.find((denied) => denied.split("(")[0] === tool);
  return rule
    ? `${allow}, and without --native-deny-tool ${shellWords([rule])} if that covers it`
    : allow;
}
