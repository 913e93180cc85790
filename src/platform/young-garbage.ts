import { edenGC } from "bun:jsc";

const STEPS_PER_COLLECTION = 50;
const STEPS_PER_FULL_COLLECTION = 2500;

let steps = 0;

/**
 * For each step of a long loop that keeps a little and drops a lot. Left alone, the collector waits
 * so long that what is kept ends up spread over three times the memory.
 */
export function noteStep(): void {
  if (++steps % STEPS_PER_FULL_COLLECTION === 0) Bun.gc(true);
  else if (steps % STEPS_PER_COLLECTION === 0) edenGC();
}
