// Whether a run goes through the meter, and whether its caps can then be kept.
import type { RunnerError } from "../../contract/errors.ts";
import type { Setting, Settings } from "../../contract/setting.ts";
import { askForPrice } from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import type { Payer, Provider } from "../../harness/auth/profile.ts";
import type { Harness } from "../../harness/harness.ts";
import type { Selection } from "../../harness/select.ts";
import { findOwnPrice, Prices } from "../../meter/prices.ts";
import type { Metering, ReadyPlan } from "./plan.ts";

export function refuseUnpriced(model: string, settings: Settings): RunnerError {
  const reason = `No price is known for ${model || "a request that names no model"}, so --max-cost could never stop it.`;
  return settings.reject(general.maxCost, reason, askForPrice(model || "MODEL"));
}

/** The first option that this run cannot honour without the meter. */
function findNeed({ counts }: Harness, settings: Settings): Setting | undefined {
  const needs: [Setting, unknown][] = [
    [general.sandbox, true],
    [general.meter, true],
    [general.maxCost, !counts.includes("cost")],
    [general.maxTokens, !counts.includes("tokens")],
    // A file's prices are for whichever runs can use them.
    [general.prices, settings.source(general.prices).kind === "flag"],
  ];
  return needs.find(([row, applies]) => applies && settings.get(row))?.[0];
}

async function hasPrice(
  model: string,
  { url }: Provider,
  { providerUrl }: Payer,
  settings: Settings,
): Promise<boolean> {
  const prices = new Prices(settings.get(general.prices), providerUrl ?? url);
  await prices.load();
  return prices.covers(model);
}

/** Whether the meter is likely to give this run a cost. It cannot be sure of a default model. */
export async function willPrice(
  { metering, payer }: ReadyPlan,
  settings: Settings,
): Promise<boolean> {
  if (!metering) return false;
  if (!metering.model) return metering.keepsCost || settings.get(general.prices).length > 0;
  return hasPrice(metering.model, metering.provider, payer, settings);
}

function refuseRoute(
  row: Setting,
  harness: Harness,
  { payer }: Selection,
  settings: Settings,
): RunnerError {
  const others = harness.authProfiles.flatMap(({ id, provider }) => (provider ? id : []));
  return settings.reject(
    row,
    `--${row.flag} needs the meter on ${harness.id}, and the auth profile ${payer.profile.id} cannot be metered.`,
    others.length > 0
      ? `Remove it, or pass --auth-profile with one of: ${others.join(", ")}.`
      : "Remove it.",
  );
}

/** Undefined for a run on the direct route. Throws if an option or a cap cannot be honoured. */
export async function planMetering(
  harness: Harness,
  selection: Selection,
  settings: Settings,
): Promise<Metering | undefined> {
  const { payer } = selection;
  const { provider } = payer.profile;
  const need = findNeed(harness, settings);
  if (!provider && need) throw refuseRoute(need, harness, selection, settings);
  if (!provider) return undefined;

  const { wireModel: model, mayLackPrices } = selection.configured;
  const own = settings.get(general.prices);
  const isCovered = async (): Promise<boolean> =>
    model !== undefined && hasPrice(model, provider, payer, settings);
  const source = settings.source(general.prices).kind;
  // With the model unknown, a file's prices may all be for another harness.
  const hasOwnPrice = model ? findOwnPrice(own, model) !== undefined : source === "flag";
  const mayUsePrices =
    !model && own.length > 0 && (source === "matrix" || !harness.counts.includes("cost"));
  const keepsCost =
    settings.get(general.maxCost) !== undefined &&
    (hasOwnPrice ||
      !harness.counts.includes("cost") ||
      (mayLackPrices === true && (await isCovered())));
  if (keepsCost && model && !hasOwnPrice && !(await isCovered()))
    throw refuseUnpriced(model, settings);
  return harness.needsMeter || need || keepsCost || hasOwnPrice || mayUsePrices
    ? { provider, keepsCost, model }
    : undefined;
}
