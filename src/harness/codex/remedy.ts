// The narrowest options that would allow a refused call.
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../platform/paths.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { type Access, isWritable } from "./access.ts";

export interface Policy {
  sandbox: string | undefined;
  network: boolean | undefined;
  /** What `workspace-write` allows, whether or not it is the mode. */
  access: Access;
}

const WRITE_MODE = ["--permission-mode", "workspace-write"];
const NO_OPTION = "No option allows it: Codex refuses this call in every mode";

function isReadOnly({ sandbox = "read-only" }: Policy): boolean {
  return sandbox === "read-only";
}

/** Follows links in as much of the path as exists. */
function resolveLinks(path: string): string {
  if (path === dirname(path)) return path;
  return realDirectory(path) ?? join(resolveLinks(dirname(path)), basename(path));
}

/** Undefined if the policy allows every one of these files. */
export function remedyFiles(policy: Policy, paths: readonly string[]): string | undefined {
  const { sandbox, access } = policy;
  if (sandbox === "danger-full-access") return undefined;
  const blocked = paths.map(resolveLinks).filter((path) => !isWritable(access, path));
  if (blocked.some((path) => access.reserved.some((ours) => isWithin(ours, path)))) {
    return "prose keeps its own files read-only. Have the agent change a copy in the workspace";
  }
  const parents = [...new Set(blocked.map((path) => dirname(path)))];
  const directories = parents.filter(
    (parent) => !parents.some((other) => other !== parent && isWithin(other, parent)),
  );
  const options = [
    ...(isReadOnly(policy) ? WRITE_MODE : []),
    ...directories.flatMap((directory) => ["--codex-add-dir", directory]),
  ];
  if (options.length === 0) return undefined;
  const absent = directories.filter((directory) => !realDirectory(directory));
  const start = absent.length > 0 ? `Run \`mkdir -p ${shellWords(absent)}\`, then allow` : "Allow";
  return `${start} it with ${shellWords(options)}`;
}

/** For a refusal that names neither a path nor what the command needed. */
export function remedyRefusal(policy: Policy, tool: string, words: string): string {
  if (policy.sandbox === "danger-full-access" || /` rejected: /.test(words)) return NO_OPTION;
  const outside = "--codex-add-dir with its directory";
  if (tool === "file_change") {
    return isReadOnly(policy)
      ? `Allow it with ${shellWords(WRITE_MODE)}. A file outside the workspace also needs ${outside}`
      : `Codex does not name the file. Allow it by passing ${outside}`;
  }
  const needs = [
    ...(isReadOnly(policy) ? [`a write or the network needs ${shellWords(WRITE_MODE)}`] : []),
    `a file outside the workspace or in .git needs ${outside}`,
    ...(policy.network ? [] : ["the network needs --codex-network true"]),
  ];
  return `Codex does not say what the command lacked: ${needs.join("; ")}`;
}
