// Maps a run's access to Codex's switches: a mode, or a permission profile that lists the paths to
// open and the secrets to hide. It looks at directories, and changes none.
import { constants, existsSync, lstatSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { RunnerError, unlessThrown } from "../../contract/errors.ts";
import { cacheDirectory, homeDirectory } from "../../platform/environment.ts";
import { isLocalAddress } from "../../platform/network.ts";
import {
  isWithin,
  isWithinAny,
  listAncestors,
  listEntries,
  mayAccess,
  realDirectory,
} from "../../platform/paths.ts";
import type { AdapterInput, LaunchRequest, ProbeRequest } from "../adapter.ts";
import { precedes } from "../install/versions.ts";
import { listHomeCredentials, listVouchedFiles } from "../protected-files.ts";
import { findLogin, HELPERS, locateUserHome, toOverrides } from "./config.ts";
import { codexSettings as rows } from "./settings.ts";

/** Codex's sandbox keeps these read-only in every writable directory. */
const GUARDED_NAMES = [".git", ".codex", ".agents", ".aws"];
/** Older versions start no command on Linux if their profile denies two files. */
const HIDES_MANY_FILES = "0.177.3";
/** The directories that Codex's sandbox shows whatever the profile says. */
const SYSTEM = /^\/(dev|proc|usr|etc|s?bin|lib|lib64|nix\/store)(\/|$)/;

type Grants = Record<string, "read" | "write" | "deny">;

type SandboxMode = NonNullable<typeof rows.sandbox.fallback>;

export interface CodexAccess {
  mode: SandboxMode;
  /** By real path. Where grants nest, the innermost decides. A path with none is not shown. */
  grants: Grants;
  /** The whole network, none of it, or these hosts through Codex's proxy. */
  network: boolean | readonly string[];
  /** `.agents/prose`, if it is writable. */
  state: string | undefined;
  /** What `--allow-write` does not open, such as our cache and the private home. */
  reserved: string[];
  /** The rules that let Codex run any command, if it gets them. */
  rules: string | undefined;
  toLevel: AdapterInput["access"]["toLevel"];
  workspace: string;
  /** The private CODEX_HOME, if there is one. */
  home: string | undefined;
  /** The user's HOME, which no sandbox opens whole. */
  userHome: string;
}

export function chooseMode({ settings, access }: AdapterInput): SandboxMode {
  const { level, isSandboxed } = access;
  if (level === "workspace") return isSandboxed ? "danger-full-access" : "workspace-write";
  return level === "full" ? "danger-full-access" : (settings.get(rows.sandbox) ?? "read-only");
}

export function listGranted(grants: Grants, how: Grants[string]): string[] {
  return Object.keys(grants).filter((path) => grants[path] === how);
}

/** Where the sandbox mounts over the guarded names in these directories. */
export function listMountPoints(directories: readonly string[]): string[] {
  return directories.flatMap((directory) => GUARDED_NAMES.map((name) => join(directory, name)));
}

export function isWritable(grants: Grants, path: string): boolean {
  const guarded = listMountPoints(listGranted(grants, "write"));
  const holder = listAncestors(path).find((at) => grants[at] || guarded.includes(at));
  return grants[holder ?? path] === "write";
}

/**
 * OpenProse keeps a repository's runs in `.agents/prose`. Codex guards all of `.agents`, and can make
 * an exception only for a directory that exists. Undefined if a link, which could lead anywhere, is
 * in the way.
 */
function findStateDirectory(cwd: string): string | undefined {
  const state = join(cwd, ".agents", "prose");
  const isUsable = (path: string): boolean =>
    lstatSync(path, { throwIfNoEntry: false })?.isDirectory() ?? true;
  return unlessThrown(() => [dirname(state), state].every(isUsable)) ? state : undefined;
}

function grant(paths: readonly (string | undefined)[], how: Grants[string]): Grants {
  return Object.fromEntries(paths.flatMap((path) => (path ? [[path, how]] : [])));
}

/** What may be read and written, before anything in it is guarded or hidden. */
function planOpenings(
  config: AdapterInput,
  roots: string[],
  home: string | undefined,
  { reach, parallel }: Partial<LaunchRequest>,
): Grants {
  if (chooseMode(config) === "read-only")
    return { "/": "read", ...grant(config.access.writable, "write") };
  const helpers = join(home ?? locateUserHome(config), HELPERS);
  if (reach)
    return { ...grant([...reach.readable, helpers], "read"), ...grant(reach.writable, "write") };
  // Parallel runs must not share the mount points in /tmp.
  const tmp = parallel ? undefined : realDirectory("/tmp");
  return { "/": "read", ...grant([...roots, tmp], "write") };
}

function listSecrets(config: AdapterInput, { reach }: ProbeRequest): string[] {
  if (config.access.isSandboxed) return [];
  if (chooseMode(config) === "read-only")
    return [...listHomeCredentials(config.env), ...findLogin(config)];
  return reach ? [...reach.hidden, ...reach.closed, ...findLogin(config)] : [];
}

/** The paths in a directory, without the links, which Codex would take for their targets. */
function listInside(directory: string): string[] {
  return listEntries(directory).flatMap((entry) =>
    entry.isSymbolicLink() ? [] : join(directory, entry.name),
  );
}

/** The paths to deny for a secret. Nothing can be read below a denied directory, so this goes around what is `open`. */
function hide(secret: string, open: readonly string[]): string[] {
  if (open.includes(secret) || (!realDirectory(secret) && !mayAccess(secret, constants.R_OK)))
    return [];
  if (!open.some((path) => isWithin(secret, path))) return [secret];
  return listInside(secret).flatMap((path) => hide(path, open));
}

/** The paths to grant in place of this one, so that all in it shows but the `files`. */
function showAround(path: string, files: string[]): string[] {
  if (files.includes(path) || SYSTEM.test(path)) return [];
  if (!files.some((file) => isWithin(path, file))) return [path];
  return listInside(path).flatMap((entry) => showAround(entry, files));
}

/** For a version that can deny only one file, leaves the others out of what it grants. */
function keepOneHiddenFile(grants: Grants, version: string): Grants {
  if (process.platform !== "linux" || !precedes(version, HIDES_MANY_FILES)) return grants;
  const files = listGranted(grants, "deny").filter(
    (path) => existsSync(path) && !realDirectory(path),
  );
  const writable = listGranted(grants, "write");
  // Codex denies a file anew in each writable directory above it.
  const fixed = files.flatMap((file) =>
    SYSTEM.test(file) ? file : writable.flatMap((open) => (isWithin(open, file) ? file : [])),
  );
  if (files.length < 2 && fixed.length < 2) return grants;
  if (fixed.length > 1) {
    throw new RunnerError("HARNESS_INCOMPATIBLE", {
      reason: `Codex ${version} cannot hide these secrets from its commands: ${[...new Set(fixed)].join(", ")}.`,
      action: `Install a newer one: npm install -g @openai/codex@${HIDES_MANY_FILES}`,
    });
  }
  const left = files.filter((path) => !fixed.includes(path));
  const shown = listGranted(grants, "read").flatMap((path) => showAround(path, left));
  const denied = listGranted(grants, "deny").filter((path) => !left.includes(path));
  return { ...grant(shown, "read"), ...grant(writable, "write"), ...grant(denied, "deny") };
}

/** `roots` are the workspace and the added directories, and `home` is the private one. */
export function planAccess(
  config: AdapterInput,
  roots: string[],
  home: string | undefined,
  request: ProbeRequest & Partial<LaunchRequest>,
): CodexAccess {
  const { settings, cwd, env, access } = config;
  const { reach, libraries = [], admitted } = request;
  const mode = chooseMode(config);
  const rules = home && (reach || mode === "danger-full-access") ? join(home, "rules") : undefined;
  const userHome = realDirectory(homeDirectory(env)) ?? "/";
  const common = { mode, rules, toLevel: access.toLevel, workspace: cwd, home, userHome };
  if (mode === "danger-full-access")
    return { ...common, grants: {}, network: true, state: undefined, reserved: [] };

  const grants = planOpenings(config, roots, home, request);
  const state = isWritable(grants, cwd) ? findStateDirectory(cwd) : undefined;
  // Our sandbox has no cache, and Codex fails to guard a directory that is missing.
  const cache = access.isSandboxed ? undefined : realDirectory(cacheDirectory(env));
  const trusted = listVouchedFiles(settings, cwd, listGranted(grants, "write"));
  const reserved = [cache, home, ...trusted, ...(reach?.guarded ?? [])].flatMap((one) => one ?? []);
  // A library outside the roots could be written if it lay below /tmp.
  const libraryPaths = libraries.flatMap(({ cache, directory }) =>
    cache || !isWithinAny(roots, directory) ? directory : [],
  );
  Object.assign(grants, grant([state], "write"));
  const guarded = [...reserved, ...libraryPaths].filter((path) => isWritable(grants, path));
  const needed = [cwd, ...libraries.map(({ directory }) => directory), ...Object.keys(grants)];
  const open = [...needed, ...access.readable.map((path) => realpathSync(path))];
  const hidden = listSecrets(config, request)
    .filter((secret) => Object.keys(grants).some((path) => isWithin(path, secret)))
    .flatMap((secret) => hide(secret, open));
  // Codex runs what a rule allows outside its sandbox, unless the profile denies some read.
  Object.assign(grants, grant(guarded, "read"), grant([...hidden, rules], "deny"));
  // A command could reach a guarded or hidden path by renaming a directory above it. A grant makes
  // that directory a mount point, which cannot be renamed.
  for (const path of [...guarded, ...hidden].flatMap((one) => listAncestors(dirname(one))))
    if (isWritable(grants, path)) grants[path] = "write";

  // Our sandbox has its own list of hosts, which is the finer rule.
  const isOnline = mode === "workspace-write" && (settings.get(rows.network) ?? access.isSandboxed);
  return {
    ...common,
    grants: keepOneHiddenFile(grants, admitted.version),
    // With no proxy Codex forbids all sockets, and Node then loses the output of its child processes.
    network: isOnline || (reach !== undefined && access.hosts),
    state,
    reserved,
  };
}

/** `--sandbox` takes no exceptions, so the other two modes are permission profiles. */
export function selectPermissions({ mode, grants, network }: CodexAccess): string[] {
  if (mode === "danger-full-access") return ["--sandbox", mode];
  const { "/": root, ...paths } = grants;
  const filesystem = {
    [root ? ":root" : ":minimal"]: root ?? "read",
    ...(mode === "workspace-write" && { ":tmpdir": "write" }),
    // As a plain key, a path that holds `*` or `[` would be refused as a pattern.
    ...Object.fromEntries(Object.entries(paths).map(([path, how]) => [path, { ".": how }])),
  };
  const isProxied = typeof network !== "boolean";
  const domains = isProxied && Object.fromEntries(network.map((host) => [host, "allow"]));
  // On Linux a command can then call its own server. On macOS it would reach the user's too.
  const hasOwnLoopback = isProxied && process.platform === "linux" && !network.some(isLocalAddress);
  return toOverrides({
    default_permissions: "prose",
    "permissions.prose": {
      filesystem,
      network: isProxied
        ? { enabled: true, domains, allow_local_binding: hasOwnLoopback }
        : { enabled: network },
    },
    // Without its proxy, Codex would ignore the list and open the whole network.
    "features.network_proxy": isProxied || undefined,
  });
}
