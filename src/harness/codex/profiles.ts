import { OPENAI_HEADERS } from "../auth/headers.ts";
import { ignoreModel, OPENAI_ADDRESSES } from "../auth/ignored-variables.ts";
import type { IgnoredVariables } from "../auth/profile.ts";
import { type AuthProfile, listGatewayVariables } from "../auth/profile.ts";
import { OPENAI } from "../auth/provider-url.ts";

const CA_VARIABLE = "CODEX_CA_CERTIFICATE";

export const login: AuthProfile = {
  id: "cached-chatgpt-login",
  kind: "login",
  locators: ["CODEX_HOME", "CODEX_SQLITE_HOME"],
  loginCheck: ["login", "status"],
};

export const apiKey: AuthProfile = {
  id: "openai-api-key",
  kind: "key",
  needs: [["OPENAI_API_KEY"], ["CODEX_API_KEY"]],
  providerUrl: { variable: "OPENAI_BASE_URL", query: ["*"] },
  provider: OPENAI,
  caVariable: CA_VARIABLE,
  headers: OPENAI_HEADERS,
};

export const accessToken: AuthProfile = {
  id: "codex-access-token",
  kind: "key",
  needs: [["CODEX_ACCESS_TOKEN"]],
};

export const TUNING_VARIABLES = [CA_VARIABLE];

export const IGNORED_VARIABLES: readonly IgnoredVariables[] = [
  ignoreModel("OPENAI_MODEL", "CODEX_MODEL"),
  { ...OPENAI_ADDRESSES, names: [...OPENAI_ADDRESSES.names, "CODEX_OSS_*"] },
  {
    names: listGatewayVariables(apiKey),
    advice: `--auth-profile ${apiKey.id} would use it.`,
    matter: ({ profile }) => profile === accessToken,
  },
];
