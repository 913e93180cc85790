// Prime's client starts a daemon that outlives it. Each run has its own, and shuts down only that.
// If it cannot, it keeps the socket, writes a marker file beside it, and gives a handle for `cli cleanup prime`.

import {
  existsSync,
  lstatSync,
  readdirSync,
  rmdirSync,
  rmSync,
  type Stats,
  writeFileSync,
} from "node:fs";
import { connect, type Socket } from "node:net";
import { basename, join } from "node:path";
import * as z from "zod/mini";
import {
  type ErrorDetails,
  messageOf,
  problem,
  RunnerError,
  systemErrorCode,
} from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import { within } from "../../platform/clock.ts";
import { sha256 } from "../../platform/digest.ts";
import {
  PRIVATE_DIRECTORY_MODE,
  PRIVATE_FILE_MODE,
  readStored,
} from "../../platform/private-files.ts";
import { describeLeftovers, removeTree } from "../../platform/remove-tree.ts";
import { proseCommand } from "../../platform/shell-words.ts";
import { LineSplitter } from "../../process/lines.ts";
import { sendSignal } from "../../process/process-table.ts";
import { chooseTemporaryRoot } from "../../process/run-scope.ts";
import type { TurnEnding } from "../adapter.ts";

const SOCKET_NAME = "prime.sock";
export const DIRECTORY_PREFIX = "openprose-prime-";

const PROTOCOL = { name: "prime-agent.daemon", version: 7 } as const;
const SHUTDOWN_ID = "prose.shutdown";
const MAX_FRAME_BYTES = 64 * 1024;
const REPLY_LIMIT_MS = 5000;
const CLOSE_LIMIT_MS = 5000;
const EXIT_LIMIT_MS = 1000;
const POLL_MS = 25;

export interface Daemon {
  /** Holds the socket and its lock, and nothing that is secret. */
  directory: string;
  socket: string;
  /** What `prime-agent --version` said. */
  version: string;
}

const helloSchema = z.object({
  type: z.literal("daemon_hello"),
  socketPath: z.string(),
  protocol: z.object({ name: z.literal(PROTOCOL.name), version: z.literal(PROTOCOL.version) }),
  appVersion: z.string(),
  supervisorPid: z.optional(z.int().check(z.positive())),
});

const responseSchema = z.object({ id: z.literal(SHUTDOWN_ID), success: z.boolean() });

export function locateDaemon(directory: string, version: string): Daemon {
  return { directory, socket: join(directory, SOCKET_NAME), version };
}

/** Undefined if nobody listens: the socket is gone, or a dead daemon left it. */
function open(path: string): Promise<Socket | undefined> {
  return new Promise((resolve, reject) => {
    const socket = connect(path, () => resolve(socket));
    socket.on("error", (error) => {
      if (["ENOENT", "ECONNREFUSED"].includes(systemErrorCode(error) ?? "")) resolve(undefined);
      else reject(error);
    });
  });
}

/** A socket that cannot be tried counts as listening. */
function isListening({ socket }: Daemon): Promise<boolean> {
  return open(socket).then(
    (connection) => connection?.destroy() !== undefined,
    () => true,
  );
}

async function* readFrames(socket: Socket): AsyncGenerator<unknown> {
  const lines = new LineSplitter(MAX_FRAME_BYTES);
  for await (const chunk of socket) yield* lines.push(chunk).map(({ value }) => value);
}

/** Sends the shutdown command, but only once the daemon's greeting shows it to be this run's. */
async function requestShutdown(socket: Socket, daemon: Daemon): Promise<{ pid?: number }> {
  const frames = readFrames(socket);
  const hello = helloSchema.safeParse((await frames.next()).value).data;
  if (!hello) throw new Error(`it does not speak ${PROTOCOL.name} ${PROTOCOL.version}`);
  if (hello.socketPath !== daemon.socket) throw new Error("it belongs to another socket");
  if (hello.appVersion !== daemon.version) throw new Error(`its version is not ${daemon.version}`);
  const command = { id: SHUTDOWN_ID, type: "shutdown", force: true };
  const envelope = { type: "command", id: SHUTDOWN_ID, clientId: "openprose-wrapper" };
  socket.write(`${JSON.stringify({ ...envelope, protocol: PROTOCOL, command })}\n`);
  // The daemon may also hang up without an answer, which ends this loop.
  for await (const frame of frames) {
    const response = responseSchema.safeParse(frame).data;
    if (response?.success) break;
    if (response) throw new Error("it refused to shut down");
  }
  return { pid: hello.supervisorPid };
}

