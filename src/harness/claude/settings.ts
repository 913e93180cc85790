// What only Claude Code offers: its settings, the names that its --model takes, and its ways to pay,
// which are a login, a key, a token or a cloud.
import { GIVEN_DIRECTORIES, listSetting, type Setting, setting } from "../../contract/setting.ts";
import * as kind from "../../contract/setting-kinds.ts";
import { ANTHROPIC, type AuthProfile, ANTHROPIC_HEADERS as headers } from "../auth/profile.ts";
import { definePermissionMode } from "../permission-mode.ts";
import { findRulesLevel, judgeProjectRules } from "./rules.ts";

export const WORKSPACE_PROFILE = "claude-workspace-tools";
export const WRITING_MODES = ["acceptEdits", "auto", "bypassPermissions"];

export const claudeSettings = {
  permissionMode: definePermissionMode({
    default: "read",
    acceptEdits: "workspace",
    bypassPermissions: "full",
    plan: "read",
    dontAsk: "read",
    auto: "full",
  }),
  nativeProfile: setting({
    key: "native_profile",
    kind: kind.choice("default", WORKSPACE_PROFILE),
    fallback: "default",
    once: true,
    policy: { project: "allow", saved: "if-fits", late: "refuse", matrix: "file" },
    help: "claude-workspace-tools gives Read, Write, Edit, Glob, Grep, Agent and Bash, and loads only the deny rules of your settings",
  }),
  addDirs: listSetting({
    key: "native_add_dirs",
    flag: "native-add-dir",
    kind: kind.text("DIR"),
    policy: GIVEN_DIRECTORIES,
    help: "One more directory for the workspace tools",
  }),
  allowTools: listSetting({
    key: "native_allow_tools",
    flag: "native-allow-tool",
    kind: kind.word("RULE"),
    policy: { project: judgeProjectRules, late: "forward", matrix: "file" },
    grants: findRulesLevel,
    help: "Allow a workspace tool, such as 'Bash(git *)'",
  }),
  denyTools: listSetting({
    key: "native_deny_tools",
    flag: "native-deny-tool",
    kind: kind.word("RULE"),
    policy: { project: "add", late: "refuse", matrix: "file" },
    help: "Deny a tool, on any profile",
  }),
} satisfies Record<string, Setting>;

export const MODEL_ALIASES = ["default", "best", "fable", "opus", "opusplan", "sonnet", "haiku"];

export const OWN_MODELS = /claude-/;

/** Claude asks for a larger context with a suffix, as in `opus[1m]`. Requests leave that out. */
export function withoutContextSuffix(model: string): string {
  return model.replace(/\[.*\]$/, "");
}

const locators = ["CLAUDE_CONFIG_DIR"];

/** What the profiles share whose key or token goes to Anthropic, or to a gateway. */
const direct = {
  kind: "key",
  locators,
  providerUrl: { variable: "ANTHROPIC_BASE_URL" },
  provider: ANTHROPIC,
  certificateVariables: ["CERT", "KEY", "KEY_PASSPHRASE"].map((end) => `CLAUDE_CODE_CLIENT_${end}`),
  headers,
} as const;

/** Clouds name their models differently, and may find credentials with no variable at all. `name` is the cloud's in Claude's variables. */
function defineCloud(id: string, name: string, own: string[]): AuthProfile {
  const models = ["ANTHROPIC_DEFAULT_*", "ANTHROPIC_SMALL_FAST_MODEL*"];
  return {
    id,
    kind: "key",
    locators,
    passes: [...models, `ANTHROPIC_${name}_*`, `CLAUDE_CODE_SKIP_${name}_AUTH`, ...own],
    cloudSwitch: `CLAUDE_CODE_USE_${name}`,
    providerUrl: { variable: `ANTHROPIC_${name}_BASE_URL` },
    headers,
    // A gateway before a cloud may take its own credential in any header.
    keyHeader: null,
  };
}

export const profiles = {
  subscription: {
    id: "claude-subscription",
    kind: "login",
    locators,
    loginCheck: ["auth", "status", "--json"],
  },
  apiKey: {
    ...direct,
    id: "anthropic-api-key",
    needs: [["ANTHROPIC_API_KEY"]],
    keyHeader: "x-api-key",
  },
  authToken: { ...direct, id: "anthropic-auth-token", needs: [["ANTHROPIC_AUTH_TOKEN"]] },
  oauthToken: { ...direct, id: "claude-oauth-token", needs: [["CLAUDE_CODE_OAUTH_TOKEN"]] },
  bedrock: defineCloud("aws-bedrock", "BEDROCK", ["AWS_*"]),
  vertex: defineCloud("google-vertex", "VERTEX", [
    ...["VERTEX_REGION_*", "CLOUD_ML_REGION"],
    ...["GOOGLE_APPLICATION_CREDENTIALS", "GOOGLE_CLOUD_*", "GCLOUD_PROJECT", "CLOUDSDK_CONFIG"],
  ]),
  foundry: defineCloud("azure-foundry", "FOUNDRY", [
    ...["AZURE_CLIENT_*", "AZURE_TENANT_ID", "AZURE_AUTHORITY_HOST", "AZURE_FEDERATED_TOKEN_FILE"],
    ...["AZURE_CONFIG_DIR", "AZURE_TOKEN_CREDENTIALS", "IDENTITY_ENDPOINT", "IDENTITY_HEADER"],
  ]),
} satisfies Record<string, AuthProfile>;
