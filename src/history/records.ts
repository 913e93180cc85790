// Finds the records of earlier runs.

import { readFileSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import { type History, recordSchema } from "../contract/history.ts";
import type { Environment } from "../contract/runner.ts";
import { historyDirectory } from "../platform/environment.ts";
import { readStored } from "../platform/private-files.ts";
import { DIFF } from "../workspace/checkpoint.ts";
import { listRecordNames } from "./prune.ts";
import { nameCheckpoint, RECORD_FILES } from "./record.ts";

const LEAST_ID_CHARACTERS = 4;

export type StoredRun = History["runs"][number];

/** The newest first. A record that cannot be read is passed over. */
export function* listRecords(env: Environment): Generator<StoredRun, undefined> {
  const root = historyDirectory(env);
  for (const name of listRecordNames(root)) {
    const directory = join(root, name);
    const summary = readStored(join(directory, RECORD_FILES.summary), recordSchema);
    if (summary) yield { ...summary, directory };
  }
}

/** The run whose invocation id ends with `id`, which may be copied from the name of its branch. */
export function findRecord(env: Environment, id: string): StoredRun | undefined {
  const end = id.replace(/^prose\//, "").toLowerCase();
  if (end.length < LEAST_ID_CHARACTERS) return undefined;
  return listRecords(env).find(({ invocationId }) => invocationId.endsWith(end));
}

/** The redacted diff of a run's changes, if they are known. */
export function readDiff({ directory }: StoredRun, earlierTry?: number): string | undefined {
  return unlessThrown(() =>
    readFileSync(join(directory, nameCheckpoint(earlierTry), DIFF), "utf8"),
  );
}
