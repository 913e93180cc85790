// What Claude may touch: each level of `--access` in Claude's own terms, as a mode and permission rules.
import { resolve } from "node:path";
import type { Warning } from "../../contract/result.ts";
import { general, shared } from "../../contract/settings.ts";
import { didYouMean } from "../../platform/did-you-mean.ts";
import { cacheDirectory, homeDirectory } from "../../platform/environment.ts";
import { encodePath } from "../../platform/file-names.ts";
import {
  findRealPath,
  isWithin,
  isWithinAny,
  listRealPaths,
  realDirectory,
} from "../../platform/paths.ts";
import { listLinksIn } from "../../workspace/walk.ts";
import type { Access, AdapterInput, ConfiguredAdapter, LaunchRequest } from "../adapter.ts";
import { resolveDirectories } from "../extra-directories.ts";
import { describeMode, warnOfRefusedWrites } from "../permission-mode.ts";
import { listHomeCredentials } from "../protected-files.ts";
import {
  AGENT_TOOLS,
  fitsInFlag,
  parseRules,
  READING_TOOLS,
  scopeProjectRules,
  WEB_TOOLS,
  writePathRule,
} from "./rules.ts";
import { claudeSettings as rows, WORKSPACE_PROFILE, WRITING_MODES } from "./settings.ts";
import { listLoginFiles, type UserSettings } from "./user-settings.ts";

const WORKSPACE_TOOLS = ["Read", "Write", "Edit", "Glob", "Grep", "Agent", "Bash"];
/** About a second's search. A larger workspace is taken to have a link to a store. */
const MAX_DIRECTORIES = 100_000;
/** The links in /proc lead to every file, and to the environment of each process. */
const PROC = "/proc";
/** A cloud's variables that name a file or a directory of credentials. */
const NAMES_SECRET = /(CREDENTIALS|_FILE|_CONFIG|_CONFIG_DIR|CERTIFICATE_PATH|CLIENT_KEY)$/;

export interface ClaudeAccess extends Access {
  cwd: string;
  home: string;
  /** Our cache, which no remedy may open to writes. */
  cache: string;
  web: boolean;
  hasServers: boolean;
  /** The workspace profile: a fixed set of tools, and none of the user's Claude settings. */
  workspaceTools: boolean;
  /** The tools that the workspace profile offers, beside those of MCP servers. */
  tools: string[];
  /** The permission mode for the level, or else the user's --permission-mode. */
  mode: typeof rows.permissionMode.fallback;
  /** No mode lets Claude write unasked, so it must be held to `read`. */
  isReadOnly: boolean;
  custom: ConfiguredAdapter["customAccess"];
  /** All that Claude adds to the workspace. Those of --allow-write are `writable` in any mode. */
  directories: string[];
  /** What may not be changed. */
  guarded: string[];
  /** What may not even be read. */
  hidden: string[];
  /** The rules of --native-allow-tool and --native-deny-tool. */
  allowed: string[];
  denied: string[];
  /** The deny rules of the user's Claude settings, and ours that name no single path. */
  userDenied: string[];
  ownDenied: string[];
}

export function hasOwnSandbox({ level, isSandboxed }: Access): boolean {
  return level === "workspace" && !isSandboxed;
}

/**
 * `read` is what Claude does in no mode. Its own sandbox holds only commands, so beside that one
 * the file tools need a mode that stops at the workspace.
 */
function chooseMode({ settings, access, env }: AdapterInput): ClaudeAccess["mode"] {
  if (hasOwnSandbox(access)) return "acceptEdits";
  if (access.level) return access.level === "read" ? undefined : "bypassPermissions";
  const mode = settings.get(rows.permissionMode);
  // In our sandbox, nobody is root.
  const isRoot = process.getuid?.() === 0 && !access.isSandboxed;
  if (mode !== "bypassPermissions" || !isRoot || env.IS_SANDBOX === "1") return mode;
  throw settings.reject(
    rows.permissionMode,
    "Claude Code refuses bypassPermissions when it runs as root.",
    "Use --access workspace or --access full in its place, or add --sandbox.",
  );
}

function hasWorkspaceTools({ settings, access }: AdapterInput): boolean {
  // The default profile would load the user's settings, which may grant more than a level.
  if (access.level || settings.get(rows.nativeProfile) === WORKSPACE_PROFILE) return true;
  const row = [rows.addDirs, rows.allowTools].find((each) => settings.get(each).length > 0);
  if (!row) return false;
  const reason = `--${row.flag} needs the ${WORKSPACE_PROFILE} profile.`;
  throw settings.reject(row, reason, `Add --native-profile ${WORKSPACE_PROFILE}.`);
}

