// Tokens and their cost, in the one form that the wire, the harnesses and the result all use.
import type { Usage } from "./result.ts";

/** More models than this in one run are added up under no name, so that memory stays flat. */
const MAX_MODELS = 50;
/** Sums of binary fractions would print as 0.30000000000000004, and pass a cap of 0.3. */
const COST_DIGITS = 10;

export type Tokens = Pick<Usage, `${"input" | "cachedInput" | "cacheWrite" | "output"}Tokens`>;

/** What one request has used, or all the requests to one model. */
export interface ModelUsage extends Tokens {
  model: string | null;
  /** In dollars, of the requests that have a price. Null if none has. */
  cost: number | null;
}

/** What the meter, or a harness, has counted so far. */
export interface Count {
  byModel: readonly ModelUsage[];
  /** False if something may be missing. */
  isWhole: boolean;
}

export const NO_TOKENS: Tokens = {
  inputTokens: 0,
  cachedInputTokens: 0,
  cacheWriteTokens: 0,
  outputTokens: 0,
};

/** The input that was neither read from a cache nor written to one. */
export function countFreshInput(tokens: Tokens): number {
  return Math.max(0, tokens.inputTokens - tokens.cachedInputTokens - tokens.cacheWriteTokens);
}

/** For Anthropic's way of counting, which others follow: `fresh` leaves out the cache. */
export function joinInput(fresh = 0, cached = 0, written = 0, output = 0): Tokens {
  return {
    inputTokens: fresh + cached + written,
    cachedInputTokens: cached,
    cacheWriteTokens: written,
    outputTokens: output,
  };
}

/** A later statement about a request replaces an earlier one, except where it says 0. */
export function restate(earlier: Tokens, latest: Tokens): Tokens {
  const cachedInputTokens = latest.cachedInputTokens || earlier.cachedInputTokens;
  const cacheWriteTokens = latest.cacheWriteTokens || earlier.cacheWriteTokens;
  const fresh =
    countFreshInput(latest) || countFreshInput({ ...earlier, cachedInputTokens, cacheWriteTokens });
  const output = Math.max(earlier.outputTokens, latest.outputTokens);
  return joinInput(fresh, cachedInputTokens, cacheWriteTokens, output);
}

export function roundCost(dollars: number): number {
  return Number(dollars.toFixed(COST_DIGITS));
}

export function addUp(rows: readonly ModelUsage[], model: string | null = null): ModelUsage {
  const sum = (field: keyof Tokens | "cost"): number =>
    rows.reduce((total, row) => total + (row[field] ?? 0), 0);
  return {
    model,
    inputTokens: sum("inputTokens"),
    cachedInputTokens: sum("cachedInputTokens"),
    cacheWriteTokens: sum("cacheWriteTokens"),
    outputTokens: sum("outputTokens"),
    cost: rows.every(({ cost }) => cost === null) ? null : roundCost(sum("cost")),
  };
}

/** One row for each model, in the order of their first use. */
export function groupByModel(rows: readonly ModelUsage[]): ModelUsage[] {
  const named = [...new Set(rows.map(({ model }) => model))].slice(0, MAX_MODELS);
  const groups = Map.groupBy(rows, ({ model }) => (named.includes(model) ? model : null));
  return [...groups].map(([model, group]) => addUp(group, model));
}

export function addCounts(earlier: Count | undefined, latest: Count): Count {
  return {
    byModel: groupByModel([...(earlier?.byModel ?? []), ...latest.byModel]),
    isWhole: latest.isWhole && earlier?.isWhole !== false,
  };
}

export function countTokens({ inputTokens, outputTokens }: Tokens): number {
  return inputTokens + outputTokens;
}

/**
 * Whether a reply has used the last token that one of these limits allows. llama.cpp and some
 * gateways call such a reply complete, although they have cut it.
 */
export function fillsOutputLimit(
  outputTokens: number | undefined,
  ...limits: (number | undefined)[]
): boolean {
  return Boolean(outputTokens) && limits.includes(outputTokens);
}

/** A provider may add a date to the name of a model, as in `gpt-5-2025-08-07`. Vertex writes it after an `@`. */
export function withoutDate(model: string): string {
  return model.replace(/[-@]\d{4}-?\d\d-?\d\d$/, "");
}

/** Far more requests than are ever under way at once. */
const MAX_OPEN_REQUESTS = 256;

/** Adds up requests, whose usage may be stated several times while they are under way. */
export class Ledger {
  readonly #open = new Map<unknown, readonly ModelUsage[]>();
  #settled: readonly ModelUsage[] = [];

  get byModel(): ModelUsage[] {
    return groupByModel([...this.#settled, ...[...this.#open.values()].flat()]);
  }

  find(request: unknown): readonly ModelUsage[] {
    return this.#open.get(request) ?? [];
  }

  /** Replaces what this request had used before. */
  update(request: unknown, used: readonly ModelUsage[]): void {
    this.#open.set(request, used);
    if (this.#open.size > MAX_OPEN_REQUESTS) this.settle(this.#open.keys().next().value);
  }

  /** Replaces all that was counted. */
  restart(used: readonly ModelUsage[]): void {
    this.#settled = used;
    this.#open.clear();
  }

  add(...used: ModelUsage[]): void {
    this.#settled = groupByModel([...this.#settled, ...used]);
  }

  settle(request: unknown): void {
    this.add(...this.find(request));
    this.#open.delete(request);
  }
}
