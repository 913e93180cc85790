// The key profiles of Prime and OMP, which descend from one agent and name providers alike.
import type { AuthProfile } from "../auth/profile.ts";

export const anthropic: AuthProfile = {
  id: "anthropic",
  kind: "key",
  needs: [["ANTHROPIC_API_KEY"]],
  providerUrl: { variable: "ANTHROPIC_BASE_URL" },
};

export const otherKeyProfiles: readonly AuthProfile[] = [
  {
    id: "openai",
    kind: "key",
    needs: [["OPENAI_API_KEY"]],
    providerUrl: { variable: "OPENAI_BASE_URL" },
  },
  { id: "openrouter", kind: "key", needs: [["OPENROUTER_API_KEY"]], providerUrl: {} },
  {
    id: "google",
    kind: "key",
    needs: [["GEMINI_API_KEY"], ["GOOGLE_APPLICATION_CREDENTIALS"]],
    passes: ["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"],
  },
  {
    id: "github-copilot",
    kind: "key",
    needs: [["COPILOT_GITHUB_TOKEN"], ["GH_TOKEN"], ["GITHUB_TOKEN"]],
  },
  {
    id: "aws-bedrock",
    kind: "key",
    needs: [["AWS_PROFILE"], ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]],
    passes: ["AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"],
  },
];

/** Provider keys that outrank a profile's own, and whatever moves either harness's store. */
export const RESERVED_VARIABLES =
  /^(ANTHROPIC_|CLAUDE_CODE_USE_|(OPENAI|OPENROUTER|GEMINI|GOOGLE_CLOUD|PRIME)_API_KEY$|COPILOT_GITHUB_TOKEN$|AWS_BEARER_TOKEN_BEDROCK$|PRIME_AGENT_(TELEMETRY|CODING_AGENT_DIR)|(PI|OMP)_(AUTH_|CONFIG_|PROXY|PROFILE$|OFFLINE$|CODING_AGENT_DIR$))/;
