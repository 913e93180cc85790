// Runs a harness for a short answer, such as its version, away from the user's home and keys.
import { BASICS, pickVariables } from "../../platform/environment.ts";
import type { RunScope } from "../../process/run-scope.ts";
import type { Harness } from "../harness.ts";
import type { Probe } from "./installation.ts";

const PROBE_LIMIT_MS = 5000;

export function chooseStartDirectory(harness: Harness, { cwd, directory }: RunScope): string {
  return harness.startsOutsideWorkspace ? directory.path : cwd;
}

export function createProbe(harness: Harness, executable: string, scope: RunScope): Probe {
  const throwaway = ["TMPDIR", ...(harness.probeDirectories ?? [])].map((name) => [
    name,
    scope.directory.temporary,
  ]);
  const basics = { ...pickVariables(scope.env, BASICS), ...Object.fromEntries(throwaway) };
  return (args, more) => {
    const env = pickVariables({ ...basics, ...more }, ["*"]);
    const command = { argv: [executable, ...args], cwd: chooseStartDirectory(harness, scope), env };
    return scope.guardian.capture(command, PROBE_LIMIT_MS);
  };
}
