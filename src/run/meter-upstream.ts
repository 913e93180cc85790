// How the meter reaches the provider: just as the harness would on the direct route.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, RunnerError } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { chooseKeyHeader, type Payer, type Provider, type Route } from "../harness/auth/profile.ts";
import { listOpenAiHeaders, toOpenAiBase, withoutV1 } from "../harness/auth/provider-url.ts";
import type { Harness } from "../harness/harness.ts";
import type { Upstream } from "../meter/upstream.ts";
import type { ReadyPlan } from "./plan/plan.ts";
import type { RunRequest } from "./request.ts";

/** Harnesses, and Anthropic, tell a subscription's token from a key by this start. */
export const SUBSCRIPTION_PREFIX = "sk-ant-oat";

function chooseBase(api: Provider["api"], route: Route & { providerUrl: string }): string {
  if (api === "openai") return toOpenAiBase(route);
  if (api === "google") return `${route.providerUrl.replace(/\/v1(beta)?$/, "")}/v1beta`;
  return `${withoutV1(route.providerUrl)}/v1`;
}

/** The meter must leave by the proxy that the harness would. Bun finds the scheme's own by itself. */
function findFallbackProxy(
  { fallbackProxy }: Harness,
  base: string,
  env: Environment,
): string | undefined {
  const read = (name: string): string | undefined => env[name.toLowerCase()] || env[name];
  const hasOwn = read(base.startsWith("https") ? "HTTPS_PROXY" : "HTTP_PROXY");
  return fallbackProxy && !hasOwn
    ? read(fallbackProxy)?.replace(/^(?!\w+:\/\/)(?=.)/, "http://")
    : undefined;
}

async function listAuthorities(
  { profile: { caVariable } }: Payer,
  { env, cwd }: RunRequest,
): Promise<string[] | undefined> {
  const path = caVariable && env[caVariable];
  if (!path) return undefined;
  const { getCACertificates } = await import("node:tls");
  try {
    return [...getCACertificates(), readFileSync(resolve(cwd, path), "utf8")];
  } catch (error) {
    const reason = `${caVariable} cannot be read: ${messageOf(error)}`;
    throw new RunnerError("CONFIG_INVALID", {
      reason,
      source: caVariable,
      action: "Correct or unset it.",
    });
  }
}

export async function describeUpstream(
  { harness, payer }: ReadyPlan,
  { api, url }: Provider,
  direct: Route,
  request: RunRequest,
): Promise<Upstream> {
  const route = { ...direct, providerUrl: direct.providerUrl ?? url };
  const key = Object.values(route.variables).join("").trim();
  const name = key.startsWith(SUBSCRIPTION_PREFIX) ? "authorization" : chooseKeyHeader(payer);
  const credential: Upstream["headers"] =
    name && name !== "authorization" ? { [name]: key } : { authorization: `Bearer ${key}` };
  const headers = api === "openai" ? listOpenAiHeaders(route) : route.headers;
  const base = chooseBase(api, route);
  return {
    api,
    base,
    query: route.query,
    headers: { ...headers, ...credential },
    ca: await listAuthorities(payer, request),
    proxy: findFallbackProxy(harness, base, request.env),
  };
}
