// The results directory: the names of its files, its manifest, its outcomes, and the lock that
// keeps it to one writer. outcomes.jsonl can be far larger than memory, so it is read a line at a time.

import { appendFileSync, closeSync, existsSync, mkdirSync, openSync, readSync } from "node:fs";
import { type FileHandle, open, rename } from "node:fs/promises";
import { join, resolve } from "node:path";
import * as z from "zod/mini";
import { blameHost, messageOf, RunnerError, systemErrorCode } from "../contract/errors.ts";
import { tryLock } from "../platform/file-lock.ts";
import { readPieces } from "../platform/large-files.ts";
import { parseJson } from "../platform/parse-json.ts";
import { ORDINARY_FILE_MODE, readStored, replaceFile } from "../platform/private-files.ts";
import { describeLeftovers, removeTree } from "../platform/remove-tree.ts";
import { LOCK, listLinksIn, MANIFEST } from "../workspace/walk.ts";
import {
  MANIFEST_FORMAT,
  type Manifest,
  OUTCOME_FORMAT,
  type StoredOutcome,
  storedOutcomeSchema,
} from "./formats.ts";
import { noteStep } from "./garbage.ts";
import { anyManifestSchema, createMigration } from "./migration.ts";

const OUTCOMES = "outcomes.jsonl";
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
const LINE_FEED = 0x0a;

const anyVersion = z.object({
  schema: z.string().check(z.startsWith("openprose.matrix-outcome/")),
});

/** The name under which a file of the results is written, until it is whole. */
export function toDraftPath(directory: string, name: string): string {
  return join(directory, `.${name}.tmp`);
}

/** The paths at which a command on these results could meet a link. */
export function listOutputPaths(named: string): string[] {
  const directory = resolve(named);
  const names = [...WRITTEN, CSV, LOCK];
  const files = names.flatMap((name) => [join(directory, name), toDraftPath(directory, name)]);
  return [...files, ...listLinksIn(join(directory, "attempts"), ATTEMPT_LEVELS)];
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
  const action = "Use the version of prose that wrote it, or name another directory.";
  throw directoryError(`${path} cannot be read as ${MANIFEST_FORMAT}.`, action);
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
  const action = "Wait for it to end, or give this one its own --out.";
  throw directoryError(`Another command is writing ${directory}.`, action);
}

/** Where a line is in the file, in bytes, without its line feed. */
export interface Span {
  offset: number;
  length: number;
}

/** Gives lines in today's format. It goes on reading the same file after a rewrite has replaced it. */
export class OutcomeReader implements Disposable {
  readonly #path: string;
  readonly #descriptor: number;
  readonly #migrate: (line: string) => string;
  #line = Buffer.alloc(0);

  constructor(readonly directory: string) {
    this.#path = join(directory, OUTCOMES);
    this.#descriptor = openSync(existsSync(this.#path) ? this.#path : "/dev/null", "r");
    this.#migrate = createMigration(directory);
  }

  /** An outcome is undefined if its line is damaged, as the last one is when a crash cuts it short. */
  *lines(): Generator<{ span: Span; outcome: StoredOutcome | undefined }> {
    for (const span of this.#findSpans()) yield { span, outcome: this.#parse(this.#read(span)) };
  }

  /** Reads again a line that `lines` found whole. */
  reread(span: Span): { text: string; outcome: StoredOutcome } {
    const text = this.#read(span);
    const outcome = this.#parse(text);
    if (outcome) return { text, outcome };
    throw directoryError(`${this.#path} changed while being read.`);
  }

  /**
   * Replaces the file, in one rename, by its lines at the `kept` offsets. The others were paid for
   * too, so they move to superseded.jsonl.
   */
  async rewrite(kept: ReadonlySet<number>): Promise<void> {
    const draft = toDraftPath(this.directory, OUTCOMES);
    await using file = await open(draft, "w");
    for (const span of this.#findSpans()) {
      const target = kept.has(span.offset) ? file.fd : join(this.directory, SUPERSEDED);
      appendFileSync(target, `${this.#read(span)}\n`);
    }
    await file.datasync();
    await rename(draft, this.#path);
  }

  #read({ offset, length }: Span): string {
    noteStep();
    if (length > this.#line.length) this.#line = Buffer.allocUnsafe(length);
    const end = readSync(this.#descriptor, this.#line, 0, length, offset);
    return this.#migrate(this.#line.toString("utf8", 0, end));
  }

  #parse(text: string): StoredOutcome | undefined {
    const value = parseJson(text);
    const format = anyVersion.safeParse(value).data?.schema ?? OUTCOME_FORMAT;
    if (format !== OUTCOME_FORMAT) {
      const reason = `${this.#path} holds ${format}, which this version cannot read.`;
      throw directoryError(reason, "Upgrade prose, or name another directory.");
    }
    return storedOutcomeSchema.safeParse(value).data;
  }

  /** Leaves out empty lines. */
  *#findSpans(): Generator<Span> {
    let [offset, position] = [0, 0];
    for (const chunk of readPieces(this.#descriptor)) {
      for (let at = chunk.indexOf(LINE_FEED); at !== -1; at = chunk.indexOf(LINE_FEED, at + 1)) {
        if (position + at > offset) yield { offset, length: position + at - offset };
        offset = position + at + 1;
      }
      position += chunk.length;
    }
    if (position > offset) yield { offset, length: position - offset };
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}

export async function openOutcomeLog(directory: string): Promise<FileHandle> {
  const file = await open(join(directory, OUTCOMES), "a");
  // A new or renamed file is on the disk only once its directory is.
  await using parent = await open(directory, "r");
  await parent.sync();
  return file;
}
