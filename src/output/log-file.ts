// `--log-dir`: keeps a run's events in a new file, beside whatever its reporter does with them.
import { closeSync, mkdirSync, openSync, realpathSync } from "node:fs";
import { join } from "node:path";
import { blameHost, messageOf, problem, throwIfHostFailed } from "../contract/errors.ts";
import type { Reporter } from "../contract/events.ts";
import type { Problem } from "../contract/result.ts";
import type { Settings } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { PRIVATE_FILE_MODE } from "../platform/private-files.ts";
import { Sink } from "./sink.ts";

export class LogFile {
  readonly path: string;
  readonly #descriptor: number;
  readonly #sink: Sink;

  constructor(directory: string, settings: Settings) {
    // Names sort by time, and have no colon, which many archives refuse.
    const name = `${new Date().toISOString().replaceAll(":", "-")}-${crypto.randomUUID().slice(-6)}.jsonl`;
    try {
      mkdirSync(directory, { recursive: true });
      this.path = join(realpathSync(directory), name);
      this.#descriptor = openSync(this.path, "wx", PRIVATE_FILE_MODE);
    } catch (error) {
      const reason = `No log can be created in ${directory}: ${messageOf(error)}`;
      throwIfHostFailed(error, reason);
      throw settings.reject(general.logDir, reason, "Name a directory that you may write.");
    }
    this.#sink = new Sink(this.#descriptor);
  }

  addTo(reporter: Reporter): Reporter {
    return {
      event: (event) => reporter.event(event),
      harnessStderr: reporter.harnessStderr,
      backlog: () => reporter.backlog(),
      jsonl: (lines) => {
        this.#sink.write(lines);
        reporter.jsonl(lines);
      },
    };
  }

  /** Returns the failure, if the log is not whole. */
  async close(): Promise<Problem | undefined> {
    await this.#sink.drained();
    closeSync(this.#descriptor);
    const { failure } = this.#sink;
    if (!failure) return undefined;
    const reason = `The log ${this.path} cannot be written (${failure}).`;
    return blameHost(failure, reason) ?? problem("HOST_FAILED", { reason });
  }
}