/** Who keeps the access, if a mode, a rule or a directory gives more than the level. */
function describeCustom(
  { settings, access }: AdapterInput,
  loaded: UserSettings | undefined,
): ClaudeAccess["custom"] {
  const { level, isSandboxed } = access;
  if (level === "full" || (level && isSandboxed)) return undefined;
  const mode = level ? undefined : (settings.get(rows.permissionMode) ?? loaded?.writingMode);
  if (mode) return describeMode(mode, "bypassPermissions");
  const rules = parseRules([...settings.get(rows.allowTools), ...(loaded?.allow ?? [])]);
  const isBeyond = (tools: string[]): boolean =>
    rules.some(({ tool }) => ![...AGENT_TOOLS, ...tools].includes(tool));
  const grantsMore =
    level === "workspace"
      ? settings.get(rows.addDirs).length > 0 || (!hasProjectRules(settings) && isBeyond(["Bash"]))
      : isBeyond(READING_TOOLS) || loaded?.runsCommands;
  return grantsMore ? "harness" : undefined;
}

function hasProjectRules(settings: AdapterInput["settings"]): boolean {
  return settings.source(rows.allowTools).kind === "project-config";
}

/** Claude checks a link and its target alike. */
function withTargets(paths: readonly string[]): string[] {
  return [...new Set([...paths, ...listRealPaths(paths)])];
}

export function chooseAccess(config: AdapterInput, user: UserSettings): ClaudeAccess {
  const { settings, cwd, env, access } = config;
  const workspaceTools = hasWorkspaceTools(config);
  const mode = chooseMode(config);
  // Our sandbox does not show the user's file.
  const loaded = workspaceTools || access.isSandboxed ? undefined : user;
  const web = settings.get(shared.web);
  const rules = settings.get(rows.allowTools);
  const actualMode = mode ?? loaded?.writingMode;
  return {
    ...access,
    cwd,
    home: homeDirectory(env),
    cache: realDirectory(cacheDirectory(env)) ?? cacheDirectory(env),
    web,
    hasServers: settings.get(shared.mcpConfig) !== undefined,
    workspaceTools,
    tools: web ? [...WORKSPACE_TOOLS, ...WEB_TOOLS] : WORKSPACE_TOOLS,
    mode,
    isReadOnly: !WRITING_MODES.includes(actualMode ?? ""),
    custom: describeCustom(config, loaded),
    directories: [...access.writable, ...resolveDirectories(rows.addDirs, config)],
    readable: withTargets(access.readable),
    guarded:
      actualMode === "bypassPermissions" ? [] : withTargets(settings.paths(general.config, cwd)),
    hidden: [],
    allowed: hasProjectRules(settings) ? scopeProjectRules(rules, cwd) : [...rules],
    denied: [...settings.get(rows.denyTools)],
    userDenied: user.deny,
    ownDenied: [],
  };
}

/** An added directory counts as the workspace. */
export function isInWorkspace(path: string, { cwd, directories }: ClaudeAccess): boolean {
  return isWithinAny([cwd, ...directories], path);
}

export function warnOfAccess(access: ClaudeAccess): Warning[] {
  const { allowed, denied, writable, hasServers, tools } = access;
  const found: Warning[] = [];
  for (const rule of denied.filter((each) => each.startsWith("Write("))) {
    const better = rule.replace("Write", "Edit");
    const message = `Claude ignores the deny rule ${rule}. ${better} covers every write.`;
    if (!denied.includes(better)) found.push({ code: "RULE_IGNORED", message });
  }
  for (const tool of new Set(parseRules(allowed).map(({ tool }) => tool))) {
    const isMcp = tool.startsWith("mcp__");
    if ([...tools, ...AGENT_TOOLS].includes(tool) || (hasServers && isMcp)) continue;
    const option = WEB_TOOLS.includes(tool) ? "--web" : isMcp && "--mcp-config";
    const start = option ? `Add ${option}, or remove` : `${didYouMean(tool, tools)}Remove`;
    const message = `A rule allows ${tool}, but the agent is offered only ${tools.join(", ")}. ${start} the rule.`;
    found.push({ code: "TOOL_NOT_OFFERED", message });
  }
  const isUnnamed = !access.level && !access.custom && allowed.length + writable.length === 0;
  return isUnnamed ? [...found, warnOfRefusedWrites("Claude")] : found;
}

/** The targets of the links below each root, kept since a run plans its launch more than once. Undefined for a tree past the limit. */
const knownTargets = new Map<string, string[] | undefined>();

function listLinkTargets(root: string): string[] | undefined {
  let directories = 0;
  const enters = (name: string): boolean => name !== ".git" && ++directories <= MAX_DIRECTORIES;
  const links = listLinksIn(root, Infinity, enters);
  if (directories > MAX_DIRECTORIES) return undefined;
  const targets = links.flatMap((link) => findRealPath(encodePath(link)) ?? []);
  return [...new Set(targets)].filter((target) => !isWithin(root, target));
}

