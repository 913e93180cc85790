// Adds up tokens as messages arrive. Claude states its totals only in a result,
// but caps and failed runs need them earlier.
import type { HarnessEvent } from "../adapter.ts";
import { addTokens, NO_TOKENS, type TokenCounts, usageEvent } from "../reading/usage.ts";
import type { ApiUsage, Result } from "./records.ts";

function countTokens(counts: ApiUsage): TokenCounts {
  const inputTokens = counts.input_tokens ?? 0;
  const outputTokens = counts.output_tokens ?? 0;
  const cachedInputTokens = counts.cache_read_input_tokens ?? 0;
  const written = counts.cache_creation_input_tokens ?? 0;
  const totalTokens = inputTokens + outputTokens + cachedInputTokens + written;
  return { inputTokens, outputTokens, cachedInputTokens, totalTokens };
}

export class UsageTally {
  #settled = NO_TOKENS;
  #cost: number | null = null;
  /** The latest message of each agent. Several records repeat or update its counts. */
  readonly #latest = new Map<string | null, { id: string; counts: ApiUsage }>();

  /** A null `agent` is the main one. Without an `id`, the counts update its latest message. */
  observe(agent: string | null, id: string | null | undefined, counts: ApiUsage): HarnessEvent[] {
    const before = this.#total().totalTokens;
    const latest = this.#latest.get(agent);
    if (id && id !== latest?.id) {
      if (latest) this.#settled = addTokens(this.#settled, countTokens(latest.counts));
      this.#latest.set(agent, { id, counts });
    } else if (latest && (counts.output_tokens ?? 0) > (latest.counts.output_tokens ?? 0)) {
      latest.counts = { ...latest.counts, output_tokens: counts.output_tokens };
    }
    const total = this.#total();
    return total.totalTokens === before ? [] : [usageEvent(total, this.#cost)];
  }

  /** `modelUsage` is cumulative and counts subagents; `usage` is neither. */
  conclude(result: Result): HarnessEvent {
    const perModel = Object.values(result.modelUsage ?? {}).map((model) =>
      countTokens({
        input_tokens: model.inputTokens,
        output_tokens: model.outputTokens,
        cache_read_input_tokens: model.cacheReadInputTokens,
        cache_creation_input_tokens: model.cacheCreationInputTokens,
      }),
    );
    const ofThisTurn = countTokens(result.usage ?? {});
    const counted = this.#total();
    const fallback = ofThisTurn.totalTokens > counted.totalTokens ? ofThisTurn : counted;
    this.#settled = perModel.length > 0 ? perModel.reduce(addTokens) : fallback;
    this.#latest.clear();
    this.#cost = result.total_cost_usd ?? this.#cost;
    return usageEvent(this.#settled, this.#cost);
  }

  #total(): TokenCounts {
    const open = [...this.#latest.values()].map(({ counts }) => countTokens(counts));
    return open.reduce(addTokens, this.#settled);
  }
}
