// What the meter and the scripted model need of a provider's HTTP protocol, and helpers to read it.
import * as z from "zod/mini";
import type { Tokens } from "../contract/usage.ts";
import { orAbsent, statedTokens } from "../platform/lenient-fields.ts";

const MAX_STATED_DOLLARS = 1e6;
/** xAI's unit. */
const TICKS_PER_DOLLAR = 1e10;

/** A request to a model, in terms that are the same for every provider. */
export interface WireRequest {
  model: string;
  /** The texts in the system role. */
  system: string[];
  /** The texts in the developer role. */
  developer: string[];
  user: string[];
  tools: string[];
  toolResults: string[];
}

export interface ToolCall {
  name: string;
  /** For OpenAI's Responses, where Codex groups its tools for subagents. */
  namespace?: string;
  input: Record<string, unknown>;
}

type PricedTokens = "audioInput" | "cachedAudio" | "audioOutput" | "imageOutput";
type PricedCalls = "webSearches" | "googleSearches" | "fileSearches";

/** Counts that have a price of their own. Those of tokens are parts of a bill's `tokens`. */
export interface PricedCounts extends Partial<Record<PricedTokens | PricedCalls, number>> {
  /** Cache writes that are kept for an hour or more. */
  longWrites?: number;
  /** Calls of a provider's tool whose fee we cannot know. */
  unpricedCalls?: number;
}

export interface BillLine {
  model?: string | null;
  tokens: Tokens;
  details: PricedCounts;
}

/** What a reply, or one event of it, says of the request's cost so far. What it leaves out is 0. */
export interface Bill extends BillLine {
  /** Its count of output is the final one, and is not just left out. */
  statesOutput?: boolean;
  /** Such as `priority` or `fast`. */
  tier?: string | null;
  /** Where the model ran, if the request chose that. */
  region?: string | null;
  /** In dollars, from a gateway. */
  statedCost?: number;
  /** Present if the reply took several passes, of which `tokens` leaves some out. */
  passes?: BillLine[];
}

export interface ModelTurn {
  id: string;
  model: string;
  text?: string;
  call?: ToolCall;
  tokens: { input: number; output: number };
}

export type WireEvent = { type?: string } & Record<string, unknown>;

/** One provider's protocol. */
export interface Wire {
  /** Matches the paths at which a model answers in it. */
  path: RegExp;
  /** Matches the text of an event by which the model has finished. */
  ending: RegExp;
  /** Present if the path names the model, and the body does not. */
  findModel?(path: string): string | undefined;
  /** Reads a whole reply or one event. Undefined if it states no usage. */
  readBill(value: unknown): Bill | undefined;
  /** Why the model stopped, in the provider's own word, if this reply or event says. */
  readStop(value: unknown): string | null | undefined;
  read(body: unknown, path: string): WireRequest;
  stream(turn: ModelTurn): WireEvent[];
  /** The reply to a request that does not ask for a stream. */
  respond(turn: ModelTurn): object;
  /** Sent after the last event. */
  trailer?: string;
}

/** Servers leave a count out, or make it null, when they have none. One that we cannot read is NaN. */
export const count = z.catch(
  z.pipe(
    z.nullish(statedTokens),
    z.transform((tokens) => tokens ?? 0),
  ),
  Number.NaN,
);

/** For a count that must not be taken for 0 when it is left out. */
export const neededCount = z.catch(z.nullish(statedTokens), Number.NaN);

export const label = z.catch(z.nullish(z.string()), null);

const dollars = orAbsent(
  z.pipe(
    z.union([z.number(), z.string()]),
    z.coerce.number<string | number>().check(z.gte(0), z.lte(MAX_STATED_DOLLARS)),
  ),
);

/** The fields of `usage` in which gateways state a cost, in any protocol. */
const gatewayCost = z.object({
  cost: orAbsent(z.union([z.object({ total_cost: dollars }), dollars])),
  /** With the user's own key at the provider, OpenRouter's `cost` is only its fee. */
  is_byok: orAbsent(z.boolean()),
  cost_details: orAbsent(z.object({ upstream_inference_cost: dollars })),
  cost_in_usd_ticks: orAbsent(z.int().check(z.gte(0))),
});

export function readStatedCost(usage: object): number | undefined {
  const { cost, is_byok, cost_details, cost_in_usd_ticks: ticks } = gatewayCost.parse(usage);
  const own = typeof cost === "number" ? cost : cost?.total_cost;
  if (own === undefined) return ticks && ticks / TICKS_PER_DOLLAR;
  return own + ((is_byok && cost_details?.upstream_inference_cost) || 0);
}

const part = z.object({ text: z.optional(z.string()) });

/** A string, or parts of which some have text. */
export const content = z.nullish(z.union([z.string(), z.array(part)]));

function listTexts(value: z.infer<typeof content>): string[] {
  return typeof value === "string" ? [value] : (value ?? []).flatMap(({ text }) => text ?? []);
}

/** The messages have the roles of Chat Completions, in which `tool` holds the result of one call. */
export function describeRequest(
  model: string,
  tools: string[],
  messages: readonly { role?: string; content?: z.infer<typeof content> }[],
): WireRequest {
  const listBy = (role: string): string[][] =>
    messages.filter((one) => one.role === role).map((one) => listTexts(one.content));
  return {
    model,
    system: listBy("system").flat(),
    developer: listBy("developer").flat(),
    user: listBy("user").flat(),
    tools,
    toolResults: listBy("tool").map((texts) => texts.join("\n")),
  };
}