async function waitWhile(limitMs: number, holds: () => Promise<boolean> | boolean): Promise<void> {
  const deadline = performance.now() + limitMs;
  while ((await holds()) && performance.now() < deadline) await Bun.sleep(POLL_MS);
}

/**
 * Shuts the daemon down. Returns why it could not, or undefined once it is gone.
 * `isConfined`: it runs in a sandbox, where process ids are not ours.
 */
export async function shutDown(daemon: Daemon, isConfined = false): Promise<string | undefined> {
  try {
    const socket = await open(daemon.socket);
    if (!socket) return undefined;
    const asking = within(REPLY_LIMIT_MS, requestShutdown(socket, daemon));
    const asked = await asking.finally(() => socket.destroy());
    if (!asked) throw new Error(`it gave no answer in ${REPLY_LIMIT_MS / 1000} s`);
    await waitWhile(CLOSE_LIMIT_MS, () => isListening(daemon));
    if (await isListening(daemon)) throw new Error("it still listens after it agreed to shut down");
    // The socket goes first, and until the process follows it may still write files.
    const { pid } = asked;
    if (pid && !isConfined) await waitWhile(EXIT_LIMIT_MS, () => sendSignal(pid, 0));
    return undefined;
  } catch (error) {
    return existsSync(daemon.socket) ? messageOf(error) : undefined;
  }
}

export const MARKER_NAME = ".openprose-prime-cleanup.json";
const MAX_MARKER_BYTES = 2048;
const PERMISSION_BITS = 0o7777;

const UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
/** A cleanup handle names one directory under the temporary root. A marker file inside vouches for it. */
const HANDLE = new RegExp(`^prime-v1\\.(${DIRECTORY_PREFIX}[A-Za-z0-9-]{6,64})\\.${UUID}$`);

const markerSchema = z.strictObject({
  schema: z.literal("openprose.prime-cleanup-marker/1"),
  handle: z.string(),
  /** The directory's name, without its parent. */
  directory: z.string(),
  socket: z.literal(SOCKET_NAME),
  detectedVersion: z.string(),
});

/** The handle's version 8 UUID digests the directory's path and inode, and Prime's version. */
function makeHandle({ directory, version }: Daemon): string {
  const { ino } = lstatSync(directory, { bigint: true });
  const uuid = sha256(`${directory}\0${ino}\0${version}`).replace(
    /^(.{8})(.{4})(.{3})(.{3})(.{12}).*/,
    "$1-$2-8$3-8$4-$5",
  );
  return `prime-v1.${basename(directory)}.${uuid}`;
}

/** The earlier runner's handles hold a random version 4 UUID, so those fit any daemon. */
function fitsDaemon(handle: string, daemon: Daemon): boolean {
  return handle.split("-").at(-3)?.startsWith("4") || handle === makeHandle(daemon);
}

export function makeMarker(daemon: Daemon): z.infer<typeof markerSchema> {
  return {
    schema: "openprose.prime-cleanup-marker/1",
    handle: makeHandle(daemon),
    directory: basename(daemon.directory),
    socket: SOCKET_NAME,
    detectedVersion: daemon.version,
  };
}

function describeFailure(reason: string, action: string, more?: ErrorDetails): Problem {
  return problem("PROCESS_CLEANUP_FAILED", {
    reason,
    phase: "owned-service-settlement",
    processResource: "owned-prime-harness-service",
    adapterId: "prime/rpc",
    fallbackAttempted: false,
    action,
    ...more,
  });
}

function describeRetry(cleanupHandle: string, why: string): Problem {
  const cleanupArgv = ["cli", "cleanup", "prime", cleanupHandle];
  const action = `As the same user, with the same TMPDIR, run: ${proseCommand(cleanupArgv)}`;
  const more = { cleanupHandle, cleanupArgv, sensitiveFilesRemoved: true };
  return describeFailure(`Prime's daemon could not be stopped: ${why}.`, action, more);
}

