// Fetches a hosted run's files: one into memory or a new file, or all into a new directory.
// It overwrites nothing.
import * as fs from "node:fs";
import { dirname, join, resolve } from "node:path";
import { guardWrite, invocationError, RunnerError } from "../contract/errors.ts";
import { canonicalJson } from "../platform/digest.ts";
import { realDirectory } from "../platform/paths.ts";
import type { Client } from "./client.ts";
import {
  decodeExactly,
  LIMITS,
  line,
  MIB,
  notFoundError,
  protocolError,
  tooLargeError,
} from "./protocol.ts";
import { type RunRecord, readRecord } from "./records.ts";

/** A download writes this file last, to say that it is whole. */
export const MARKER = ".prose-run-manifest.json";
const MARKER_DRAFT = `${MARKER}.partial`;
const LONGEST_PATH = 1024;
const MAX_INLINE_BYTES = MIB;
const NOT_PLAIN_TEXT = /[^\P{Cc}\t\n\r]/u;
const MOST_FILES = 10_000;
const MAX_RUN_BYTES = 512 * MIB;
const ONE_BY_ONE = "Fetch the files of up to 64 MiB one by one, with `prose cli run show --file`.";
export const SAVE_INSTEAD = "Save it with --output-file FILE.";

function refuse(path: string, complaint: string): never {
  const shown = JSON.stringify(path.slice(0, LONGEST_PATH));
  throw protocolError(`The run lists the file ${shown}, which ${complaint}.`);
}

/** The service names a run's files, so no name is trusted to stay inside a directory. */
function checkPath(path: string): void {
  const stray = path.split("/").some((segment) => ["", ".", ".."].includes(segment));
  if (stray || /[\\\p{Cc}]/u.test(path)) refuse(path, "is not a plain relative path");
  if (path.length > LONGEST_PATH) refuse(path, `is longer than ${LONGEST_PATH} characters`);
}

/** Throws unless all the paths can be written under one new directory, beside the marker. */
export function checkPaths(paths: readonly string[]): void {
  const files = new Set<string>();
  for (const path of paths) {
    checkPath(path);
    if (files.has(path)) refuse(path, "it lists twice");
    files.add(path);
    // Compared in lower case, since a file system may ignore case.
    const top = path.split("/", 1).join().toLowerCase();
    if (top === MARKER || top === MARKER_DRAFT) refuse(path, "has the name of the marker");
  }
  for (const path of paths) {
    for (const { index } of path.matchAll(/\//g)) {
      if (files.has(path.slice(0, index))) refuse(path, "is inside another of its files");
    }
  }
}

interface RemoteFile {
  runId: string;
  path: string;
}

interface Transfer {
  bytes: number;
  sha256: string;
  contentType?: string;
}

const NAME_A_TARGET = "Name a new path in a directory that exists, is writable and has room.";

function guardTarget<Value>(target: string, operation: () => Value): Value {
  return guardWrite(target, operation, "INVOCATION_INVALID", { action: NAME_A_TARGET });
}

/** Fails early if `target` exists. What really prevents overwriting is its exclusive creation. */
export function checkIsNew(target: string): void {
  const parent = dirname(target);
  if (!realDirectory(parent)) throw invocationError(`${parent} is not a directory.`, NAME_A_TARGET);
  if (guardTarget(target, () => fs.lstatSync(target, { throwIfNoEntry: false })))
    throw invocationError(`${target} already exists, and is never overwritten.`, NAME_A_TARGET);
}

export function requireListedFile({ run_id, files }: RunRecord, path: string): RemoteFile {
  if (!files.includes(path)) {
    throw notFoundError("file", path, {
      reason: `The run has no file ${path}.`,
      runId: run_id,
      action: `\`prose cli run show ${run_id}\` lists its files.`,
    });
  }
  checkPath(path);
  return { runId: run_id, path };
}

/** Hands each chunk to `take`, with the number of bytes so far. */
async function transfer(
  client: Client,
  { runId, path }: RemoteFile,
  take: (chunk: Uint8Array, bytes: number) => void,
): Promise<Transfer> {
  using reply = await client.open({
    kind: "download",
    path: ["runs", runId, "files", ...path.split("/")],
    resource: { kind: "file", id: path },
  });
  const { maxBytes } = LIMITS.download;
  const statedBytes = Number(reply.headers.get("Content-Length"));
  if (statedBytes > maxBytes) throw tooLargeError(path, maxBytes, ONE_BY_ONE);
  const hasher = new Bun.CryptoHasher("sha256");
  let bytes = 0;
  for await (const chunk of reply.body) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLargeError(path, maxBytes, ONE_BY_ONE);
    hasher.update(chunk);
    take(chunk, bytes);
  }
  const contentType = line.safeParse(reply.headers.get("Content-Type")).data;
  return { bytes, sha256: hasher.digest("hex"), contentType };
}

