// What the runner can tell from the name of one of Claude's models.
import { general } from "../../contract/settings.ts";
import type { AdapterInput } from "../adapter.ts";

export const MODEL_ALIASES = ["default", "best", "fable", "opus", "opusplan", "sonnet", "haiku"];

export const OWN_MODELS = /claude-/;

/** Claude marks a larger context after the name, as in `opus[1m]`. Requests leave that out. */
export function withoutContextMark(model: string): string {
  return model.replace(/\[.*\]$/, "");
}

/** Only Claude knows what an alias stands for. */
export function findWireModel({ settings }: AdapterInput): string | undefined {
  const model = withoutContextMark(settings.get(general.model) ?? "");
  return model && !MODEL_ALIASES.includes(model) ? model : undefined;
}

/** A key may lead to any model. A login or a cloud serves only Claude's, under whatever name. */
export function matchOwnPrices({ payer }: AdapterInput): RegExp {
  return payer.profile.provider ? OWN_MODELS : /^/;
}
