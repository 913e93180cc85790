// From settings to one configured harness. It starts no process and writes no file.

import { RunnerError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import { nameSetting, type RawSetting, type Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { chooseAccess } from "./access.ts";
import type { Access, ConfiguredAdapter } from "./adapter.ts";
import { inheritEnvironment } from "./auth/child-environment.ts";
import { choosePayer, warnOfIgnoredVariables } from "./auth/choose-payer.ts";
import { checkPassedVariables } from "./auth/passed-variables.ts";
import type { Payer } from "./auth/profile.ts";
import { readHeaders } from "./auth/route.ts";
import type { Harness, HarnessIdentity } from "./harness.ts";
import { harnesses } from "./list.ts";

export interface Selection {
  payer: Payer;
  access: Access;
  configured: ConfiguredAdapter;
  warnings: Warning[];
}

/** Undefined for the hosted default. */
export function findChosenHarness(settings: Settings): Harness | undefined {
  return harnesses.find(({ id }) => id === settings.get(general.harness));
}

export function checkTransport({ id, transport }: HarnessIdentity, settings: Settings): void {
  if (["auto", transport].includes(settings.get(general.transport))) return;
  throw new RunnerError("TRANSPORT_UNSUPPORTED", {
    reason: `The only transport of ${id} is ${transport}.`,
    source: settings.source(general.transport).location,
    harness: id,
    requested: settings.get(general.transport),
    supported: [transport],
  });
}

function checkApplicable(harness: Harness, settings: Settings): void {
  const [given] = settings.inapplicable;
  if (!given) return;
  const { key, source } = given;
  const owners = harnesses.filter((other) => other.settings.some((row) => row.key === key));
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${nameSetting(given)} does not apply to ${harness.id}.`,
    source: source.location,
    action: `Remove it, or choose a harness that has it: ${owners.map(({ id }) => id).join(", ")}.`,
  });
}

/** One harness's gateway must not get another's key, and neither may the vendor unasked. */
export function checkSavedFor(harness: HarnessIdentity, given: readonly RawSetting[]): void {
  const rows = Object.values(general).filter(({ policy }) => policy.saved === "family-only");
  for (const { key, flag } of rows) {
    const { savedFor, source } = given.find((raw) => raw.key === key) ?? {};
    const owner = harnesses.find(({ id }) => id === savedFor);
    if (!owner || owner.family === harness.family) continue;
    throw new RunnerError("CONFIG_INVALID", {
      reason: `${key} was saved for ${owner.id}, and ${harness.id} might send it another provider's key.`,
      source: source?.location,
      action: `Pass --${flag} with the address for ${harness.id}, which may be its vendor's, or remove ${key} there.`,
    });
  }
}

export async function select(
  harness: Harness,
  settings: Settings,
  cwd: string,
  env: Environment,
): Promise<Selection> {
  checkTransport(harness, settings);
  checkApplicable(harness, settings);
  checkSavedFor(harness, [...settings.given.values()]);
  const payer = choosePayer(harness, settings, env);
  const unset = checkPassedVariables(harness, payer.profile, settings, env);
  const inherited = inheritEnvironment(env, settings, harness, payer.profile);
  const access = chooseAccess(harness, payer, settings, cwd);
  const configure = await harness.loadAdapter();
  const configured = configure({ settings, cwd, payer, access, env: inherited });
  const warnings = [
    ...warnOfIgnoredVariables({ harness, payer, settings, env }, inherited),
    ...readHeaders(payer, env).warnings,
    ...unset,
    ...configured.warnings,
  ];
  return { payer, access, configured, warnings };
}
