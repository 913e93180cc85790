// Downloads a run's files into a new directory. A marker file, written last, says that it is whole.
import { mkdirSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import { canonicalJson } from "../platform/canonical-json.ts";
import type { Client } from "./client.ts";
import { checkPaths, MARKER, MARKER_DRAFT } from "./file-paths.ts";
import { type RunRecord, readRecord } from "./records.ts";
import { MIB } from "./request.ts";
import {
  buildFileCap,
  type Cap,
  checkIsNew,
  guardWrite,
  type RemoteFile,
  saveRunFile,
} from "./run-files.ts";
import { tooLargeError } from "./wire.ts";

const MOST_FILES = 10_000;
const MAX_RUN_BYTES = 512 * MIB;
const ONE_BY_ONE = "Fetch the files that you need with `prose cli run show --file`.";

export interface Download {
  runId: string;
  outputDir: string;
  fileCount: number;
  totalBytes: number;
  files: { path: string; bytes: number; sha256: string }[];
  marker: string;
}

function chooseNearerCap(file: RemoteFile, bytesSoFar: number): Cap {
  const own = buildFileCap(file);
  const maxBytes = MAX_RUN_BYTES - bytesSoFar;
  if (own.maxBytes <= maxBytes) return own;
  return { maxBytes, exceeded: () => tooLargeError("The run's output", MAX_RUN_BYTES, ONE_BY_ONE) };
}

function writeMarker(download: Download, run: RunRecord): void {
  const draft = join(download.outputDir, MARKER_DRAFT);
  const content = `${canonicalJson({ schema: "openprose.run-manifest/1", download, run })}\n`;
  guardWrite(draft, () => {
    writeFileSync(draft, content, { flag: "wx", flush: true });
    renameSync(draft, join(download.outputDir, MARKER));
  });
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
  guardWrite(directory, () => mkdirSync(directory));

  const files: Download["files"] = [];
  let totalBytes = 0;
  for (const path of run.files) {
    const file = { runId, path };
    const target = join(directory, path);
    guardWrite(target, () => mkdirSync(dirname(target), { recursive: true }));
    const saving = saveRunFile(client, file, target, chooseNearerCap(file, totalBytes));
    const { bytes, sha256 } = await saving.catch((error) => adviseRemoval(error, outputDir));
    files.push({ path, bytes, sha256 });
    totalBytes += bytes;
  }
  const download = { runId, outputDir, fileCount: files.length, totalBytes, files, marker: MARKER };
  writeMarker(download, run);
  return download;
}
