// Adds up a run's requests, of which several may be under way.
import { NO_USAGE, type WireUsage } from "../wire/wire.ts";

export interface Entry {
  usage: Pick<WireUsage, "freshInput" | "cacheRead" | "cacheWrite" | "output">;
  /** Of the part that has a price. */
  cost: number;
  isAllPriced: boolean;
}

/** Sums of binary fractions would print as 0.30000000000000004, and pass a cap of 0.3. */
const COST_DIGITS = 10;

function add(earlier: Entry, later: Entry): Entry {
  const [a, b] = [earlier.usage, later.usage];
  return {
    usage: {
      freshInput: a.freshInput + b.freshInput,
      cacheRead: a.cacheRead + b.cacheRead,
      cacheWrite: a.cacheWrite + b.cacheWrite,
      output: a.output + b.output,
    },
    cost: Number((earlier.cost + later.cost).toFixed(COST_DIGITS)),
    isAllPriced: earlier.isAllPriced && later.isAllPriced,
  };
}

export class Ledger {
  #settled: Entry = { usage: NO_USAGE, cost: 0, isAllPriced: true };
  readonly #open = new Map<object, Entry>();

  /** Replaces what this request had used before, and returns the run's total. */
  update(request: object, entry: Entry): Entry {
    this.#open.set(request, entry);
    return this.#open.values().reduce(add, this.#settled);
  }

  settle(request: object): void {
    const entry = this.#open.get(request);
    if (entry) this.#settled = add(this.#settled, entry);
    this.#open.delete(request);
  }
}
