// A harness gets an allowlist, one auth profile and what the user passes by name. Nothing else.

import type { Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { BASICS, pickVariables } from "../../platform/environment.ts";
import { findSecrets } from "../../platform/secrets.ts";
import type { Harness } from "../harness.ts";
import { chooseDirectRoute } from "./choose-payer.ts";
import { type AuthProfile, type Payer, type Route, usesVariable } from "./profile.ts";

const PROXIES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].flatMap((name) => [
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

const NEVER_PASSED = /^(OPENPROSE_|BUN_|PROSE_(BILLING_)?TOKEN$|TMPDIR$)|_BASE_URL$/;
const LOOPBACK_HOST = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** Refuses `--pass-env` names that could change who pays or how the harness starts. */
export function checkPassedVariables(
  harness: Harness,
  profile: AuthProfile,
  settings: Settings,
  env: Environment,
): Warning[] {
  return settings.get(general.passEnv).flatMap((name) => {
    const reserved = NEVER_PASSED.test(name) || harness.reservedVariables.test(name);
    if (reserved || usesVariable(profile, name)) {
      throw settings.reject(
        general.passEnv,
        `${name} cannot be passed: prose sets it, or it would change who pays or how ${harness.id} starts.`,
        "Remove it. --auth-profile chooses the credential and --provider-url the endpoint.",
      );
    }
    const message = `--pass-env names ${name}, which is not set.`;
    return env[name] === undefined ? [{ code: "VARIABLE_NOT_SET", message }] : [];
  });
}

/** Adds a loopback provider to NO_PROXY, or a proxy would get its requests and the key. */
function bypassProxy(providerUrl: string | null, env: Environment): Record<string, string> {
  const host = providerUrl ? new URL(providerUrl).hostname : "";
  if (!LOOPBACK_HOST.test(host)) return {};
  const extend = (hosts: string | undefined): string =>
    hosts === "*" ? hosts : [hosts, host.replace(/[[\]]/g, "")].filter(Boolean).join(",");
  return {
    NO_PROXY: extend(env.NO_PROXY ?? env.no_proxy),
    no_proxy: extend(env.no_proxy ?? env.NO_PROXY),
  };
}

/** The part of the runner's environment that an agent gets, whatever its route. */
export function inheritEnvironment(
  env: Environment,
  settings: Settings,
  { locators = [] }: AuthProfile,
): Environment {
  return pickVariables(env, [...ALLOWED, ...settings.get(general.passEnv), ...locators]);
}

/** An undefined value in `own` removes that variable. */
export function composeEnvironment(
  inherited: Environment,
  route: Route,
  own: Environment,
): Record<string, string> {
  const bypass = bypassProxy(route.providerUrl, inherited);
  return pickVariables({ ...inherited, ...bypass, ...route.variables, ...own }, ["*"]);
}

function findProxyPasswords(proxy: string): string[] {
  const password = /^(?:\w+:\/\/)?[^:]*:(.+)@/.exec(proxy)?.[1];
  if (!password) return [];
  return [password, new URLSearchParams(`p=${password}`).get("p") ?? password];
}

/** The values to redact from everything that a run writes. */
export function listSecrets(env: Environment, settings: Settings, payer: Payer): string[] {
  const { variables } = chooseDirectRoute(payer, env);
  const named = { ...pickVariables(env, settings.get(general.passEnv)), ...variables };
  return [
    ...Object.entries(named).flatMap(([name, value]) => findSecrets(name, value)),
    ...Object.values(pickVariables(env, PROXIES)).flatMap(findProxyPasswords),
  ];
}
