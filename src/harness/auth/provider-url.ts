import type { Payer, Provider, Route } from "./profile.ts";

export const ANTHROPIC: Provider = { api: "anthropic", url: "https://api.anthropic.com" };
export const OPENAI: Provider = { api: "openai", url: "https://api.openai.com" };
export const GOOGLE: Provider = { api: "google", url: "https://generativelanguage.googleapis.com" };

export function withoutV1(providerUrl: string): string {
  return providerUrl.replace(/\/v1$/, "");
}

/** A gateway whose path ends in a version of its own, such as /api/v4, keeps it. */
export function withV1(providerUrl: string): string {
  return /\/v\d+\w*$/.test(new URL(providerUrl).pathname) ? providerUrl : `${providerUrl}/v1`;
}

/** Azure OpenAI is known by this parameter, since a gateway may stand before it on any host. */
export function findAzureVersion({ query }: Route): string | undefined {
  return new URLSearchParams(query).get("api-version") ?? undefined;
}

/** What comes before `/responses`. Azure's portal shows the whole path, or only the host. */
export function toOpenAiBase(route: Route): string {
  const url = route.providerUrl ?? OPENAI.url;
  if (!findAzureVersion(route)) return withV1(url);
  return new URL(url).pathname === "/" ? `${url}/openai` : url.replace(/\/responses$/, "");
}

/** Azure takes a key in `api-key`, and only an Entra token, which is a JWT, as a bearer token. */
export function listOpenAiHeaders(route: Route): Route["headers"] {
  const key = Object.values(route.variables)[0]?.trim();
  if (!key || key.startsWith("eyJ") || !findAzureVersion(route)) return route.headers;
  return { "api-key": key, ...route.headers };
}

/** Where the meter passes requests on to. Undefined on any other route. */
export function findUpstream({ profile, providerUrl }: Payer, route: Route): string | undefined {
  return route.isMetered ? (providerUrl ?? profile.provider?.url) : undefined;
}

/**
 * Harnesses choose a provider's dialect by searching its URL, as for `deepseek.com`. So the meter's
 * URL gets the provider's in its path, followed by enough `..` that no request has it.
 */
export function mentionUpstream(payer: Payer, route: Route): Route {
  const upstream = findUpstream(payer, route);
  if (!upstream || !route.providerUrl) return route;
  const { origin, pathname } = new URL(route.providerUrl);
  const back = "/..".repeat(upstream.split("/").length);
  return { ...route, providerUrl: `${origin}/${upstream}${back}${pathname}` };
}
