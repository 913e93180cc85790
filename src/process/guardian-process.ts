// Starts guardians. It imports next to nothing, so that one can start while the runner loads.
import type { Subprocess } from "bun";
import { GUARDIAN_ARGUMENT, type GuardianReply } from "./guardian-protocol.ts";

export interface GuardianProcess {
  child: Subprocess<"pipe", "pipe", "pipe">;
  /** By request id, who waits for the reply. */
  waiting: Map<number, (value: unknown) => void>;
}

const spares: GuardianProcess[] = [];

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

/** Starts a guardian ahead of its use. Disposing ends it if nobody took it. */
export function startSpareGuardian(): AsyncDisposable {
  try {
    spares.push(start());
  } catch {
    // The run tries again, and can report the failure.
  }
  return {
    async [Symbol.asyncDispose](): Promise<void> {
      const unused = spares.pop()?.child;
      unused?.kill("SIGKILL");
      await unused?.exited;
    },
  };
}
