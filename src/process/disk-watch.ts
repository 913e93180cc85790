// Notices a full disk under a harness's history. Most harnesses drop what they cannot write, in
// silence, and Gemini CLI writes nothing more even when there is room again.
import { ftruncateSync, openSync, statfsSync, unlinkSync, writeSync } from "node:fs";
import { blameHost, systemErrorCode } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import { PRIVATE_FILE_MODE } from "../platform/private-files.ts";

/** Shorter than a model's reply, which it takes to fill a disk in one call and clear it in the next. */
const PROBE_INTERVAL_MS = 50;
/** A file system keeps less than a block in the inode itself. */
const PROBE_BYTES = 4096;
/** A harness removes its lock files as it exits, which makes a little room on a disk that was full. */
const LAST_PROBE_BYTES = 1024 * 1024;

export class DiskWatch {
  readonly #timer = setInterval(() => this.findFault(), PROBE_INTERVAL_MS);
  #descriptor: number | undefined;
  #fault: Problem | undefined;

  constructor(private readonly directory: string) {}

  /** The first fault of the disk, even if it has passed. */
  findFault(bytes = PROBE_BYTES): Problem | undefined {
    const what = `The harness could not keep its history in ${this.directory}, below TMPDIR, so the conversation lacks what came after that.`;
    this.#fault ??= blameHost(this.#probe(bytes), what);
    return this.#fault;
  }

  stop(): void {
    clearInterval(this.#timer);
    this.findFault(LAST_PROBE_BYTES);
  }

  /** The error code of a write. The count of free blocks would miss a quota, and root's reserve. */
  #probe(bytes: number): string | undefined {
    try {
      if (this.#descriptor === undefined) {
        const path = `${this.directory}.${crypto.randomUUID()}`;
        this.#descriptor = openSync(path, "wx", PRIVATE_FILE_MODE);
        unlinkSync(path);
      }
      const written = writeSync(this.#descriptor, new Uint8Array(bytes), 0, bytes, 0);
      ftruncateSync(this.#descriptor);
      const { files, ffree } = statfsSync(this.directory);
      return written < bytes || (files > 0 && ffree === 0) ? "ENOSPC" : undefined;
    } catch (error) {
      return systemErrorCode(error);
    }
  }
}
