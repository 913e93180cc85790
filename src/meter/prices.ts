// What a request costs: by the user's `--price`, or else by the list that is built in.
import { type Bill, NO_USAGE, type WireUsage } from "../wire/wire.ts";

type Catalog = typeof import("@pydantic/genai-prices");

const TOKENS_PER_PRICE = 1e6;

/** Behind an unknown address, only these makers' closed models have a price that we can know. */
const MAKERS = ["anthropic", "openai", "google"];
const OPEN_WEIGHTS = /\boss\b|gemma/i;

/** The last `--price` for this model. As in `--model`, a provider may stand before its name. */
export function findOwnPrice(prices: readonly string[], model: string): number[] | undefined {
  const given = prices.findLast((price) => `/${price}`.includes(`/${model}=`));
  return given?.replace(/.*=/, "").split(",").map(Number);
}

function applyOwnPrice(
  [input = 0, output = 0, cached = input]: number[],
  usage: WireUsage,
): number {
  const uncached = usage.freshInput + usage.cacheWrite;
  return (uncached * input + usage.cacheRead * cached + usage.output * output) / TOKENS_PER_PRICE;
}

export class Prices {
  #catalog: Catalog | undefined;

  constructor(
    private readonly own: readonly string[],
    private readonly providerApiUrl: string,
  ) {}

  /** The list takes some milliseconds to load. Until it has, only `--price` is known. */
  async load(): Promise<void> {
    this.#catalog ??= await import("@pydantic/genai-prices");
  }

  covers(model: string): boolean {
    return this.calculate(model, { usage: NO_USAGE }) !== null;
  }

  /** In dollars, or null if no price is known. A gateway may answer with another model than `asked`. */
  calculate(asked: string, bill: Bill): number | null {
    const answered = bill.model || asked;
    const own = findOwnPrice(this.own, answered) ?? findOwnPrice(this.own, asked);
    if (own) return applyOwnPrice(own, bill.usage);
    return this.#lookUp(answered, bill) ?? this.#lookUp(asked, bill);
  }

  #lookUp(model: string, { usage, tier }: Bill): number | null {
    if (!this.#catalog) return null;
    const { calcPrice, findProvider } = this.#catalog;
    const counts = {
      input_tokens: usage.freshInput + usage.cacheRead + usage.cacheWrite,
      cache_read_tokens: usage.cacheRead,
      cache_write_tokens: usage.cacheWrite,
      cache_write_1h_tokens: Math.min(usage.longCacheWrite, usage.cacheWrite),
      output_tokens: usage.output,
      web_searches: usage.webSearches,
    };
    const provider = findProvider({ providerApiUrl: this.providerApiUrl });
    const priceContext = tier ? { service_tier: tier } : undefined;
    const found = calcPrice(counts, model, { provider, priceContext });
    if (!found) return null;
    // The list knows some models by the start of a name, which a local one may borrow.
    const isLoose = calcPrice({}, `${model}~`) !== null;
    const isNamesake =
      isLoose &&
      !model.match(/[a-z]+/gi)?.every((word) => `${found.model.id}-latest`.includes(word));
    const isListPrice =
      MAKERS.includes(found.provider.id) && !OPEN_WEIGHTS.test(model) && !isNamesake;
    return provider || isListPrice ? found.total_price : null;
  }
}
