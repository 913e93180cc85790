// Writes one run's record: a directory of its own, so that runs side by side share no file.
import { mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../contract/errors.ts";
import type { RecordSummary } from "../contract/history.ts";
import type { Problem, RunResult } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import { LogFile } from "../output/log-file.ts";
import { clip } from "../platform/clip.ts";
import { historyDirectory } from "../platform/environment.ts";
import { PRIVATE_DIRECTORY_MODE, writeQuickly } from "../platform/private-files.ts";
import { shellWords } from "../platform/shell-words.ts";
import { findSecrets } from "../secrets/find-secrets.ts";
import { Redactor } from "../secrets/redaction.ts";

export const RECORD_FILES = {
  summary: "run.json",
  events: "events.jsonl",
};
const MAX_COMMAND_CHARACTERS = 300;
const ID_CHARACTERS = 8;

/** The name of a run in commands and branches. */
export function shortenId(invocationId: string): string {
  return invocationId.slice(-ID_CHARACTERS);
}

/** The directory in a record of the last try's checkpoint, or of that of an earlier try. */
export function nameCheckpoint(earlierTry?: number): string {
  return earlierTry ? `try-${earlierTry}` : "checkpoint";
}

/** A run that fails before launch has no redactor of its own, so this asks the variables. */
function describeCommand(argv: readonly string[], env: Environment): string {
  const secrets = Object.entries(env).flatMap(([name, value = ""]) => findSecrets(name, value));
  const redactor = new Redactor(secrets);
  return clip(shellWords(argv.map((word) => redactor.label(word))), MAX_COMMAND_CHARACTERS);
}

function summarizeEnding(ending: RunResult | Problem): Partial<RecordSummary> {
  if (ending.schema !== "openprose.runner-result/1")
    return { verdict: "failed", runnerExitCode: ending.exitCode, errorCode: ending.code };
  const { runnerExitCode, usage } = ending;
  const lastTry = ending.tries?.at(-1);
  const counted = usage.status === "unavailable" ? undefined : usage;
  return {
    verdict: runnerExitCode === 0 ? "succeeded" : "failed",
    runnerExitCode,
    errorCode: ending.error?.code,
    model: ending.model ?? undefined,
    ...(lastTry && { harness: lastTry.harness }),
    durationMs: ending.timing.durationMs,
    totalTokens: counted?.totalTokens,
    cost: counted?.cost ?? undefined,
    changedFiles: ending.checkpoint?.changedFiles,
  };
}

export class RunRecord {
  /** It begins with the time, so that the directories sort by age. */
  readonly invocationId = Bun.randomUUIDv7();
  readonly id = shortenId(this.invocationId);
  readonly directory: string;
  readonly events: LogFile;
  readonly #summary: RecordSummary;

  /** Throws if the record cannot be kept. */
  constructor(run: { cwd: string; argv: readonly string[]; harness: string; env: Environment }) {
    const { invocationId } = this;
    const directory = join(historyDirectory(run.env), invocationId);
    mkdirSync(directory, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
    this.directory = realpathSync(directory);
    // The state directory may lie in a repository, as on some CI systems.
    writeFileSync(join(directory, ".gitignore"), "*\n");
    this.#summary = {
      schema: "openprose.run-record/1",
      id: this.id,
      invocationId,
      startedAt: new Date().toISOString(),
      cwd: run.cwd,
      command: describeCommand(run.argv, run.env),
      harness: run.harness,
      verdict: "unfinished",
    };
    this.#save(this.#summary);
    this.events = new LogFile(join(this.directory, RECORD_FILES.events));
  }

  /** Returns the failure, if the record is not whole. */
  async close(ending: RunResult | Problem): Promise<Problem | undefined> {
    const failure = await this.events.close();
    unlessThrown(() => this.#save({ ...this.#summary, ...summarizeEnding(ending) }));
    return failure;
  }

  #save(summary: RecordSummary): void {
    writeQuickly(join(this.directory, RECORD_FILES.summary), JSON.stringify(summary));
  }
}
