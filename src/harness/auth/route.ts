// What a launched harness gets to reach its model: the key, the URL and a gateway's headers. And which of a run's values are secret.
import type { Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { pickVariables } from "../../platform/environment.ts";
import { findHeaderSecrets, findQuerySecrets, findSecrets } from "../../secrets/find-secrets.ts";
import { Redactor } from "../../secrets/redaction.ts";
import type { Harness } from "../harness.ts";
import { PROXIES } from "./child-environment.ts";
import { findProviderUrl } from "./choose-payer.ts";
import { pickPassed } from "./passed-variables.ts";
import { chooseKeyHeader, findKeyVariables, type Payer, type Route, withV1 } from "./profile.ts";

const HEADER_LINE = /^([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([!-~][\t -~]*)$/;

/** The profile's headers that are set, and a warning for each that cannot be sent. */
export function readHeaders(
  payer: Payer,
  env: Environment,
): { headers: Route["headers"]; warnings: Warning[] } {
  const { id, headers: sources } = payer.profile;
  const taken = chooseKeyHeader(payer);
  const headers = new Map<string, string>();
  const warnings: Warning[] = [];
  const add = (source: string, line: string): void => {
    const [, given = "", value] = HEADER_LINE.exec(line.trim()) ?? [];
    const name = given.toLowerCase();
    const ignore = (why: string): void =>
      void warnings.push({ code: "VARIABLE_IGNORED", message: `${source} is not sent: ${why}` });
    if (!value) ignore("a header is one line of ASCII, as in Name: value.");
    else if (name === taken) ignore(`${name} would replace the credential of ${id}.`);
    else if ((headers.get(name) ?? value) !== value) ignore(`${name} already has another value.`);
    else headers.set(name, value);
  };
  for (const [name, variables] of Object.entries(sources?.named ?? {})) {
    for (const variable of variables) {
      if (env[variable]?.trim()) add(variable, `${name}: ${env[variable]}`);
    }
  }
  const lines = sources ? env[sources.list]?.split("\n") : undefined;
  for (const [index, line] of lines?.entries() ?? []) {
    if (line.trim()) add(`Line ${index + 1} of ${sources?.list}`, line);
  }
  return { headers: Object.fromEntries(headers), warnings };
}

/** The headers as the SDKs of Anthropic and OpenAI read them from a variable. Undefined if there are none. */
export function formatHeaders(headers: Route["headers"]): string | undefined {
  const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}`);
  return lines.join("\n") || undefined;
}

/** Puts each header's value in a variable, so that an argument or a file need only name that. */
export function stowHeaders(headers: Route["headers"]): {
  variableByHeader: Record<string, string>;
  env: Record<string, string>;
} {
  const toVariable = (index: number): string => `OPENPROSE_HEADER_${index + 1}`;
  const rows = Object.entries(headers);
  return {
    variableByHeader: Object.fromEntries(rows.map(([name], index) => [name, toVariable(index)])),
    env: Object.fromEntries(rows.map(([, value], index) => [toVariable(index), value])),
  };
}

/** Azure OpenAI is known by its `api-version`, since a gateway may stand before it on any host. */
function completeOpenAiRoute(route: Route, url: string): Route {
  const azureVersion = new URLSearchParams(route.query).get("api-version");
  if (!azureVersion) return { ...route, providerUrl: withV1(url) };
  // Azure takes a key in `api-key`, and only an Entra token, which is a JWT, as a bearer token.
  const key = Object.values(route.variables)[0]?.trim();
  const headers = { ...(key && !key.startsWith("eyJ") && { "api-key": key }), ...route.headers };
  // Azure's portal shows the whole path, or only the host.
  const providerUrl =
    new URL(url).pathname === "/" ? `${url}/openai` : url.replace(/\/responses$/, "");
  return { ...route, providerUrl, azureVersion, headers };
}

/** The route on which the harness holds the payer's own credential, and calls the provider itself. */
export function chooseDirectRoute(payer: Payer, settings: Settings, env: Environment): Route {
  const { profile, providerUrl } = payer;
  const names = [...(findKeyVariables(profile, env) ?? []), ...(profile.passes ?? [])];
  const route = {
    variables: pickVariables(env, names),
    providerUrl,
    query: findProviderUrl(profile, settings, env)?.search.slice(1) ?? "",
    headers: readHeaders(payer, env).headers,
  };
  const isOpenAi = profile.provider?.api === "openai";
  return isOpenAi && providerUrl ? completeOpenAiRoute(route, providerUrl) : route;
}

/** The values to redact from whatever a harness that has no route says. */
export function listInheritedSecrets(
  env: Environment,
  settings: Settings,
  harness: Harness,
): string[] {
  const given = { ...pickVariables(env, PROXIES), ...pickPassed(env, settings, harness) };
  return Object.entries(given).flatMap((pair) => findSecrets(...pair));
}

/** What opens the provider: the key, and whatever a gateway takes in a query or a header. */
export function listRouteSecrets(payer: Payer, settings: Settings, env: Environment): string[] {
  const { variables, query, headers } = chooseDirectRoute(payer, settings, env);
  const certificate = pickVariables(env, payer.profile.certificateVariables ?? []);
  return [
    ...Object.entries({ ...variables, ...certificate }).flatMap((pair) => findSecrets(...pair)),
    ...findQuerySecrets(query),
    ...Object.entries(headers).flatMap((pair) => findHeaderSecrets(...pair)),
  ];
}

/** Returns a function that hides the route's secrets in a text that a sandbox would show. */
export function createKeyHider(
  payer: Payer,
  settings: Settings,
  env: Environment,
  otherKeys: readonly string[] = [],
): (text: string) => string {
  const keys = new Redactor([...listRouteSecrets(payer, settings, env), ...otherKeys]);
  return (text) => keys.label(text);
}

/** The values to redact from everything that a run writes. */
export function listSecrets(
  env: Environment,
  settings: Settings,
  { harness, payer }: { harness: Harness; payer: Payer },
): string[] {
  return [
    ...listRouteSecrets(payer, settings, env),
    ...listInheritedSecrets(env, settings, harness),
  ];
}
