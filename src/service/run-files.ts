// One file of a run: read into memory, or streamed to a file that did not exist.
import { closeSync, lstatSync, openSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { RunnerError, systemErrorCode, throwIfHostFailed } from "../contract/errors.ts";
import { realDirectory } from "../platform/real-directory.ts";
import type { Client } from "./client.ts";
import { checkPath } from "./file-paths.ts";
import type { RunRecord } from "./records.ts";
import { LIMITS, MIB } from "./request.ts";
import { decodeExactly, line, tooLargeError } from "./wire.ts";

const MAX_INLINE_BYTES = MIB;
const NOT_PLAIN_TEXT = /[^\P{Cc}\t\n\r]/u;

export interface RemoteFile {
  runId: string;
  path: string;
}

export interface Transfer {
  bytes: number;
  sha256: string;
  contentType?: string;
}

export interface Cap {
  maxBytes: number;
  exceeded(): RunnerError;
}

function targetError(target: string, complaint: string): RunnerError {
  return new RunnerError("INVOCATION_INVALID", {
    reason: `${target} ${complaint}.`,
    action: "Name a new path in a directory that exists, is writable and has room.",
  });
}

/** Runs one file operation on `target`, and words its failure. */
export function guardWrite<Value>(target: string, operation: () => Value): Value {
  try {
    return operation();
  } catch (error) {
    throwIfHostFailed(error, `${target} cannot be written.`);
    throw targetError(target, `cannot be written (${systemErrorCode(error)})`);
  }
}

/** Fails early if `target` exists. What really prevents overwriting is its exclusive creation. */
export function checkIsNew(target: string): void {
  if (!realDirectory(dirname(target))) throw targetError(dirname(target), "is not a directory");
  if (guardWrite(target, () => lstatSync(target, { throwIfNoEntry: false }))) {
    throw targetError(target, "already exists, and is never overwritten");
  }
}

export function requireListedFile({ run_id, files }: RunRecord, path: string): RemoteFile {
  if (!files.includes(path)) {
    throw new RunnerError("SERVICE_RESOURCE_NOT_FOUND", {
      reason: `The run has no file ${path}.`,
      resource: { kind: "file", id: path },
      runId: run_id,
      action: `\`prose cli run show ${run_id}\` lists its files.`,
    });
  }
  checkPath(path);
  return { runId: run_id, path };
}

export function buildFileCap({ path }: RemoteFile): Cap {
  const { maxBytes } = LIMITS.download;
  const action = "Fetch the other files one by one, with `prose cli run show --file`.";
  return { maxBytes, exceeded: () => tooLargeError(path, maxBytes, action) };
}

async function transfer(
  client: Client,
  { runId, path }: RemoteFile,
  cap: Cap,
  take: (chunk: Uint8Array) => void,
): Promise<Transfer> {
  using reply = await client.open({
    kind: "download",
    path: ["runs", runId, "files", ...path.split("/")],
    resource: { kind: "file", id: path },
  });
  if (Number(reply.headers.get("Content-Length")) > cap.maxBytes) throw cap.exceeded();
  const hasher = new Bun.CryptoHasher("sha256");
  let bytes = 0;
  for await (const chunk of reply.body) {
    bytes += chunk.length;
    if (bytes > cap.maxBytes) throw cap.exceeded();
    hasher.update(chunk);
    take(chunk);
  }
  const contentType = line.safeParse(reply.headers.get("Content-Type")).data;
  return { bytes, sha256: hasher.digest("hex"), contentType };
}

/** `content` is there only if the file is plain text. */
export async function readRunFile(
  client: Client,
  file: RemoteFile,
): Promise<Transfer & { content?: string }> {
  const exceeded = (): RunnerError =>
    tooLargeError(file.path, MAX_INLINE_BYTES, "Save it with --output-file FILE.");
  const chunks: Uint8Array[] = [];
  const cap = { maxBytes: MAX_INLINE_BYTES, exceeded };
  const transferred = await transfer(client, file, cap, (chunk) => chunks.push(chunk));
  const content = decodeExactly(Buffer.concat(chunks));
  return NOT_PLAIN_TEXT.test(content ?? "") ? transferred : { ...transferred, content };
}

/** Creates `target`, and removes it again if the transfer fails. */
export async function saveRunFile(
  client: Client,
  file: RemoteFile,
  target: string,
  cap: Cap = buildFileCap(file),
): Promise<Transfer> {
  const descriptor = guardWrite(target, () => openSync(target, "wx"));
  try {
    return await transfer(client, file, cap, (chunk) =>
      guardWrite(target, () => writeFileSync(descriptor, chunk)),
    );
  } catch (error) {
    rmSync(target, { force: true });
    throw error;
  } finally {
    closeSync(descriptor);
  }
}
