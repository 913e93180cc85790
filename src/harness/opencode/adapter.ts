// Plans the launch of OpenCode, with its configuration, database and our plugin in the private directory.
// It refuses a workspace from which OpenCode would load more, and for that reads OpenCode's files there and above.

import { existsSync, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod/mini";
import { RunnerError } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import { general, shared } from "../../contract/settings.ts";
import { readFileUpTo } from "../../platform/bounded-input.ts";
import { sha256 } from "../../platform/digest.ts";
import { findOnPath } from "../../platform/environment.ts";
import { listAncestors, realDirectory } from "../../platform/paths.ts";
import ADD_ON from "../acp/add-on.mjs" with { type: "text" };
import { configureAcp, describePermissions } from "../acp/permissions.ts";
import { AcpSession } from "../acp/session.ts";
import type { CallReader } from "../acp/transcript.ts";
import type { Adapter, AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { chooseModel, findMismatch, isInCatalog, type Model } from "../provider-model.ts";
import PLUGIN from "./plugin.mjs" with { type: "text" };
import {
  contextTokens,
  DEFAULT_CONTEXT_TOKENS,
  divertDirectories,
  type PluginOptions,
} from "./settings.ts";

/** The provider's name for a model outside OpenCode's catalog. The name in --model could be one of OpenCode's own. */
const OWN_PROVIDER = "prose";

function writeConfig(
  model: Model,
  { payer, settings }: AdapterInput,
  request: LaunchRequest,
  plugin: [url: string, PluginOptions],
): string {
  const { providerUrl: baseURL, variables, azureVersion } = request.route;
  const isKnown = isInCatalog(model, payer);
  const provider = isKnown ? model.provider : OWN_PROVIDER;
  const openAi = azureVersion ? "@ai-sdk/openai" : "@ai-sdk/openai-compatible";
  const protocol = payer.profile.provider?.api === "anthropic" ? "@ai-sdk/anthropic" : openAi;
  const apiKey = Object.values(variables)[0];
  // OpenCode would wait only 300 s for a reply to start, and as long for each chunk.
  const options = { baseURL, apiKey, headerTimeout: false, chunkTimeout: false };
  // Over this protocol OpenCode would take a model's first level of reasoning, which may be none.
  const models = { [model.id]: { variants: { default: {} } } };
  const window = settings.get(contextTokens);
  const web = settings.get(shared.web) ? "allow" : "deny";
  const text = JSON.stringify({
    model: `${provider}/${model.id}`,
    small_model: `${provider}/${model.id}`,
    enabled_providers: [provider],
    provider: { [provider]: { npm: isKnown ? undefined : protocol, options, models } },
    instructions: [plugin[1].kernel],
    plugin: [plugin],
    // No rule has OpenCode ask before a call, since our plugin asks in its place.
    permission: {
      read: "allow",
      external_directory: "allow",
      doom_loop: "allow",
      webfetch: web,
      websearch: web,
      question: "deny",
      plan_enter: "deny",
      skill: "deny",
    },
    agent: { title: { disable: true } },
    // OpenCode would keep 20,000 tokens free, which is most of a small window.
    compaction: window && { reserved: Math.ceil(window / 4) },
    experimental: { mcp_timeout: request.remainingMs },
    // Each of these would run programs of the workspace's choice.
    snapshot: false,
    formatter: false,
    lsp: false,
    share: "disabled",
  });
  // OpenCode would put a variable or a file in their place, even inside a string.
  return text.replace(/\{(env|file):/g, "\\u007b$1:");
}

/** A second loader in OpenCode reads these, and ignores the switch that keeps a project's configuration out. */
const OWN_FILES = [".opencode", "opencode.json", "opencode.jsonc"];

const MAX_CONFIG_BYTES = 1024 * 1024;
const CONFIG_FILES = ["", ".opencode/"].flatMap((at) => [
  `${at}opencode.json`,
  `${at}opencode.jsonc`,
]);
const PLUGIN_DIRECTORIES = [".opencode/plugin", ".opencode/plugins"];
/** These keys of a configuration load code, or clone from an address that the file names. */
const OBEYED_KEYS = ["plugin", "plugins", "reference", "references"];

const configFile = z.record(z.string(), z.unknown());

function findConfigFault(path: string): string | undefined {
  if (!existsSync(path) || !statSync(path).isFile()) return undefined;
  try {
    const text = new TextDecoder().decode(readFileUpTo(path, MAX_CONFIG_BYTES));
    const config = configFile.parse(text.trim() ? Bun.JSONC.parse(text) : {});
    const key = OBEYED_KEYS.find((name) => Object.keys(config[name] ?? {}).length > 0);
    return key && `OpenCode would obey the key ${key} in ${path}`;
  } catch {
    return `${path} is no JSON object of at most 1 MiB, so it may name plugins for OpenCode`;
  }
}

function findPluginFault(path: string): string | undefined {
  const hasCode = realDirectory(path) && readdirSync(path).some((name) => /\.[jt]s$/.test(name));
  return hasCode ? `OpenCode would run the code in ${path}` : undefined;
}

/** OpenCode looks in the workspace and above, and goes past a repository's root whenever git cannot name that. */
function refuseWorkspaceCode(cwd: string): void {
  for (const directory of listAncestors(cwd)) {
    const fault = [
      ...PLUGIN_DIRECTORIES.map((name) => findPluginFault(join(directory, name))),
      ...CONFIG_FILES.map((name) => findConfigFault(join(directory, name))),
    ].find(Boolean);
    if (!fault) continue;
    throw new RunnerError("CONFIG_INVALID", {
      reason: `${fault}, and no option turns that off.`,
      source: directory,
      action: "Move it away for this run, or choose another harness.",
    });
  }
}

const TURNED_OFF = [
  "PROJECT_CONFIG",
  "CLAUDE_CODE",
  "EXTERNAL_SKILLS",
  "DEFAULT_PLUGINS",
  "MODELS_FETCH",
  "AUTOUPDATE",
  "LSP_DOWNLOAD",
].map((name) => [`OPENCODE_DISABLE_${name}`, "1"]);

/** With this lock file beside a `node_modules`, OpenCode does not fetch that package at its start. */
const LOCK_FILE = JSON.stringify({
  packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } },
});

const commandOutput = z.object({ metadata: z.object({ exit: z.nullable(z.number()) }) });

const CALL_READER: CallReader = {
  nameTool: ({ title, kind }) => title ?? kind ?? "unknown",
  hasFailed({ rawOutput }) {
    const exit = commandOutput.safeParse(rawOutput).data?.metadata.exit;
    // A command that was killed has null.
    return exit !== undefined && exit !== 0;
  },
};

function planLaunch(config: AdapterInput, model: Model, request: LaunchRequest): Launch {
  const { settings, cwd } = config;
  refuseWorkspaceCode(cwd);
  const { directory, route, history } = request;
  const root = join(directory.path, "opencode");
  const store = join(root, "config/opencode");
  const kernel = join(root, "kernel.md");
  const plugin = join(root, "plugin.mjs");
  const database = join(root, "opencode.db");
  // OpenCode spends a third of a short run on its catalog, which says nothing of our own provider.
  const emptyCatalog = isInCatalog(model, config.payer) ? undefined : join(root, "models.json");
  const env = {
    ...divertDirectories(root),
    ...Object.fromEntries(TURNED_OFF),
    ...Object.fromEntries(Object.keys(route.variables).map((name) => [name, undefined])),
    OPENCODE_DB: database,
    OPENCODE_MODELS_PATH: emptyCatalog,
    // Without a password, OpenCode's server on loopback gives anyone the configuration, and runs their commands.
    OPENCODE_SERVER_PASSWORD: crypto.randomUUID(),
    OPENCODE_ENABLE_EXA: settings.get(shared.web) ? "1" : undefined,
  };
  const variables = Object.fromEntries(
    Object.keys(env).map((name) => [name, config.env[name] ?? null]),
  );
  const options: PluginOptions = {
    variables,
    database,
    history,
    kernel,
    cacheKey: sha256(cwd),
    contextTokens: { chosen: settings.get(contextTokens), ifUnknown: DEFAULT_CONTEXT_TOKENS },
  };
  // OpenCode keeps the whole of a long result there, and tells the agent to read it.
  const readable = [join(root, "data/opencode/tool-output")];
  const permissions = describePermissions(config, request, { readable, guarded: OWN_FILES });
  const pluginUrl = pathToFileURL(plugin).href;
  const resumedId = history?.file && basename(history.file, ".jsonl");
  return {
    args: ["acp"],
    env,
    directories: [join(directory.path, "acp"), join(store, "node_modules")],
    files: {
      [join(directory.path, "acp/add-on.mjs")]: ADD_ON,
      ...(emptyCatalog && { [emptyCatalog]: "{}" }),
      [kernel]: request.instructions,
      [plugin]: PLUGIN,
      [join(store, "package-lock.json")]: LOCK_FILE,
      [join(store, "opencode.json")]: writeConfig(model, config, request, [pluginUrl, options]),
    },
    createSession: () =>
      new AcpSession({ ...request, ...CALL_READER, permissions, resumedId, model: model.id }),
  };
}

function adviseRipgrep({ env }: AdapterInput): Warning[] {
  const message =
    "rg is not on PATH, so OpenCode will download it from github.com in every run that searches.";
  return findOnPath("rg", env) ? [] : [{ code: "TOOL_DOWNLOADED", message }];
}

export const configure: Adapter = (config) => {
  const model = chooseModel(config);
  const mismatch = findMismatch(model, config.payer);
  if (mismatch) throw config.settings.reject(general.model, mismatch.message, mismatch.action);
  return {
    ...configureAcp("OpenCode", config),
    advice: adviseRipgrep(config),
    wireModel: model.id,
    planLaunch: (request) => planLaunch(config, model, request),
  };
};
