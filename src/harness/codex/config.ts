// Codex's home and config for a run: its provider, its tools, and what it must not load. A private
// home keeps the run's history out of the user's. `--ephemeral` would too, but it breaks
// spawn_agent's forks: https://github.com/openai/codex/issues/41474.

import { rmSync, symlinkSync } from "node:fs";
import { join, resolve } from "node:path";
import type { Warning } from "../../contract/result.ts";
import { shared } from "../../contract/settings.ts";
import { homeDirectory } from "../../platform/environment.ts";
import { listAncestors, listRealPaths, readTextIfAny } from "../../platform/paths.ts";
import type { AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { OPENAI } from "../auth/profile.ts";
import { stowHeaders } from "../auth/route.ts";
import { precedes } from "../install/versions.ts";
import { apiKey, codexSettings as rows } from "./settings.ts";
import { composeLogFilter, LOGGED_OUTPUT_BYTES } from "./tool-log.ts";

type ConfigValue =
  string | boolean | number | readonly string[] | { readonly [key: string]: ConfigValue };

type Config = Readonly<Record<string, ConfigValue | undefined>>;

const LOGIN_FILE = "auth.json";
/** Where in its home Codex puts the programs that its commands need, such as apply_patch. */
export const HELPERS = "tmp";
/** Codex cuts output at 10,000 tokens even if the model asks for more, as a long file needs. */
const LIBRARY_OUTPUT_TOKENS = 32_000;
const MCP_TOKEN_VARIABLE = "OPENPROSE_MCP_TOKEN";
/** The variables that Codex must keep from its commands. */
const KEPT_VARIABLES = [
  ...["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"],
  ...["OPENPROSE_HEADER_*", MCP_TOKEN_VARIABLE, "RUST_LOG"],
];
/** A line above the first table that sends Codex to another provider than OpenAI. */
const CHOOSES_GATEWAY = /^\s*(model_provider(?!\s*=\s*["']openai["'])|openai_base_url)\s*=/m;

export function locateUserHome({ cwd, env }: AdapterInput): string {
  return resolve(cwd, env.CODEX_HOME || join(homeDirectory(env), ".codex"));
}

/** The real path of the user's login, if it is in a file. */
export function findLogin(config: AdapterInput): string[] {
  return listRealPaths([join(locateUserHome(config), LOGIN_FILE)]);
}

/** Codex saves a refreshed token through the link, so the login never has a second copy. */
export function linkLogin(home: string, config: AdapterInput): void {
  rmSync(join(home, LOGIN_FILE), { force: true });
  symlinkSync(join(locateUserHome(config), LOGIN_FILE), join(home, LOGIN_FILE));
}

/** A login that is in no file, as in a keyring, can be reached only from the user's own home. */
export function needsUserHome(config: AdapterInput): boolean {
  return config.payer.profile.kind === "login" && findLogin(config).length === 0;
}

/** Codex silently takes a value that is not valid TOML as literal text, escapes and all. */
function toToml(value: ConfigValue): string {
  if (typeof value !== "object" || Array.isArray(value)) {
    // JSON and TOML agree, except that TOML must escape DEL.
    return JSON.stringify(value).replaceAll("\u007f", "\\u007f");
  }
  const members = Object.entries(value).map(
    ([key, member]) => `${/^\w+$/.test(key) ? key : toToml(key)}=${toToml(member)}`,
  );
  return `{${members.join(",")}}`;
}

/** `-c key=value` for each config value that is set. */
export function toOverrides(config: Config): string[] {
  return Object.entries(config).flatMap(([key, value]) =>
    value === undefined ? [] : ["-c", `${key}=${toToml(value)}`],
  );
}

/** Keeps the instructions and settings of the repository and the user out of the run. */
function excludeAmbient(config: AdapterInput, version: string): Config {
  const { cwd, env } = config;
  // 0.149 trusts a writable repository that is not marked untrusted, and would load its settings
  // and rules. Later versions refuse every command in an untrusted one.
  const wouldTrust = precedes(version, "0.150.0");
  const untrusted = listAncestors(cwd).map((path) => [path, { trust_level: "untrusted" }]);
  return {
    project_doc_max_bytes: 0,
    "skills.include_instructions": false,
    // Codex would unpack its skills, 85 files, into every new home.
    // In the user's own home, false would remove them.
    "skills.bundled.enabled": needsUserHome(config) ? undefined : false,
    projects: wouldTrust ? Object.fromEntries(untrusted) : undefined,
    "shell_environment_policy.exclude": KEPT_VARIABLES,
    // Our RUST_LOG is for Codex alone. Its commands get the user's.
    "shell_environment_policy.set.RUST_LOG": env.RUST_LOG,
    // A login shell would rebuild PATH from the system's profile, and lose the caller's tools.
    allow_login_shell: false,
    // The shell snapshot would hand the key back to commands.
    "features.shell_snapshot": false,
    // Plugins and analytics each hold up the exit for five seconds on a closed network.
    "features.plugins": false,
    "analytics.enabled": false,
  };
}

function describeServers({ mcpEndpoints, remainingMs }: LaunchRequest): Config {
  const servers = mcpEndpoints.map(({ name, url }) => [
    `mcp_servers.${name}`,
    {
      url,
      bearer_token_env_var: MCP_TOKEN_VARIABLE,
      // Otherwise Codex asks the model before it has the tools, and then fails each call.
      required: true,
      default_tools_approval_mode: "approve",
      tool_timeout_sec: Math.ceil(remainingMs / 1000),
    },
  ]);
  return Object.fromEntries(servers);
}

/** Codex's built-in provider ignores OPENAI_API_KEY, so the key gets a provider of its own. */
function describeProvider({ route, remainingMs }: LaunchRequest, web: boolean): Config {
  const { variableByHeader } = stowHeaders(route.headers);
  // Codex joins the parameters of a query without encoding them, so they stay as they were written.
  const query = [...route.query.matchAll(/([^&=]+)=?([^&]*)/g)].map((pair) => pair.slice(1));
  return {
    model_provider: "prose",
    "model_providers.prose": {
      name: "prose",
      base_url: route.providerUrl ?? `${OPENAI.url}/v1`,
      env_key: "OPENAI_API_KEY",
      wire_api: "responses",
      // Codex would retry a reply after five minutes with no event, and a ping is none.
      stream_idle_timeout_ms: remainingMs,
      // The newer models search through a tool that Codex offers only on a provider that says so.
      ...(web && { supports_standalone_web_search: true }),
      ...(route.query && { query_params: Object.fromEntries(query) }),
      ...(Object.keys(route.headers).length > 0 && { env_http_headers: variableByHeader }),
    },
  };
}

export function listConfigArguments(config: AdapterInput, request: LaunchRequest): string[] {
  const { settings, payer } = config;
  const web = settings.get(shared.web);
  return toOverrides({
    approval_policy: settings.get(rows.approvalPolicy),
    model_reasoning_effort: settings.get(rows.reasoningEffort),
    tool_output_token_limit: request.libraries.length > 0 ? LIBRARY_OUTPUT_TOKENS : undefined,
    developer_instructions: request.instructions,
    "otel.tool_result.max_bytes": LOGGED_OUTPUT_BYTES,
    web_search: web ? "live" : undefined,
    ...excludeAmbient(config, request.admitted.version),
    ...describeServers(request),
    ...(payer.profile === apiKey && describeProvider(request, web)),
  });
}

/** `home` is the private one, if there is one. */
export function listConfigVariables(
  { env }: AdapterInput,
  { route, mcpEndpoints }: LaunchRequest,
  home: string | undefined,
): Launch["env"] {
  return {
    ...(home && { CODEX_HOME: home, CODEX_SQLITE_HOME: undefined }),
    ...stowHeaders(route.headers).env,
    OPENAI_API_KEY: route.variables.OPENAI_API_KEY ?? route.variables.CODEX_API_KEY,
    CODEX_API_KEY: undefined,
    [MCP_TOKEN_VARIABLE]: mcpEndpoints[0]?.token,
    RUST_LOG: composeLogFilter(env.RUST_LOG),
  };
}

/** A run leaves out the user's config.toml, and so the gateway that plain `codex` would use. */
export function warnOfSkippedGateway(config: AdapterInput): Warning[] {
  const path = join(locateUserHome(config), "config.toml");
  if (config.payer.providerUrl) return [];
  const [topLevel = ""] = readTextIfAny(path).split(/^\s*\[/m, 1);
  const key = CHOOSES_GATEWAY.exec(topLevel)?.[1];
  const message = `${path} sets ${key}, but this run leaves that file out and calls OpenAI. Choose a gateway with --auth-profile ${apiKey.id} and --provider-url.`;
  return key ? [{ code: "USER_GATEWAY_SKIPPED", message }] : [];
}
