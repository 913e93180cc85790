import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod/mini";
import { RunnerError } from "../../contract/errors.ts";
import { general } from "../../contract/settings.ts";
import { readHistoryFile } from "../../platform/history-files.ts";
import { parseJson } from "../../platform/parse-json.ts";
import { listAncestors } from "../../platform/paths.ts";
import { configureAcp, describePermissions } from "../acp/adapter.ts";
import type { Permissions } from "../acp/permissions.ts";
import type { Adapter, AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { withoutV1 } from "../auth/provider-url.ts";
import { PROJECT } from "./index.ts";
import { OPTIONS_VARIABLE, PRELOAD_SOURCE } from "./preload.ts";
import { GeminiSession } from "./session.ts";

const OWN_FILES = /(^|\/)\.gemini(\/|$)/i;
const WEB_TOOLS = ["google_web_search", "web_fetch"];
const SUBAGENTS = ["generalist", "codebase_investigator", "cli_help"];
/** These are Gemini's words for a choice among models. */
const MODEL_ALIAS = /^(auto|pro$|flash$|flash-lite$)/;

const historyHeader = z.object({ sessionId: z.string() });

function writeSettings(request: LaunchRequest, kernelName: string): string {
  return JSON.stringify({
    security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: true } },
    // In any other format, a word of the kernel that starts with @ is replaced.
    context: { fileName: kernelName, importFormat: "flat" },
    privacy: { usageStatisticsEnabled: false },
    general: {
      enableAutoUpdate: false,
      enableAutoUpdateNotification: false,
      maxAttempts: 3,
      plan: { enabled: false },
      topicUpdateNarration: false,
      sessionRetention: { enabled: false },
    },
    advanced: { ignoreLocalEnv: true },
    skills: { enabled: false },
    hooksConfig: { enabled: false },
    tools: {
      shell: {
        enableInteractiveShell: false,
        inactivityTimeout: Math.ceil(request.remainingMs / 1000),
      },
    },
  });
}

function writeRule(decision: "allow" | "deny", tools: string[]): string {
  return `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = 999\n`;
}

/** A tool that is denied is not offered. A subagent that is not allowed by name is denied unasked. */
function writePolicy({ web }: Permissions): string {
  return (
    writeRule("deny", ["activate_skill", ...(web ? [] : WEB_TOOLS)]) + writeRule("allow", SUBAGENTS)
  );
}

/** Gemini starts MCP servers only in a workspace that it trusts, and then obeys the files there. */
function refuseObeyedFiles(cwd: string): void {
  const paths = [
    join(cwd, ".gemini"),
    ...listAncestors(cwd).map((above) => join(above, ".gemini/.env")),
  ];
  const found = paths.find((path) => existsSync(path));
  if (!found) return;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `With --mcp-config, Gemini CLI would obey ${found}, which could run code.`,
    source: found,
    action: "Move it away for this run, or remove --mcp-config.",
  });
}

function readSessionId({ history }: LaunchRequest): string | undefined {
  if (!history?.file) return undefined;
  const [first = ""] = readHistoryFile("/", history.file).split("\n", 1);
  const id = historyHeader.safeParse(parseJson(first)).data?.sessionId;
  if (id) return id;
  throw new RunnerError("SESSION_UNUSABLE", { reason: "Gemini's history names no session." });
}

function planLaunch(config: AdapterInput, request: LaunchRequest): Launch {
  const { settings, cwd, env } = config;
  const { directory, route, mcpEndpoints, libraries } = request;
  const home = join(directory.path, "gemini");
  const store = join(home, ".gemini");
  const preload = join(home, "preload.mjs");
  // Gemini looks for this name in a trusted workspace too.
  const kernelName = `kernel-${crypto.randomUUID().slice(-12)}.md`;
  const model = settings.get(general.model);
  if (mcpEndpoints.length > 0) refuseObeyedFiles(cwd);
  const permissions = describePermissions(config, request, OWN_FILES);
  const resumedId = readSessionId(request);
  return {
    args: [
      "--acp",
      ...(model ? [`--model=${model}`] : []),
      ...libraries.map((library) => `--include-directories=${library.directory}`),
      ...mcpEndpoints.map(({ name }) => `--allowed-mcp-server-names=${name}`),
    ],
    env: {
      GEMINI_CLI_HOME: home,
      GEMINI_CLI_NO_RELAUNCH: "1",
      GEMINI_CLI_TRUST_WORKSPACE: String(mcpEndpoints.length > 0),
      GOOGLE_GEMINI_BASE_URL: route.providerUrl ? withoutV1(route.providerUrl) : undefined,
      NODE_OPTIONS: `--no-warnings --import=${pathToFileURL(preload)}`,
      [OPTIONS_VARIABLE]: env.NODE_OPTIONS,
    },
    directories: [home, join(store, "policies")],
    files: {
      [preload]: PRELOAD_SOURCE,
      [join(store, kernelName)]: request.instructions,
      [join(store, "settings.json")]: writeSettings(request, kernelName),
      [join(store, "policies/prose.toml")]: writePolicy(permissions),
      [join(store, "projects.json")]: JSON.stringify({ projects: { [cwd]: PROJECT } }),
    },
    createSession: () => new GeminiSession({ ...request, permissions, resumedId }),
  };
}

export const configure: Adapter = (config) => {
  const model = config.settings.get(general.model);
  return {
    ...configureAcp("Gemini", config),
    wireModel: model && !MODEL_ALIAS.test(model) ? model : undefined,
    planLaunch: (request) => planLaunch(config, request),
  };
};
