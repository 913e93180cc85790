// Sends Codex along the route of its API key.
import type { Launch } from "../adapter.ts";
import { stowHeaders } from "../auth/headers.ts";
import type { Payer, Route } from "../auth/profile.ts";
import { listOpenAiHeaders, toOpenAiBase } from "../auth/provider-url.ts";
import { toOverrides } from "./overrides.ts";
import { apiKey } from "./profiles.ts";

/** The variables that Codex must keep from its commands. */
export const ROUTE_VARIABLES = [
  ...["OPENAI_API_KEY", "CODEX_API_KEY", "CODEX_ACCESS_TOKEN"],
  "OPENPROSE_HEADER_*",
];

/** Codex's built-in provider ignores OPENAI_API_KEY, so the key gets a provider of its own. */
export function planProvider({ profile }: Payer, route: Route): Pick<Launch, "args" | "env"> {
  if (profile !== apiKey) return { args: [], env: {} };
  const { variableByHeader, env } = stowHeaders(listOpenAiHeaders(route));
  const args = toOverrides({
    model_provider: "prose",
    "model_providers.prose": {
      name: "prose",
      base_url: toOpenAiBase(route),
      env_key: "OPENAI_API_KEY",
      wire_api: "responses",
      ...(route.query && { query_params: Object.fromEntries(new URLSearchParams(route.query)) }),
      ...(Object.keys(env).length > 0 && { env_http_headers: variableByHeader }),
    },
  });
  return { args, env };
}
