// What a request costs: what a gateway states, or else by `--price`, our table or the library's list.

import type { Provider } from "@pydantic/genai-prices";
import { countFreshInput, type ModelUsage, NO_TOKENS, withoutDate } from "../contract/usage.ts";
import type { Bill, BillLine } from "../wire/wire.ts";

type Table<Value> = Readonly<Record<string, Value>>;

/** For a million tokens. */
interface Rates {
  input: number;
  output: number;
  cached: number;
  /** With more input than this, a request's input costs twice as much, and its output half as much again. */
  longInputTokens?: number;
  /** Where they differ from `TIER_FACTORS`. */
  tiers?: Table<number>;
}

const GPT = { longInputTokens: 272_000 };

// The prices that @pydantic/genai-prices 0.1.13 lacks, or has out of date. They are in dollars, as on
// 2027-01-02, from that project's release 0.4.2 for Python, and from LiteLLM 1.115.1 where marked.
// biome-ignore format: a table reads best with one line to a row
export const MODEL_RATES: Table<Rates> = {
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
const CACHE_WRITE_FACTORS = { short: 1.25, long: 2 };

/** Times the price of tokens, for a model whose price does not name the tier. `ultrafast` is LiteLLM's. */
const TIER_FACTORS: Table<number> = { flex: 0.5, priority: 2, fast: 2, ultrafast: 6 };

/** Times the price of tokens, by Anthropic's `inference_geo`. From LiteLLM. */
const REGION_FACTORS: Table<number> = { us: 1.1 };

/** For one call of a provider's own tool. */
const FEES = { webSearches: 0.01, googleSearches: 0.014, fileSearches: 0.0025 } as const;

const TOKENS_PER_PRICE = 1e6;
const MAX_REMEMBERED_MODELS = 100;

/** Behind an unknown address, only these makers' closed models have a price that we can know. */
const MAKERS = ["anthropic", "openai", "google"];
const OPEN_WEIGHTS = /\boss\b|gemma/i;
/** A local server answers any name with that of its one model: a file, a tag, or an open family's. */
const LOCAL_MODEL =
  /gguf|:\d+(\.\d+)?b|:latest|local|llama|qwen|gemma|granite|[imd]stral|deepseek|smollm|kimi|\b(oss|glm|phi)\b/i;
/** No model's price rises below this much input. */
const SHORT_INPUT_TOKENS = 100_000;
/** What gateways and clouds put around a model's name. */
const WRAPPING = /^(.*\/)?((\w+\.)?anthropic\.)?|-v\d(:\d)?$/g;
/** OpenRouter states the cost of every reply. */
const STATES_COST = /^https:\/\/openrouter\.ai\//;

function findEntry<Value>(table: Table<Value> = {}, key?: string | null): Value | undefined {
  return key && Object.hasOwn(table, key) ? table[key] : undefined;
}

function findTableRates(model: string): Rates | undefined {
  return findEntry(MODEL_RATES, withoutDate(model.replace(WRAPPING, "")));
}

/** The last `--price` for this model. As in `--model`, a provider may stand before its name. */
function findOwnRates(prices: readonly string[], model: string): Rates | undefined {
  const given = prices.findLast((price) => `/${price}`.includes(`/${model}=`));
  if (!given) return undefined;
  const [input = 0, output = 0, cached = input] = given.replace(/.*=/, "").split(",").map(Number);
  return { input, output, cached };
}

function applyRates(rates: Rates, { tokens, details }: BillLine, tier: Bill["tier"]): number {
  const long = Math.min(details.longWrites ?? 0, tokens.cacheWriteTokens);
  const written =
    long * CACHE_WRITE_FACTORS.long + (tokens.cacheWriteTokens - long) * CACHE_WRITE_FACTORS.short;
  const input =
    (countFreshInput(tokens) + written) * rates.input + tokens.cachedInputTokens * rates.cached;
  const output = tokens.outputTokens * rates.output;
  const isLong = tokens.inputTokens > (rates.longInputTokens ?? Infinity);
  const factor = findEntry(rates.tiers, tier) ?? findEntry(TIER_FACTORS, tier) ?? 1;
  return ((isLong ? 2 * input + 1.5 * output : input + output) * factor) / TOKENS_PER_PRICE;
}

/** The library throws if a part is greater than its whole. */
function toLibraryUsage({ tokens, details }: BillLine): Record<string, number> {
  const cachedAudio = Math.min(details.cachedAudio ?? 0, tokens.cachedInputTokens);
  const freshAudio = Math.max(0, (details.audioInput ?? 0) - cachedAudio);
  const audioOutput = Math.min(details.audioOutput ?? 0, tokens.outputTokens);
  return {
    input_tokens: tokens.inputTokens,
    cache_read_tokens: tokens.cachedInputTokens,
    cache_write_tokens: tokens.cacheWriteTokens,
    cache_write_1h_tokens: Math.min(details.longWrites ?? 0, tokens.cacheWriteTokens),
    input_audio_tokens: cachedAudio + Math.min(freshAudio, countFreshInput(tokens)),
    cache_audio_read_tokens: cachedAudio,
    cache_audio_write_tokens: 0,
    output_tokens: tokens.outputTokens,
    output_audio_tokens: audioOutput,
    output_image_tokens: Math.min(details.imageOutput ?? 0, tokens.outputTokens - audioOutput),
  };
}

function addFees({ details }: Bill): number {
  const calls = Object.keys(FEES) as (keyof typeof FEES)[];
  return calls.reduce((sum, call) => sum + (details[call] ?? 0) * FEES[call], 0);
}

/** The list takes 5 ms to load, so only a model that needs it loads it. */
function loadLibrary(): typeof import("@pydantic/genai-prices") {
  return require("@pydantic/genai-prices");
}

/** The library's entry for this model, as a provider that has no other and so is quick to search. */
function findListed(model: string, providerApiUrl: string): Provider | undefined {
  const { calcPrice, findProvider } = loadLibrary();
  const provider = findProvider({ providerApiUrl });
  const found = calcPrice({}, model, { provider });
  if (!found) return undefined;
  // The list knows some models by the start of a name, which a local one may borrow.
  const isLoose = calcPrice({}, `${model}~`) !== null;
  const ownWords = `${found.model.id}-latest-customtools`;
  const isNamesake = isLoose && !model.match(/[a-z]+/gi)?.every((word) => ownWords.includes(word));
  const isListPrice =
    MAKERS.includes(found.provider.id) && !OPEN_WEIGHTS.test(model) && !isNamesake;
  if (!provider && !isListPrice) return undefined;
  return { ...found.provider, models: [{ ...found.model, match: { contains: "" } }] };
}

export class Prices {
  readonly #listed = new Map<string, Provider | undefined>();

  constructor(
    private readonly own: readonly string[],
    private readonly providerApiUrl: string,
  ) {}

  covers(model: string): boolean {
    const line = { tokens: NO_TOKENS, details: {} };
    return STATES_COST.test(this.providerApiUrl) || this.#price(model, line, null) !== null;
  }

  /** One row for each pass of the reply. A gateway may answer with another model than `asked`. */
  itemize(asked: string, bill: Bill): ModelUsage[] {
    const regionFactor = findEntry(REGION_FACTORS, bill.region) ?? 1;
    const answered = bill.model || asked;
    return (bill.passes ?? [bill]).map((line, index) => {
      const name = line.model || answered;
      const row = { model: name || null, ...line.tokens };
      if (bill.statedCost) return { ...row, cost: index === 0 ? bill.statedCost : 0 };
      const askedAs = name === answered ? asked : name;
      const listed = this.#price(askedAs, { ...line, model: name }, bill.tier);
      // A gateway also states 0 for a model whose price it does not know.
      if (listed === null) return { ...row, cost: bill.statedCost ?? null };
      return { ...row, cost: listed * regionFactor + (index === 0 ? addFees(bill) : 0) };
    });
  }

  #price(asked: string, line: BillLine, tier: Bill["tier"]): number | null {
    const answered = line.model || asked;
    const own = findOwnRates(this.own, answered) ?? findOwnRates(this.own, asked);
    const given = LOCAL_MODEL.test(answered) ? [answered] : [answered, asked];
    const names = [...new Set(given.flatMap((name) => [name, name.replace(WRAPPING, "")]))];
    if (own) return applyRates({ ...this.#findSurcharges(names, line), ...own }, line, tier);
    for (const name of names) {
      const rates = findTableRates(name);
      const cost = rates ? applyRates(rates, line, tier) : this.#lookUp(name, line, tier);
      if (cost !== null) return cost;
    }
    return null;
  }

  /** What a model adds for long input or a tier. `--price` cannot state that, and must not take it away. */
  #findSurcharges(names: readonly string[], { tokens }: BillLine): Partial<Rates> | undefined {
    for (const name of names) {
      const rates = findTableRates(name);
      if (rates) return rates;
      const provider = tokens.inputTokens > SHORT_INPUT_TOKENS && this.#findListed(name);
      const input =
        provider && loadLibrary().calcPrice({}, name, { provider })?.model_price.input_mtok;
      if (input && typeof input === "object") return { longInputTokens: input.tiers[0]?.start };
    }
    return undefined;
  }

  #findListed(model: string): Provider | undefined {
    if (this.#listed.size > MAX_REMEMBERED_MODELS) this.#listed.clear();
    return this.#listed.getOrInsertComputed(model, () => findListed(model, this.providerApiUrl));
  }

  #lookUp(model: string, line: BillLine, tier: Bill["tier"]): number | null {
    const provider = this.#findListed(model);
    const priceContext = tier ? { service_tier: tier } : undefined;
    const found =
      provider && loadLibrary().calcPrice(toLibraryUsage(line), model, { provider, priceContext });
    if (!found) return null;
    const namesTier = found.model.price_variants?.some(({ when }) => when.service_tier === tier);
    return found.total_price * (namesTier ? 1 : (findEntry(TIER_FACTORS, tier) ?? 1));
  }
}
