// The doctor's question to Codex: can its sandbox start a command, with the access that a run would have?
import type { PrivateDirectory } from "../../process/private-directory.ts";
import type { AdapterInput, SlowProbe } from "../adapter.ts";
import { listOpenDirectories, planAccess, selectProfile } from "./access.ts";
import { listAbsentMountPoints } from "./mount-points.ts";
import { toOverrides } from "./overrides.ts";
import { explainSandboxFault, findSandboxFault, isRace } from "./sandbox-faults.ts";

export function planSandboxProbe(
  config: AdapterInput,
  roots: string[],
  directory: PrivateDirectory,
): SlowProbe | undefined {
  // As if other runs went beside it, so that it does not make one of them lose a command.
  const access = planAccess(config, roots, undefined, { parallel: true });
  if (access.mode === "danger-full-access") return undefined;
  // `codex sandbox` has no --add-dir.
  for (const added of roots.slice(1)) access.exceptions[added] ??= "write";
  const mode =
    access.mode === "workspace-write"
      ? selectProfile(access)
      : toOverrides({ default_permissions: ":read-only" });
  return {
    args: ["sandbox", ...mode, "--", "true"],
    // In a home inside its TMPDIR, Codex would make no helper programs.
    env: { CODEX_HOME: directory.path },
    litter: listAbsentMountPoints(listOpenDirectories(access)),
    explain(output) {
      const fault = findSandboxFault(output.replace(/^WARNING: .*/gm, ""));
      return fault && !isRace(fault) ? explainSandboxFault(fault) : undefined;
    },
  };
}
