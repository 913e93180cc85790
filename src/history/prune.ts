// Removes old records, so that the history stays within its age and its size.
import { existsSync, lstatSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import { listEntries, readTextIfAny } from "../platform/paths.ts";
import { removeTree } from "../platform/remove-tree.ts";
import { RECORD_FILES } from "./record.ts";

const HOUR_MS = 3_600_000;
const MAX_AGE_MS = 30 * 24 * HOUR_MS;
const MAX_BYTES = 1024 ** 3;
/** A run that began earlier than this is past the longest --timeout. */
const LONGEST_RUN_MS = 25 * HOUR_MS;
/** Measuring every record would slow each run, so it is done once an hour, and after a record of this size. */
const LARGE_RECORD_BYTES = 1024 * 1024;
const STAMP = "pruned";
const RECORD_NAME = /^[\da-f]{8}-[\da-f]{4}-7[\da-f-]{21}$/;

/** The newest first. */
export function listRecordNames(root: string): string[] {
  const names = listEntries(root).flatMap(({ name }) => (RECORD_NAME.test(name) ? name : []));
  return names.sort().reverse();
}

/** A UUID of version 7 begins with its time. */
function measureAgeMs(directory: string): number {
  return Date.now() - Number.parseInt(basename(directory).replace("-", "").slice(0, 12), 16);
}

function measureBytes(path: string): number {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  if (!stats?.isDirectory()) return stats?.size ?? 0;
  return listEntries(path).reduce((sum, { name }) => sum + measureBytes(join(path, name)), 0);
}

function mayBeRunning(directory: string): boolean {
  const summary = readTextIfAny(join(directory, RECORD_FILES.summary));
  return (
    measureAgeMs(directory) < LONGEST_RUN_MS && !/"verdict":"(succeeded|failed)"/.test(summary)
  );
}

/** Call it with the directory of a run that has just ended, which always stays. */
export function pruneRecords(latest: string): void {
  const root = dirname(latest);
  const stamp = join(root, STAMP);
  const isDue = !existsSync(stamp) || Math.abs(Date.now() - statSync(stamp).mtimeMs) > HOUR_MS;
  // One huge record must not push out all the others.
  let bytes = Math.min(measureBytes(latest), MAX_BYTES / 4);
  if (!isDue && bytes < LARGE_RECORD_BYTES) return;
  unlessThrown(() => writeFileSync(stamp, "\n"));
  for (const directory of listRecordNames(root).map((name) => join(root, name))) {
    if (directory === latest) continue;
    const size = measureBytes(directory);
    const isKept = bytes + size <= MAX_BYTES && measureAgeMs(directory) <= MAX_AGE_MS;
    if (isKept || mayBeRunning(directory)) bytes += size;
    else {
      // The summary goes first, so that no half-removed record is listed.
      unlessThrown(() => rmSync(join(directory, RECORD_FILES.summary)));
      removeTree(directory);
    }
  }
}
