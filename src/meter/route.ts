// Opens a run's meter: a loopback port that stands between the harness and its provider, and keeps the key.
// The meter reaches the provider just as the harness would, by its proxy and with its file of CAs.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { messageOf, RunnerError } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import {
  chooseKeyHeader,
  type Payer,
  type Provider,
  type Route,
  withoutV1,
  withV1,
} from "../harness/auth/profile.ts";
import { chooseDirectRoute } from "../harness/auth/route.ts";
import type { Harness } from "../harness/harness.ts";
import { serveOnLoopback } from "../platform/network.ts";
import type { Meter, Upstream } from "./meter.ts";
import type { Pricing } from "./planning.ts";
import { Prices } from "./prices.ts";
import { type MeterRecorder, type RouteWatcher, Traffic } from "./traffic.ts";

/** By then the harness is starting, and loading the meter's code delays nothing. */
const LOAD_AFTER_MS = 30;

/** Harnesses, and Anthropic, tell a subscription's token from a key by this start. */
const SUBSCRIPTION_PREFIX = "sk-ant-oat";

/** What the meter needs of a run's plan and its request. */
interface MeteredRun {
  harness: Harness;
  payer: Payer;
  pricing: Pricing;
  settings: Settings;
  env: Environment;
  cwd: string;
}

export interface MeteredRoute extends Route, Disposable {
  /** The watcher is told what the meter sees, until the result is disposed. */
  watch(watcher: RouteWatcher): Disposable;
  /** What kept the provider from answering, if that is why a limit of this length has run out. */
  explainWait(limitMs: number): string | undefined;
}

function chooseBase({ api, url }: Provider, { providerUrl }: Route): string {
  if (api === "openai") return providerUrl ?? withV1(url);
  if (api === "google") return `${(providerUrl ?? url).replace(/\/v1(beta)?$/, "")}/v1beta`;
  return `${withoutV1(providerUrl ?? url)}/v1`;
}

function describeCredential(payer: Payer, key: string): Upstream["headers"] {
  const name = key.startsWith(SUBSCRIPTION_PREFIX) ? "authorization" : chooseKeyHeader(payer);
  return name && name !== "authorization" ? { [name]: key } : { authorization: `Bearer ${key}` };
}

/** The meter must leave by the proxy that the harness would. Bun finds the scheme's own by itself. */
function findFallbackProxy({ harness, env }: MeteredRun, base: string): string | undefined {
  const read = (name: string): string | undefined => env[name.toLowerCase()] || env[name];
  const hasOwn = read(base.startsWith("https") ? "HTTPS_PROXY" : "HTTP_PROXY");
  if (hasOwn || !harness.fallbackProxy) return undefined;
  return read(harness.fallbackProxy)?.replace(/^(?!\w+:\/\/)(?=.)/, "http://");
}

async function listAuthorities({ payer, env, cwd }: MeteredRun): Promise<string[] | undefined> {
  const { caVariable } = payer.profile;
  const path = caVariable && env[caVariable];
  if (!path) return undefined;
  const { getCACertificates } = await import("node:tls");
  try {
    return [...getCACertificates(), readFileSync(resolve(cwd, path), "utf8")];
  } catch (error) {
    const reason = `${caVariable} cannot be read: ${messageOf(error)}`;
    const action = "Correct or unset it.";
    throw new RunnerError("CONFIG_INVALID", { reason, source: caVariable, action });
  }
}

/** The harness gets `runToken` and a loopback address. The key, headers and query stay with the meter. */
export async function openMeteredRoute(
  run: MeteredRun,
  provider: Provider,
  recorder: MeterRecorder,
  runToken: string,
): Promise<MeteredRoute> {
  const { harness, payer, settings, env } = run;
  const direct = chooseDirectRoute(payer, settings, env);
  const [[variable = "", key = ""] = []] = Object.entries(direct.variables);
  const token =
    (key.trim().startsWith(SUBSCRIPTION_PREFIX) ? `${SUBSCRIPTION_PREFIX}-` : "") + runToken;
  const base = chooseBase(provider, direct);
  const upstream: Upstream = {
    api: provider.api,
    base,
    query: direct.query,
    headers: { ...direct.headers, ...describeCredential(payer, key.trim()) },
    ca: await listAuthorities(run),
    proxy: findFallbackProxy(run, base),
  };
  const prices = new Prices(settings.get(general.prices), base);
  const traffic = new Traffic(recorder, prices, settings, run.pricing);
  const upstreamUrl = withoutV1(payer.providerUrl ?? provider.url);
  const pathPrefix = harness.searchesProviderUrl ? `/${upstreamUrl}` : "";
  let meter: Meter | undefined;
  const load = (): Meter => {
    const loaded: typeof import("./meter.ts") = require("./meter.ts");
    meter ??= new loaded.Meter(upstream, token, pathPrefix, traffic);
    return meter;
  };
  const loader = setTimeout(load, LOAD_AFTER_MS);
  // The meter has a limit of its own, whose error names it.
  const server = serveOnLoopback((sent) => load().answer(sent), {
    maxRequestBodySize: Number.MAX_SAFE_INTEGER,
  });
  const address = `http://${server.hostname}:${server.port}${pathPrefix}`;
  // A harness's errors name the address that it called, which is ours and tells the user nothing.
  const called = new RegExp(`${RegExp.escape(address)}(/v1(beta)?)?`, "g");
  recorder.reword = (text) => text.replace(called, () => base);
  // Harnesses choose Azure's protocol by its version, which is no secret.
  const { azureVersion } = direct;
  return {
    variables: { [variable]: token },
    providerUrl: `${address}/v1`,
    query: azureVersion ? String(new URLSearchParams({ "api-version": azureVersion })) : "",
    azureVersion,
    headers: {},
    meter: { upstreamUrl, isVendor: upstreamUrl === withoutV1(provider.url) },
    watch(watcher) {
      traffic.watcher = watcher;
      return { [Symbol.dispose]: () => (traffic.watcher = undefined) };
    },
    explainWait: (limitMs) => traffic.explainWait(limitMs),
    [Symbol.dispose]() {
      clearTimeout(loader);
      for (const request of traffic.requests) request.end();
      server.stop(true);
    },
  };
}
