// Puts the meter between a run's harness and its provider, and records what the meter sees.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, RunnerError } from "../contract/errors.ts";
import type { Exchange } from "../contract/exchange.ts";
import { general } from "../contract/settings.ts";
import { chooseKeyHeader, type Payer, type Provider, type Route } from "../harness/auth/profile.ts";
import {
  findAzureVersion,
  listOpenAiHeaders,
  toOpenAiBase,
  withoutV1,
} from "../harness/auth/provider-url.ts";
import { chooseDirectRoute } from "../harness/auth/route.ts";
import { Meter } from "../meter/meter.ts";
import { Prices } from "../meter/prices.ts";
import type { Upstream } from "../meter/upstream.ts";
import type { Metering, ReadyPlan } from "./plan/plan.ts";
import { recordMeter } from "./record/meter-events.ts";
import type { Recorder } from "./record/recorder.ts";
import type { RunRequest } from "./request.ts";

/** Harnesses, and Anthropic, tell a subscription's token from a key by this start. */
const SUBSCRIPTION_PREFIX = "sk-ant-oat";

export interface MeteredRoute extends Route, Disposable {
  /** Tells `listener` of each request to the model, until the result is disposed. */
  watch(listener: (exchange: Exchange) => void): Disposable;
}

function chooseBase(api: Provider["api"], route: Route & { providerUrl: string }): string {
  if (api === "openai") return toOpenAiBase(route);
  if (api === "google") return `${route.providerUrl.replace(/\/v1(beta)?$/, "")}/v1beta`;
  return `${withoutV1(route.providerUrl)}/v1`;
}

function describeUpstream({ api, url }: Provider, payer: Payer, direct: Route): Upstream {
  const route = { ...direct, providerUrl: direct.providerUrl ?? url };
  const key = Object.values(route.variables).join("").trim();
  const name = key.startsWith(SUBSCRIPTION_PREFIX) ? "authorization" : chooseKeyHeader(payer);
  const credential: Upstream["headers"] =
    name && name !== "authorization" ? { [name]: key } : { authorization: `Bearer ${key}` };
  const headers = api === "openai" ? listOpenAiHeaders(route) : route.headers;
  const base = chooseBase(api, route);
  return { api, base, query: route.query, headers: { ...headers, ...credential } };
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

/** The harness gets `token` and a loopback address. The key, headers and query stay with the meter. */
export async function openMeteredRoute(
  plan: ReadyPlan,
  metering: Metering,
  request: RunRequest,
  recorder: Recorder,
  runToken: string,
): Promise<MeteredRoute> {
  const { settings, env } = request;
  const direct = chooseDirectRoute(plan.payer, settings, env);
  const upstream = describeUpstream(metering.provider, plan.payer, direct);
  const [[variable = "", key = ""] = []] = Object.entries(direct.variables);
  const token =
    (key.trim().startsWith(SUBSCRIPTION_PREFIX) ? `${SUBSCRIPTION_PREFIX}-` : "") + runToken;
  const prices = new Prices(settings.get(general.prices), upstream.base);
  let watcher: ((exchange: Exchange) => void) | undefined;
  const meter = new Meter({
    ...recordMeter(recorder, plan.harness, settings, metering.keepsCost ? prices : undefined),
    upstream: { ...upstream, ca: await listAuthorities(plan.payer, request) },
    token,
    prices,
    redactor: recorder.redactor,
    stopped: recorder.stopped,
    watch: (exchange) => watcher?.(exchange),
  });
  // Harnesses choose Azure's protocol by its version, which is no secret.
  const version = findAzureVersion(direct);
  return {
    variables: { [variable]: token },
    providerUrl: `${meter.origin}/v1`,
    query: version ? String(new URLSearchParams({ "api-version": version })) : "",
    headers: {},
    watch(listener) {
      watcher = listener;
      return {
        [Symbol.dispose]() {
          watcher = undefined;
        },
      };
    },
    [Symbol.dispose]: () => meter[Symbol.dispose](),
  };
}
