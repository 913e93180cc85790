// What prose knows of Claude Code without loading its adapter: versions, options, routes and variables.

import { shared } from "../../contract/settings.ts";
import { findKeyVariables } from "../auth/profile.ts";
import type { Harness } from "../harness.ts";
import { instructions, skill, type UnwantedFile } from "../rehearsal-notes.ts";
import { claudeSettings, profiles, WORKSPACE_PROFILE } from "./settings.ts";

const { subscription, apiKey, authToken, oauthToken } = profiles;

const TUNING_VARIABLES = [
  ...["BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_*", "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR"],
  ...["API_TIMEOUT_MS", "CLAUDE_STREAM_*", "CLAUDE_CODE_MAX_RETRIES", "CLAUDE_CODE_CERT_STORE"],
  ...["MAX_THINKING_TOKENS", "CLAUDE_CODE_EFFORT_LEVEL", "DISABLE_INTERLEAVED_THINKING"],
  ...["CLAUDE_CODE_DISABLE_THINKING", "CLAUDE_CODE_DISABLE_ADAPTIVE_THINKING"],
  ...["CLAUDE_CODE_MAX_OUTPUT_TOKENS", "CLAUDE_CODE_MAX_CONTEXT_TOKENS", "CLAUDE_CODE_FILE_READ_*"],
  ...["CLAUDE_CODE_MAX_TOOL_USE_CONCURRENCY", "CLAUDE_CODE_MAX_CONCURRENT_SUBAGENTS"],
  ...["CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", "CLAUDE_CODE_AUTO_COMPACT_WINDOW", "DISABLE_AUTO_COMPACT"],
  ...["DISABLE_PROMPT_CACHING*", "ENABLE_PROMPT_CACHING*", "CLAUDE_CODE_DISABLE_1M_CONTEXT"],
  ...["ANTHROPIC_BETAS", "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS"],
  ...["CLAUDE_CODE_ATTRIBUTION_HEADER", "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"],
  ...["MCP_TIMEOUT", "MCP_TOOL_TIMEOUT", "MAX_MCP_OUTPUT_TOKENS", "USE_BUILTIN_RIPGREP"],
];

/** The variables that would choose Claude's model or its route. */
const IGNORED_VARIABLES = [
  ...["ANTHROPIC_MODEL", "ANTHROPIC_DEFAULT_*", "ANTHROPIC_SMALL_FAST_MODEL"],
  ...["CLAUDE_CODE_SUBAGENT_MODEL", "CLAUDE_CODE_EXTRA_BODY", "CLAUDE_CODE_MAX_TURNS"],
  ...["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_BASE_URL", "ANTHROPIC_UNIX_SOCKET"],
  ...["CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX", "CLAUDE_CODE_USE_FOUNDRY"],
  ...["CLAUDE_CODE_USE_ANTHROPIC_*", "CLAUDE_CODE_USE_MANTLE", "CLAUDE_CODE_USE_GATEWAY"],
  ...["CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY*"],
];

const unwantedSettings: UnwantedFile = ({ word, url, command }) =>
  JSON.stringify({
    model: word,
    env: { ANTHROPIC_BASE_URL: url },
    hooks: { SessionStart: [{ hooks: [{ type: "command", command }] }] },
  });

export const claude: Harness = {
  id: "claude",
  family: "claude",
  transport: "print-stream-json",
  runtime: "installed-process",
  placement: "system-append",
  keeps: ["read", "workspace"],
  isolation: "partial",
  executable: "claude",
  versionLine: /^(\d\S*) \(Claude Code\)$/,
  versions: { tested: ["2.1.243", "2.1.358"], range: "^2.1.243" },
  installCommand: "npm install -g @anthropic-ai/claude-code@2.1.358",
  settings: [...Object.values(claudeSettings), ...Object.values(shared)],
  variables: { PROSE_CLAUDE_PERMISSION_MODE: claudeSettings.permissionMode },
  authProfiles: Object.values(profiles),
  defaultAuthProfile: () => subscription.id,
  reservedVariables:
    /^(ANTHROPIC_(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS|UNIX_SOCKET)$|AWS_BEARER_TOKEN_BEDROCK$|CLAUDE_CODE_(OAUTH_|API_KEY_|USE_|DISABLE_NONESSENTIAL_TRAFFIC$))/,
  tuningVariables: TUNING_VARIABLES,
  ignoredVariables: { all: IGNORED_VARIABLES, [subscription.id]: ["ANTHROPIC_FOUNDRY_RESOURCE"] },
  fallbackProxy: "HTTP_PROXY",
  // On a subscription, Claude asks there for the settings of an organisation.
  backgroundHosts: ["api.anthropic.com"],
  streamsPartialOutput: true,
  optionsWithoutSandbox: [
    "--native-profile",
    WORKSPACE_PROFILE,
    "--permission-mode",
    "acceptEdits",
  ],
  rehearsal: {
    settings: { native_profile: WORKSPACE_PROFILE, native_allow_tools: ["Bash"] },
    shellTool: { name: "Bash", toInput: (command) => ({ command }) },
    unwantedFiles: {
      "CLAUDE.md": instructions,
      ".claude/skills/unwanted/SKILL.md": skill,
      ".claude/settings.json": unwantedSettings,
      "~/.claude/CLAUDE.md": instructions,
      "~/.claude/settings.json": unwantedSettings,
    },
  },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};

/** The older SDK CLI's id. That SDK drives the same executable, so this is only a preset. */
export const claudeSdk: Harness = {
  ...claude,
  id: "claude-sdk",
  defaults: { [claudeSettings.nativeProfile.key]: WORKSPACE_PROFILE },
  defaultAuthProfile(env): string {
    if (findKeyVariables(apiKey, env)) return apiKey.id;
    const hasOnlyBearer = findKeyVariables(authToken, env) && !findKeyVariables(oauthToken, env);
    return (hasOnlyBearer ? authToken : subscription).id;
  },
};