/** `content` is there only if the file is plain text. */
export async function readRunFile(
  client: Client,
  file: RemoteFile,
): Promise<Transfer & { content?: string }> {
  const chunks: Uint8Array[] = [];
  const transferred = await transfer(client, file, (chunk, bytes) => {
    if (bytes > MAX_INLINE_BYTES) throw tooLargeError(file.path, MAX_INLINE_BYTES, SAVE_INSTEAD);
    chunks.push(chunk);
  });
  const content = decodeExactly(Buffer.concat(chunks));
  return NOT_PLAIN_TEXT.test(content ?? "") ? transferred : { ...transferred, content };
}

/** Creates `target`, and removes it if the transfer fails. A download has `earlierBytes` already. */
export async function saveRunFile(
  client: Client,
  file: RemoteFile,
  target: string,
  earlierBytes = 0,
): Promise<Transfer> {
  const descriptor = guardTarget(target, () => fs.openSync(target, "wx"));
  try {
    return await transfer(client, file, (chunk, bytes) => {
      if (earlierBytes + bytes > MAX_RUN_BYTES) {
        throw tooLargeError("The run's output", MAX_RUN_BYTES, ONE_BY_ONE);
      }
      guardTarget(target, () => fs.writeFileSync(descriptor, chunk));
    });
  } catch (error) {
    fs.rmSync(target, { force: true });
    throw error;
  } finally {
    fs.closeSync(descriptor);
  }
}

interface Download {
  runId: string;
  outputDir: string;
  fileCount: number;
  totalBytes: number;
  files: { path: string; bytes: number; sha256: string }[];
  marker: string;
}

/** Rethrows, and advises removing the incomplete directory, which would make a retry fail. */
function adviseRemoval(error: unknown, outputDir: string): never {
  if (error instanceof RunnerError && error.problem.retryable) {
    error.problem.action = `Remove ${outputDir}, which is incomplete, and try again.`;
  }
  throw error;
}

export async function downloadRun(
  client: Client,
  runId: string,
  outputDir: string,
): Promise<Download> {
  const directory = resolve(outputDir);
  checkIsNew(directory);
  const run = await readRecord(client, runId);
  if (run.files.length > MOST_FILES) {
    const reason = `The run has more than ${MOST_FILES} files.`;
    throw new RunnerError("SERVICE_RESPONSE_TOO_LARGE", { reason, action: ONE_BY_ONE });
  }
  checkPaths(run.files);
  guardTarget(directory, () => fs.mkdirSync(directory));

  const files: Download["files"] = [];
  let totalBytes = 0;
  for (const path of run.files) {
    const target = join(directory, path);
    guardTarget(target, () => fs.mkdirSync(dirname(target), { recursive: true }));
    const saving = saveRunFile(client, { runId, path }, target, totalBytes);
    const { bytes, sha256 } = await saving.catch((error) => adviseRemoval(error, outputDir));
    files.push({ path, bytes, sha256 });
    totalBytes += bytes;
  }
  const download = { runId, outputDir, fileCount: files.length, totalBytes, files, marker: MARKER };
  const draft = join(outputDir, MARKER_DRAFT);
  const content = `${canonicalJson({ schema: "openprose.run-manifest/1", download, run })}\n`;
  guardTarget(draft, () => {
    fs.writeFileSync(draft, content, { flag: "wx", flush: true });
    fs.renameSync(draft, join(outputDir, MARKER));
  });
  return download;
}
