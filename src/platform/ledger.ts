// Adds up requests, whose usage may be stated several times while they are under way.
import { groupByModel, type ModelUsage } from "../contract/usage.ts";

/** Far more than are ever under way at once. */
const MAX_OPEN_REQUESTS = 256;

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
