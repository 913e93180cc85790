// Where a harness keeps its conversation during a run, so that a later turn or command can go on.
import { chmodSync, copyFileSync, mkdirSync, realpathSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import {
  messageOf,
  RunnerError,
  systemErrorCode,
  throwIfHostFailed,
} from "../../contract/errors.ts";
import type { RunResult } from "../../contract/result.ts";
import { SESSION_FILES } from "../../contract/session.ts";
import type { History } from "../../harness/adapter.ts";
import { tryLock } from "../../platform/file-lock.ts";
import { PRIVATE_DIRECTORY_MODE, PRIVATE_FILE_MODE } from "../../platform/private-files.ts";
import { listHistoryFiles, writeManifest } from "../../process/history-saver.ts";
import type { RunScope } from "../../process/run-scope.ts";
import type { ReadyPlan } from "../plan/plan.ts";
import { checkOwnership, locateStored, readSession, sessionError } from "./stored-session.ts";

/** How long the guardian of a killed run may take to finish its save. */
const SAVE_WAIT_MS = 10_000;

export class Conversation implements Disposable {
  /** Present under `--session-dir`, once that is restored. */
  session: RunResult["session"];
  /** Where the harness keeps its history during the run. */
  readonly #historyDirectory: string;
  #lock: Disposable | undefined;

  constructor(
    private readonly plan: ReadyPlan,
    private readonly scope: RunScope,
  ) {
    this.#historyDirectory = join(scope.directory.path, plan.harness.historyPath ?? "history");
  }

  /** Locks `--session-dir`, puts its history where the harness looks, and has the guardian save it. */
  async restore(named: string, secrets: string[]): Promise<void> {
    const { guardian, cwd } = this.scope;
    try {
      const directory = await this.#lockDirectory(named);
      const session = await readSession(directory, this.plan, cwd);
      for (const { path, sha256 } of session.files) {
        const file = join(this.#historyDirectory, path);
        mkdirSync(dirname(file), { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
        copyFileSync(locateStored(directory, sha256), file);
        chmodSync(file, PRIVATE_FILE_MODE);
      }
      writeManifest(directory, session);
      await guardian.ask("keepHistory", {
        from: this.#historyDirectory,
        to: directory,
        secrets,
        session,
      });
      this.session = { directory, continued: session.files.length > 0 };
    } catch (error) {
      if (!systemErrorCode(error)) throw error;
      throwIfHostFailed(error);
      const reason = `${named} cannot be used: ${messageOf(error)}`;
      throw sessionError(reason, "Name a directory that you may write.");
    }
  }

  /** Given no file to resume, a harness would begin anew and say nothing. */
  findHistory(isBeginning: boolean): History {
    const directory = this.#historyDirectory;
    mkdirSync(directory, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
    const isNew = isBeginning && !this.session?.continued;
    // A first turn that got nowhere has stored its task, which its retry would send twice.
    if (isNew) for (const file of listHistoryFiles(directory)) rmSync(join(directory, file));
    const [main] = listHistoryFiles(directory);
    if (main || isNew) return { directory, file: main && join(directory, main) };
    throw new RunnerError("HARNESS_FAILED", {
      reason: "The harness left no history of its conversation, so it cannot go on with it.",
      action: "Check that no setting or command of the agent's removes files below TMPDIR.",
    });
  }

  [Symbol.dispose](): void {
    this.#lock?.[Symbol.dispose]();
  }

  /** Makes the directory if need be, and returns its real path. */
  async #lockDirectory(named: string): Promise<string> {
    checkOwnership(named, this.scope.cwd);
    mkdirSync(named, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
    chmodSync(named, PRIVATE_DIRECTORY_MODE);
    const directory = realpathSync(named);
    const saveLock = join(directory, SESSION_FILES.saveLock);
    this.#lock = tryLock(join(directory, SESSION_FILES.runLock));
    if (this.#lock && (await this.scope.guardian.ask("lock", saveLock, SAVE_WAIT_MS)))
      return directory;
    throw sessionError(
      `Another run is using ${directory}.`,
      "Wait for it to end, or name another --session-dir.",
    );
  }
}
