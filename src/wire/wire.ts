// What the meter and the scripted model need of a provider's HTTP protocol, and helpers to read it.
import * as z from "zod/mini";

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

/** What one request has used. The first four do not overlap. */
export interface WireUsage {
  freshInput: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
  /** The part of `cacheWrite` that is kept for an hour, at a higher price. */
  longCacheWrite: number;
  webSearches: number;
}

/** What a reply, or one event of it, says of its own cost. */
export interface Bill {
  model?: string | null;
  /** Such as `priority`. */
  tier?: string | null;
  /** The request's totals so far. What the event leaves out is 0. */
  usage: WireUsage;
}

export interface ModelTurn {
  id: string;
  model: string;
  text: string | undefined;
  call: ToolCall | undefined;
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
  /** The events up to and including the text, and those after it. */
  stream(turn: ModelTurn): [WireEvent[], WireEvent[]];
  /** The reply to a request that does not ask for a stream. */
  respond(turn: ModelTurn): object;
  /** Sent after the last event. */
  trailer?: string;
}

export const NO_USAGE: WireUsage = {
  freshInput: 0,
  cacheRead: 0,
  cacheWrite: 0,
  output: 0,
  longCacheWrite: 0,
  webSearches: 0,
};

/** Servers leave a count out, or make it null, when they have none. */
export const count = z.catch(z.int().check(z.nonnegative()), 0);

export const label = z.catch(z.nullish(z.string()), null);

export const cacheDetails = z.nullish(
  z.object({ cached_tokens: count, cache_write_tokens: count }),
);

/** OpenAI's input includes what is cached. Some servers count reasoning only in the total. */
export function splitOpenAiUsage(
  counts: { input: number; output: number; total: number },
  details: z.infer<typeof cacheDetails>,
): WireUsage {
  const [cacheRead, cacheWrite] = [details?.cached_tokens ?? 0, details?.cache_write_tokens ?? 0];
  const freshInput = Math.max(0, counts.input - cacheRead - cacheWrite);
  const output = Math.max(counts.output, counts.total - counts.input);
  return { ...NO_USAGE, freshInput, cacheRead, cacheWrite, output };
}

const part = z.object({ text: z.optional(z.string()) });

/** A string, or parts of which some have text. */
export const content = z.nullish(z.union([z.string(), z.array(part)]));

export function listTexts(value: z.infer<typeof content>): string[] {
  return typeof value === "string" ? [value] : (value ?? []).flatMap(({ text }) => text ?? []);
}

export function listRoleTexts(
  messages: readonly { role?: string; content?: z.infer<typeof content> }[],
  role: string,
): string[] {
  return messages.flatMap((message) => (message.role === role ? listTexts(message.content) : []));
}
