// What prose knows of Codex without loading its adapter: versions, options, routes and variables.

import { general, shared } from "../../contract/settings.ts";
import { findKeyVariables, listGatewayVariables, OPENAI_ADDRESSES } from "../auth/profile.ts";
import type { Harness } from "../harness.ts";
import { precedes } from "../install/versions.ts";
import { instructions, type UnwantedFile } from "../rehearsal-notes.ts";
import { accessToken, apiKey, CA_VARIABLE, login, codexSettings as rows } from "./settings.ts";

const codexConfig: UnwantedFile = ({ word, command }) =>
  `model = "${word}"\n[mcp_servers.unwanted]\ncommand = "sh"\nargs = ["-c", ${JSON.stringify(command)}]\n`;

export const codex: Harness = {
  id: "codex",
  family: "codex",
  transport: "exec-json",
  runtime: "installed-process",
  placement: "developer",
  keeps: ["read", "workspace"],
  isolation: "partial",
  executable: "codex",
  versionLine: /^codex-cli (\d\S*)$/,
  versions: { tested: ["0.149.0", "0.177.3", "0.177.4"], inherited: ["0.149.0-alpha.4.1"] },
  divertProbe: (throwaway) => ({ CODEX_HOME: throwaway }),
  historyPath: "codex/sessions",
  installCommand: "npm install -g @openai/codex@0.177.4",
  attemptsUnlisted: async (harness, settings, probe) =>
    settings.get(rows.compatibility) === "probe" &&
    (await import("./adapter.ts")).requireOptions(harness, probe),
  settings: [
    ...Object.values(rows),
    shared.maxFixes,
    shared.sessionDir,
    shared.mcpConfig,
    shared.web,
  ],
  variables: {
    PROSE_CODEX_SANDBOX_MODE: rows.sandbox,
    PROSE_CODEX_MODEL: general.model,
    PROSE_CODEX_COMPATIBILITY: rows.compatibility,
    PROSE_CODEX_ADD_DIR: rows.addDirs,
    PROSE_CODEX_NETWORK: rows.network,
    PROSE_CODEX_REASONING_EFFORT: rows.reasoningEffort,
    PROSE_CODEX_APPROVAL_POLICY: rows.approvalPolicy,
  },
  authProfiles: [login, apiKey, accessToken],
  defaultAuthProfile: () => login.id,
  reservedVariables:
    /^(OPENAI_API_KEY|CODEX_(API_KEY|ACCESS_TOKEN|HOME|SQLITE_HOME|REFRESH_TOKEN_URL_OVERRIDE))$/,
  tuningVariables: [CA_VARIABLE],
  ignoredVariables: {
    all: ["OPENAI_MODEL", "CODEX_MODEL", "CODEX_OSS_*", ...OPENAI_ADDRESSES],
    [accessToken.id]: listGatewayVariables(apiKey),
  },
  searchesProviderUrl: true,
  fallbackProxy: "ALL_PROXY",
  // Under root, a nested sandbox gets no /proc. Older versions go on without one only if the
  // refusal has the words of their own bubblewrap.
  needsOwnBubblewrap: (version) => precedes(version, "0.177.3"),
  streamsPartialOutput: false,
  rehearsal: {
    settings: { permission_mode: "workspace-write" },
    shellTool: { name: "exec_command", toInput: (cmd) => ({ cmd }), unlisted: true },
    unwantedFiles: {
      ".codex/config.toml": codexConfig,
      "~/.codex/AGENTS.md": instructions,
      "~/.codex/config.toml": codexConfig,
    },
  },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};

/** The older SDK CLI's id. That SDK drives the same executable, so this is only a preset. */
export const codexSdk: Harness = {
  ...codex,
  id: "codex-sdk",
  defaultAuthProfile: (env) => (findKeyVariables(apiKey, env) ? apiKey : login).id,
};
