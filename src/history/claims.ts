// Which workspaces are being written now. Putting files back would take another run's work with
// them, so whoever may do that shares its workspace with nobody. A claim ends with its processes.
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { RunnerError, unlessThrown } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { historyDirectory } from "../platform/environment.ts";
import { isWithin, listEntries } from "../platform/paths.ts";
import { PRIVATE_DIRECTORY_MODE, readStored, writeQuickly } from "../platform/private-files.ts";
import { readProcess } from "../process/process-table.ts";

/** How long the guardian of a killed run may take to note the files, or to put them back. */
const GUARDIAN_WAIT_MS = 30_000;
const POLL_MS = 20;

interface Claim {
  cwd: string;
  putsBack: boolean;
  /** Who it is, for another's error. */
  name: string;
}

/** With its start, since a pid may be used again. */
type Holder = { pid: number; startedAt?: number };

function identify(pid: number): Holder {
  return { pid, startedAt: readProcess(pid)?.startedAt };
}

function isAlive({ pid, startedAt }: Holder): boolean {
  const found = readProcess(pid);
  return found !== undefined && found.startedAt === startedAt && !found.zombie;
}

function readClaim(path: string): (Claim & Record<"owner" | "guardian", Holder>) | undefined {
  const holder = z.object({ pid: z.int(), startedAt: z.optional(z.number()) });
  const shape = { cwd: z.string(), putsBack: z.boolean(), name: z.string() };
  return readStored(path, z.object({ ...shape, owner: holder, guardian: holder }));
}

function locateClaims(env: Environment): string {
  return join(historyDirectory(env), "claims");
}

/** The claim, beside that in `file`, that stands in the way of `own`. It waits for those of the killed, and removes them. */
export async function findRival(
  env: Environment,
  own: Omit<Claim, "name">,
  file?: string,
): Promise<Claim | undefined> {
  for (const { name } of listEntries(locateClaims(env))) {
    const path = join(locateClaims(env), name);
    const claim = path !== file && name.endsWith(".json") && readClaim(path);
    if (!claim) continue;
    const overlaps = isWithin(claim.cwd, own.cwd) || isWithin(own.cwd, claim.cwd);
    const isRival = overlaps && (claim.putsBack || own.putsBack);
    const isFinishing = (): boolean => !isAlive(claim.owner) && isAlive(claim.guardian);
    const givesUpAt = performance.now() + GUARDIAN_WAIT_MS;
    while (isRival && performance.now() < givesUpAt && isFinishing()) await Bun.sleep(POLL_MS);
    if (![claim.owner, claim.guardian].some(isAlive)) unlessThrown(() => rmSync(path));
    else if (isRival) return claim;
  }
  return undefined;
}

/** Throws if the workspace is taken. `guardian` is the process that goes on if this one is killed. */
export async function claimWorkspace(
  env: Environment,
  own: Claim,
  guardian = process.pid,
): Promise<Disposable> {
  const file = join(locateClaims(env), `${crypto.randomUUID()}.json`);
  const held = { [Symbol.dispose]: () => void unlessThrown(() => rmSync(file)) };
  // Ours is written before the others are read, so of two that start at once, one at least sees the other.
  // Where it cannot be written there is no record either, and so nobody who could put files back.
  unlessThrown(() => {
    mkdirSync(locateClaims(env), { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
    const holders = { owner: identify(process.pid), guardian: identify(guardian) };
    writeQuickly(file, JSON.stringify({ ...own, ...holders }));
  });
  const rival = await findRival(env, own, file);
  if (!rival) return held;
  held[Symbol.dispose]();
  const danger = own.putsBack
    ? "putting files back would take its work too"
    : "may put back what this run writes";
  throw new RunnerError("WORKSPACE_BUSY", {
    reason: `${rival.name} is at work in ${rival.cwd}, and ${danger}.`,
  });
}
