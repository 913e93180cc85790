// A harness gets an allowlist, one auth profile and what the user passes by name. Nothing else.

import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { BASICS, pickVariables } from "../../platform/environment.ts";
import { LOOPBACK_HOST, withoutBrackets } from "../../platform/network.ts";
import type { Harness } from "../harness.ts";
import { pickPassed } from "./passed-variables.ts";
import type { AuthProfile, Route } from "./profile.ts";
import { pickToolchains } from "./toolchains.ts";

export const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].flatMap((name) => [
  name,
  name.toLowerCase(),
]);

const ALLOWED = [
  ...BASICS,
  ...["HOME", "USER", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "SSH_AUTH_SOCK"],
  ...PROXIES,
  ...["NO_PROXY", "no_proxy", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "SSL_CERT_DIR"],
  ...["GIT_SSL_CAINFO", "GIT_AUTHOR_*", "GIT_COMMITTER_*"],
];

/** Adds loopback addresses to NO_PROXY, or a proxy would get their requests and the key. */
function bypassProxy(urls: readonly string[], env: Environment): Record<string, string> {
  const all = new Set(urls.map((url) => new URL(url).hostname));
  const own = [...all]
    .filter((host) => LOOPBACK_HOST.test(host))
    .map(withoutBrackets)
    .join(",");
  if (!own) return {};
  const extend = (hosts: string | undefined): string =>
    hosts === "*" ? hosts : [hosts, own].filter(Boolean).join(",");
  return {
    NO_PROXY: extend(env.NO_PROXY ?? env.no_proxy),
    no_proxy: extend(env.no_proxy ?? env.NO_PROXY),
  };
}

/** The part of the runner's environment that an agent gets, whatever its route. */
export function inheritEnvironment(
  env: Environment,
  settings: Settings,
  harness: Harness,
  profile?: AuthProfile,
): Environment {
  const own = [
    ...(harness.tuningVariables ?? []),
    ...(profile?.locators ?? []),
    ...(profile?.certificateVariables ?? []),
  ];
  return {
    ...pickToolchains(env),
    ...pickVariables(env, [...ALLOWED, ...own]),
    ...pickPassed(env, settings, harness),
  };
}

/** An undefined value in `own` removes that variable. `urls` are those that the harness calls. */
export function composeEnvironment(
  inherited: Environment,
  route: Route,
  own: Environment,
  urls: readonly string[],
): Record<string, string> {
  const bypass = bypassProxy(urls, inherited);
  return pickVariables({ ...inherited, ...bypass, ...route.variables, ...own }, ["*"]);
}
