// A run goes through the meter if it can. This refuses what the route that it takes cannot honour.
import { RunnerError } from "../../contract/errors.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { askForPrice } from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import type { Cap } from "../../harness/adapter.ts";
import { findMeteredProvider } from "../../harness/auth/choose-payer.ts";
import type { AuthProfile, Provider } from "../../harness/auth/profile.ts";
import type { Harness } from "../../harness/harness.ts";
import type { Selection } from "../../harness/select.ts";
import { Prices } from "../../meter/prices.ts";
import type { Pricing, ReadyPlan } from "./plan.ts";

export function refuseUnpriced(model: string, settings: Settings): RunnerError {
  const reason = `No price is known for ${model || "a request that names no model"}, so --max-cost could never stop it.`;
  return settings.reject(general.maxCost, reason, askForPrice(model || "MODEL"));
}

/** A harness that has prices has one for its default model. */
export function hasOwnPrice({ ownPrices, wireModel }: Pricing): boolean {
  return ownPrices !== undefined && (wireModel === undefined || ownPrices.test(wireModel));
}

/** The meter has a price for every default model and alias, which a test holds it to. */
export function hasMeterPrice(
  { pricing: { wireModel }, payer, metering }: Pick<ReadyPlan, "pricing" | "payer" | "metering">,
  settings: Settings,
): boolean {
  if (!metering) return false;
  const prices = new Prices(settings.get(general.prices), payer.providerUrl ?? metering.url);
  return wireModel === undefined || prices.covers(wireModel);
}

function refuseCertificate({ certificateVariables = [] }: AuthProfile, env: Environment): void {
  const name = certificateVariables.find((variable) => env[variable]);
  if (!name) return;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `${name} is set, and the meter cannot present a client certificate.`,
    source: name,
    action: "Pass --no-meter, which gives the harness the key and the certificate, or unset it.",
  });
}

/** Throws for the first option that only the meter can honour. */
function checkUnmetered(
  harness: Harness,
  { payer, configured }: Selection,
  settings: Settings,
): void {
  const { meter, sandbox, prices, maxCost } = general;
  if (harness.needsMeter) {
    const reason = `${harness.id} needs the meter: its own records hide its usage, and how a reply ended.`;
    throw settings.reject(meter, reason, "Remove it, or choose another harness.");
  }
  const row = [
    settings.get(sandbox) && sandbox,
    settings.given.get(meter.key)?.value === true && meter,
    settings.get(maxCost) && !hasOwnPrice(configured) && maxCost,
    // A file's prices are for whichever runs can use them.
    settings.source(prices).kind === "flag" && prices,
  ].find(Boolean);
  if (!row) return;
  const needs = `--${row === meter ? meter.key : row.flag} needs the meter on ${harness.id}`;
  if (payer.profile.provider) {
    const { location } = settings.source(meter);
    throw settings.reject(row, `${needs}, and ${location} turns it off.`, "Remove one of the two.");
  }
  const others = harness.authProfiles.flatMap(({ id, provider }) => (provider ? id : []));
  throw settings.reject(
    row,
    `${needs}, and the auth profile ${payer.profile.id} cannot be metered.`,
    others.length > 0
      ? `Remove it, or pass --auth-profile with one of: ${others.join(", ")}.`
      : "Remove it.",
  );
}

/** Undefined for a run on the direct route. */
export function planMetering(
  harness: Harness,
  selection: Selection,
  { settings, env }: { settings: Settings; env: Environment },
): Provider | undefined {
  const provider = findMeteredProvider(selection.payer, settings);
  if (provider) refuseCertificate(selection.payer.profile, env);
  else checkUnmetered(harness, selection, settings);
  return provider;
}

/** Throws if nobody has a price to keep --max-cost with. */
export function listHarnessCaps(
  { payer, configured: pricing }: Selection,
  metering: Provider | undefined,
  settings: Settings,
): Cap[] {
  const caps: Cap[] = !metering && settings.get(general.maxTokens) ? ["tokens"] : [];
  if (!settings.get(general.maxCost) || hasMeterPrice({ payer, pricing, metering }, settings))
    return caps;
  if (!hasOwnPrice(pricing)) throw refuseUnpriced(pricing.wireModel ?? "", settings);
  return [...caps, "cost"];
}
