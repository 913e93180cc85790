// Adds up a run's requests, of which several may be under way.
import { NO_USAGE, type WireUsage } from "../wire/wire.ts";

export interface Entry {
  usage: Pick<WireUsage, "freshInput" | "cacheRead" | "cacheWrite" | "output">;
  /** Null if any part has no price. */
  cost: number | null;
}

/** Sums of binary fractions would print as 0.30000000000000004, and pass a cap of 0.3. */
const COST_DIGITS = 10;

function add({ usage: a, cost }: Entry, { usage: b, cost: more }: Entry): Entry {
  return {
    usage: {
      freshInput: a.freshInput + b.freshInput,
      cacheRead: a.cacheRead + b.cacheRead,
      cacheWrite: a.cacheWrite + b.cacheWrite,
      output: a.output + b.output,
    },
    cost: cost === null || more === null ? null : Number((cost + more).toFixed(COST_DIGITS)),
  };
}

export class Ledger {
  #settled: Entry = { usage: NO_USAGE, cost: 0 };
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