/** Whether a link in this directory may lead into one of the stores, or to a directory above one. */
function linksToStore(root: string, stores: readonly string[]): boolean {
  const closed = [PROC, "/dev/fd", ...stores];
  const exposes = (target: string): boolean =>
    isWithinAny(closed, target) || closed.some((store) => isWithin(target, store));
  return knownTargets.getOrInsertComputed(root, listLinkTargets)?.some(exposes) ?? true;
}

/**
 * What holds Claude to `read`. Nothing outside the `open` directories can be read unasked, so a
 * store there needs no rule against the file that --allow-read names in it.
 */
function keepToReading(config: AdapterInput, access: ClaudeAccess): ClaudeAccess {
  const { cwd, directories, readable, writable, allowed } = access;
  const open = [cwd, ...directories, ...readable];
  const hidden = [...listHomeCredentials(config.env), ...listLoginFiles(config)].filter(
    (store) =>
      !readable.includes(store) &&
      (isWithinAny(open, store) || !open.some((path) => isWithin(store, path))),
  );
  const runsCommands = parseRules(allowed).some(({ tool }) => tool === "Bash");
  // Claude runs `cat *.md` and `grep -R` unasked in an open directory, and looks neither at what
  // they will find nor where links lead.
  const exposesStore =
    !runsCommands &&
    (hidden.some((store) => isWithinAny(open, store)) ||
      (!access.isSandboxed && linksToStore(cwd, hidden)));
  const projectEdits =
    hasProjectRules(config.settings) && allowed.some((rule) => /^Edit/.test(rule));
  const settingsFiles = (projectEdits ? [cwd, ...writable] : writable).map((root) =>
    writePathRule("Edit", root, "**/.prose"),
  );
  return { ...access, hidden, ownDenied: [...(exposesStore ? ["Bash"] : []), ...settingsFiles] };
}

/** Denies edits to our cache only where writes could reach it, since that also stops `cp` from it. */
function guardCache(cache: string | undefined, access: ClaudeAccess): string[] {
  if (!cache || access.mode === "bypassPermissions" || isWithin(cache, access.cwd)) return [];
  const overlaps = (root: string): boolean => isWithin(root, cache) || isWithin(cache, root);
  // On the default profile, the user's own settings may add any directory.
  const exposed = !access.workspaceTools || [access.cwd, ...access.directories].some(overlaps);
  return exposed ? [cache] : [];
}

/** The login's files and the cloud's, which may lie even in the workspace. */
function listSecretFiles(config: AdapterInput, { route }: LaunchRequest): string[] {
  const certificate = { CLIENT_KEY: config.env.CLAUDE_CODE_CLIENT_KEY };
  const named = Object.entries({ ...route.variables, ...certificate }).flatMap(([name, value]) =>
    value && NAMES_SECRET.test(name) ? resolve(config.cwd, value) : [],
  );
  return [...listLoginFiles(config), ...listRealPaths(named)];
}

/** Adds what is looked up only at launch. The file tools get the same paths as Claude's own sandbox. */
export function completeAccess(
  config: AdapterInput,
  chosen: ClaudeAccess,
  request: LaunchRequest,
): ClaudeAccess {
  const { libraries, reach } = request;
  const access = chosen.isReadOnly ? keepToReading(config, chosen) : chosen;
  const caches = libraries.flatMap(({ cache }) => guardCache(cache, access));
  const libraryPaths = libraries.map(({ directory }) => directory);
  const secrets = reach ? [...listSecretFiles(config, request), ...reach.hidden] : [];
  return {
    ...access,
    readable: [...new Set([...access.readable, ...libraryPaths, ...(reach?.readable ?? [])])],
    guarded: [...new Set([...access.guarded, ...caches, ...(reach?.guarded ?? [])])],
    hidden: [...new Set([...access.hidden, ...secrets])],
  };
}

/** The rules that cover these paths, and all that is below them. */
function cover(tool: "Read" | "Edit", paths: readonly string[]): string[] {
  return paths.map((path) => writePathRule(tool, path, realDirectory(path) && "**"));
}

/** The rules that go in `--settings`. */
export function listRules(
  access: ClaudeAccess,
  servers: readonly string[],
): Record<"allow" | "deny", string[]> {
  const allow = [
    ...access.allowed.filter((rule) => !fitsInFlag(rule)),
    // Rules, since --add-dir would let acceptEdits change what is only to be read.
    ...cover("Read", access.readable),
    // A link is followed only if it has a rule, as its target does.
    ...cover("Read", access.readable.length > 0 ? [access.cwd] : []),
    ...cover("Edit", access.writable),
    // This rule goes in one --settings with the sandbox, so that Claude takes both or neither.
    ...(hasOwnSandbox(access) ? ["Bash"] : []),
    ...(access.web ? WEB_TOOLS : []),
    ...servers.map((name) => `mcp__${name}`),
  ];
  const deny = [
    ...access.userDenied,
    ...cover("Read", access.hidden),
    ...cover("Edit", [...access.hidden, ...access.guarded]),
    ...access.ownDenied,
  ];
  return { allow, deny };
}
