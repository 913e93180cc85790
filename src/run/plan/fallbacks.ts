// Makes the settings of each `--fallback` from the run's own, and checks each as a dry run would.
import type { Configuration } from "../../config/load-configuration.ts";
import type { SettingSources } from "../../config/resolve-settings.ts";
import { RunnerError, toProblem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { RawSetting, Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { choosePayer } from "../../harness/auth/choose-payer.ts";
import type { Harness } from "../../harness/harness.ts";
import { harnesses } from "../../harness/list.ts";
import { findNearest } from "../../platform/did-you-mean.ts";
import { type RunScope, withScope } from "../../process/run-scope.ts";
import type { RunRequest } from "../request.ts";
import type { Draft, Fallback, Plan } from "./plan.ts";

/** These say who pays for the first harness, and mean nothing to another. */
const FIRSTS_OWN = [general.model, general.authProfile, general.providerUrl];

function refuse(reason: string, action: string): RunnerError {
  return new RunnerError("CONFIG_INVALID", { reason, action });
}

/** Only the name of a harness counts before a colon, since a model's name may hold one too. */
function splitName(text: string, first: Harness): { harness: Harness; model: string } {
  const [start = "", ...rest] = text.split(":");
  const harness = harnesses.find(({ id }) => id === start);
  if (harness) return { harness, model: rest.join(":") };
  const ids = harnesses.map(({ id }) => id);
  const meant = rest.length > 0 && findNearest(start, ids);
  const isTypo = meant && meant.length > 4 && Math.abs(meant.length - start.length) < 2;
  if (!isTypo) return { harness: first, model: text };
  const action = `Did you mean ${meant}:${rest.join(":")}? For a model of that name, write ${first.id}:${text}.`;
  throw refuse(`There is no harness ${start}.`, action);
}

/** The run's sources as `harness` takes them, in place of `first`. */
function handOver(sources: SettingSources, first: Harness, harness: Harness): SettingSources {
  const isShared = ({ key, savedFor }: RawSetting): boolean =>
    savedFor === harness.id || !FIRSTS_OWN.some((row) => row.key === key);
  // A job's file speaks of the whole run, as flags do, so nothing in it is left out in silence.
  const files = sources.files
    .filter(isShared)
    .map((raw) => (raw.source.kind === "named-config" ? { ...raw, savedFor: undefined } : raw));
  // With no access named, the whole run has the first harness's default.
  const value = first.keeps.length > 0 ? "read" : "workspace";
  if (first.keeps.length === 0 || harness.keeps.length === 0)
    files.push({ key: "access", value, source: { kind: "default", location: first.id } });
  const unset = Object.fromEntries(FIRSTS_OWN.map(({ variable }) => [variable, undefined]));
  const env = { ...sources.env, ...unset };
  return { ...sources, flags: sources.flags.filter(isShared), env, files };
}

/** Nobody has chosen who pays for another harness, so only its defaults may, and never past a saved gateway. */
function checkPayer(harness: Harness, settings: Settings, { files, env }: SettingSources): void {
  if (!harness.defaultAuthProfile && !settings.get(general.authProfile))
    throw refuse(
      `${harness.id} has no default auth profile, and --auth-profile is the first harness's.`,
      `Make ${harness.id} the run's --harness, or save its profile with \`prose cli harness use\`.`,
    );
  const { profile, providerUrl } = choosePayer(harness, settings, env);
  const passed = files.find(({ key, value, source }) => {
    if (key !== general.providerUrl.key) return false;
    const isSame = URL.parse(String(value))?.origin === URL.parse(providerUrl ?? "")?.origin;
    return !providerUrl || (source.kind === "user-config" && !isSame);
  });
  if (!passed) return;
  const variable = profile.providerUrl?.variable;
  throw refuse(
    `${harness.id} would pass by the gateway that is saved at ${passed.source.location}.`,
    `${variable ? `Set ${variable} to that gateway's address for ${harness.id}, or take` : "Take"} provider_url out of that file and pass it as --provider-url.`,
  );
}

async function resolveFallback(
  text: string,
  first: Harness,
  { sources, resolve, settings: own }: Configuration,
): Promise<Settings> {
  const { harness, model } = splitName(text, first);
  const source = { ...own.source(general.fallback), kind: "flag" } as const;
  const taken = harness === first ? sources : handOver(sources, first, harness);
  const named = Object.entries({ harness: harness.id, ...(model && { model }) });
  const flags = [...named.map(([key, value]) => ({ key, value, source })), ...taken.flags];
  const settings = await resolve({ ...taken, flags });
  if (harness !== first) checkPayer(harness, settings, sources);
  return settings;
}

function blame(text: string, failure: Problem, { settings }: RunRequest): Problem {
  const { reason = failure.message, source } = failure.details ?? {};
  const details = {
    ...failure.details,
    reason: `The fallback ${text} cannot run. ${reason}`,
    source: source ?? settings.source(general.fallback).location,
  };
  return { ...failure, details };
}

/** Adds them to the draft, and returns the first problem. `check` makes a plan. */
export async function planFallbacks(
  draft: Draft,
  configuration: Configuration,
  check: (purpose: "dry-run", request: RunRequest, scope: RunScope) => Promise<Plan>,
): Promise<Problem | undefined> {
  const { harness, request, kernel } = draft;
  if (!harness) return undefined;
  const planOne = async (text: string): Promise<Fallback> => {
    const settings = await resolveFallback(text, harness, configuration);
    const own = { ...request, settings, kernel, configuration: undefined };
    return { settings, plan: await withScope(own, (scope) => check("dry-run", own, scope)) };
  };
  const names = request.settings.get(general.fallback);
  const found = await Promise.all(names.map((text) => planOne(text).catch(toProblem)));
  draft.fallbacks = found.filter((one) => "plan" in one);
  const problems = found.map((one) => ("plan" in one ? one.plan.blocked : one));
  const at = problems.findIndex(Boolean);
  return problems[at] && blame(names[at] ?? "", problems[at], request);
}
