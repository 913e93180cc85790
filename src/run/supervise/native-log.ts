// Writes the file of `--native-log`, and checks before a run that it can be made.
import {
  accessSync,
  closeSync,
  constants,
  lstatSync,
  openSync,
  realpathSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { guardWrite, messageOf, RunnerError, throwIfHostFailed } from "../../contract/errors.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { cutNesting } from "../../platform/parse-json.ts";
import { PRIVATE_FILE_MODE } from "../../platform/private-files.ts";
import type { Redactor } from "../../secrets/redaction.ts";
import { describeLimit, readCaptureLimit } from "../record/limits.ts";

function logError(settings: Settings, error: unknown): RunnerError {
  const reason = `The native log cannot be created: ${messageOf(error)}`;
  throwIfHostFailed(error, reason);
  const action = "Give the path of a new file in a writable directory.";
  return settings.reject(general.nativeLog, reason, action);
}

export function checkNativeLog(settings: Settings, cwd: string): void {
  const [path] = settings.paths(general.nativeLog, cwd);
  if (path === undefined) return;
  try {
    if (lstatSync(path, { throwIfNoEntry: false })) throw new Error(`${path} exists`);
    accessSync(dirname(path), constants.W_OK);
  } catch (error) {
    throw logError(settings, error);
  }
}

/** The harness's own records, one to a line, redacted. */
export class NativeLog implements Disposable {
  readonly realPath: string;
  readonly #descriptor: number;
  readonly #limitBytes: number;
  #bytes = 0;

  constructor(
    private readonly path: string,
    settings: Settings,
    public redactor: Redactor,
  ) {
    this.#limitBytes = readCaptureLimit(settings);
    try {
      this.#descriptor = openSync(path, "wx", PRIVATE_FILE_MODE);
      this.realPath = realpathSync(path);
    } catch (error) {
      throw logError(settings, error);
    }
  }

  write(record: object): void {
    cutNesting(record);
    const line = `${JSON.stringify(this.redactor.value(record))}\n`;
    this.#bytes += Buffer.byteLength(line);
    if (this.#bytes > this.#limitBytes) {
      throw new RunnerError("HARNESS_FAILED", {
        reason: `The native log would pass ${this.#limitBytes} bytes.`,
        action: "Raise --native-output-bytes, or leave out --native-log.",
        ...describeLimit("native-capture-limit", this.#bytes, this.#limitBytes),
      });
    }
    guardWrite(`The native log ${this.path}`, () => writeFileSync(this.#descriptor, line));
  }

  [Symbol.dispose](): void {
    closeSync(this.#descriptor);
  }
}
