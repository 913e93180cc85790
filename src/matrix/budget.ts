// Adds up what a matrix spends, and says when it has reached --max-cost or --max-tokens.
import { problem } from "../contract/errors.ts";
import type { Problem, RunResult } from "../contract/result.ts";
import type { Spending } from "./formats.ts";

export const NOTHING_SPENT: Spending = { tokens: null, cost: null };

export function toSpending(usage: RunResult["usage"] | undefined): Spending {
  if (!usage || usage.status === "unavailable") return NOTHING_SPENT;
  return { tokens: usage.totalTokens, cost: usage.cost };
}

export function addSpending(a: Spending, b: Spending): Spending {
  const add = (x: number | null, y: number | null): number | null =>
    x === null ? y : x + (y ?? 0);
  return { tokens: add(a.tokens, b.tokens), cost: add(a.cost, b.cost) };
}

export interface Caps {
  maxCost?: number;
  maxTokens?: number;
}

function checkCap(cap: string, limit: number | undefined, sum: number | null): Problem | undefined {
  // Rounded, because in floating point ten costs of 0.1 add up to less than 1.
  const used = Number((sum ?? 0).toFixed(9));
  if (limit === undefined || used < limit) return undefined;
  const reason = `The matrix has used ${used}, which reaches ${cap} ${limit}, so no more attempts start.`;
  const action = `Repeat the command with a higher ${cap} to finish the rest.`;
  return problem("BUDGET_EXCEEDED", { reason, action, cap, limit, used });
}

/** What the whole matrix has used, counting runs that are still going. */
export class Budget {
  readonly #running = new Map<object, Spending>();

  constructor(
    private readonly caps: Caps,
    private settled: Spending,
  ) {}

  get used(): Spending {
    return [...this.#running.values()].reduce(addSpending, this.settled);
  }

  /** Records what a run that is still going has spent so far. */
  observe(run: object, spending: Spending): void {
    this.#running.set(run, spending);
  }

  settle(run: object, spending: Spending): void {
    this.#running.delete(run);
    this.settled = addSpending(this.settled, spending);
  }

  /** The error for a cap that is reached, after which no attempt may start. */
  exhausted(): Problem | undefined {
    const { tokens, cost } = this.used;
    const { maxCost, maxTokens } = this.caps;
    return checkCap("--max-cost", maxCost, cost) ?? checkCap("--max-tokens", maxTokens, tokens);
  }
}
