import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod/mini";
import { RunnerError } from "../../contract/errors.ts";
import { general } from "../../contract/settings.ts";
import { readHistoryFile } from "../../platform/history-files.ts";
import { parseJson } from "../../platform/parse-json.ts";
import { configureAcp, describePermissions, toTimerMs } from "../acp/adapter.ts";
import type { Permissions } from "../acp/permissions.ts";
import type { Adapter, AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { withoutV1 } from "../auth/provider-url.ts";
import { PROJECT } from "./index.ts";
import { OPTIONS_VARIABLE, PRELOAD_SOURCE } from "./preload.ts";
import { GeminiSession } from "./session.ts";
import { refuseObeyedFiles, warnOfObeyedInstructions } from "./trust.ts";

const OWN_FILES = /(^|\/)\.gemini(\/|$)/i;
const WEB_TOOLS = ["google_web_search", "web_fetch"];
const SUBAGENTS = ["generalist", "codebase_investigator", "cli_help"];
/** Gemini would stop a step of a program after 20 requests, and tell only the main agent. */
const MAX_SUBAGENT_TURNS = 1000;
/** These are Gemini's words for a choice among models. */
const MODEL_ALIAS = /^(auto|pro$|flash$|flash-lite$)/;

const historyHeader = z.object({ sessionId: z.string() });

function listLibraryVariables({ libraries }: LaunchRequest): Record<string, string> {
  return Object.fromEntries(
    libraries.map(({ directory }, index) => [`OPENPROSE_LIBRARY_${index + 1}`, directory]),
  );
}

function writeSettings(request: LaunchRequest): string {
  const runConfig = {
    maxTurns: MAX_SUBAGENT_TURNS,
    maxTimeMinutes: Math.ceil(toTimerMs(request) / 60_000),
  };
  return JSON.stringify({
    agents: { overrides: { generalist: { runConfig } } },
    security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: true } },
    context: {
      // In any other format, a word of the kernel that starts with @ is replaced.
      importFormat: "flat",
      // Gemini fills in variables here, and would split an option at a comma.
      includeDirectories: Object.keys(listLibraryVariables(request)).map((name) => `$${name}`),
      // Or it would refuse to read what a program has written in an ignored directory.
      fileFiltering: { respectGitIgnore: false },
    },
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
        inactivityTimeout: Math.ceil(toTimerMs(request) / 1000),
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

function readSessionId({ history }: LaunchRequest): string | undefined {
  if (!history?.file) return undefined;
  const [first = ""] = readHistoryFile("/", history.file).split("\n", 1);
  const id = historyHeader.safeParse(parseJson(first)).data?.sessionId;
  if (id) return id;
  throw new RunnerError("SESSION_UNUSABLE", { reason: "Gemini's history names no session." });
}

function findExactModel({ settings }: AdapterInput): string | undefined {
  const model = settings.get(general.model);
  return model && !MODEL_ALIAS.test(model) ? model : undefined;
}

function planLaunch(config: AdapterInput, request: LaunchRequest): Launch {
  const { settings, cwd, env } = config;
  const { directory, route, mcpEndpoints } = request;
  const home = join(directory.path, "gemini");
  const store = join(home, ".gemini");
  const preload = join(home, "preload.mjs");
  const model = settings.get(general.model);
  if (mcpEndpoints.length > 0) refuseObeyedFiles(cwd);
  const permissions = describePermissions(config, request, OWN_FILES);
  const resumedId = readSessionId(request);
  return {
    args: [
      "--acp",
      ...(model ? [`--model=${model}`] : []),
      ...mcpEndpoints.map(({ name }) => `--allowed-mcp-server-names=${name}`),
    ],
    env: {
      ...listLibraryVariables(request),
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
      [join(store, "GEMINI.md")]: request.instructions,
      [join(store, "settings.json")]: writeSettings(request),
      [join(store, "policies/prose.toml")]: writePolicy(permissions),
      [join(store, "projects.json")]: JSON.stringify({ projects: { [cwd]: PROJECT } }),
    },
    createSession: () =>
      new GeminiSession({ ...request, permissions, resumedId, model: findExactModel(config) }),
  };
}

export const configure: Adapter = (config) => ({
  ...configureAcp("Gemini", config, warnOfObeyedInstructions(config)),
  wireModel: findExactModel(config),
  planLaunch: (request) => planLaunch(config, request),
});
