// Polls a process tree where there is no subreaper. A process that detaches between polls escapes.
import {
  listPsProcesses,
  type ProcessEntry,
  sendSignal,
  withDescendants,
} from "./process-table.ts";
import { killUntilGone, type OwnTree } from "./tree.ts";

/** The descendants of `root`, for as long as `rootLives` says that the pid is still its own. */
export function recordTree(
  root: number,
  rootLives: () => boolean,
  readTable: () => ProcessEntry[] = listPsProcesses,
): OwnTree {
  let recorded = new Map<number, number>();

  function poll(): ProcessEntry[] {
    const table = readTable();
    const known = table.filter(
      ({ pid, parent, startedAt }) =>
        recorded.get(pid) === startedAt || (parent === root && rootLives()),
    );
    const live = withDescendants(known, table).filter(({ zombie }) => !zombie);
    recorded = new Map(live.map(({ pid, startedAt }) => [pid, startedAt]));
    return live;
  }

  function killOnce(): number[] | undefined {
    const pids = poll().map(({ pid }) => pid);
    for (const pid of pids) sendSignal(pid, "SIGKILL");
    return pids.length > 0 ? pids : undefined;
  }

  return { tend: poll, list: poll, sweep: () => killUntilGone(killOnce, false) };
}
