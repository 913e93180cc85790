// The part of an adapter that Prime and OMP share: which model a run asks for, who pays for it, and where it is served.

import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Warning } from "../../contract/result.ts";
import { general } from "../../contract/settings.ts";
import type { Adapter, AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { type Payer, type Route, withoutV1 } from "../auth/profile.ts";
import { stowHeaders } from "../auth/route.ts";
import { chooseModel, findMismatch, isInCatalog, type Model } from "../provider-model.ts";

/** The providers that a key profile pays, where they are not named like it. */
const PROVIDERS: Readonly<Record<string, readonly string[]>> = {
  google: ["google", "google-vertex"],
  "aws-bedrock": ["amazon-bedrock"],
};

/** These providers find credentials in HOME by themselves, whatever the profile. */
const SELF_PAYING_PROVIDERS = ["amazon-bedrock", "google-vertex", "prime-inference"];

export const THINKING_LEVEL = /:(off|minimal|low|medium|high|xhigh|max)$/;

/** Warns of a model that the profile's key does not pay for, and refuses one that another would. */
function checkPayer(model: Model, { payer, settings }: AdapterInput): Warning[] {
  const mismatch = findMismatch(model, payer, PROVIDERS[payer.profile.id]);
  if (!mismatch) return [];
  const { message, action } = mismatch;
  if (SELF_PAYING_PROVIDERS.includes(model.provider)) {
    throw settings.reject(general.model, message, action);
  }
  return [{ code: "PROVIDER_MISMATCH", message: `${message} ${action}` }];
}

function chooseProtocol({ profile }: Payer, { azureVersion }: Route): string {
  if (profile.id === "anthropic") return "anthropic-messages";
  return azureVersion ? "azure-openai-responses" : "openai-completions";
}

/** The variables that the models file names, or that its protocol reads. */
export function listRouteVariables({ azureVersion, providerUrl, headers }: Route): Launch["env"] {
  const { env } = stowHeaders(headers);
  if (!azureVersion || !providerUrl) return env;
  // The URL outranks a resource name that OMP might find in ~/.env.
  return { ...env, AZURE_OPENAI_API_VERSION: azureVersion, AZURE_OPENAI_BASE_URL: providerUrl };
}

/** The content of the harness's models file, if the route has a provider URL or headers. */
export function writeModelsFile(
  { model, route, config }: RpcSetup,
  compat?: object,
): string | undefined {
  const { payer } = config;
  // The file names variables, so no secret is written down, and no value is taken for a command.
  const [apiKey] = Object.keys(route.variables);
  const hasHeaders = Object.keys(route.headers).length > 0;
  const headers = hasHeaders ? stowHeaders(route.headers).variableByHeader : undefined;
  const own = payer.profile.id;
  if (!route.providerUrl) return headers && JSON.stringify({ providers: { [own]: { headers } } });
  const api = chooseProtocol(payer, route);
  const baseUrl = own === "anthropic" ? withoutV1(route.providerUrl) : route.providerUrl;
  const inCatalog = isInCatalog(model, payer) && !route.query;
  const models = [{ id: model.id }];
  // Without `auth`, OMP would present an Anthropic key as a subscription token.
  const custom = { baseUrl, api, apiKey, headers, compat, auth: "apiKey", models };
  // Always redirect the profile's own provider too, or the harness would send it the gateway's key.
  const redirected = { [own]: { baseUrl, headers, compat } };
  const providers = inCatalog ? redirected : { ...redirected, [model.provider]: custom };
  return JSON.stringify({ providers });
}

/** All that one turn is planned from. */
export type RpcSetup = LaunchRequest & { config: AdapterInput; model: Model };

/** `ambientFiles` has the workspace files that the harness reads whatever we pass, and what it does with each. */
export function createRpcAdapter(
  plan: (setup: RpcSetup) => Launch,
  ambientFiles: Readonly<Record<string, string>>,
): Adapter {
  return (config) => {
    const model = chooseModel(config);
    const ambient = Object.entries(ambientFiles).flatMap(([name, effect]): Warning[] => {
      const path = join(config.cwd, name);
      const message = `${effect} ${path}, and no option turns that off.`;
      return existsSync(path) ? [{ code: "AMBIENT_SETTINGS", message }] : [];
    });
    return {
      warnings: [...checkPayer(model, config), ...ambient],
      // A key that is set need not be one for this model, and we do not ask the harness.
      authReadiness: "unknown",
      needsHandshake: true,
      wireModel: model.id.replace(THINKING_LEVEL, ""),
      ownPrices: isInCatalog(model, config.payer) ? /^/ : undefined,
      planLaunch: (request) => plan({ ...request, config, model }),
    };
  };
}
