// Gives a command its guardian, and a private directory below TMPDIR that goes when the guardian does.

import { mkdirSync } from "node:fs";
import { isAbsolute, join } from "node:path";
import { messageOf, RunnerError } from "../contract/errors.ts";
import type { Environment } from "../contract/runner.ts";
import { realDirectory } from "../platform/paths.ts";
import { PRIVATE_DIRECTORY_MODE } from "../platform/private-files.ts";
import { Guardian } from "./guardian.ts";
import type { Command } from "./guardian-protocol.ts";

/** Harnesses put sockets some 55 bytes below TMPDIR, and a socket's path may have about 104. */
const LONGEST_ROOT_BYTES = 30;

export interface PrivateDirectory {
  path: string;
  /** The TMPDIR of everything that the run starts. */
  temporary: string;
}

/** The user's TMPDIR, with symlinks resolved, if it names a directory. */
export function findOwnTemporaryRoot(env: Environment): string | undefined {
  return env.TMPDIR && isAbsolute(env.TMPDIR) ? realDirectory(env.TMPDIR) : undefined;
}

/** The user's TMPDIR if it is short enough, else /tmp, with symlinks resolved. */
export function chooseTemporaryRoot(env: Environment): string {
  const own = findOwnTemporaryRoot(env);
  if (own && Buffer.byteLength(own) <= LONGEST_ROOT_BYTES) return own;
  return realDirectory("/tmp") ?? own ?? "/tmp";
}

/** A fresh 0700 directory that goes when the guardian does. */
function makePrivateDirectory(guardian: Guardian, env: Environment): PrivateDirectory {
  const path = join(chooseTemporaryRoot(env), `prose-${crypto.randomUUID().slice(-10)}`);
  const temporary = join(path, "t");
  try {
    guardian.makeDirectory(path);
    mkdirSync(temporary, { mode: PRIVATE_DIRECTORY_MODE });
  } catch (error) {
    throw new RunnerError("HOST_FAILED", {
      reason: `No private directory can be made: ${messageOf(error)}`,
      source: "TMPDIR",
      action: `Set TMPDIR to a writable directory with free space, whose path has at most ${LONGEST_ROOT_BYTES} bytes.`,
    });
  }
  return { path, temporary };
}

/** What a command needs to start programs that leave nothing behind. */
export interface RunScope {
  guardian: Guardian;
  directory: PrivateDirectory;
  cwd: string;
  /** The runner's own. A program gets only what is picked from it. */
  env: Environment;
  /** Puts a short question to a harness in a sandbox, before the run has its own. */
  confineProbe?(command: Command): Command;
}

/** Gives `use` a guardian and a private directory, and leaves nothing of either. */
export async function withScope<Value>(
  { cwd, env }: { cwd: string; env: Environment },
  use: (scope: RunScope) => Promise<Value>,
): Promise<Value> {
  await using guardian = new Guardian();
  return await use({ guardian, directory: makePrivateDirectory(guardian, env), cwd, env });
}

/** A guardian launches only once, so each further program gets its own. The first keeps the directories. */
export function addGuardian({ directory, guardian: first }: RunScope): Guardian {
  const guardian = new Guardian();
  guardian.confine = first.confine;
  guardian.tell("removeAfterOwner", directory.path);
  return guardian;
}

/** A new private directory for the runner's own work. A sandbox lets the agent write in the scope's. */
export function makeSideDirectory({ directory, guardian }: RunScope): string {
  const path = `${directory.path}-${crypto.randomUUID().slice(-6)}`;
  guardian.makeDirectory(path);
  return path;
}
