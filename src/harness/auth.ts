import { RunnerError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import type { Settings } from "../contract/setting.ts";
import { httpUrl } from "../contract/setting-kinds.ts";
import { general } from "../contract/settings.ts";
import { type AuthProfile, adapterId, type Harness } from "./harness.ts";

/** The one credential route of a run. */
export interface Auth {
  profile: AuthProfile;
  /** The profile's variables, as the harness will get them. */
  variables: Record<string, string>;
  /** Without a final slash. */
  providerUrl: string | null;
}

function matchesName(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) =>
    pattern.endsWith("*") ? name.startsWith(pattern.slice(0, -1)) : name === pattern,
  );
}

/** The variables whose names match; a final `*` stands for a family. */
export function pickVariables(env: Environment, patterns: readonly string[]): Auth["variables"] {
  const picked: Auth["variables"] = {};
  for (const [name, value] of Object.entries(env)) {
    if (value !== undefined && matchesName(patterns, name)) picked[name] = value;
  }
  return picked;
}

/** The first of the profile's alternatives that is set in full. */
export function keyVariables(
  profile: AuthProfile,
  env: Environment,
): readonly string[] | undefined {
  return profile.needs?.find((names) => names.every((name) => env[name]?.trim()));
}

export function usesVariable({ needs = [], passes = [] }: AuthProfile, name: string): boolean {
  return matchesName([...needs.flat(), ...passes], name);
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

function chooseUrl(profile: AuthProfile, settings: Settings, env: Environment): string | undefined {
  const chosen = settings.get(general.providerUrl);
  if (chosen && !profile.providerUrl) {
    const reason = `The auth profile ${profile.id} cannot be sent to another provider URL.`;
    throw settings.reject(general.providerUrl, reason, "Choose a key profile with --auth-profile.");
  }
  const variable = profile.providerUrl?.variable;
  if (chosen || !variable || !env[variable]) return chosen;
  if (httpUrl.schema().safeParse(env[variable]).success) return env[variable];
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${variable} must be ${httpUrl.expected}`,
    source: variable,
    action: `Correct or unset ${variable}.`,
  });
}

export function chooseAuth(harness: Harness, settings: Settings, env: Environment): Auth {
  const profile = chooseProfile(harness, settings, env);
  const names = [...(keyVariables(profile, env) ?? []), ...(profile.passes ?? [])];
  const url = chooseUrl(profile, settings, env);
  return {
    profile,
    variables: pickVariables(env, names),
    providerUrl: url ? new URL(url).href.replace(/\/+$/, "") : null,
  };
}

export function requireKey(harness: Harness, { profile, variables }: Auth): void {
  if (!profile.needs || keyVariables(profile, variables)) return;
  const names = profile.needs.map((set) => set.join(" and ")).join(", or ");
  throw new RunnerError("HARNESS_NEEDS_AUTH", {
    reason: `The auth profile ${profile.id} needs ${names}, which is not set.`,
    action: `Set ${names}, or choose another --auth-profile.`,
    adapterId: adapterId(harness),
    fallbackAttempted: false,
  });
}

/** Someone who exported a key may believe that it pays. */
export function unusedKeyWarnings(harness: Harness, auth: Auth, env: Environment): Warning[] {
  const keyed = harness.authProfiles.find((profile) => keyVariables(profile, env));
  if (auth.profile.route !== "login" || !keyed) return [];
  const names = keyVariables(keyed, env)?.join(" and ");
  const message = `${names} is set but not used: this run uses the login. --auth-profile ${keyed.id} would use it.`;
  return [{ code: "KEY_NOT_USED", message }];
}

export function withoutV1(providerUrl: string): string {
  return providerUrl.replace(/\/v1$/, "");
}

/** A gateway whose path ends in a version of its own, such as /api/v4, keeps it. */
export function withV1(providerUrl: string): string {
  return /\/v\d+\w*$/.test(new URL(providerUrl).pathname) ? providerUrl : `${providerUrl}/v1`;
}
