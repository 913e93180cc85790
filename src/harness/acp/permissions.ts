// How `--permission-mode` answers an agent that asks before a call.
import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve } from "node:path";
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

/** Where this path leads, though its file may not exist yet. Undefined for a link to nothing. */
function findTarget(path: string): string | undefined {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  } catch {
    return undefined;
  }
  const parent = findTarget(dirname(path));
  return parent && join(parent, basename(path));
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
  // After a link, `..` leads elsewhere than it seems to.
  const target = isAbsolute(path) && path.includes("/../") ? undefined : findTarget(named);
  if (!target) return false;
  if (!isEdit) return isWithinAny([cwd, temporary, ...readable], target);
  return (
    isWithinAny([cwd, temporary], target) &&
    ![named, target].some((one) => isGuarded(one, permissions))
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
