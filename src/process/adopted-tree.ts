// Kills a process tree on Linux. We signal only our own children and their groups: a pid cannot be
// reused until its parent reaps it, and as a subreaper we adopt the children of each one we kill.
import {
  type LinuxProcess,
  listLinuxProcesses,
  readLinuxProcess,
  sendSignal,
  withDescendants,
} from "./process-table.ts";
import { recordTree } from "./recorded-tree.ts";
import { becomeSubreaper, peekAtChildren, reap } from "./subreaper.ts";
import { killUntilGone, type OwnTree, type Tree } from "./tree.ts";

/** Returns the live pids at and below the children that it killed; undefined if it found none. */
function killChildren(
  isOurs: (child: LinuxProcess) => boolean,
  spawned: Spawned,
): number[] | undefined {
  const table = listLinuxProcesses();
  const ownGroup = table.find(({ pid }) => pid === process.pid)?.group;
  const children = table.filter((entry) => entry.parent === process.pid && isOurs(entry));
  if (children.length === 0) return undefined;
  for (const { pid, group, zombie } of children) {
    // The group catches a process that keeps forking to stay ahead of the table.
    if (group !== ownGroup) sendSignal(-group, "SIGKILL");
    if (!zombie) sendSignal(pid, "SIGKILL");
    else if (!spawned.has(pid)) reap(pid);
  }
  return withDescendants(children, table).flatMap(({ pid, zombie }) => (zombie ? [] : pid));
}

/** The children that Bun started and will reap itself. */
type Spawned = Pick<ReadonlySet<number>, "has">;

/** Makes this process a subreaper, and returns the tree of everything below it. */
export function adoptTree(spawned: Spawned): OwnTree {
  // Emulators such as qemu-user have no subreapers.
  if (!becomeSubreaper()) return recordTree(process.pid, () => true, listLinuxProcesses);
  return {
    tend(): void {
      for (let pid = peekAtChildren(); pid && !spawned.has(pid); pid = peekAtChildren()) reap(pid);
    },
    list(): LinuxProcess[] {
      const table = listLinuxProcesses();
      const children = table.filter(({ parent }) => parent === process.pid);
      return withDescendants(children, table).filter(({ zombie }) => !zombie);
    },
    sweep: () =>
      // When waitid finds no child, that proves the tree gone, and spares us reading /proc.
      killUntilGone(
        () =>
          peekAtChildren() === undefined ? undefined : (killChildren(() => true, spawned) ?? []),
        true,
      ),
  };
}

/** The processes that the runner would adopt if this guardian died. */
export function inheritTree(guardianPid: number, guardians: Spawned): Tree {
  becomeSubreaper();
  const guardian = readLinuxProcess(guardianPid);
  return {
    tend(): void {},
    sweep() {
      // A shell can leave us children of its own, as in `prose > >(tee log)`. Those are older
      // than the guardian or share our session, which none of the guardian's can rejoin.
      const ownSession = readLinuxProcess(process.pid)?.session;
      const isOurs = ({ pid, session, startedAt }: LinuxProcess): boolean =>
        !guardians.has(pid) &&
        session !== ownSession &&
        startedAt >= (guardian?.startedAt ?? Number.POSITIVE_INFINITY);
      return killUntilGone(() => killChildren(isOurs, guardians), false);
    },
  };
}
