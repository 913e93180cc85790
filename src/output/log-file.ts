// Keeps a run's events in a new file: in its record, and for `--log-dir`.

import {
  closeSync,
  createReadStream,
  createWriteStream,
  fstatSync,
  mkdirSync,
  openSync,
  realpathSync,
} from "node:fs";
import { dirname, join } from "node:path";
import {
  describeFailedWrite,
  messageOf,
  systemErrorCode,
  throwIfHostFailed,
} from "../contract/errors.ts";
import type { Reporter } from "../contract/events.ts";
import type { Problem } from "../contract/result.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { findDetour } from "../platform/paths.ts";
import { PRIVATE_FILE_MODE } from "../platform/private-files.ts";
import { Sink } from "./sink.ts";

export class LogFile {
  readonly #descriptor: number;
  readonly #sink: Sink;
  #isOpen = true;
  /** Set by `close`, if the log is not whole. */
  failure: Problem | undefined;

  /** `path` is real, and new. */
  constructor(readonly path: string) {
    this.#descriptor = openSync(path, "wx+", PRIVATE_FILE_MODE);
    this.#sink = new Sink(this.#descriptor);
  }

  /** For `--log-dir`. */
  static createIn(directory: string, settings: Settings): LogFile {
    // Names sort by time, and have no colon, which many archives refuse.
    const name = `${new Date().toISOString().replaceAll(":", "-")}-${crypto.randomUUID().slice(-6)}.jsonl`;
    try {
      mkdirSync(directory, { recursive: true });
      return new LogFile(join(realpathSync(directory), name));
    } catch (error) {
      const reason = `No log can be created in ${directory}: ${messageOf(error)}`;
      throwIfHostFailed(error, reason);
      throw settings.reject(general.logDir, reason, "Name a directory that you may write.");
    }
  }

  write(lines: string | Uint8Array): void {
    if (this.#isOpen) this.#sink.write(lines);
  }

  addTo(reporter: Reporter): Reporter {
    return {
      event: (event) => reporter.event(event),
      harnessStderr: reporter.harnessStderr,
      backlog: () => reporter.backlog(),
      jsonl: (lines) => {
        this.write(lines);
        reporter.jsonl(lines);
      },
    };
  }

  async close(lastLine = ""): Promise<Problem | undefined> {
    this.#sink.write(lastLine);
    this.#isOpen = false;
    await this.#sink.drained();
    // The run may have removed the log, as `git clean` does.
    const isRemoved = fstatSync(this.#descriptor).nlink === 0;
    const detour = isRemoved ? findDetour(this.path) : undefined;
    const failure =
      this.#sink.failure ?? (isRemoved ? await this.#copyTo(detour?.path ?? this.path) : undefined);
    closeSync(this.#descriptor);
    const reason = `The log ${this.path} cannot be written (${failure}).`;
    this.failure = failure ? describeFailedWrite(failure, reason) : detour?.failure;
    return this.failure;
  }

  /** Copies the removed log, which is still open, to `path`. Returns the cause if that fails. */
  async #copyTo(path: string): Promise<string | undefined> {
    try {
      // Node's streams take 4 ms to load, and every run that keeps a record loads this file.
      const { pipeline } = await import("node:stream/promises");
      mkdirSync(dirname(path), { recursive: true });
      const removed = createReadStream("", { fd: this.#descriptor, start: 0, autoClose: false });
      await pipeline(removed, createWriteStream(path, { flags: "wx", mode: PRIVATE_FILE_MODE }));
      return undefined;
    } catch (error) {
      return systemErrorCode(error) ?? messageOf(error);
    }
  }
}
