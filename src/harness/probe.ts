import type { Environment } from "../contract/runner.ts";
import type { Guardian } from "../process/guardian.ts";
import type { Captured } from "../process/guardian-protocol.ts";
import type { PrivateDirectory } from "../process/private-directory.ts";
import { pickVariables } from "./auth.ts";
import { BASICS } from "./child-environment.ts";
import type { Harness } from "./harness.ts";

const PROBE_LIMIT_MS = 5000;

/** Where a harness may be started. */
export interface Site {
  guardian: Guardian;
  directory: PrivateDirectory;
  cwd: string;
  env: Environment;
}

/** Asks a program a question. It gets no HOME and no credential, unless `more` has them. */
export type Probe = (args: readonly string[], more?: Environment) => Promise<Captured>;

export function startDirectory(harness: Harness, { cwd, directory }: Site): string {
  return harness.startsOutsideWorkspace ? directory.path : cwd;
}

export function probeOf(harness: Harness, executable: string, site: Site): Probe {
  const throwaway = ["TMPDIR", ...(harness.probeDirectories ?? [])].map((name) => [
    name,
    site.directory.temporary,
  ]);
  const basics = { ...pickVariables(site.env, BASICS), ...Object.fromEntries(throwaway) };
  return (args, more) => {
    const env = pickVariables({ ...basics, ...more }, ["*"]);
    const command = { argv: [executable, ...args], cwd: startDirectory(harness, site), env };
    return site.guardian.capture(command, PROBE_LIMIT_MS);
  };
}
