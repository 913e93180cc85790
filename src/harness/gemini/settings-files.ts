// The settings and the policy in Gemini's stand-in for HOME.
import { toTimerMs } from "../acp/adapter.ts";
import type { Permissions } from "../acp/permissions.ts";
import type { LaunchRequest } from "../adapter.ts";

const WEB_TOOLS = ["google_web_search", "web_fetch"];
const SUBAGENTS = ["generalist", "codebase_investigator", "cli_help"];
/** Gemini would stop a step of a program after 20 requests, and tell only the main agent. */
const MAX_SUBAGENT_TURNS = 1000;

export function listLibraryVariables({ libraries }: LaunchRequest): Record<string, string> {
  return Object.fromEntries(
    libraries.map(({ directory }, index) => [`OPENPROSE_LIBRARY_${index + 1}`, directory]),
  );
}

export function writeSettings(request: LaunchRequest): string {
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
export function writePolicy({ web }: Permissions): string {
  return (
    writeRule("deny", ["activate_skill", ...(web ? [] : WEB_TOOLS)]) + writeRule("allow", SUBAGENTS)
  );
}
