// Asks Codex whether its sandbox can start a command. It takes too long to ask before every run.
import type { SlowProbe } from "../adapter.ts";
import type { Probe } from "../install/installation.ts";
import { type Access, listOpenDirectories, selectProfile } from "./access.ts";
import { listAbsentMountPoints } from "./mount-points.ts";
import { toOverrides } from "./overrides.ts";
import { dropWarnings, explainSandboxFault, findSandboxFault, isRace } from "./sandbox-faults.ts";

/** Both are absent if the probe shows neither. */
export interface SandboxState {
  works?: boolean;
  fault?: string;
}

function listArguments(access: Access): string[] {
  // `codex sandbox` has no --add-dir.
  const added = access.roots.slice(1).map((directory) => [directory, "write"] as const);
  const exceptions = { ...Object.fromEntries(added), ...access.exceptions };
  const mode =
    access.mode === "workspace-write"
      ? selectProfile({ ...access, exceptions })
      : toOverrides({ default_permissions: ":read-only" });
  return ["sandbox", ...mode, "--", "true"];
}

function findLastingFault(output: string): string | undefined {
  const fault = findSandboxFault(output);
  return fault && !isRace(fault) ? fault : undefined;
}

/** `home` must lie outside the probe's TMPDIR, or Codex makes no helper programs. */
export function planSandboxProbe(access: Access, home: string): SlowProbe | undefined {
  if (access.mode === "danger-full-access") return undefined;
  return {
    args: listArguments(access),
    env: { CODEX_HOME: home },
    litter: listAbsentMountPoints(listOpenDirectories(access)),
    explain(output) {
      const fault = findLastingFault(output);
      return fault ? explainSandboxFault(fault) : undefined;
    },
  };
}

export async function trySandbox(
  access: Access,
  home: string,
  probe: Probe,
): Promise<SandboxState> {
  const { code, output } = await probe(listArguments(access), { CODEX_HOME: home });
  return code === 0 ? { works: dropWarnings(output) === "" } : { fault: findLastingFault(output) };
}
