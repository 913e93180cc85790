// Checks the settings for Claude Code, and plans its launch: arguments, variables and private files.

import { existsSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { RunnerError } from "../../contract/errors.ts";
import type { ReportFields, Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import { general, shared } from "../../contract/settings.ts";
import { homeDirectory, pickVariables } from "../../platform/environment.ts";
import { readWholeLines, writeTexts } from "../../platform/large-files.ts";
import {
  type AdapterInput,
  type ConfiguredAdapter,
  describeEndpoints,
  type Launch,
  type LaunchRequest,
  option,
} from "../adapter.ts";
import { type Payer, type Route, withoutV1, withV1 } from "../auth/profile.ts";
import { formatHeaders } from "../auth/route.ts";
import { precedes } from "../install/versions.ts";
import {
  type ClaudeAccess,
  chooseAccess,
  completeAccess,
  hasOwnSandbox,
  listRules,
  warnOfAccess,
} from "./access.ts";
import { checkOwnSandbox, planOwnSandbox } from "./own-sandbox.ts";
import { fitsInFlag, WEB_TOOLS } from "./rules.ts";
import {
  MODEL_ALIASES,
  OWN_MODELS,
  profiles,
  WORKSPACE_PROFILE,
  withoutContextSuffix,
} from "./settings.ts";
import {
  linkUserSettings,
  locateUserDirectory,
  readUserSettings,
  reviewLoadedSettings,
  warnOfSkippedGateway,
} from "./user-settings.ts";

const { apiKey, authToken, foundry, vertex } = profiles;

/** The oldest version known to read the subagents' prompt from a file. */
const SUBAGENT_FILE_SINCE = "2.1.358";
const BARE_TOOLS = ["Bash", "Edit", "Read"];
/** Claude refuses a budget of nothing. */
const LEAST_BUDGET_DOLLARS = 1e-6;
/** With these entries in a resumed history, later versions would report the whole conversation's cost. */
const SAVED_COST = /(?<=^|\n)\{"type":"cost-state"[^\n]*\n/g;

/** Keeps the instructions, hooks, skills and servers of the workspace and the user out of the run. */
function planIsolation(
  { env }: AdapterInput,
  { mcpEndpoints, directory, remainingMs }: LaunchRequest,
): Pick<Launch, "args" | "env" | "files"> & { settings: object } {
  if (mcpEndpoints.length === 0) return { args: ["--safe-mode"], env: {}, files: {}, settings: {} };
  // Safe mode would drop our servers too, so its parts are turned off one by one.
  const file = join(directory.path, "mcp.json");
  return {
    args: ["--mcp-config", file, "--strict-mcp-config", "--disable-slash-commands"],
    env: {
      CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1",
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
      // Claude would give up on a call after five minutes without progress.
      CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT: String(remainingMs),
      // Claude logs each server in the cache that it starts with. The settings below give commands the user's cache.
      XDG_CACHE_HOME: join(directory.path, "cache"),
    },
    files: { [file]: JSON.stringify(describeEndpoints(mcpEndpoints)) },
    settings: {
      disableAllHooks: true,
      outputStyle: "default",
      env: { XDG_CACHE_HOME: env.XDG_CACHE_HOME ?? join(homeDirectory(env), ".cache") },
    },
  };
}

/** Outside safe mode, Claude loads the user's subagents along with the user's settings. */
function warnOfUserAgents(config: AdapterInput, { hasServers }: ClaudeAccess): Warning[] {
  if (!hasServers || isSelfContained(config.payer)) return [];
  const agents = join(locateUserDirectory(config), "agents");
  const message = `Under --mcp-config, Claude also loads the subagents in ${agents}. --native-profile ${WORKSPACE_PROFILE} leaves them out.`;
  return existsSync(agents) ? [{ code: "AMBIENT_SETTINGS", message }] : [];
}

/**
 * Claude saves a new conversation in the user's own directory, but appends to any file that it
 * resumes. So even a first turn resumes a file, whose one entry the model never sees.
 */
function startHistory(sessionId: string, cwd: string): string {
  const kind = { type: "system", subtype: "informational", level: "info", isMeta: true };
  const place = { uuid: crypto.randomUUID(), parentUuid: null, isSidechain: false, sessionId, cwd };
  return `${JSON.stringify({ ...kind, content: "", ...place, timestamp: new Date() })}\n`;
}

/** Only a history has a subagent's whole usage, so under a cap on tokens Claude must keep one, and copy it to stdout. */
function planHistory(
  { history: kept, keepsCaps, directory }: LaunchRequest,
  cwd: string,
): Pick<Launch, "args" | "files"> {
  const mirror = keepsCaps.includes("tokens") ? ["--session-mirror"] : [];
  if (!kept && mirror.length === 0) return { args: ["--no-session-persistence"], files: {} };
  const history = kept ?? { directory: directory.path, file: undefined };
  const id = crypto.randomUUID();
  const file = history.file ?? join(history.directory, `${id}.jsonl`);
  const files = history.file ? {} : { [file]: startHistory(id, cwd) };
  return { args: ["--resume", file, ...mirror], files };
}

function dropSavedCosts(file: string): void {
  const texts = readWholeLines(file).map((text) => text.replace(SAVED_COST, ""));
  writeTexts(dirname(file), texts, () => basename(file));
}

/** A key or a bearer token needs nothing of the user's Claude directory, whose stored key would be sent too. */
function isSelfContained({ profile }: Payer): boolean {
  return profile === apiKey || profile === authToken;
}

function hasPrivateConfig(payer: Payer, access: ClaudeAccess): boolean {
  return (access.workspaceTools || access.web) && isSelfContained(payer);
}

/** Claude refuses a resource beside a URL, and retries for minutes with neither. */
function addressFoundry({ providerUrl, variables }: Route): Launch["env"] {
  if (providerUrl) return { ANTHROPIC_FOUNDRY_RESOURCE: undefined };
  if (variables.ANTHROPIC_FOUNDRY_RESOURCE?.trim()) return {};
  throw new RunnerError("CONFIG_INVALID", {
    reason: `The auth profile ${foundry.id} has no address.`,
    source: "ANTHROPIC_FOUNDRY_RESOURCE",
    action: "Set ANTHROPIC_FOUNDRY_RESOURCE or ANTHROPIC_FOUNDRY_BASE_URL, or pass --provider-url.",
  });
}

function listRouteVariables(payer: Payer, route: Route): Launch["env"] {
  const { profile } = payer;
  const env: Launch["env"] = { ANTHROPIC_CUSTOM_HEADERS: formatHeaders(route.headers) };
  if (route.meter?.isVendor) {
    // At another address than Anthropic's, Claude would shrink its context window and cache less.
    env._CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL = "1";
    // Taking the meter's token for a key, Claude would wait seconds for Anthropic to accept it.
    const token = route.variables.ANTHROPIC_API_KEY;
    if (token) Object.assign(env, { ANTHROPIC_API_KEY: undefined, ANTHROPIC_AUTH_TOKEN: token });
  }
  if (profile.cloudSwitch) env[profile.cloudSwitch] = "1";
  const variable = profile.providerUrl?.variable;
  // Claude adds /v1 itself, except on Vertex.
  if (variable && route.providerUrl)
    env[variable] = (profile === vertex ? withV1 : withoutV1)(route.providerUrl);
  return profile === foundry ? { ...env, ...addressFoundry(route) } : env;
}

/** Claude would retry a request after three to ten minutes of silence. The user's own limits stay. */
function listWaitVariables(env: Environment, remainingMs: number): Launch["env"] {
  const limit = String(remainingMs);
  const hasStreamLimit = Object.keys(env).some((name) => name.startsWith("CLAUDE_STREAM_"));
  const defaults = {
    API_TIMEOUT_MS: limit,
    CLAUDE_STREAM_IDLE_TIMEOUT_MS: limit,
    CLAUDE_ASYNC_AGENT_STALL_TIMEOUT_MS: limit,
    // This turns off the five minutes of Claude's runtime, which no other variable can raise.
    API_FORCE_IDLE_TIMEOUT: "0",
    // The watchdog on bytes would cut any limit down to half an hour.
    ...(!hasStreamLimit && { CLAUDE_ENABLE_BYTE_WATCHDOG: "0" }),
  };
  return { ...defaults, ...pickVariables(env, Object.keys(defaults)) };
}

/** `more` is merged with the rules, since Claude takes only one --settings. */
function listPermissionArguments(access: ClaudeAccess, servers: string[], more: object): string[] {
  const permissions = listRules(access, servers);
  const settings = JSON.stringify({
    ...(permissions.allow.length + permissions.deny.length > 0 && { permissions }),
    // In plan mode a second model would decide which commands run, and let some of them write.
    ...(access.mode === "plan" && { useAutoModeDuringPlan: false }),
    // Before a fetch, Claude would ask Anthropic about the host. In a sandbox, the user has chosen it.
    ...(access.web && access.isSandboxed && { skipWebFetchPreflight: true }),
    ...more,
  });
  return [
    // A project's settings can redirect the key or run a helper, so no route loads them.
    ...["--setting-sources", access.workspaceTools ? "" : "user"],
    ...(access.workspaceTools ? ["--tools", access.tools.join(",")] : []),
    ...option("--permission-mode", access.mode),
    ...(settings === "{}" ? [] : ["--settings", settings]),
    ...access.directories.flatMap((directory) => ["--add-dir", directory]),
    ...access.allowed.filter(fitsInFlag).flatMap((rule) => ["--allowedTools", rule]),
    ...access.denied.flatMap((rule) => ["--disallowedTools", rule]),
  ];
}

function planLaunch(config: AdapterInput, chosen: ClaudeAccess, request: LaunchRequest): Launch {
  const { settings, payer } = config;
  const { reach, route, budgetDollars, answerSchema } = request;
  const access = completeAccess(config, chosen, request);
  const sandbox = reach && planOwnSandbox(config, access, request, reach);
  const kernelFile = join(request.directory.path, "kernel.md");
  const configDirectory = join(request.directory.path, "claude");
  const privateConfig = hasPrivateConfig(payer, access);
  const isBare = isSelfContained(payer) && !access.workspaceTools;
  // Bare mode has no web tools. A private directory with the user's settings stands in for it.
  const bare = access.web ? ["--tools", [...BARE_TOOLS, ...WEB_TOOLS].join(",")] : ["--bare"];
  const [isolation, history] = [planIsolation(config, request), planHistory(request, config.cwd)];
  const budget =
    budgetDollars === undefined ? undefined : Math.max(budgetDollars, LEAST_BUDGET_DOLLARS);
  const subagentPrompt = precedes(request.admitted.version, SUBAGENT_FILE_SINCE)
    ? ["--append-subagent-system-prompt", request.instructions]
    : ["--append-subagent-system-prompt-file", kernelFile];
  const servers = request.mcpEndpoints.map(({ name }) => name);
  return {
    args: [
      ...isolation.args,
      ...listPermissionArguments(access, servers, { ...isolation.settings, ...sandbox?.settings }),
      ...["--print", "--output-format", "stream-json", "--verbose", "--include-partial-messages"],
      ...[...history.args, "--append-system-prompt-file", kernelFile],
      // Bare mode has no Agent tool.
      ...(isBare ? bare : subagentPrompt),
      ...option("--model", settings.get(general.model)),
      ...option("--max-budget-usd", budget),
      ...option("--json-schema", answerSchema && JSON.stringify(answerSchema.schema)),
      ...option("--max-turns", settings.get(shared.nativeMaxTurns)),
    ],
    env: {
      // Besides telemetry, this variable drops a billed request for a session title.
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      // A refusal to start then comes as a result with a name, and not only as words on stderr.
      CLAUDE_CODE_STARTUP_FAILURE_RESULTS: "1",
      // Claude would still ask before `cd build && rm -rf *`. Outside our sandbox, that check stays.
      ...(access.level === "workspace" &&
        access.isSandboxed && { CLAUDE_CODE_EVEN_MORE_DANGEROUSLY_SKIP_PERMISSIONS: "1" }),
      // As root, Claude otherwise refuses to skip its prompts.
      ...(access.level === "full" && { IS_SANDBOX: "1" }),
      ...isolation.env,
      ...sandbox?.env,
      ...listWaitVariables(config.env, request.remainingMs),
      ...listRouteVariables(payer, route),
      ...(privateConfig && { CLAUDE_CONFIG_DIR: configDirectory }),
    },
    directories: privateConfig ? [configDirectory] : [],
    files: {
      [kernelFile]: request.instructions,
      ...isolation.files,
      ...history.files,
      ...sandbox?.files,
    },
    placeholders: sandbox?.placeholders,
    prepare(): void {
      if (request.history?.file) dropSavedCosts(request.history.file);
      if (isBare && privateConfig) linkUserSettings(config, configDirectory);
    },
    createSession: async () =>
      new (await import("./session.ts")).ClaudeSession({
        input: request.input,
        access,
        servers,
        profileKind: payer.profile.kind,
        mustUseKey: privateConfig && payer.profile === apiKey && !route.meter?.isVendor,
      }),
  };
}

function describeConfiguration(payer: Payer, access: ClaudeAccess): ReportFields {
  if (!access.workspaceTools) return {};
  return {
    nativeConfiguration: {
      profile: WORKSPACE_PROFILE,
      toolsRequested: access.tools,
      additionalDirectories: access.directories,
      allowedToolRules: access.allowed,
      deniedToolRules: access.denied,
      permissionMode: access.mode ?? null,
      authProfile: payer.profile.id,
      configOwnership: hasPrivateConfig(payer, access) ? "runner-private" : "native-auth-store",
      observed: null,
    },
  };
}

export function configure(config: AdapterInput): ConfiguredAdapter {
  const user = readUserSettings(config);
  const access = chooseAccess(config, user);
  if (hasOwnSandbox(access)) checkOwnSandbox(config);
  const warnings = access.workspaceTools
    ? warnOfSkippedGateway(user, config.payer)
    : [...reviewLoadedSettings(user, config), ...warnOfUserAgents(config, access)];
  const model = withoutContextSuffix(config.settings.get(general.model) ?? "");
  return {
    warnings: [...warnOfAccess(access), ...warnings],
    // Only Claude knows what an alias stands for.
    wireModel: model && !MODEL_ALIASES.includes(model) ? model : undefined,
    // A key may lead to any model. A login or a cloud serves only Claude's, under whatever name.
    ownPrices: config.payer.profile.provider ? OWN_MODELS : /^/,
    onlyPlans: access.mode === "plan",
    customAccess: access.custom,
    needsReach: hasOwnSandbox(access),
    usesBubblewrap: hasOwnSandbox(access) && process.platform === "linux",
    extraDirectories: access.directories,
    reportFields: () => describeConfiguration(config.payer, access),
    planLaunch: (request) => planLaunch(config, access, request),
  };
}
