// Writes and reads the files that prose keeps for itself.

import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type * as z from "zod/mini";
import { unlessThrown } from "../contract/errors.ts";

export const PRIVATE_FILE_MODE = 0o600;
export const PRIVATE_DIRECTORY_MODE = 0o700;
/** For a file that is not private: the umask decides who may read it. */
export const ORDINARY_FILE_MODE = 0o666;
/** The name of a file that is not whole yet. A kill may leave one. */
export const DRAFT_NAME = /^\.(.+\.)?[\da-f-]{36}\.tmp$/;

/** Replaces `path` in one step: a reader, or a crash, sees the old content or the new. */
export function replaceFile(
  path: string,
  content: string | Uint8Array,
  mode: number,
  flush = true,
): void {
  const draft = join(dirname(path), `.${basename(path)}.${crypto.randomUUID()}.tmp`);
  try {
    writeFileSync(draft, content, { mode, flag: "wx", flush });
    renameSync(draft, path);
  } finally {
    rmSync(draft, { force: true });
  }
}

/** Writes a file that only this user can read, with any missing directories. */
export function writePrivateFile(path: string, content: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
  replaceFile(path, content, PRIVATE_FILE_MODE);
}

/** For a private file that every run writes. It is safe against a kill, but does not wait for the disk. */
export function writeQuickly(path: string, content: string): void {
  replaceFile(path, content, PRIVATE_FILE_MODE, false);
}

/** Ignores any failure, since a read-only home must not fail a run. */
export function writeCache(path: string, value: object): void {
  unlessThrown(() => writePrivateFile(path, JSON.stringify(value)));
}

/** The JSON value stored at `path`, or undefined if it is absent, unreadable or of another shape. */
export function readStored<Value>(path: string, schema: z.ZodMiniType<Value>): Value | undefined {
  return unlessThrown(() => schema.safeParse(JSON.parse(readFileSync(path, "utf8"))).data);
}
