// `--model PROVIDER/MODEL`, for the harnesses that serve many providers.
import { general } from "../contract/settings.ts";
import type { AdapterInput } from "./adapter.ts";
import type { Payer } from "./auth/profile.ts";

export interface Model {
  /** `provider/id`, as the user gave it. */
  name: string;
  provider: string;
  id: string;
}

/** A provider's own models, which the harness has in its catalog with prices and limits. */
const CATALOG_MODEL = /^(anthropic\/claude-|openai\/(gpt-\d|o\d|chatgpt-|codex-)|openrouter\/.+\/)/;

export function chooseModel({ settings }: AdapterInput): Model {
  const name = settings.get(general.model);
  const [, provider, id] = /^([\w.-]+)\/([^/].*)$/.exec(name ?? "") ?? [];
  if (name && provider && id) return { name, provider, id };
  throw settings.reject(
    general.model,
    name ? `The model ${name} is not written as provider/model.` : "No model is chosen.",
    "Pass --model PROVIDER/MODEL, such as anthropic/claude-sonnet-4-5.",
  );
}

/** Why the profile's key, which pays the providers in `paid`, does not pay for this model. */
export function findMismatch(
  { provider }: Model,
  { profile: { id, kind }, providerUrl }: Payer,
  paid: readonly string[] = [id],
): { message: string; action: string } | undefined {
  if (kind === "login" || providerUrl || paid.includes(provider)) return undefined;
  return {
    message: `The auth profile ${id} has no key for the provider ${provider}.`,
    action: `Choose a model of ${paid.join(" or ")}, another --auth-profile, or a --provider-url.`,
  };
}

/** At its own provider, the harness knows a model better than we can. */
export function isInCatalog({ provider, name }: Model, { profile, providerUrl }: Payer): boolean {
  return !providerUrl || (provider === profile.id && CATALOG_MODEL.test(name));
}
