import { setImmediate } from "node:timers/promises";
import { interrupted } from "../../contract/errors.ts";

const SLICE_MS = 10;

/** Await it between the steps of long work: it lets timers and signals in, and throws on a stop. */
export type Pace = () => Promise<void> | undefined;

export function createPace(stop: AbortSignal): Pace {
  let pausedAt = performance.now();
  const pause = async (): Promise<void> => {
    await setImmediate();
    if (stop.aborted) throw interrupted(stop);
    pausedAt = performance.now();
  };
  return () => (performance.now() - pausedAt > SLICE_MS ? pause() : undefined);
}
