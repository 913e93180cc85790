// How long to wait before a retry, for a single run and a matrix alike.
import type { Problem } from "../contract/result.ts";
import { findReset } from "../harness/reading/resets.ts";

const FIRST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 300_000;

/**
 * Until the provider's limit resets, or else a wait that doubles with each of the earlier `retries`.
 * Up to half of that is added by `chance`, to spread runs that go side by side.
 */
export function chooseWaitMs(failure: Problem, retries: number, chance = Math.random()): number {
  const untilResetMs = (findReset(failure) ?? 0) - Date.now();
  if (untilResetMs > 0) return untilResetMs + (FIRST_WAIT_MS * chance) / 2;
  return Math.min(FIRST_WAIT_MS * 2 ** retries, LONGEST_WAIT_MS) * (1 + chance / 2);
}
