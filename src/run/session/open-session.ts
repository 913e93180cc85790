// Locks `--session-dir`, puts its history where the harness looks, and has the guardian keep it.
import { chmodSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { messageOf, systemErrorCode, throwIfHostFailed } from "../../contract/errors.ts";
import { SESSION_FILES } from "../../contract/session.ts";
import { tryLock } from "../../platform/file-lock.ts";
import { PRIVATE_DIRECTORY_MODE, PRIVATE_FILE_MODE } from "../../platform/private-files.ts";
import { writeManifest } from "../../process/history-keeper.ts";
import type { ReadyPlan } from "../plan/plan.ts";
import type { RunContext } from "../request.ts";
import { checkOwnership, readSession, sessionError } from "./stored-session.ts";

/** How long the guardian of a killed run may take to finish its save. */
const SAVE_WAIT_MS = 10_000;

export interface OpenSession extends Disposable {
  directory: string;
  continued: boolean;
}

interface Opening {
  plan: ReadyPlan;
  context: RunContext;
  /** Where the harness keeps its history during the run. */
  historyDirectory: string;
  secrets: string[];
}

async function lockAndRestore(named: string, opening: Opening): Promise<OpenSession> {
  const { plan, context, historyDirectory, secrets } = opening;
  const { guardian, cwd } = context.scope;
  checkOwnership(named, cwd);
  mkdirSync(named, { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
  chmodSync(named, PRIVATE_DIRECTORY_MODE);
  const directory = realpathSync(named);
  using held = new DisposableStack();
  const lock = held.use(tryLock(join(directory, SESSION_FILES.runLock)));
  if (!lock || !(await guardian.lock(join(directory, SESSION_FILES.saveLock), SAVE_WAIT_MS))) {
    throw sessionError(
      `Another run is using ${directory}.`,
      "Wait for it to end, or name another --session-dir.",
    );
  }

  const { session, history } = readSession(directory, plan, cwd);
  for (const [path, bytes] of history) {
    const file = join(historyDirectory, path);
    mkdirSync(dirname(file), { recursive: true, mode: PRIVATE_DIRECTORY_MODE });
    writeFileSync(file, bytes, { mode: PRIVATE_FILE_MODE });
  }
  writeManifest(directory, session);
  await guardian.keepHistory({ from: historyDirectory, to: directory, secrets, session });
  const locks = held.move();
  return { directory, continued: history.size > 0, [Symbol.dispose]: () => locks.dispose() };
}

export function openSession(directory: string, opening: Opening): Promise<OpenSession> {
  return lockAndRestore(directory, opening).catch((error) => {
    if (!systemErrorCode(error)) throw error;
    throwIfHostFailed(error);
    throw sessionError(
      `${directory} cannot be used: ${messageOf(error)}`,
      "Name a directory that you may write.",
    );
  });
}
