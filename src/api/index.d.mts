// The library's public types. index.mjs is checked against them.
import type {
  DryRunReport,
  ErrorCode,
  Problem,
  RunEvent,
  RunResult,
  Settings,
} from "../../build/npm/contract.mjs";

export type { DryRunReport, ErrorCode, Problem, RunEvent, RunResult };

export interface Options extends Omit<Settings, "dryRun"> {
  /** The whole environment of the run, in place of `process.env`. */
  env?: Readonly<Record<string, string | undefined>> | undefined;
  /** Text for the task, as `--stdin` adds it. */
  input?: string | Uint8Array | undefined;
  /** Stops the run, which then cleans up and fails with `CANCELLED`. */
  signal?: AbortSignal | undefined;
  /** The `prose` to start, as a path or a name on PATH, in place of this package's own. */
  executable?: string | undefined;
}

/** A run that did not succeed. Its message gives the cause and the next step. */
export class ProseError extends Error {
  readonly code: ErrorCode;
  readonly exitCode: number;
  /** The error as `--output json` prints it, with `retryable` and `details`. */
  readonly problem: Problem;
  /** Undefined if the run failed before it had one. */
  readonly result: RunResult | undefined;
}

/** Makes every check of a run, and starts no model. */
export function run(
  argv: readonly string[],
  options: Options & { dryRun: true },
): Promise<DryRunReport>;
/** Runs a command, such as `["run", "fix.prose.md"]`. Throws a `ProseError` unless it succeeds. */
export function run(argv: readonly string[], options?: Options): Promise<RunResult>;

/**
 * The events of a run, which starts with the loop. A failed run throws a `ProseError` after its last
 * event. Leaving the loop early stops the run, and waits for its clean-up.
 */
export function stream(
  argv: readonly string[],
  options?: Options,
): AsyncGenerator<RunEvent, void, undefined>;
