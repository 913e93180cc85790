// What the service offers and charges: its models and environments, the wallet, and a run's hold on it.
import * as z from "zod/mini";
import { invocationError, RunnerError } from "../contract/errors.ts";
import { orAbsent } from "../platform/lenient-fields.ts";
import { type Client, ifAnswered } from "./client.ts";
import { ENVIRONMENT_ID, line, MODEL_ID, optionalLine, shaped } from "./protocol.ts";

const MOST_MODELS = 64;

const modelId = shaped(MODEL_ID);
const offered = {
  models: z.array(modelId).check(z.maxLength(MOST_MODELS)),
  default_model: modelId,
};
const available = z.array(shaped(ENVIRONMENT_ID));

const healthSchema = z.object({
  status: line,
  ...offered,
  environments: orAbsent(z.object({ available, default: orAbsent(shaped(ENVIRONMENT_ID)) })),
  runtimes: orAbsent(z.object({ available })),
});

const catalogEntrySchema = z.object({
  id: modelId,
  status: line,
  tier: optionalLine,
  summary: optionalLine,
  successor: orAbsent(modelId),
});

const modelsSchema = z.object({
  ...offered,
  catalog: orAbsent(
    z.pipe(
      z.array(z.unknown()),
      z.transform((all) => all.flatMap((one) => catalogEntrySchema.safeParse(one).data ?? [])),
    ),
  ),
});

type Models = z.infer<typeof modelsSchema>;

export const PREMIUM = "paid_top_up";

export function readHealth(client: Client): Promise<z.infer<typeof healthSchema>> {
  return client.json({ path: ["health"], anonymous: true }, healthSchema);
}

export function readModels(client: Client): Promise<Models> {
  return client.json({ path: ["models"] }, modelsSchema);
}

/** Throws unless `id` is among `ids`. If the service gave no list, any id passes. */
export function checkOffered(option: string, id?: string, ids?: readonly string[]): void {
  if (id === undefined || ids === undefined || ids.includes(id)) return;
  throw invocationError(
    `The service offers no ${option} ${id}.`,
    ids.length > 0 ? `Choose one of: ${ids.join(", ")}.` : `Leave out --${option}.`,
    { source: `--${option}` },
  );
}

function checkModel(model: string, { models, catalog }: Models): void {
  const entry = catalog?.find(({ id }) => id === model);
  if (models.includes(model) || entry?.status === "hidden") return;
  if (entry?.status === PREMIUM) {
    const { tier, summary } = entry;
    const reason = `${model} is a premium model.`;
    throw new RunnerError("SERVICE_PREMIUM_MODEL_LOCKED", { reason, model, tier, summary });
  }
  if (!entry || entry.status === "deprecated") checkOffered("model", model, models);
}

/** What the user chooses for a run, besides its program and inputs. */
export interface RunChoices {
  model?: string;
  reasoning_effort?: string;
  environment?: string;
  runtime?: string;
  repositories?: readonly { url: string; branch?: string }[];
}

/** Throws if the service says that it does not offer one of them. */
export async function checkChoices(client: Client, choices: RunChoices): Promise<void> {
  const { model, environment, runtime } = choices;
  const models = model && (await ifAnswered(readModels(client)));
  if (models) checkModel(model, models);
  const health = environment || runtime ? await ifAnswered(readHealth(client)) : undefined;
  checkOffered("environment", environment, health?.environments?.available);
  checkOffered("runtime", runtime, health?.runtimes?.available);
}

const dollars = shaped(/^-?\d{1,13}(\.\d+)?$/);

const balanceSchema = z.object({
  available_cents: z.int(),
  available_dollars: dollars,
  posted_cents: z.int(),
  posted_dollars: dollars,
  reserved_cents: z.int(),
  reserved_dollars: dollars,
});

export async function readBalance(client: Client): Promise<z.infer<typeof balanceSchema>> {
  const replySchema = z.object({ balance: balanceSchema });
  return (await client.json({ path: ["wallet", "balance"] }, replySchema)).balance;
}

const quoteSchema = z.object({
  hold: z.object({ hold_usd: dollars, ttl_seconds: z.int() }),
  note: optionalLine,
});

export interface Quote {
  hold: { hold_usd: string; hold_cents: number; ttl_seconds: number };
  note: string | null;
}

export async function readQuote(client: Client, choices: RunChoices): Promise<Quote> {
  const { model, reasoning_effort, environment, repositories } = choices;
  const query = { model, reasoning_effort, environment, repositories: repositories && 1 };
  const request = { path: ["run", "quote"], query, anonymous: true };
  const { hold, note = null } = await client.json(request, quoteSchema);
  return { hold: { ...hold, hold_cents: Math.round(Number(hold.hold_usd) * 100) }, note };
}
