const COLLECT_EVERY_BYTES = 2 * 1024 * 1024;

let garbageBytes = 0;

/** For work on something huge. Left alone, the collector lets garbage grow as large as what is alive. */
export function noteGarbage(bytes: number): void {
  garbageBytes += bytes;
  if (garbageBytes < COLLECT_EVERY_BYTES) return;
  garbageBytes = 0;
  Bun.gc(true);
}
