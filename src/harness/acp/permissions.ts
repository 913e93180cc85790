// The permission mode of an Agent Client Protocol harness, and how it answers an agent that asks before a call.
// It follows links, and changes nothing.

import { lstatSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { unlessThrown } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import { general, shared } from "../../contract/settings.ts";
import { homeDirectory } from "../../platform/environment.ts";
import { isWithin, isWithinAny } from "../../platform/paths.ts";
import { shellWords } from "../../platform/shell-words.ts";
import type { Access, AdapterInput, ConfiguredAdapter, LaunchRequest } from "../adapter.ts";
import { describeMode, warnOfRefusedWrites } from "../permission-mode.ts";
import { listHomeCredentials } from "../protected-files.ts";
import { suggestWriting } from "../reading/blocked-write.ts";
import { type Mode, permissionMode } from "./descriptor.ts";
import type { AcpCall } from "./records.ts";

export interface Permissions {
  mode: Mode;
  isSandboxed: boolean;
  toLevel: Access["toLevel"];
  web: boolean;
  cwd: string;
  home: string;
  /** The run's TMPDIR. */
  temporary: string;
  /** The directories that the agent may edit in every mode. */
  writable: readonly string[];
  /** The directories beside all those that the agent may read. */
  readable: readonly string[];
  /** The credential stores in HOME, which may be the workspace. */
  hidden: readonly string[];
  /** The names in the workspace from which the harness itself would load code, and the `--config` file. */
  guarded: readonly string[];
}

export function configureAcp(
  name: string,
  { settings, access }: AdapterInput,
  own: Warning[] = [],
): Omit<ConfiguredAdapter, "planLaunch"> {
  const mode = settings.get(permissionMode);
  return {
    warnings: mode || access.level ? own : [...own, warnOfRefusedWrites(name)],
    customAccess: describeMode(mode, "bypassPermissions"),
  };
}

/** `own` adds the harness's directories and names. */
export function describePermissions(
  { settings, cwd, access, env }: AdapterInput,
  { directory, libraries }: LaunchRequest,
  own: Pick<Permissions, "readable" | "guarded">,
): Permissions {
  const isOpen = access.level === "workspace" || access.level === "full";
  const mode = settings.get(permissionMode) ?? (isOpen ? "bypassPermissions" : "default");
  return {
    mode,
    isSandboxed: access.isSandboxed,
    toLevel: access.toLevel,
    web: settings.get(shared.web),
    cwd,
    home: homeDirectory(env),
    temporary: directory.temporary,
    writable: access.writable,
    readable: [
      ...access.readable,
      ...libraries.map((library) => library.directory),
      ...own.readable,
    ],
    hidden: listHomeCredentials(env),
    guarded: [...own.guarded, ...settings.paths(general.config, cwd)],
  };
}

/** Later commands obey these, so an edit of one would be as good as a command. */
const GUARDED = [".git", ".prose/cli.toml"];

export interface RefusedCall {
  remedy: string;
  path?: string;
}

/** Undefined for a link to nothing. What does not exist yet leads to itself. */
function follow(path: string): string | undefined {
  return unlessThrown(() =>
    lstatSync(path, { throwIfNoEntry: false }) ? realpathSync(path) : path,
  );
}

/** Where an absolute path leads, name by name, as the system reads it. */
function findTarget(path: string): string | undefined {
  return path
    .split("/")
    .reduce<string | undefined>((at, name) => at && follow(join(at, name)), "/");
}

/** Whether the path stays closed even in a directory that is open. */
function isClosed(path: string, isEdit: boolean, permissions: Permissions): boolean {
  const { cwd, readable, hidden, guarded } = permissions;
  if (isWithinAny(hidden, path) && !isWithinAny(readable, path)) return true;
  const guards = (name: string): boolean =>
    `/${relative(cwd, path).toLowerCase()}/`.includes(`/${name}/`) ||
    isWithin(findTarget(resolve(cwd, name)) ?? resolve(cwd, name), path);
  return isEdit && [...GUARDED, ...guarded].some(guards);
}

function isOpen(path: string, isEdit: boolean, permissions: Permissions): boolean {
  const { mode, cwd, temporary, writable, readable } = permissions;
  const named = resolve(cwd, path);
  // After a link, `..` leads to one place for the system, and to another for a tool that tidies the path.
  const targets = [findTarget(isAbsolute(path) ? path : `${cwd}/${path}`), findTarget(named)];
  const own = isEdit && mode !== "acceptEdits" ? [] : [cwd, temporary];
  const roots = [...own, ...writable, ...(isEdit ? [] : readable)];
  const isFree = (one: string): boolean => !isClosed(one, isEdit, permissions);
  return (
    isFree(named) &&
    targets.every((target) => target && isWithinAny(roots, target) && isFree(target))
  );
}

function suggestRemedy(path: string, isEdit: boolean, permissions: Permissions): string {
  const { cwd, temporary } = permissions;
  const named = resolve(cwd, path);
  const target = findTarget(named) ?? named;
  if (!isEdit) return `Allow it with ${shellWords(["--allow-read", target])}`;
  return suggestWriting([target], {
    ...permissions,
    workspace: [cwd, temporary],
    isReadOnly: true,
    isGuarded: (real) => [named, real].some((one) => isClosed(one, isEdit, permissions)),
  });
}

/** Undefined if the call may run. */
export function findRefusal(
  { kind, locations }: AcpCall,
  permissions: Permissions,
): RefusedCall | undefined {
  const { mode, web, toLevel } = permissions;
  if (mode === "bypassPermissions" || (web && kind === "fetch")) return undefined;
  if (kind === "fetch") return { remedy: "Allow it with --web" };
  const isEdit = kind === "edit";
  if (!locations?.length || !(isEdit || kind === "read"))
    return { remedy: `Allow it with ${toLevel.workspace}` };
  const path = locations.find((one) => !isOpen(one.path, isEdit, permissions))?.path;
  return path === undefined
    ? undefined
    : { remedy: suggestRemedy(path, isEdit, permissions), path };
}
