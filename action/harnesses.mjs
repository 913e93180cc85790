// What the action decides for each harness. A test holds it to src/harness/; versions come from prose.
import { StepError } from "./workflow.mjs";

const ANTHROPIC = "ANTHROPIC_API_KEY";
const OPENAI = "OPENAI_API_KEY";
const ACCEPT_EDITS = ["--permission-mode", "acceptEdits"];
const FULL = ["--access", "full"];

const claude = {
  keys: {
    "anthropic-api-key": ANTHROPIC,
    "anthropic-auth-token": "ANTHROPIC_AUTH_TOKEN",
    "claude-oauth-token": "CLAUDE_CODE_OAUTH_TOKEN",
  },
  preset: "claude-sdk",
  nativeProfile: "claude-workspace-tools",
  withoutSandbox: ACCEPT_EDITS,
};

const codex = {
  keys: { "openai-api-key": OPENAI },
  preset: "codex-sdk",
  withoutSandbox: ["--permission-mode", "workspace-write"],
};

/**
 * `keys` gives the variable of each auth profile. The first profile is the default, unless the model's
 * provider names it. `withoutSandbox` lets the agent edit under `sandbox: false`, and off Linux if it `needsLinux`.
 * A `preset` is the same program, but takes a key where the harness itself takes a login.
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
    withoutSandbox: ACCEPT_EDITS,
    needsLinux: true,
  },
  gemini: {
    keys: { "gemini-api-key": "GEMINI_API_KEY" },
    withoutSandbox: ACCEPT_EDITS,
    needsLinux: true,
  },
  "agents-sdk": { keys: { "openai-api-key": OPENAI } },
};

export function findHarness(id) {
  if (Object.hasOwn(HARNESSES, id)) return { id, withoutSandbox: FULL, ...HARNESSES[id] };
  const choices = Object.keys(HARNESSES).join(", ");
  throw new StepError(
    `The harness must be one of: ${choices}. Name it in the input harness, or in the config.`,
  );
}

/** The harness of the run, and then every other that a fallback names. A model's name may hold a colon too. */
export function listHarnesses({ harness, fallback }) {
  const named = (fallback?.value ?? []).map((one) => /^([^:]*):/.exec(one)?.[1]);
  const ids = new Set([harness.value, ...named.filter((id) => Object.hasOwn(HARNESSES, id))]);
  return [...ids].map(findHarness);
}