/** Call it once the run's processes are killed. `unsettled` says why the daemon did not shut down when asked. */
export async function leaveDaemon(
  daemon: Daemon,
  unsettled: string | undefined,
  { sweep, guardian }: TurnEnding,
): Promise<Problem | undefined> {
  if (!statIfPresent(daemon.socket)?.isSocket()) return undefined;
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
    return describeRetry(marker.handle, why);
  } catch (error) {
    // The directory is not kept, so it goes whole, and the socket with it.
    const reason = `Prime's daemon could not be stopped (${why}), nor its directory be kept (${messageOf(error)}).`;
    return describeFailure(reason, `End the process whose command line names ${daemon.socket}.`);
  }
}

function handleError(reason: string): RunnerError {
  const action =
    "Give the handle as the run printed it, as the same user and with the same TMPDIR. A handle works only once.";
  return new RunnerError("CONFIG_INVALID", { reason, source: "HANDLE", action });
}

function refusalError(reason: string): RunnerError {
  const action = "prose will not touch it. Undo the change and try again, or remove it yourself.";
  return RunnerError.from(describeFailure(reason, action));
}

function statIfPresent(path: string): Stats | undefined {
  return lstatSync(path, { throwIfNoEntry: false });
}

function isOurs({ uid, mode }: Stats, permissions: number): boolean {
  return uid === process.getuid?.() && (mode & PERMISSION_BITS) === permissions;
}

/** The version of Prime that the directory's marker records for this handle. */
function readMarkerVersion(handle: string, directory: string): string {
  const path = join(directory, MARKER_NAME);
  const stats = statIfPresent(path);
  if (!stats) throw handleError(`Nothing at ${directory} belongs to this handle.`);
  if (!stats.isFile() || !isOurs(stats, PRIVATE_FILE_MODE) || stats.size > MAX_MARKER_BYTES) {
    throw handleError(`${path} is not a small 0600 file of this user.`);
  }
  const marker = readStored(path, markerSchema);
  if (marker?.handle === handle && marker.directory === basename(directory)) {
    return marker.detectedVersion;
  }
  throw handleError(`${path} is not the marker of this handle.`);
}

/** Throws unless the directory is just as the handle's run left it. */
function inspect(handle: string, directory: string): Daemon {
  const stats = statIfPresent(directory);
  if (stats && !(stats.isDirectory() && isOurs(stats, PRIVATE_DIRECTORY_MODE))) {
    throw refusalError(`${directory} is not a 0700 directory of this user.`);
  }
  const daemon = locateDaemon(directory, readMarkerVersion(handle, directory));
  if (!fitsDaemon(handle, daemon)) {
    throw handleError(`${directory} or its marker is not as the run left it.`);
  }
  const extra = readdirSync(directory).find((name) => name !== MARKER_NAME && name !== SOCKET_NAME);
  if (extra) throw refusalError(`${directory} should not hold ${JSON.stringify(extra)}.`);
  if (statIfPresent(daemon.socket)?.isSocket() !== false) return daemon;
  throw refusalError(`${daemon.socket} is not a socket.`);
}

function checkUnchanged(handle: string, directory: string): void {
  try {
    inspect(handle, directory);
  } catch (error) {
    if (!(error instanceof RunnerError && error.problem.code === "CONFIG_INVALID")) throw error;
    throw refusalError(`${directory} changed while the daemon was being stopped.`);
  }
}

/** An interrupt leaves the handle valid, or at worst an empty directory. */
export async function recover(handle: string, env: Environment): Promise<void> {
  const name = HANDLE.exec(handle)?.[1];
  if (!name) throw handleError("This is not a Prime cleanup handle.");
  const directory = join(chooseTemporaryRoot(env), name);
  try {
    const daemon = inspect(handle, directory);
    const unsettled = await shutDown(daemon);
    if (unsettled) throw RunnerError.from(describeRetry(handle, unsettled));
    checkUnchanged(handle, directory);
    // The marker goes last, so the handle works for as long as the directory holds anything.
    rmSync(daemon.socket, { force: true });
    rmSync(join(directory, MARKER_NAME));
    rmdirSync(directory);
  } catch (error) {
    const code = systemErrorCode(error);
    if (!code) throw error;
    const action =
      "Correct that and run the command again, or remove the directory if it is empty.";
    throw RunnerError.from(describeFailure(`${directory} could not be removed (${code}).`, action));
  }
}
