// The variables that tune Claude Code, and those that would choose its model or its route.

import { ignoreModel } from "../auth/ignored-variables.ts";
import type { IgnoredVariables } from "../auth/profile.ts";
import { apiKey, authToken, CLOUD_SWITCHES, foundry, subscription } from "./profiles.ts";

export const TUNING_VARIABLES = [
  ...["BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_*", "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR"],
  ...["API_TIMEOUT_MS", "CLAUDE_STREAM_*", "CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_CERT_STORE"],
  ...["MAX_THINKING_TOKENS", "CLAUDE_CODE_EFFORT_LEVEL", "DISABLE_INTERLEAVED_THINKING"],
  ...["CLAUDE_CODE_DISABLE_THINKING", "CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING"],
  ...["CLAUDE_CODE_MAX_OUTPUT_TOKENS", "CLAUDE_CODE_MAX_CONTEXT_TOKENS", "CLAUDE_CODE_FILE_READ_*"],
  ...["CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY", "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS"],
  ...["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "CLAUDE_CODE_AUTO_COMPACT_WINDOW", "DISABLE_AUTO_COMPACT"],
  ...["DISABLE_PROMPT_CACHING*", "ENABLE_PROMPT_CACHING*", "CLAUDE_CODE_DISABLE_1M_CONTEXT"],
  ...[
    "ANTHROPIC_BETAS",
    "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
    "CLAUDE_CODE_ATTRIBUTION_HEADER",
  ],
  ...["MCP_TIMEOUT", "MCP_TOOL_TIMEOUT", "MAX_MCP_OUTPUT_TOKENS", "USE_BUILTIN_RIPGREP"],
  "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS",
];

export const IGNORED_VARIABLES: readonly IgnoredVariables[] = [
  ignoreModel("ANTHROPIC_MODEL"),
  ...[...CLOUD_SWITCHES].map(
    ([cloud, name]): IgnoredVariables => ({
      names: [name],
      advice: `--auth-profile ${cloud.id} chooses that cloud.`,
      matter: ({ profile }) => profile !== cloud,
    }),
  ),
  {
    names: ["CLAUDE_CODE_USE_ANTHROPIC_*", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_GATEWAY"],
    advice: "No --auth-profile has that route.",
  },
  {
    names: ["ANTHROPIC_UNIX_SOCKET"],
    advice: "Give an http or https address with --provider-url.",
  },
  {
    names: ["ANTHROPIC_AUTH_TOKEN"],
    advice: `A run has one credential. --auth-profile ${authToken.id} would use this one.`,
    matter: ({ profile }) => profile === apiKey,
  },
  {
    names: ["ANTHROPIC_BASE_URL"],
    advice: "Give this cloud's address with --provider-url.",
    matter: ({ profile, providerUrl }) => profile !== subscription && !providerUrl,
  },
  {
    names: ["ANTHROPIC_FOUNDRY_RESOURCE"],
    advice: `This run uses the login. --auth-profile ${foundry.id} would use it.`,
    matter: ({ profile }) => profile === subscription,
  },
  { names: ["CLAUDE_CODE_MAX_TURNS"], advice: "Use --native-max-turns." },
  {
    names: [
      ...["ANTHROPIC_DEFAULT_*", "ANTHROPIC_SMALL_FAST_MODEL", "CLAUDE_CODE_SUBAGENT_MODEL"],
      ...["CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY*", "CLAUDE_CODE_EXTRA_BODY"],
    ],
  },
];
