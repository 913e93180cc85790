// Chooses who pays for a run, from its settings and the variables that are set. It warns of those
// that the user may believe to choose the payer, the model or the route, and that do not.

import { RunnerError } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { httpUrl } from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import { matchesName } from "../../platform/environment.ts";
import { findSecrets } from "../../secrets/find-secrets.ts";
import { type Harness, toAdapterId } from "../harness.ts";
import { isToolchainVariable } from "./child-environment.ts";
import { isReserved } from "./passed-variables.ts";
import {
  type AuthProfile,
  findKeyVariables,
  listGatewayVariables,
  type Payer,
  usesVariable,
} from "./profile.ts";

/** Providers show the whole address of an endpoint, whose last part the harness adds by itself. */
const ENDPOINT = /(?<=\/(?:v\d+|openai))\/(?:responses|messages|chat\/completions)$/;
const OFF = /^\s*(0|false|no|off)?\s*$/i;
/** `--model` outranks a variable with such a name, and a provider URL outranks an address. */
const MAIN_MODEL = /^[A-Z]+(_DEFAULT)?_MODEL$/;
const ADDRESS = /_BASE(_URL)?$|_RESOURCE$|^(AZURE_OPENAI|CODEX_OSS)_/;

interface Choice {
  harness: Harness;
  payer: Payer;
  settings: Settings;
  env: Environment;
}

function chooseProfile(harness: Harness, settings: Settings, env: Environment): AuthProfile {
  const id = settings.get(general.authProfile) ?? harness.defaultAuthProfile?.(env);
  const profile = harness.authProfiles.find((candidate) => candidate.id === id);
  if (profile) return profile;
  const supportedAuthProfiles = harness.authProfiles.map((candidate) => candidate.id);
  throw settings.reject(
    general.authProfile,
    id ? `${harness.id} has no such auth profile.` : `${harness.id} has no default auth profile.`,
    `Pass --auth-profile with one of: ${supportedAuthProfiles.join(", ")}.`,
    { supportedAuthProfiles },
  );
}

