// Starts a guardian's process, and names the messages between it and the runner. Both are this
// binary, so neither parses them. It imports only types, so a guardian starts while the runner loads.

import type { Subprocess } from "bun";
import type { Problem } from "../contract/result.ts";
import type { Leftover } from "../platform/remove-tree.ts";
import type { CheckpointJob } from "../workspace/checkpoint.ts";
import type { HistoryJob } from "./history-saver.ts";
import type { Sweep } from "./tree.ts";

export const GUARDIAN_ARGUMENT = "--guardian";
export const BRIDGE_ARGUMENT = "--bridge";

export interface Command {
  argv: string[];
  cwd: string;
  env: Record<string, string>;
  enclosure?: Enclosure;
  /** It judges the agent's work. */
  isCheck?: boolean;
}

/** A sandbox around a command. In it, this binary again, as the bridge, is the command's parent. */
export interface Enclosure {
  /** Starts the sandbox and the bridge. */
  argv: string[];
  /** The loopback addresses that the bridge serves, and the Unix socket to which each leads. */
  sockets: { hostname: string; port: number; unix: string }[];
  /** A file that bubblewrap reads, and then closes. */
  input?: string;
}

/** Where bubblewrap finds an enclosure's `input`. */
export const INPUT_DESCRIPTOR = 3;

/** The bridge gets the command, and then signals for it. It answers with one `Exit`. */
export type BridgeRequest = Command | NodeJS.Signals;

export interface Exit {
  code: number | null;
  signal: string | null;
  /** Why there is no status: the command could not start, or ran out of time. */
  failure?: string;
  /** There is no status because the machine failed us. */
  hostFailure?: Problem;
}

/** How a command ended, in words that follow its name. */
export function describeEnding({ code, signal, failure }: Exit): string {
  return failure ?? (signal ? `was killed by ${signal}` : `exited with ${code}`);
}

export interface Captured extends Exit {
  /** The start of stdout, then of stderr. */
  output: string;
}

/** What the runner can ask of its guardian. */
export interface Duties {
  /** Remove this directory if the runner dies. */
  own(path: string): void;
  disown(path: string): void;
  /** Remove this directory too if the runner dies, but after the guardian that owns it, which may first save from it. */
  removeAfterOwner(path: string): void;
  /** Take a file lock, and hold it to the end. False if it stays taken. */
  lock(path: string, waitMs: number): Promise<boolean>;
  /** Save a history now and then, and for the last time if the runner dies. */
  keepHistory(job: HistoryJob): Promise<boolean>;
  saveHistory(): { failure?: Problem };
  /** If the runner dies, note how it left the files. Null takes that back. */
  keepCheckpoint(job: CheckpointJob | null): void;
  /** If the runner dies, remove those of these paths that are empty files or directories. */
  expectPlaceholders(paths: string[]): void;
  /** Run a short command, and collect what it prints. */
  capture(command: Command, limitMs: number): Promise<Captured>;
  /** Run the one command that gets the guardian's stdin, stdout and stderr. */
  launch(command: Command): Promise<Exit>;
  /** Signal the launched command's process group. */
  signal(signal: NodeJS.Signals): void;
  /** Stop every process below the guardian, or let them go on. */
  hold(isHeld: boolean): void;
  /** `removeTree`, for a runner that has no file descriptor left to do it with. */
  remove(path: string): Leftover[];
  sweep(): Promise<Sweep>;
}

export interface GuardianRequest<Duty extends keyof Duties = keyof Duties> {
  id: number;
  duty: Duty;
  args: Parameters<Duties[Duty]>;
}

export interface GuardianReply {
  id: number;
  value: unknown;
}

interface GuardianProcess {
  child: Subprocess<"pipe", "pipe", "pipe">;
  /** By request id, who waits for the reply. */
  waiting: Map<number, (value: unknown) => void>;
}

const spares: GuardianProcess[] = [];
const dying = new Set<Promise<number>>();

function startGuardianProcess(): GuardianProcess {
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
  return spares.pop() ?? startGuardianProcess();
}

/** Starts a guardian ahead of its use. */
export function startSpareGuardian(): void {
  try {
    spares.push(startGuardianProcess());
  } catch {
    // The run tries again, and can report the failure.
  }
}

/** Kills a guardian that has nothing left to guard. It dies while the runner writes its result. */
export function dismiss({ child }: GuardianProcess): void {
  child.kill("SIGKILL");
  dying.add(child.exited);
  child.exited.then(() => dying.delete(child.exited));
}

/** Waits until the dismissed and the spare guardians are dead, since the first process of a container may reap no orphan. */
export async function endGuardians(): Promise<void> {
  spares.splice(0).forEach(dismiss);
  await Promise.all(dying);
}
