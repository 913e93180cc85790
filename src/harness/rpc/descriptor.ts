// What the descriptors of Prime and OMP have in common. The two descend from one agent, and name providers alike.

import { type AuthProfile, OPENAI_ADDRESSES, openai } from "../auth/profile.ts";
import type { Harness } from "../harness.ts";

export const otherKeyProfiles: readonly AuthProfile[] = [
  openai,
  {
    id: "openrouter",
    suggestedModel: "openrouter/anthropic/claude-sonnet-4.5",
    kind: "key",
    needs: [["OPENROUTER_API_KEY"]],
    providerUrl: {},
    provider: { api: "openai", url: "https://openrouter.ai/api/v1" },
  },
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

export const RPC_HARNESS = {
  transport: "rpc",
  runtime: "installed-process",
  placement: "system-append",
  keeps: [],
  isolation: "partial",
  // Provider keys that outrank a profile's own, and whatever moves either harness's store.
  reservedVariables:
    /^(ANTHROPIC_|CLAUDE_CODE_USE_|(OPENAI|OPENROUTER|GEMINI|GOOGLE_CLOUD|PRIME)_API_KEY$|COPILOT_GITHUB_TOKEN$|AWS_BEARER_TOKEN_BEDROCK$|PRIME_AGENT_(TELEMETRY|CODING_AGENT_DIR)|(PI|OMP)_(AUTH_|CONFIG_|PROXY|PROFILE$|OFFLINE$|CODING_AGENT_DIR$))/,
  searchesProviderUrl: true,
  streamsPartialOutput: true,
} satisfies Partial<Harness>;

export const IGNORED_VARIABLES = {
  openai: OPENAI_ADDRESSES,
  anthropic: ["ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_FOUNDRY", "CLAUDE_CODE_USE_BEDROCK"],
  google: ["GOOGLE_GEMINI_BASE_URL"],
};
