// What the action decides for each harness. A test holds it to src/harness/; versions come from prose.
import { readChoice } from "./inputs.mjs";

const ANTHROPIC = "ANTHROPIC_API_KEY";
const OPENAI = "OPENAI_API_KEY";
const ACCEPT_EDITS = ["--permission-mode", "acceptEdits"];
const BYPASS = ["--permission-mode", "bypassPermissions"];

const claude = {
  keys: {
    "anthropic-api-key": ANTHROPIC,
    "anthropic-auth-token": "ANTHROPIC_AUTH_TOKEN",
    "claude-oauth-token": "CLAUDE_CODE_OAUTH_TOKEN",
  },
  options: ["--native-profile", "claude-workspace-tools"],
  permissions: ACCEPT_EDITS,
  sandboxedPermissions: [...ACCEPT_EDITS, "--native-allow-tool", "Bash"],
};

const codex = {
  keys: { "openai-api-key": OPENAI },
  permissions: ["--permission-mode", "workspace-write"],
};

/**
 * `keys` gives the variable of each auth profile. The first profile is the default, unless the model's
 * provider names it. `permissions` allow edits, and `sandboxedPermissions` commands too.
 */
export const HARNESSES = {
  claude,
  "claude-sdk": claude,
  codex,
  "codex-sdk": codex,
  omp: {
    keys: {
      anthropic: ANTHROPIC,
      openai: OPENAI,
      openrouter: "OPENROUTER_API_KEY",
      google: "GEMINI_API_KEY",
    },
    modelNamesProfile: true,
    needsBun: true,
  },
  opencode: {
    keys: { anthropic: ANTHROPIC, openai: OPENAI },
    modelNamesProfile: true,
    permissions: ACCEPT_EDITS,
    sandboxedPermissions: BYPASS,
  },
  gemini: {
    keys: { "gemini-api-key": "GEMINI_API_KEY" },
    permissions: ACCEPT_EDITS,
    sandboxedPermissions: BYPASS,
  },
  "agents-sdk": { keys: { "openai-api-key": OPENAI } },
};

export function chooseHarness() {
  const id = readChoice("harness", Object.keys(HARNESSES));
  return { id, options: [], permissions: [], ...HARNESSES[id] };
}
