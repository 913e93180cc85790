// Plans the launch of Gemini CLI, with its settings and its policy in a stand-in for HOME.
// It reads the history's first line, and looks for Gemini's own files in the workspace.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import * as z from "zod/mini";
import { RunnerError } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import { general, shared } from "../../contract/settings.ts";
import { readWholeLines } from "../../platform/large-files.ts";
import { parseJson } from "../../platform/parse-json.ts";
import { listAncestors, realDirectory } from "../../platform/paths.ts";
import ADD_ON from "../acp/add-on.mjs" with { type: "text" };
import type { Permissions } from "../acp/permissions.ts";
import { configureAcp, describePermissions } from "../acp/permissions.ts";
import type { Adapter, AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { withoutV1 } from "../auth/profile.ts";
import PRELOAD from "./preload.mjs" with { type: "text" };
import { GeminiSession } from "./session.ts";

const WEB_TOOLS = ["google_web_search", "web_fetch"];
const SUBAGENTS = ["generalist", "codebase_investigator", "cli_help"];
/** Gemini would stop a step of a program after 20 requests, and tell only the main agent. */
const MAX_SUBAGENT_TURNS = 1000;

/** The directories beside the workspace that Gemini's file tools may enter, each in a variable. */
function listDirectoryVariables({ readable, writable }: Permissions): Record<string, string> {
  const directories = [...readable, ...writable].filter((path) => realDirectory(path));
  return Object.fromEntries(
    directories.map((path, index) => [`OPENPROSE_DIRECTORY_${index + 1}`, path]),
  );
}

/** `variables` names those of `listDirectoryVariables`. */
function writeSettings({ remainingMs }: LaunchRequest, variables: string[]): string {
  // Gemini would give a subagent ten minutes at most, its waits for the model included.
  const maxTimeMinutes = Math.ceil(remainingMs / 60_000);
  const overrides = {
    ...Object.fromEntries(SUBAGENTS.map((name) => [name, { runConfig: { maxTimeMinutes } }])),
    generalist: { runConfig: { maxTimeMinutes, maxTurns: MAX_SUBAGENT_TURNS } },
  };
  return JSON.stringify({
    agents: { overrides },
    security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: true } },
    context: {
      // In any other format, a word of the kernel that starts with @ is replaced.
      importFormat: "flat",
      // Gemini fills in variables here, and would split an option at a comma.
      includeDirectories: variables.map((name) => `$${name}`),
      // Gemini would refuse to read what a program has written in an ignored directory.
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
    // Gemini would take an agent that polls to be in a loop. The run has a guard of its own.
    model: { disableLoopDetection: true },
    skills: { enabled: false },
    hooksConfig: { enabled: false },
    tools: {
      shell: { enableInteractiveShell: false, inactivityTimeout: Math.ceil(remainingMs / 1000) },
    },
  });
}

function writeRule(decision: string, tools: string[], more = ""): string {
  return `[[rule]]\ntoolName = ${JSON.stringify(tools)}\ndecision = "${decision}"\npriority = 999\n${more}\n`;
}

function writePolicy({ web }: Permissions): string {
  return [
    // A tool that is denied is not offered.
    writeRule("deny", ["activate_skill", ...(web ? [] : WEB_TOOLS)]),
    // A subagent that is not allowed by name is denied unasked.
    writeRule("allow", SUBAGENTS),
    // Without a pattern, Gemini would not ask before a command that it thinks safe, such as `uniq IN OUT`.
    writeRule("ask_user", ["run_shell_command"], 'argsPattern = "."'),
  ].join("");
}

/** These are Gemini's words for a choice among models. */
const MODEL_ALIAS = /^(auto|pro$|flash$|flash-lite$)/;

const historyHeader = z.object({ sessionId: z.string() });

function readSessionId({ history }: LaunchRequest): string | undefined {
  if (!history?.file) return undefined;
  const [start = ""] = readWholeLines(history.file);
  const [first = ""] = start.split("\n", 1);
  const id = historyHeader.safeParse(parseJson(first)).data?.sessionId;
  if (id) return id;
  throw new RunnerError("SESSION_UNUSABLE", { reason: "Gemini's history names no session." });
}

function findExactModel({ settings }: AdapterInput): string | undefined {
  const model = settings.get(general.model);
  return model && !MODEL_ALIAS.test(model) ? model : undefined;
}

/** Gemini starts MCP servers only in a workspace that it trusts, and then obeys the files there. */
function refuseObeyedFiles(cwd: string): void {
  const dotenvs = listAncestors(cwd).map((directory) => join(directory, ".gemini/.env"));
  const found = [join(cwd, ".gemini"), ...dotenvs].find((path) => existsSync(path));
  if (!found) return;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `With --mcp-config, Gemini CLI would obey ${found}, which could run code.`,
    source: found,
    action: "Move it away for this run, or remove --mcp-config.",
  });
}

function warnOfObeyedInstructions({ settings, cwd }: AdapterInput): Warning[] {
  const path = join(cwd, "GEMINI.md");
  if (!settings.given.has(shared.mcpConfig.key) || !existsSync(path)) return [];
  const message = `With --mcp-config, Gemini CLI follows ${path}, and no option turns that off.`;
  return [{ code: "AMBIENT_INSTRUCTIONS", message }];
}

function planLaunch(config: AdapterInput, request: LaunchRequest): Launch {
  const { settings, cwd, env } = config;
  const { directory, route, mcpEndpoints } = request;
  const home = join(directory.path, "gemini");
  const store = join(home, ".gemini");
  const preload = join(home, "preload.mjs");
  const model = settings.get(general.model);
  if (mcpEndpoints.length > 0) refuseObeyedFiles(cwd);
  const permissions = describePermissions(config, request, { readable: [], guarded: [".gemini"] });
  const directoryVariables = listDirectoryVariables(permissions);
  const resumedId = readSessionId(request);
  return {
    args: [
      "--acp",
      ...(model ? [`--model=${model}`] : []),
      ...mcpEndpoints.map(({ name }) => `--allowed-mcp-server-names=${name}`),
    ],
    env: {
      ...directoryVariables,
      // Gemini would wait only 60 s for a reply to start, and 300 s for each chunk. This sets both.
      GEMINI_API_HEADERS_TIMEOUT_MS: String(request.remainingMs),
      GEMINI_CLI_HOME: home,
      GEMINI_CLI_NO_RELAUNCH: "1",
      GEMINI_CLI_TRUST_WORKSPACE: String(mcpEndpoints.length > 0),
      GOOGLE_GEMINI_BASE_URL: route.providerUrl ? withoutV1(route.providerUrl) : undefined,
      NODE_OPTIONS: `--no-warnings --import=${pathToFileURL(preload)}`,
      // The preload puts the user's own back, for the agent's commands.
      OPENPROSE_NODE_OPTIONS: env.NODE_OPTIONS,
    },
    directories: [join(directory.path, "acp"), join(store, "policies")],
    files: {
      [join(directory.path, "acp/add-on.mjs")]: ADD_ON,
      [preload]: PRELOAD,
      [join(store, "GEMINI.md")]: request.instructions,
      [join(store, "settings.json")]: writeSettings(request, Object.keys(directoryVariables)),
      [join(store, "policies/prose.toml")]: writePolicy(permissions),
      // Gemini files conversations under this name, where `historyPath` expects them.
      [join(store, "projects.json")]: JSON.stringify({ projects: { [cwd]: "workspace" } }),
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
