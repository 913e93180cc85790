// The results directory: the names of its files, its manifest, and the lock that keeps it to one writer.
import { existsSync, mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { blameHost, messageOf, RunnerError, systemErrorCode } from "../contract/errors.ts";
import { tryLock } from "../platform/file-lock.ts";
import { ORDINARY_FILE_MODE, readStored, replaceFile } from "../platform/private-files.ts";
import { describeLeftovers, removeTree } from "../platform/remove-tree.ts";
import { LOCK, listLinksIn, MANIFEST } from "../workspace/walk.ts";
import { MANIFEST_FORMAT, type Manifest } from "./formats.ts";
import { anyManifestSchema } from "./migration.ts";

export const OUTCOMES = "outcomes.jsonl";
export const SUPERSEDED = "superseded.jsonl";
/** Holds the workspaces as they were when the command started, until the command ends. */
export const SNAPSHOTS = ".snapshots";
/** In the directory of each attempt. */
export const EVENTS = "events.jsonl";
/** Beside a kept workspace that is not as the agent left it. It says why. */
export const INEXACT = "workspace.inexact";
export const CSV = "results.csv";
export const REPORTS = { junit: "junit.xml", markdown: "summary.md", html: "report.html" } as const;

/** What a run replaces, and so what must not be there before the first. */
const WRITTEN = [OUTCOMES, SUPERSEDED, SNAPSHOTS, "attempts", ...Object.values(REPORTS)];

/** The depth of attempts/: a case, a cell, an attempt, and that attempt's own files. */
const ATTEMPT_LEVELS = 4;

/** The name under which a file of the results is written, until it is whole. */
export function toDraftPath(directory: string, name: string): string {
  return join(directory, `.${name}.tmp`);
}

/** The paths at which a command on these results could meet a link. */
export function listOutputPaths(named: string): string[] {
  const directory = resolve(named);
  const names = [...WRITTEN, CSV, LOCK];
  return [
    ...names.flatMap((name) => [join(directory, name), toDraftPath(directory, name)]),
    ...listLinksIn(join(directory, "attempts"), ATTEMPT_LEVELS),
  ];
}

export function directoryError(reason: string, action?: string): RunnerError {
  return new RunnerError("MATRIX_DIRECTORY_UNUSABLE", { reason, action });
}

/** Turns a failed system call, such as a refused write, into the directory's error. */
export function blameDirectory(error: unknown): unknown {
  const code = systemErrorCode(error);
  if (!code || blameHost(code, "")) return error;
  return directoryError(messageOf(error), "Check its permissions, then repeat the command.");
}

/** Removes what an earlier command left at `path`. */
export function clearDirectory(path: string): void {
  const leftovers = removeTree(path);
  if (leftovers.length === 0) return;
  const { reason, action } = describeLeftovers(leftovers);
  throw directoryError(reason, `${action} Then repeat the command.`);
}

export function readManifest(directory: string): Manifest | undefined {
  const path = join(directory, MANIFEST);
  const stored = readStored(path, anyManifestSchema);
  if (stored || !existsSync(path)) return stored;
  throw directoryError(
    `${path} cannot be read as ${MANIFEST_FORMAT}.`,
    "Use the version of prose that wrote it, or name another directory.",
  );
}

export function writeManifest(directory: string, manifest: Manifest): void {
  replaceFile(join(directory, MANIFEST), `${JSON.stringify(manifest)}\n`, ORDINARY_FILE_MODE);
}

/** Refuses a directory in which a run would overwrite someone else's files. */
export function checkOwnership(directory: string): void {
  if (existsSync(join(directory, MANIFEST))) return;
  const taken = WRITTEN.find((name) => existsSync(join(directory, name)));
  if (taken) throw directoryError(`${directory} has a ${taken} that no matrix run wrote.`);
}

/** Makes the directory and locks it. */
export function lockDirectory(directory: string): Disposable {
  mkdirSync(directory, { recursive: true });
  const lock = tryLock(join(directory, LOCK), { mode: ORDINARY_FILE_MODE });
  if (lock) return lock;
  throw directoryError(
    `Another command is writing ${directory}.`,
    "Wait for it to end, or give this one its own --out.",
  );
}
