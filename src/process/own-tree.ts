import { TEND_INTERVAL_MS } from "./guardian-protocol.ts";
import type { OwnTree } from "./tree.ts";

/** Starts to track every process below this one. Bun reaps the `spawned` pids itself. */
export async function watchOwnTree(spawned: ReadonlySet<number>): Promise<OwnTree> {
  const tree =
    process.platform === "linux"
      ? (await import("./adopted-tree.ts")).adoptTree(spawned)
      : (await import("./recorded-tree.ts")).recordTree(process.pid, () => true);
  setInterval(tree.tend, TEND_INTERVAL_MS);
  return tree;
}
