import { general } from "../../contract/settings.ts";
import { keyVariables } from "../auth.ts";
import type { AuthProfile, Harness } from "../harness.ts";
import { codexSettings as rows } from "./settings.ts";

const login: AuthProfile = {
  id: "cached-chatgpt-login",
  route: "login",
  passes: ["CODEX_HOME", "CODEX_SQLITE_HOME"],
  loginCheck: ["login", "status"],
};

export const apiKey: AuthProfile = {
  id: "openai-api-key",
  route: "key",
  needs: [["OPENAI_API_KEY"], ["CODEX_API_KEY"]],
  providerUrl: { variable: "OPENAI_BASE_URL" },
};

const accessToken: AuthProfile = {
  id: "codex-access-token",
  route: "key",
  needs: [["CODEX_ACCESS_TOKEN"]],
};

export const codex: Harness = {
  id: "codex",
  family: "codex",
  transport: "exec-json",
  runtime: "installed-process",
  placement: "developer",
  isolation: "partial",
  executable: "codex",
  versionLine: /^codex-cli (\d\S*)$/,
  probeDirectories: ["CODEX_HOME"],
  installCommand: "npm install -g @openai/codex@0.177.3",
  attemptsUnlisted: async (settings, probe) =>
    settings.get(rows.compatibility) === "probe" &&
    (await import("./compatibility.ts")).requireOptions(probe),
  settings: Object.values(rows),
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
  streamsPartialOutput: false,
  suggestedOptions: ["--permission-mode", "workspace-write"],
  rehearsal: { permission_mode: "workspace-write" },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};

/** The older SDK CLI's id. That SDK drives the same executable, so this is only a preset. */
export const codexSdk: Harness = {
  ...codex,
  id: "codex-sdk",
  defaultAuthProfile: (env) => (keyVariables(apiKey, env) ? apiKey : login).id,
};
