// If Prime's daemon outlives a run, keeps its socket and a marker for `cli cleanup prime`.
import { lstatSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type ErrorDetails, messageOf, problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { PRIVATE_FILE_MODE } from "../../platform/private-files.ts";
import { describeLeftovers, removeTree } from "../../platform/remove-tree.ts";
import { proseCommand } from "../../platform/shell-words.ts";
import type { TurnEnding } from "../adapter.ts";
import { type Daemon, isListening } from "./daemon.ts";
import { MARKER_NAME, makeMarker } from "./handle.ts";

/** The details of every failure to clean up after the daemon. */
export function describeSettlement(reason: string): ErrorDetails {
  return {
    reason,
    phase: "owned-service-settlement",
    processResource: "owned-prime-harness-service",
    adapterId: "prime/rpc",
    fallbackAttempted: false,
  };
}

export function describeRetry(cleanupHandle: string, why: string): ErrorDetails {
  const cleanupArgv = ["cli", "cleanup", "prime", cleanupHandle];
  return {
    ...describeSettlement(`Prime's daemon could not be stopped: ${why}.`),
    action: `As the same user, with the same TMPDIR, run: ${proseCommand(cleanupArgv)}`,
    cleanupHandle,
    cleanupArgv,
    sensitiveFilesRemoved: true,
  };
}

/** Call it after the sweep. `unsettled` says why the daemon did not shut down when asked. */
export async function leaveDaemon(
  daemon: Daemon,
  unsettled: string | undefined,
  { sweep, guardian }: TurnEnding,
): Promise<Problem | undefined> {
  if (!lstatSync(daemon.socket, { throwIfNoEntry: false })?.isSocket()) return undefined;
  // The sweep proves nothing about a daemon that someone outside the tree started.
  if ((!unsettled || sweep.verified) && !(await isListening(daemon))) return undefined;
  const why = unsettled ?? "it listens again";
  try {
    const leftovers = removeTree(daemon.directory, (path) => path === daemon.socket);
    if (leftovers.length > 0) throw new Error(describeLeftovers(leftovers).reason);
    const marker = makeMarker(daemon);
    const options = { mode: PRIVATE_FILE_MODE, flag: "wx", flush: true };
    writeFileSync(join(daemon.directory, MARKER_NAME), JSON.stringify(marker), options);
    guardian.keepDirectory(daemon.directory);
    return problem("PROCESS_CLEANUP_FAILED", describeRetry(marker.handle, why));
  } catch (error) {
    // The directory is not kept, so it goes whole, and the socket with it.
    const reason = `Prime's daemon could not be stopped (${why}), nor its directory be kept (${messageOf(error)}).`;
    const action = `End the process whose command line names ${daemon.socket}.`;
    return problem("PROCESS_CLEANUP_FAILED", { ...describeSettlement(reason), action });
  }
}
