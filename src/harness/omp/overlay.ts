import type { Model } from "../provider-model.ts";

/**
 * Where OMP looks for instructions, rules, settings, hooks, tools and MCP servers. `omp-plugins`
 * stays on for the subagents' rule: under `--no-extensions` it reads only the package that we name.
 */
const DISCOVERY_SOURCES = [
  ...["native", "agent-plugins", "agents", "agents-md", "mcp-json", "ssh-json"],
  ...["claude", "claude-md", "claude-plugins", "cline", "codex", "cursor", "gemini", "github"],
  ...["opencode", "vscode", "windsurf", "builtin-defaults"],
];

/** OMP would ask their usual ports for models at every start. */
const LOCAL_SERVERS = ["ollama", "llama.cpp", "lm-studio"];

/** The settings that outrank the user's and the workspace's. OMP takes JSON for YAML. */
export function writeOverlay({ provider }: Model, web: boolean): string {
  return JSON.stringify({
    // One list names both kinds of provider, and a few names are of both kinds.
    disabledProviders: [...DISCOVERY_SOURCES, ...LOCAL_SERVERS].filter((id) => id !== provider),
    // The user's own list could disable the rule that gives subagents the kernel.
    ttsr: { disabledRules: [] },
    retry: { enabled: false, modelFallback: false },
    // Each of these lets the agent stop and go on later, with an `agent_end` that is not the end.
    async: { enabled: false },
    bash: { autoBackground: { enabled: false } },
    todo: { reminders: false },
    // Both are on unless the user's or the workspace's settings say otherwise.
    ...(web && { web_search: { enabled: true }, fetch: { enabled: true } }),
    // It would send reports about tools to OMP's makers.
    dev: { autoqa: false },
  });
}