/** With its query, which may hold a secret. */
export function findProviderUrl(
  profile: AuthProfile,
  settings: Settings,
  env: Environment,
): URL | undefined {
  const chosen = settings.get(general.providerUrl);
  if (chosen && !profile.providerUrl) {
    const reason = `The auth profile ${profile.id} cannot be sent to another provider URL.`;
    throw settings.reject(general.providerUrl, reason, "Choose a key profile with --auth-profile.");
  }
  if (chosen) return new URL(chosen);
  const variable = profile.providerUrl?.variable;
  if (!variable || !env[variable]) return undefined;
  if (httpUrl.schema().safeParse(env[variable]).success) return new URL(env[variable]);
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${variable} must be ${httpUrl.expected}.`,
    source: variable,
    action: `Correct or unset ${variable}.`,
  });
}

function checkQuery(harness: Harness, profile: AuthProfile, url: URL, settings: Settings): void {
  const { variable, query = [] } = profile.providerUrl ?? {};
  const names = [...url.searchParams.keys()];
  const isRepeated = new Set(names).size < names.length;
  if (!isRepeated && names.every((name) => matchesName(query, name))) return;
  const limit = query.length > 0 ? `no parameter but ${query.join(", ")}` : "no query";
  const given = settings.given.get(general.providerUrl.key);
  throw new RunnerError("CONFIG_INVALID", {
    reason: isRepeated
      ? "The query of the provider URL repeats a parameter."
      : `With the auth profile ${profile.id}, ${harness.id} can send ${limit} in the provider URL.`,
    source: given?.source.location ?? variable,
    action: `Take it out of the URL.${profile.headers ? ` ${profile.headers.list} can send a header instead.` : ""}`,
  });
}

export function choosePayer(harness: Harness, settings: Settings, env: Environment): Payer {
  const profile = chooseProfile(harness, settings, env);
  const url = findProviderUrl(profile, settings, env);
  const meteredProvider = settings.get(general.meter) ? profile.provider : undefined;
  if (!url) return { profile, providerUrl: null, meteredProvider };
  checkQuery(harness, profile, url, settings);
  const path = url.pathname.replace(/\/+$/, "").replace(ENDPOINT, "");
  return { profile, providerUrl: url.origin + path, meteredProvider };
}

export function requireKey(harness: Harness, { profile }: Payer, env: Environment): void {
  if (!profile.needs || findKeyVariables(profile, env)) return;
  const names = profile.needs.map((set) => set.join(" and ")).join(", or ");
  throw new RunnerError("HARNESS_NEEDS_AUTH", {
    reason: `The auth profile ${profile.id} needs ${names}, which is not set.`,
    action: `Set ${names}, or choose another --auth-profile.`,
    adapterId: toAdapterId(harness),
    fallbackAttempted: false,
  });
}

/** Warns if a key is set but the login pays, since the user may believe that the key does. */
function warnOfUnusedKey({ harness, payer, env }: Choice): Warning[] {
  const keyed = harness.authProfiles.find((profile) => findKeyVariables(profile, env));
  if (payer.profile.kind !== "login" || !keyed) return [];
  const names = findKeyVariables(keyed, env)?.join(" and ");
  const message = `${names} is set but not used: this run uses the login. --auth-profile ${keyed.id} would use it.`;
  return [{ code: "KEY_NOT_USED", message }];
}

function listIgnored({ ignoredVariables = {}, authProfiles }: Harness, payer: Payer): string[] {
  const { id, kind } = payer.profile;
  if (kind === "key") return [...(ignoredVariables.all ?? []), ...(ignoredVariables[id] ?? [])];
  // A login may pay any provider, and never goes through a gateway. A key beside it is KEY_NOT_USED.
  const keys = authProfiles.flatMap(({ needs = [] }) => needs.flat());
  return [...Object.values(ignoredVariables), ...authProfiles.map(listGatewayVariables)]
    .flat()
    .filter((name) => !keys.includes(name));
}

/** Undefined if the run would be the same with the variable. */
function advise(name: string, { harness, payer, settings, env }: Choice): string | undefined {
  const { profile, providerUrl } = payer;
  if (usesVariable(profile, name) || (providerUrl && ADDRESS.test(name))) return undefined;
  if (MAIN_MODEL.test(name))
    return settings.get(general.model) ? undefined : "Choose the model with --model.";
  const takers = harness.authProfiles.filter(
    (other) =>
      (!profile.providerUrl && listGatewayVariables(other).includes(name)) ||
      (isReserved(name, harness) && usesVariable(other, name)),
  );
  const taker = takers.find((other) => findKeyVariables(other, env)) ?? takers[0];
  if (taker) return `This run uses ${profile.id}. --auth-profile ${taker.id} would use it.`;
  if (ADDRESS.test(name) || isReserved(name, harness))
    return "Only the options of prose set up a run: --auth-profile the key, and --provider-url the address.";
  return `--pass-env ${name} passes it.`;
}

/** `inherited` is the part of `env` that the harness gets. */
export function warnOfIgnoredVariables(choice: Choice, inherited: Environment): Warning[] {
  const ignored = listIgnored(choice.harness, choice.payer);
  const warnings = warnOfUnusedKey(choice);
  for (const [name, value = ""] of Object.entries(choice.env)) {
    if (name in inherited || OFF.test(value)) continue;
    // Without a URL that was dropped for its password, a tool goes to the public index in silence.
    const hasSecretInside =
      isToolchainVariable(name) && findSecrets(name, value).some((secret) => secret !== value);
    const advice = hasSecretInside
      ? `It holds a secret. --pass-env ${name} passes it, and redacts that.`
      : matchesName(ignored, name) && advise(name, choice);
    const message = `${name} is set but not used. ${advice}`;
    if (advice) warnings.push({ code: "VARIABLE_IGNORED", message });
  }
  return warnings;
}
