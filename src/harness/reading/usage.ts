import type { Usage } from "../../contract/result.ts";
import type { HarnessEvent } from "../adapter.ts";

export type TokenCounts = Omit<Usage, "status" | "cost" | "currency">;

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

/** `tokens` and `cost` are the turn's totals so far, not those of one request. */
export function usageEvent(tokens: TokenCounts, cost: number | null): HarnessEvent {
  const currency = cost === null ? null : "USD";
  return { kind: "usage.observed", usage: { status: "authoritative", ...tokens, cost, currency } };
}
