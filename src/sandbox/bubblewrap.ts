// Bubblewrap: finds it, keeps its table of mounts, writes its command line, and explains the failures
// that it causes. To tell whether this machine lets it work, it starts an empty sandbox.
import { existsSync, mkdirSync, realpathSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { problem, RunnerError } from "../contract/errors.ts";
import { ALLOW_NAMESPACES } from "../contract/host-faults.ts";
import type { Problem } from "../contract/result.ts";
import { findOutside } from "../platform/environment.ts";
import { isWithin } from "../platform/paths.ts";
import { PRIVATE_DIRECTORY_MODE } from "../platform/private-files.ts";
import { Guardian } from "../process/guardian.ts";
import { describeEnding, INPUT_DESCRIPTOR } from "../process/guardian-protocol.ts";

const PROBE_LIMIT_MS = 30_000;

/** Who root is inside. As root, Claude refuses to skip its prompts, and Codex's sandbox fails. */
export const STAND_IN_ID = 1000;

/** Root owns these files, and so could steer the kernel through them even with no capability. */
const KERNEL_CONTROLS = [
  "/proc/sys",
  "/proc/sysrq-trigger",
  "/proc/fs",
  "/proc/acpi",
  "/proc/scsi",
];

const INSTALL =
  "Install bubblewrap with the system's package manager, such as `sudo apt-get install bubblewrap`.";
const OPEN_CONTAINER =
  "In Docker, add `--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`.";

const GO_WITHOUT = "In a throwaway container, --access full without --sandbox needs no sandbox.";

/** Each network namespace has its own copy of this file. Bubblewrap can write the sandbox's before it drops its rights. */
export const LOWEST_PORT_FILE = "/proc/sys/net/ipv4/ip_unprivileged_port_start";

export interface Mount {
  /** A path on the host. */
  from: string;
  /** A path in the sandbox. */
  at: string;
  isWritable?: boolean;
  /** The mount turns read-only once the mounts inside it have their places. */
  isSealed?: boolean;
}

/** Not all of `/`: even a read-only mount would leave the host's Unix sockets open. */
const SYSTEM = [
  ...["/usr", "/etc", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store"],
  // Runtimes size their thread pools by these two.
  ...["/sys/devices/system/cpu", "/sys/fs/cgroup"],
];

/** The file system of a sandbox, which is settled before any agent runs. It starts with the system's mounts. */
export class MountTable {
  readonly #mounts = new Map<string, Mount>();

  constructor() {
    for (const at of SYSTEM) if (existsSync(at)) this.add({ from: realpathSync(at), at });
  }

  add(mount: Mount): void {
    this.#mounts.set(mount.at, mount);
  }

  get all(): Mount[] {
    return [...this.#mounts.values()];
  }

  /** The innermost mount that holds this path. */
  findMount(path: string): Mount | undefined {
    const holder = this.#mounts.get(path);
    return holder || path === "/" ? holder : this.findMount(dirname(path));
  }

  /** The mount through which the host's own file shows at this path, if one does. */
  findHostMount(path: string): Mount | undefined {
    const holder = this.findMount(path);
    return holder?.from === holder?.at ? holder : undefined;
  }

  /** Shows an existing path read-only, both by that name and by its real one. */
  show(path: string): void {
    const real = realpathSync(path);
    if (!this.findHostMount(real)) this.add({ from: real, at: real });
    const holder = this.findMount(path);
    const isHeld = holder && (!holder.isWritable || holder.from === holder.at);
    // A name that led into a writable mount could later be made to lead anywhere.
    if (!isHeld && !this.findHostMount(real)?.isWritable) this.add({ from: real, at: path });
  }

  /** Puts `from` in place of whatever shows of this host path, under each of its names. */
  cover(path: string, from: string): void {
    if (this.findHostMount(path)) this.add({ from, at: path });
    for (const alias of this.all) {
      const isAlias = !alias.isWritable && alias.from !== alias.at && isWithin(alias.from, path);
      if (isAlias) this.add({ from, at: alias.at + path.slice(alias.from.length) });
    }
  }

  /**
   * Each command gets a sandbox anew. By renaming a directory above a mount, an agent could put a
   * link in the way of the next. So those directories become mount points, which cannot be renamed.
   */
  list(): Mount[] {
    for (const { at } of this.all) {
      const holder = this.findMount(dirname(at));
      if (!holder?.isWritable) continue;
      for (let above = dirname(at); above !== holder.at; above = dirname(above)) {
        const from = join(holder.from, above.slice(holder.at.length));
        mkdirSync(from, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
        this.add({ from, at: above, isWritable: true });
      }
    }
    return this.all;
  }
}

/** With `setsLowestPort`, the enclosure's `input` holds the lowest port on which the bridge may listen. */
export function composeBubblewrap(
  bwrap: string,
  mounts: readonly Mount[],
  setsLowestPort = false,
): string[] {
  const id = String(STAND_IN_ID);
  const ownsKernel = statSync("/proc/sys", { throwIfNoEntry: false })?.uid === process.getuid?.();
  return [
    bwrap,
    ...["user", "pid", "net", "ipc", "uts"].map((namespace) => `--unshare-${namespace}`),
    ...["--die-with-parent", "--new-session", "--cap-drop", "ALL"],
    ...["--proc", "/proc", "--dev", "/dev"],
    ...(setsLowestPort ? ["--file", String(INPUT_DESCRIPTOR), LOWEST_PORT_FILE] : []),
    ...(process.getuid?.() === 0 ? ["--uid", id, "--gid", id] : []),
    ...(ownsKernel ? KERNEL_CONTROLS.flatMap((path) => ["--ro-bind-try", path, path]) : []),
    ...mounts.flatMap((one) => [one.isWritable ? "--bind" : "--ro-bind", one.from, one.at]),
    // Unless the root is read-only, a write outside the mounts would seem to succeed, and vanish.
    ...mounts.flatMap(({ at, isSealed }) => (isSealed ? ["--remount-ro", at] : [])),
    ...["--remount-ro", "/", "--"],
  ];
}

function unavailable(reason: string, action: string): RunnerError {
  return new RunnerError("SANDBOX_UNAVAILABLE", { reason, action: `${action} ${GO_WITHOUT}` });
}

/** Passes over a bwrap in a `writable` directory, which a repository or an agent may have put there. */
export function findBubblewrap(PATH: string, writable: readonly string[]): string {
  const elsewhere = "Run prose in a Linux container or virtual machine.";
  if (process.platform !== "linux") throw unavailable("--sandbox works only on Linux.", elsewhere);
  const found = findOutside("bwrap", PATH, writable);
  if (found) return found;
  throw unavailable("The sandbox needs bubblewrap, and there is no bwrap on PATH.", INSTALL);
}

/** Undefined if an empty sandbox starts. */
export async function tryBubblewrap(bwrap: string): Promise<Problem | undefined> {
  await using guardian = new Guardian();
  const argv = [...composeBubblewrap(bwrap, new MountTable().all), "/bin/sh", "-c", ":"];
  const answer = await guardian.capture({ argv, cwd: "/", env: {} }, PROBE_LIMIT_MS);
  if (answer.code === 0) return undefined;
  const words = answer.output.trim().split("\n")[0] || `${bwrap} ${describeEnding(answer)}.`;
  const fixes = [ALLOW_NAMESPACES, OPEN_CONTAINER];
  const isInContainer = ["/.dockerenv", "/run/.containerenv"].some((path) => existsSync(path));
  const action = (isInContainer ? fixes.reverse() : fixes).join(" ");
  return unavailable(`Bubblewrap cannot make a sandbox here: ${words}`, action).problem;
}

const PROGRAM_FAILURE = /^(HARNESS_UNAVAILABLE|(HARNESS|MCP_SERVER|VERIFY)_FAILED)$/;
const NOT_FOUND = /not found|No such file|ENOENT|Cannot find (module|package)|No module named/i;

/** A program that works outside, and misses a file inside, was most likely not shown it. */
function adviseAllowRead(failure: Problem): Problem {
  const { code, details } = failure;
  const missesFile = !details?.httpStatus && NOT_FOUND.test(String(details?.reason));
  if (!PROGRAM_FAILURE.test(code) || !missesFile) return failure;
  const action = `If it needs a file outside the workspace, show it to the sandbox with --allow-read. ${failure.action}`;
  return { ...failure, action };
}

/** If no harness was ever heard from, it may be that this machine makes no sandbox at all. */
export async function explainBySandbox(
  failure: Problem,
  bwrap: string,
  wasHeard: boolean,
): Promise<Problem> {
  // A refused namespace can read as "No space left on device".
  const mayBeOurs = PROGRAM_FAILURE.test(failure.code) || failure.code === "HOST_FAILED";
  if (wasHeard || !mayBeOurs) return adviseAllowRead(failure);
  const unavailable = await tryBubblewrap(bwrap).catch(() => undefined);
  const complaint = /^bwrap: .*/m.exec(String(failure.details?.stderrTail))?.[0];
  if (unavailable || !complaint) return unavailable ?? adviseAllowRead(failure);
  const reason = `This run's sandbox cannot be made: ${complaint}`;
  return problem("SANDBOX_UNAVAILABLE", { reason });
}
