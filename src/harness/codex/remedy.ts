// The narrowest options that would allow a refused call.
import { basename, dirname, join } from "node:path";
import { isWithin } from "../../platform/paths.ts";
import { realDirectory } from "../../platform/real-directory.ts";
import { shellWords } from "../../platform/shell-words.ts";
import { type Access, isWritable } from "./access.ts";

const WRITE_MODE = ["--permission-mode", "workspace-write"];
const NO_OPTION = "No option allows it: Codex refuses this call in every mode";

function isReadOnly({ mode = "read-only" }: Access): boolean {
  return mode === "read-only";
}

/** Follows links in as much of the path as exists. */
function resolveLinks(path: string): string {
  if (path === dirname(path)) return path;
  return realDirectory(path) ?? join(resolveLinks(dirname(path)), basename(path));
}

/** The remedy for a write to these files, or undefined if all of them may be written. */
export function remedyFiles(access: Access, paths: readonly string[]): string | undefined {
  const blocked = paths.map(resolveLinks).filter((path) => !isWritable(access, path));
  if (blocked.some((path) => access.reserved.some((ours) => isWithin(ours, path)))) {
    return "prose keeps its own files read-only. Have the agent change a copy in the workspace";
  }
  const parents = [...new Set(blocked.map((path) => dirname(path)))];
  const directories = parents.filter(
    (parent) => !parents.some((other) => other !== parent && isWithin(other, parent)),
  );
  const options = [
    ...(isReadOnly(access) ? WRITE_MODE : []),
    ...directories.flatMap((directory) => ["--codex-add-dir", directory]),
  ];
  if (options.length === 0) return undefined;
  const absent = directories.filter((directory) => !realDirectory(directory));
  const start = absent.length > 0 ? `Run \`mkdir -p ${shellWords(absent)}\`, then allow` : "Allow";
  return `${start} it with ${shellWords(options)}`;
}

/** The remedy for a refusal that names neither a path nor what the command needed. */
export function remedyRefusal(access: Access, tool: string, words: string): string {
  if (access.mode === "danger-full-access" || /` rejected: /.test(words)) return NO_OPTION;
  const outside = "--codex-add-dir with its directory";
  if (tool === "file_change") {
    return isReadOnly(access)
      ? `Allow it with ${shellWords(WRITE_MODE)}. A file outside the workspace also needs ${outside}`
      : `Codex does not name the file. Allow it by passing ${outside}`;
  }
  const needs = [
    ...(isReadOnly(access) ? [`a write or the network needs ${shellWords(WRITE_MODE)}`] : []),
    `a file outside the workspace or in .git needs ${outside}`,
    ...(access.network ? [] : ["the network needs --codex-network true"]),
  ];
  return `Codex does not say what the command lacked: ${needs.join("; ")}`;
}
