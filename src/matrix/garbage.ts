import { edenGC } from "bun:jsc";

const STEPS_PER_COLLECTION = 50;
const STEPS_PER_FULL_COLLECTION = 2500;

let steps = 0;

/**
 * Runs the collector now and then. Call it in a loop over every case or attempt: left alone, the
 * collector waits so long that a matrix of 10,000 cases takes five times the memory.
 */
export function noteStep(): void {
  if (++steps % STEPS_PER_FULL_COLLECTION === 0) Bun.gc(true);
  else if (steps % STEPS_PER_COLLECTION === 0) edenGC();
}
