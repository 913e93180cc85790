// The prices that @pydantic/genai-prices 0.1.13 lacks, or has out of date. They are in dollars, as on
// 2027-01-02, from that project's release 0.4.2 for Python, and from LiteLLM 1.115.1 where marked.
import type { Details } from "../wire/wire.ts";

/** For a million tokens. */
export interface Rates {
  input: number;
  output: number;
  cached: number;
  /** With more input than this, a request's input costs twice as much, and its output half as much again. */
  longInputTokens?: number;
  /** Where they differ from `TIER_FACTORS`. */
  tiers?: Readonly<Record<string, number>>;
}

const GPT = { longInputTokens: 272_000 };

// biome-ignore format: a table reads best with one line to a row
export const MODEL_RATES: Readonly<Record<string, Rates>> = {
  "claude-fable-5-2": { input: 8, output: 40, cached: 0.2 },
  "claude-opus-5-6": { input: 4, output: 20, cached: 0.2 },
  "claude-sonnet-5-6": { input: 2, output: 10, cached: 0.1 },
  "gpt-5.6-sol": { input: 5, output: 30, cached: 0.5, ...GPT },
  "gpt-6.1-terra": { input: 1, output: 5, cached: 0.05, ...GPT },
  "gpt-6.2-astra": { input: 8, output: 40, cached: 0.4, ...GPT, tiers: { ultrafast: 3 } },
  "gpt-6.2-sol": { input: 2, output: 10, cached: 0.1, ...GPT, tiers: { ultrafast: 3 } },
  "gpt-6.3-astra": { input: 8, output: 40, cached: 0.4, ...GPT },
};

/** Times the price of input. */
export const CACHE_WRITE_FACTORS = { short: 1.25, long: 2 };

/** Times the price of tokens, for a model whose price does not name the tier. `ultrafast` is LiteLLM's. */
export const TIER_FACTORS: Readonly<Record<string, number>> = {
  flex: 0.5,
  priority: 2,
  fast: 2,
  ultrafast: 6,
};

/** Times the price of tokens, by Anthropic's `inference_geo`. From LiteLLM. */
export const REGION_FACTORS: Readonly<Record<string, number>> = { us: 1.1 };

/** For one call of a provider's own tool. */
export const FEES = {
  webSearches: 0.01,
  googleSearches: 0.014,
  fileSearches: 0.0025,
} satisfies Details;
