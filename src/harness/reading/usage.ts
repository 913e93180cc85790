import type { Usage } from "../../contract/result.ts";
import type { HarnessEvent } from "../adapter.ts";

export type TokenCounts = Pick<Usage, `${"input" | "output" | "cachedInput" | "total"}Tokens`>;

export const NO_TOKENS: TokenCounts = {
  inputTokens: 0,
  outputTokens: 0,
  cachedInputTokens: 0,
  totalTokens: 0,
};

export function addTokens(a: TokenCounts, b: TokenCounts): TokenCounts {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    totalTokens: a.totalTokens + b.totalTokens,
  };
}

export function toUsage(source: Usage["source"], tokens: TokenCounts, cost: number | null): Usage {
  const uncached = tokens.totalTokens - tokens.outputTokens - tokens.cachedInputTokens;
  return {
    status: "authoritative",
    source,
    ...tokens,
    uncachedInputTokens: Math.max(0, uncached),
    cost,
    currency: cost === null ? null : "USD",
  };
}

/** `tokens` and `cost` are the turn's totals so far, not those of one request. */
export function usageEvent(tokens: TokenCounts, cost: number | null): HarnessEvent {
  return { kind: "usage.observed", usage: toUsage("harness", tokens, cost) };
}
