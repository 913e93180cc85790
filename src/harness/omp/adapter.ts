// Plans the launch of OMP: its options, its variables and the files of the private directory.
// It reads ~/.env and the history to resume.

import { existsSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { RunnerError } from "../../contract/errors.ts";
import type { Environment } from "../../contract/runner.ts";
import { shared } from "../../contract/settings.ts";
import { homeDirectory } from "../../platform/environment.ts";
import { readTextIfAny } from "../../platform/paths.ts";
import {
  type Adapter,
  describeEndpoints,
  type Launch,
  type LaunchRequest,
  option,
} from "../adapter.ts";
import { ANTHROPIC, OPENAI, type Route, withoutV1 } from "../auth/profile.ts";
import type { Model } from "../provider-model.ts";
import {
  createRpcAdapter,
  listRouteVariables,
  type RpcSetup,
  writeModelsFile,
} from "../rpc/adapter.ts";
import { OmpSession, toPrefix } from "./session.ts";
import WATCHER from "./watcher.mjs" with { type: "text" };

/**
 * Where OMP looks for instructions, rules, settings, hooks, tools and MCP servers. `omp-plugins`
 * stays on for the subagents' rule: under `--no-extensions` it reads only the package that we name.
 */
const DISCOVERY_SOURCES = [
  ...["native", "agent-plugins", "agents", "agents-md", "mcp-json", "ssh-json"],
  ...["claude", "claude-md", "claude-plugins", "cline", "codex", "cursor", "gemini", "github"],
  ...["opencode", "vscode", "windsurf", "builtin-defaults"],
  ...["custom-context", "skillshare", "ssh-config"],
];

/** At every start, OMP would ask the usual ports of these servers for their models. */
const LOCAL_SERVERS = ["ollama", "llama.cpp", "lm-studio"];

/** The settings that outrank the user's and the workspace's. OMP takes JSON for YAML. */
function writeOverlay({ provider }: Model, web: boolean): string {
  return JSON.stringify({
    // One list names both kinds of provider, and a few names are of both kinds.
    disabledProviders: [...DISCOVERY_SOURCES, ...LOCAL_SERVERS].filter((id) => id !== provider),
    // The user's own list could disable the rule that gives subagents the kernel.
    ttsr: { disabledRules: [] },
    retry: { enabled: false, modelFallback: false },
    // Each of these lets the agent stop and go on later. OMP 19 has no switch for the first two.
    async: { enabled: false, widgets: false },
    bash: { autoBackground: { enabled: false } },
    todo: { reminders: false },
    // Both are on unless the user's or the workspace's settings say otherwise.
    ...(web && { web_search: { enabled: true }, fetch: { enabled: true } }),
    // OMP would send reports about tools to OMP's makers.
    dev: { autoqa: false },
    // These, and a job's widget, make paid requests that OMP's records leave out.
    providers: { cacheWarming: "off" },
    media: { enabled: false },
    features: { yieldToAsk: "off" },
    task: {
      completionProbe: false,
      // Any other OMP of this user could send the agent messages.
      crossInstance: false,
      // A subagent would start before the call that it belongs to.
      speculativeLaunch: false,
      // OMP 19 would let no subagent start another.
      maxRecursionDepth: 2,
    },
    // OMP would take its own small questions to other providers.
    models: { noJudge: true, noSpotlight: true },
    // OMP would drop a server that it has a tool for, and hide the tools' names of a large one.
    mcp: { builtinTransforms: false, namespaceThreshold: 0, shared: false },
  });
}

/** The hosts at which OMP expects a local server. */
const LOCAL_HOST =
  /^(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\]|.*\.local)$|^(10|192\.168|172\.(1[6-9]|2\d|3[01]))\./;

/** From GPT-5.6 on, OMP tells OpenAI where a cached prompt ends. */
const MARKS_CACHE = /^gpt-(5\.([6-9]|\d\d)|[6-9])/;

/** OMP lifts its own limit on a reply for these models, at any host. */
const TAKES_LONG_REPLIES = /kimi|glm|deepseek.*flash/i;

/** With `officialEndpoint` too, OMP would refuse eager streaming at the meter's address. */
const AT_ANTHROPIC = {
  supportsEagerToolInputStreaming: true,
  supportsLongCacheRetention: true,
  signingEndpoint: true,
  replayUnsignedThinking: false,
};

/**
 * OMP judges a provider by its host, so it would take the meter for a local model's server.
 * The `compat` settings of its models file put back what it would send to the provider itself.
 */
