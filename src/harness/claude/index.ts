import { shared } from "../../contract/settings.ts";
import { keyVariables } from "../auth.ts";
import type { AuthProfile, Harness } from "../harness.ts";
import { claudeSettings, WORKSPACE_PROFILE } from "./settings.ts";

const subscription: AuthProfile = {
  id: "claude-subscription",
  route: "login",
  passes: ["CLAUDE_CONFIG_DIR"],
  loginCheck: ["auth", "status", "--json"],
};

export const apiKey: AuthProfile = {
  id: "anthropic-api-key",
  route: "key",
  needs: [["ANTHROPIC_API_KEY"]],
  passes: ["CLAUDE_CONFIG_DIR"],
  providerUrl: { variable: "ANTHROPIC_BASE_URL" },
};

const oauthToken: AuthProfile = {
  ...apiKey,
  id: "claude-oauth-token",
  needs: [["CLAUDE_CODE_OAUTH_TOKEN"]],
};

// Clouds name their models differently, and may find credentials with no variable at all.
const CLOUD = ["CLAUDE_CONFIG_DIR", "ANTHROPIC_DEFAULT_*", "ANTHROPIC_SMALL_FAST_MODEL*"];

export const bedrock: AuthProfile = {
  id: "aws-bedrock",
  route: "key",
  passes: [...CLOUD, "AWS_*", "ANTHROPIC_BEDROCK_*", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"],
  providerUrl: { variable: "ANTHROPIC_BEDROCK_BASE_URL" },
};

export const vertex: AuthProfile = {
  id: "google-vertex",
  route: "key",
  passes: [
    ...CLOUD,
    ...["ANTHROPIC_VERTEX_*", "VERTEX_REGION_*", "CLOUD_ML_REGION", "CLAUDE_CODE_SKIP_VERTEX_AUTH"],
    ...["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GCLOUD_PROJECT", "CLOUDSDK_CONFIG"],
  ],
  providerUrl: { variable: "ANTHROPIC_VERTEX_BASE_URL" },
};

export const claude: Harness = {
  id: "claude",
  family: "claude",
  transport: "print-stream-json",
  runtime: "installed-process",
  placement: "system-append",
  isolation: "partial",
  executable: "claude",
  versionLine: /^(\d\S*) \(Claude Code\)$/,
  installCommand: "npm install -g @anthropic-ai/claude-code@2.1.358",
  settings: [...Object.values(claudeSettings), ...Object.values(shared)],
  variables: { PROSE_CLAUDE_PERMISSION_MODE: claudeSettings.permissionMode },
  authProfiles: [subscription, apiKey, oauthToken, bedrock, vertex],
  defaultAuthProfile: () => subscription.id,
  reservedVariables:
    /^(ANTHROPIC_(API_KEY|AUTH_TOKEN|CUSTOM_HEADERS|UNIX_SOCKET)$|AWS_BEARER_TOKEN_BEDROCK$|CLAUDE_CODE_(OAUTH_|API_KEY_|USE_|DISABLE_NONESSENTIAL_TRAFFIC$))/,
  streamsPartialOutput: true,
  suggestedOptions: ["--native-profile", WORKSPACE_PROFILE, "--permission-mode", "acceptEdits"],
  rehearsal: { native_profile: WORKSPACE_PROFILE, native_allow_tools: ["Bash"] },
  loadAdapter: async () => (await import("./adapter.ts")).configure,
};

/** The older SDK CLI's id. That SDK drives the same executable, so this is only a preset. */
export const claudeSdk: Harness = {
  ...claude,
  id: "claude-sdk",
  defaults: { [claudeSettings.nativeProfile.key]: WORKSPACE_PROFILE },
  defaultAuthProfile: (env) => (keyVariables(apiKey, env) ? apiKey : subscription).id,
};
