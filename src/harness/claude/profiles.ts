import type { AuthProfile } from "../auth/profile.ts";

const locators = ["CLAUDE_CONFIG_DIR"];

export const subscription: AuthProfile = {
  id: "claude-subscription",
  kind: "login",
  locators,
  loginCheck: ["auth", "status", "--json"],
};

export const apiKey: AuthProfile = {
  id: "anthropic-api-key",
  kind: "key",
  needs: [["ANTHROPIC_API_KEY"]],
  locators,
  providerUrl: { variable: "ANTHROPIC_BASE_URL" },
};

export const oauthToken: AuthProfile = {
  ...apiKey,
  id: "claude-oauth-token",
  needs: [["CLAUDE_CODE_OAUTH_TOKEN"]],
};

// Clouds name their models differently, and may find credentials with no variable at all.
const CLOUD = ["ANTHROPIC_DEFAULT_*", "ANTHROPIC_SMALL_FAST_MODEL*"];

export const bedrock: AuthProfile = {
  id: "aws-bedrock",
  kind: "key",
  locators,
  passes: [...CLOUD, "AWS_*", "ANTHROPIC_BEDROCK_*", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"],
  providerUrl: { variable: "ANTHROPIC_BEDROCK_BASE_URL" },
};

export const vertex: AuthProfile = {
  id: "google-vertex",
  kind: "key",
  locators,
  passes: [
    ...CLOUD,
    ...["ANTHROPIC_VERTEX_*", "VERTEX_REGION_*", "CLOUD_ML_REGION", "CLAUDE_CODE_SKIP_VERTEX_AUTH"],
    ...["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GCLOUD_PROJECT", "CLOUDSDK_CONFIG"],
  ],
  providerUrl: { variable: "ANTHROPIC_VERTEX_BASE_URL" },
};
