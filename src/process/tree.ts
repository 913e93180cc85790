import { readClock } from "../platform/clock.ts";
import type { ProcessEntry } from "./process-table.ts";

/** What a sweep found. */
export interface Sweep {
  /** The platform let us prove that no descendant lives. */
  verified: boolean;
  killed: number;
  survivors: number[];
}

/** The processes below one of ours, however they detach themselves. */
export interface Tree {
  /** Called at intervals while the tree runs, to reap the dead or to note new members. */
  tend(): void;
  /** Kills every process in the tree. */
  sweep(): Promise<Sweep>;
}

/** The tree below this very process. */
export interface OwnTree extends Tree {
  /** Its live processes. */
  list(): ProcessEntry[];
}

const SWEEP_LIMIT_MS = 2000;
const SWEEP_PAUSE_MS = 2;

/** Repeats `killOnce`, which returns the live pids that it saw, or undefined once none is left. */
export async function killUntilGone(
  killOnce: () => number[] | undefined,
  provable: boolean,
): Promise<Sweep> {
  const deadline = readClock() + SWEEP_LIMIT_MS;
  const seen = new Set<number>();
  for (let live = killOnce(); live !== undefined; live = killOnce()) {
    for (const pid of live) seen.add(pid);
    if (readClock() > deadline) {
      return { verified: false, killed: seen.size - live.length, survivors: live };
    }
    await Bun.sleep(SWEEP_PAUSE_MS);
  }
  return { verified: provable, killed: seen.size, survivors: [] };
}
