// Starts guardians. It imports next to nothing, so that one can start while the runner loads.
import type { Subprocess } from "bun";
import { GUARDIAN_ARGUMENT, type GuardianReply } from "./guardian-protocol.ts";

export interface GuardianProcess {
  child: Subprocess<"pipe", "pipe", "pipe">;
  /** By request id, who waits for the reply. */
  waiting: Map<number, (value: unknown) => void>;
}

const spares: GuardianProcess[] = [];
const dying = new Set<Promise<number>>();

function start(): GuardianProcess {
  const waiting: GuardianProcess["waiting"] = new Map();
  const child = Bun.spawn([process.execPath, GUARDIAN_ARGUMENT], {
    cwd: "/",
    env: {},
    detached: true,
    stdio: ["pipe", "pipe", "pipe"],
    serialization: "json",
    ipc: ({ id, value }: GuardianReply) => waiting.get(id)?.(value),
  });
  return { child, waiting };
}

export function takeGuardianProcess(): GuardianProcess {
  return spares.pop() ?? start();
}

/** Starts a guardian ahead of its use. */
export function startSpareGuardian(): void {
  try {
    spares.push(start());
  } catch {
    // The run tries again, and can report the failure.
  }
}

/** For a guardian that has nothing left to guard. It dies while the runner writes its result. */
export function dismiss({ child }: GuardianProcess): void {
  child.kill("SIGKILL");
  dying.add(child.exited);
  child.exited.then(() => dying.delete(child.exited));
}

/** Call it before the runner exits: the first process of a container may reap no orphan. */
export async function endGuardians(): Promise<void> {
  spares.splice(0).forEach(dismiss);
  await Promise.all(dying);
}
