// The part of an adapter that the Agent Client Protocol harnesses share.
import type { Warning } from "../../contract/result.ts";
import { shared } from "../../contract/settings.ts";
import type { AdapterInput, ConfiguredAdapter, LaunchRequest } from "../adapter.ts";
import { warnOfRefusedWrites } from "../permission-mode.ts";
import type { Permissions } from "./permissions.ts";
import { permissionMode } from "./settings.ts";

/** A timer of more than 24.8 days fires at once. */
const LONGEST_TIMER_MS = 24 * 24 * 3600 * 1000;

export function configureAcp(
  name: string,
  { settings }: AdapterInput,
  own: Warning[] = [],
): Omit<ConfiguredAdapter, "planLaunch"> {
  return {
    warnings: settings.get(permissionMode)
      ? own
      : [...own, warnOfRefusedWrites(name, "acceptEdits")],
    reportFields: () => ({}),
  };
}

/** For the agent's own limits on a call, so that only the run's deadline ends one. */
export function toTimerMs({ remainingMs }: LaunchRequest): number {
  return Math.ceil(Math.min(remainingMs, LONGEST_TIMER_MS));
}

export function describePermissions(
  { settings, cwd }: AdapterInput,
  { directory }: LaunchRequest,
  guarded: RegExp,
): Permissions {
  const mode = settings.get(permissionMode) ?? "default";
  return { mode, web: settings.get(shared.web), cwd, temporary: directory.temporary, guarded };
}
