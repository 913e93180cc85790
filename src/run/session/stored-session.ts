// Reads a session directory, and refuses one whose conversation this run cannot truly continue.
import { existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../../contract/errors.ts";
import {
  SESSION_FILES,
  SESSION_FORMAT,
  type StoredSession,
  sessionSchema,
} from "../../contract/session.ts";
import { toInputError } from "../../platform/bounded-input.ts";
import { canonicalJson, sha256 } from "../../platform/digest.ts";
import { isWithin } from "../../platform/paths.ts";
import { DRAFT_NAME, readStored } from "../../platform/private-files.ts";
import { digestFile } from "../../workspace/copy.ts";
import type { ReadyPlan } from "../plan/plan.ts";

const BEGIN_ANEW = "name another --session-dir to begin a new conversation.";

export function sessionError(reason: string, action?: string): RunnerError {
  return new RunnerError("SESSION_UNUSABLE", { reason, action });
}

/** Refuses a directory that holds someone else's files, or what is left of a conversation. */
export function checkOwnership(directory: string, cwd: string): void {
  if (!existsSync(directory)) return;
  if (isWithin(realpathSync(directory), cwd))
    throw sessionError(
      `${directory} holds the workspace.`,
      "Name a directory of its own, such as .talk.",
    );
  const stats = statSync(directory);
  if (!stats.isDirectory()) throw sessionError(`${directory} is not a directory.`);
  if (stats.uid !== process.getuid?.()) throw sessionError(`${directory} belongs to another user.`);
  const names = readdirSync(directory).filter((name) => !DRAFT_NAME.test(name));
  // The locks are taken before the manifest is written, and all else after it.
  const stray = names.find(
    (name) => name !== SESSION_FILES.runLock && name !== SESSION_FILES.saveLock,
  );
  if (!stray || names.includes(SESSION_FILES.manifest)) return;
  throw sessionError(
    `${directory} holds ${stray}, but no ${SESSION_FILES.manifest}.`,
    "Restore that file, or name a new or empty directory.",
  );
}

function describeNewSession(
  { harness, kernel, attachments, task }: ReadyPlan,
  cwd: string,
): StoredSession {
  // Not of our own words around them, which a later release may change.
  const texts = attachments.instructions.map(({ text }) => text);
  const skills = attachments.skills.map(({ name, description, library }) => [
    name,
    description,
    library.directory,
  ]);
  return {
    schema: SESSION_FORMAT,
    harness: harness.family,
    workspace: cwd,
    kernelSha256: sha256(kernel.sha256 + (kernel.library?.sha256 ?? "")),
    instructionsSha256: sha256(canonicalJson([kernel.library?.directory, texts, skills])),
    taskSha256: sha256(canonicalJson(task)),
    files: [],
  };
}

function findDifference(stored: StoredSession, own: StoredSession): string | undefined {
  if (stored.harness !== own.harness) return `the harness ${stored.harness}, not ${own.harness}`;
  if (stored.workspace !== own.workspace)
    return `the workspace ${stored.workspace}, not ${own.workspace}`;
  if (stored.kernelSha256 !== own.kernelSha256) return "another kernel";
  // Codex and Claude would go on with the text that they saved, and ignore the new one.
  if (stored.instructionsSha256 === own.instructionsSha256) return undefined;
  return "other --instructions or --skill, or with the kernel's library in another place";
}

export function locateStored(directory: string, digest: string): string {
  return join(directory, `${digest}.jsonl`);
}

async function checkHistoryFile(directory: string, digest: string): Promise<void> {
  const path = locateStored(directory, digest);
  let fault = "has been changed";
  try {
    if (statSync(path).isFile() && (await digestFile(path)) === digest) return;
  } catch (error) {
    fault = toInputError(error).message;
  }
  throw sessionError(`The history is damaged: ${path} ${fault}.`, `Restore it, or ${BEGIN_ANEW}`);
}

/** A new conversation has no files. */
export async function readSession(
  directory: string,
  plan: ReadyPlan,
  cwd: string,
): Promise<StoredSession> {
  checkOwnership(directory, cwd);
  const own = describeNewSession(plan, cwd);
  const path = join(directory, SESSION_FILES.manifest);
  const session = existsSync(path) ? readStored(path, sessionSchema) : own;
  if (!session) {
    const action = `Restore it, use the version of prose that wrote it, or ${BEGIN_ANEW}`;
    throw sessionError(`${path} cannot be read as ${SESSION_FORMAT}.`, action);
  }
  if (session.files.length === 0) {
    if (session.taskSha256 === own.taskSha256) return own;
    throw sessionError(
      `${directory} has no history: its first command ended before the harness saved anything.`,
      `Repeat that command, or ${BEGIN_ANEW}`,
    );
  }
  const difference = findDifference(session, own);
  if (difference) {
    throw sessionError(
      `The conversation in ${directory} began with ${difference}.`,
      `Use the same again, or ${BEGIN_ANEW}`,
    );
  }
  for (const file of session.files) await checkHistoryFile(directory, file.sha256);
  return session;
}
