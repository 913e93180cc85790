// Puts the meter between a run's harness and its provider, and records what the meter sees.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, RunnerError } from "../contract/errors.ts";
import type { Exchange, Refusal } from "../contract/exchange.ts";
import type { Environment } from "../contract/runner.ts";
import { general } from "../contract/settings.ts";
import { chooseKeyHeader, type Payer, type Provider, type Route } from "../harness/auth/profile.ts";
import {
  findAzureVersion,
  listOpenAiHeaders,
  toOpenAiBase,
  withoutV1,
} from "../harness/auth/provider-url.ts";
import { chooseDirectRoute } from "../harness/auth/route.ts";
import type { Harness } from "../harness/harness.ts";
import { classifyRefusal } from "../harness/reading/provider-failure.ts";
import type { MeterClient } from "../meter/client.ts";
import type { Meter } from "../meter/meter.ts";
import { Prices } from "../meter/prices.ts";
import type { Traffic } from "../meter/traffic.ts";
import type { Upstream } from "../meter/upstream.ts";
import { readClock } from "../platform/clock.ts";
import { serveOnLoopback } from "../platform/network.ts";
import type { ReadyPlan } from "./plan/plan.ts";
import { recordMeter } from "./record/meter-events.ts";
import type { Recorder } from "./record/recorder.ts";
import type { RunRequest } from "./request.ts";

/** By then the harness is starting, and loading the meter's code delays nothing. */
const LOAD_AFTER_MS = 30;

/** A silence of this length is the provider's fault, however long the run. */
const LONGEST_SILENCE_MS = 300_000;

/** Harnesses, and Anthropic, tell a subscription's token from a key by this start. */
const SUBSCRIPTION_PREFIX = "sk-ant-oat";

export interface RouteWatcher {
  /** Told of each request to the model. */
  readExchange(exchange: Exchange): void;
  /** Told of any bytes from the provider. */
  hear(): void;
}

export interface MeteredRoute extends Route, Disposable {
  /** Until the result is disposed. */
  watch(watcher: RouteWatcher): Disposable;
  /** What kept the provider from answering, if that is why a limit of this length has run out. */
  explainWait(limitMs: number): string | undefined;
}

function describeSilence({ silentMs, heardAt }: Traffic, limitMs: number): string | undefined {
  const isLong = silentMs >= Math.min(limitMs / 2, LONGEST_SILENCE_MS);
  if (silentMs === 0 || (heardAt !== undefined && !isLong)) return undefined;
  return `The provider had sent no answer for ${Math.round(silentMs / 1000)} s.`;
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

/** The meter must leave by the proxy that the harness would. Bun finds the scheme's own by itself. */
function findFallbackProxy(
  { fallbackProxy }: Harness,
  { base }: Upstream,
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

/** The harness gets `token` and a loopback address. The key, headers and query stay with the meter. */
export async function openMeteredRoute(
  plan: ReadyPlan,
  provider: Provider,
  request: RunRequest,
  recorder: Recorder,
  runToken: string,
): Promise<MeteredRoute> {
  const { settings, env } = request;
  const direct = chooseDirectRoute(plan.payer, settings, env);
  const upstream = describeUpstream(provider, plan.payer, direct);
  const [[variable = "", key = ""] = []] = Object.entries(direct.variables);
  const token =
    (key.trim().startsWith(SUBSCRIPTION_PREFIX) ? `${SUBSCRIPTION_PREFIX}-` : "") + runToken;
  const prices = new Prices(settings.get(general.prices), upstream.base);
  const listeners = recordMeter(recorder, settings, plan.pricing, prices);
  let watcher: RouteWatcher | undefined;
  let lastRefusal: (Refusal & { at: number }) | undefined;
  const client: MeterClient = {
    ...listeners,
    upstream: {
      ...upstream,
      ca: await listAuthorities(plan.payer, request),
      proxy: findFallbackProxy(plan.harness, upstream, env),
    },
    token,
    prices,
    redactor: recorder.redactor,
    stopped: recorder.stopped,
    hear: () => watcher?.hear(),
    watch(exchange) {
      if (exchange.kind === "refused") lastRefusal = { ...exchange, at: readClock() };
      listeners.watch(exchange);
      watcher?.readExchange(exchange);
    },
  };
  let meter: Meter | undefined;
  const load = (): Meter => {
    const loaded: typeof import("../meter/meter.ts") = require("../meter/meter.ts");
    meter ??= new loaded.Meter(client);
    return meter;
  };
  const loader = setTimeout(load, LOAD_AFTER_MS);
  // The meter has a limit of its own, whose error names it.
  const server = serveOnLoopback((sent) => load().answer(sent), {
    maxRequestBodySize: Number.MAX_SAFE_INTEGER,
  });
  const origin = `http://${server.hostname}:${server.port}`;
  // A harness's errors name the address that it called, which is ours and tells the user nothing.
  recorder.reword = (text) =>
    text.replace(new RegExp(`${origin}(/\\S*/\\.\\.)?(/v1(beta)?)?`, "g"), () => upstream.base);
  // Harnesses choose Azure's protocol by its version, which is no secret.
  const version = findAzureVersion(direct);
  return {
    variables: { [variable]: token },
    providerUrl: `${origin}/v1`,
    query: version ? String(new URLSearchParams({ "api-version": version })) : "",
    headers: {},
    isMetered: true,
    watch(listener) {
      watcher = listener;
      return {
        [Symbol.dispose]() {
          watcher = undefined;
        },
      };
    },
    explainWait(limitMs) {
      const { traffic } = load();
      const isLatest = lastRefusal && lastRefusal.at >= (traffic.heardAt ?? 0);
      const failure = isLatest && lastRefusal ? classifyRefusal(lastRefusal) : undefined;
      if (!failure?.retryable) return describeSilence(traffic, limitMs);
      return `Its requests to the provider were failing: ${failure.details?.reason}`;
    },
    [Symbol.dispose]() {
      clearTimeout(loader);
      meter?.traffic.close();
      server.stop(true);
    },
  };
}
