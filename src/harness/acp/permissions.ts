// How `--permission-mode` answers an agent that asks before a call.
import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import type { Setting } from "../../contract/setting.ts";
import { isWithin } from "../../platform/paths.ts";
import type { ToolCall } from "./records.ts";
import type { permissionMode } from "./settings.ts";

export type Mode = typeof permissionMode extends Setting<infer Value> ? NonNullable<Value> : never;

/** Later commands obey these, so an edit of one would be as good as a command. */
const GUARDED = /(^|\/)(\.git|\.prose\/cli\.toml)(\/|$)/i;

export interface Permissions {
  mode: Mode;
  web: boolean;
  cwd: string;
  /** The run's TMPDIR. */
  temporary: string;
  /** The paths in the workspace from which the harness itself would load code. */
  guarded: RegExp;
}

/** Where a write to this path would land. Undefined for a link that leads nowhere. */
function findTarget(path: string): string | undefined {
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  } catch {
    return undefined;
  }
  const parent = findTarget(dirname(path));
  return parent && join(parent, basename(path));
}

function isPlainEdit(path: string, { cwd, temporary, guarded }: Permissions): boolean {
  const target = findTarget(resolve(cwd, path));
  const root = target && [temporary, cwd].find((directory) => isWithin(directory, target));
  return !!root && ![GUARDED, guarded].some((names) => names.test(relative(root, target)));
}

/** The mode that this call lacks, or undefined if it may run. */
export function findMissingMode(call: ToolCall, permissions: Permissions): Mode | undefined {
  const { mode, web } = permissions;
  if (mode === "bypassPermissions" || (web && call.kind === "fetch")) return undefined;
  const paths = call.kind === "edit" ? (call.locations ?? []) : [];
  if (paths.length === 0 || !paths.every(({ path }) => isPlainEdit(path, permissions)))
    return "bypassPermissions";
  return mode === "acceptEdits" ? undefined : "acceptEdits";
}
