import type { Environment } from "../contract/runner.ts";
import { Guardian } from "./guardian.ts";
import { makePrivateDirectory, type PrivateDirectory } from "./private-directory.ts";

/** What a command needs to start programs that leave nothing behind. */
export interface RunScope {
  guardian: Guardian;
  directory: PrivateDirectory;
  cwd: string;
  /** The runner's own. A program gets only what is picked from it. */
  env: Environment;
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
  guardian.removeAfterKeeper(directory.path);
  return guardian;
}
