// How `--permission-mode` answers an agent that asks before a call.
import { lstatSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { isWithin, isWithinAny } from "../../platform/paths.ts";
import type { ToolCall } from "./records.ts";
import type { Mode } from "./settings.ts";

/** Later commands obey these, so an edit of one would be as good as a command. */
const GUARDED = [".git", ".prose/cli.toml"];

export interface Permissions {
  mode: Mode;
  web: boolean;
  cwd: string;
  /** The run's TMPDIR. */
  temporary: string;
  /** The directories beside those two that the agent may read. */
  readable: readonly string[];
  /** The names in the workspace from which the harness itself would load code. */
  guarded: readonly string[];
}

export interface Refusal {
  /** The mode that would allow the call. */
  needs: Mode;
  path?: string;
}

/** Undefined for a link to nothing. What does not exist yet leads to itself. */
function follow(path: string): string | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false }) ? realpathSync(path) : path;
  } catch {
    return undefined;
  }
}

/** Where an absolute path leads, name by name, as the system reads it. */
function findTarget(path: string): string | undefined {
  return path
    .split("/")
    .reduce<string | undefined>((at, name) => at && follow(join(at, name)), "/");
}

function isGuarded(path: string, { cwd, guarded }: Permissions): boolean {
  return [...GUARDED, ...guarded].some(
    (name) =>
      `/${relative(cwd, path).toLowerCase()}/`.includes(`/${name}/`) ||
      isWithin(findTarget(join(cwd, name)) ?? join(cwd, name), path),
  );
}

function isOpen(path: string, isEdit: boolean, permissions: Permissions): boolean {
  const { cwd, temporary, readable } = permissions;
  const named = resolve(cwd, path);
  // After a link, `..` leads to one place for the system, and to another for a tool that tidies the path.
  const targets = [findTarget(isAbsolute(path) ? path : `${cwd}/${path}`), findTarget(named)];
  const roots = isEdit ? [cwd, temporary] : [cwd, temporary, ...readable];
  const isFree = (one: string): boolean => !isEdit || !isGuarded(one, permissions);
  return (
    isFree(named) &&
    targets.every((target) => target && isWithinAny(roots, target) && isFree(target))
  );
}

/** Undefined if the call may run. */
export function findRefusal(
  { kind, locations }: ToolCall,
  permissions: Permissions,
): Refusal | undefined {
  const { mode, web } = permissions;
  if (mode === "bypassPermissions" || (web && kind === "fetch")) return undefined;
  const isEdit = kind === "edit";
  if (!locations?.length || !(isEdit || kind === "read")) return { needs: "bypassPermissions" };
  const closed = locations.find(({ path }) => !isOpen(path, isEdit, permissions));
  if (closed) return { needs: "bypassPermissions", path: closed.path };
  return isEdit && mode !== "acceptEdits" ? { needs: "acceptEdits" } : undefined;
}