function chooseCompat(model: Model, { meter }: Route): object | undefined {
  if (!meter) return undefined;
  const { origin, hostname } = new URL(meter.upstreamUrl);
  if (origin === ANTHROPIC.url) return AT_ANTHROPIC;
  if (LOCAL_HOST.test(hostname)) return undefined;
  const isOpenAi = origin === OPENAI.url;
  return {
    // OMP then chains its requests, in place of sending the whole conversation each time.
    ...(isOpenAi && { officialEndpoint: true }),
    ...(isOpenAi &&
      MARKS_CACHE.test(model.id) && {
        supportsPromptCacheBreakpoints: true,
        promptCacheBreakpointTtl: "30m",
      }),
    // OMP 19 would ask for a reply as long as the whole window, which a provider refuses.
    ...(!TAKES_LONG_REPLIES.test(model.id) && { clampOutputToModelMax: false }),
    replayReasoningContent: false,
    qwenPreserveThinking: false,
    qwenTemplateReasoningEffort: false,
    // OMP would simplify schemas for llama.cpp. Kimi's models have a flavor of their own everywhere.
    ...(!/kimi|moonshot/i.test(model.id + hostname) && { toolSchemaFlavor: null }),
  };
}

/** The main agent is left out, since it has the instructions appended. */
const FRONT_MATTER = '---\nalwaysApply: true\nagents: ["!main"]\n---\n';

/** OMP hands its subagents no appended prompt, but it does hand them its rules. */
function writeSubagentRule({ instructions, admitted }: LaunchRequest): string {
  if (!admitted.version.startsWith("18.")) return FRONT_MATTER + instructions;
  // OMP 18 deletes a rule's HTML comments in one pass, so an empty one inside each opener saves them.
  return FRONT_MATTER + instructions.replaceAll("<!--", "<<!---->!--");
}

const SAVED_IMAGE = /\{"type":"image"[^{}]*"blob:sha256:([0-9a-f]{64})"[^{}]*\}/g;
const NOTE = JSON.stringify({
  type: "text",
  text: "[An image of an earlier run, which was not kept.]",
});

/**
 * OMP saves an image in its store, and only a reference in the conversation. A private store goes
 * with its run, and OMP would then send the bare reference, which the provider refuses.
 */
function dropLostImages(file: string, store: string): string {
  return readFileSync(file, "utf8").replace(SAVED_IMAGE, (image, digest) =>
    existsSync(join(store, "blobs", digest)) ? image : NOTE,
  );
}

function writeServersFile({ mcpEndpoints, remainingMs }: LaunchRequest): string | undefined {
  const twins = [...Map.groupBy(mcpEndpoints, (one) => toPrefix(one)).values()].find(
    (alike) => alike.length > 1,
  );
  if (twins) {
    throw new RunnerError("CONFIG_INVALID", {
      reason: `OMP cannot tell the MCP servers ${twins.map(({ name }) => name).join(" and ")} apart.`,
      action: "Give them names that differ in their letters.",
    });
  }
  const file = describeEndpoints(mcpEndpoints, { timeout: remainingMs });
  return mcpEndpoints.length > 0 ? JSON.stringify(file) : undefined;
}

const ASSIGNMENT = /^\s*(?:export\s+)?([A-Za-z_]\w*)\s*[=:]/;

/** OMP trims these before use, so a space keeps the file's value out and still means unset. */
const MASKABLE = /_(API_KEY|OAUTH_TOKEN|BASE_URL|CUSTOM_HEADERS)$/;

/** These reroute requests or replace the store, and a space is not known to turn them off. */
const REROUTING =
  /^((HTTPS?|ALL)_PROXY$|NODE_(TLS_|EXTRA_CA_)|CLAUDE_CODE_(USE|CLIENT)_|(PI|OMP)_(AUTH_|CONFIG_|PROXY|PROFILE$|CODING_AGENT_DIR$))/i;

/** The runner sets these after the adapter has planned. */
const RUNNERS_OWN = /^(TMPDIR$|NO_PROXY$|OPENPROSE_)/i;

/** By provider, variables that would replace the credential for its models. No mask works. */
const CLOUD_CREDENTIALS = new Map([
  ["amazon-bedrock", /^AWS_/],
  ["google-vertex", /^(GOOGLE|GCLOUD|GCP|CLOUDSDK|VERTEX)_/],
  ["github-copilot", /^(COPILOT_GITHUB|GH|GITHUB)_TOKEN$/],
]);

/**
 * OMP fills every variable that is unset or empty from ~/.env, and has no switch against it.
 * These variables keep that file from changing who pays. Throws where none can.
 * One more lists the file's other names, which the watcher then keeps from the agent's commands.
 */
