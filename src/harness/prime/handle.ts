// A cleanup handle names one directory under the temporary root; a marker inside vouches for it.
import { lstatSync } from "node:fs";
import { basename, join } from "node:path";
import * as z from "zod/mini";
import { sha256 } from "../../platform/digest.ts";
import { type Daemon, DIRECTORY_PREFIX, SOCKET_NAME } from "./daemon.ts";

export const MARKER_NAME = ".openprose-prime-cleanup.json";

const UUID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const HANDLE = new RegExp(`^prime-v1\\.(${DIRECTORY_PREFIX}[A-Za-z0-9-]{6,64})\\.(${UUID})$`);

export const markerSchema = z.strictObject({
  schema: z.literal("openprose.prime-cleanup-marker/1"),
  handle: z.string(),
  /** The directory's name, without its parent. */
  directory: z.string(),
  socket: z.literal(SOCKET_NAME),
  detectedVersion: z.string(),
});

/** The only paths that recovery looks at. */
export interface Places {
  directory: string;
  marker: string;
  /** A second link to the marker, outside the directory, so that it can outlast both. */
  ticket: string;
}

export function locateRemains(handle: string, root: string): Places | undefined {
  const [, name, uuid] = HANDLE.exec(handle) ?? [];
  if (!name) return undefined;
  return {
    directory: join(root, name),
    marker: join(root, name, MARKER_NAME),
    ticket: join(root, `.openprose-prime-cleanup-${uuid}.json`),
  };
}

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
export function fitsDaemon(handle: string, daemon: Daemon): boolean {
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