function maskDotenv(env: Environment, own: Environment, model: Model): Record<string, string> {
  const path = join(homeDirectory(env), ".env");
  const masks: Record<string, string> = {};
  const others: string[] = [];
  for (const [index, line] of readTextIfAny(path).split("\n").entries()) {
    const name = ASSIGNMENT.exec(line)?.[1];
    if (!name || env[name]) continue;
    if (MASKABLE.test(name)) {
      masks[name] = " ";
      // OMP reads OMP_X in such a file as PI_X too.
      masks[name.replace(/^OMP_/, "PI_")] = " ";
    } else if (REROUTING.test(name) || CLOUD_CREDENTIALS.get(model.provider)?.test(name)) {
      throw new RunnerError("CONFIG_INVALID", {
        reason: `OMP would take ${name} from ${path}, which could redirect or replace the credential.`,
        source: `${path}:${index + 1}`,
        action: "Take that line out of the file, or run prose with another HOME.",
      });
    } else others.push(name, name.replace(/^OMP_/, "PI_"));
  }
  const loaded = others.filter((name) => !env[name] && !own[name] && !RUNNERS_OWN.test(name));
  return { ...masks, OPENPROSE_DOTENV_NAMES: loaded.join() };
}

const FIXED_OPTIONS = [
  ...["--mode", "rpc", "--no-extensions", "--no-skills"],
  ...["--no-lsp", "--no-title"],
  // An empty value keeps OMP's own prompt. Without the option, any SYSTEM.md would replace it.
  ...["--system-prompt", ""],
];

function planLaunch(setup: RpcSetup): Launch {
  const { config, model, instructions, route, directory, history } = setup;
  const { payer, env } = config;
  const kernelPath = join(directory.path, "kernel.md");
  const overlayPath = join(directory.path, "overlay.yml");
  const watcherPath = join(directory.path, "watcher.js");
  // An extension package with no code: only the subagents' rule and the MCP servers.
  const extension = join(directory.path, "extension");
  // A key profile gets a stand-in for all of ~/.omp: logins, settings, its .env and its logs.
  const root = join(directory.path, "omp");
  const store = payer.profile.kind === "key" ? join(root, "agent") : undefined;
  const compat = chooseCompat(model, route);
  const searchUrl = payer.profile.id === "anthropic" && route.providerUrl;
  const resumed = history?.file;
  const own = {
    ...listRouteVariables(route),
    // OMP's web search calls Anthropic with the key, and takes no address from the models file.
    ...(searchUrl && { ANTHROPIC_SEARCH_BASE_URL: withoutV1(searchUrl) }),
    // OMP joins PI_CONFIG_DIR to HOME, even if it is absolute.
    ...(store && {
      PI_CONFIG_DIR: relative(homeDirectory(env), root),
      PI_CODING_AGENT_DIR: store,
    }),
    // From 19 on, this keeps out the workspace's settings and subagents.
    OMP_UNTRUSTED_PROJECT: "1",
    // On a login, OMP would hand its services to the user's own daemon, which outlives the run.
    OMP_DAEMON_DIR: join(directory.path, "daemon"),
    // OMP 19 would compress its requests to some hosts, and the meter reads them.
    PI_REQUEST_COMPRESSION: "0",
    // OMP 19 would have Anthropic store the conversation, but only without the meter.
    PI_ANTHROPIC_MESSAGE_THREADS: "0",
    // OMP calls Anthropic past the usual proxy variables, and heeds only its own.
    PI_PROXY_ANTHROPIC: env.HTTPS_PROXY ?? env.https_proxy,
    // OMP would give up after five minutes with no event. Its wait for the first follows this too.
    PI_STREAM_IDLE_TIMEOUT_MS: env.PI_STREAM_IDLE_TIMEOUT_MS ?? String(setup.remainingMs),
  };
  return {
    args: [
      ...FIXED_OPTIONS,
      ...(history
        ? ["--session-dir", history.directory, ...option("--resume", resumed)]
        : ["--no-session"]),
      ...["--cwd", config.cwd, "--append-system-prompt", kernelPath],
      ...["--model", model.name, "--config", overlayPath],
      ...["--extension", extension, "--extension", watcherPath],
    ],
    env: { ...maskDotenv({ ...env, ...route.variables }, own, model), ...own },
    directories: [join(extension, "rules"), ...(store ? [store] : [])],
    files: {
      ...(store && { [join(store, "models.yml")]: writeModelsFile(setup, compat) }),
      ...(store && resumed && { [resumed]: dropLostImages(resumed, store) }),
      [join(extension, "rules/kernel.md")]: writeSubagentRule(setup),
      [join(extension, ".mcp.json")]: writeServersFile(setup),
      [kernelPath]: instructions,
      [watcherPath]: WATCHER,
      [overlayPath]: writeOverlay(model, config.settings.get(shared.web)),
    },
    createSession: () => new OmpSession(setup),
  };
}

export const configure: Adapter = createRpcAdapter(planLaunch, {
  ".omp/config.yml": "OMP 18 takes the models of its subagents from",
  ".omp/agents": "OMP 18 offers the model the subagents in",
});
