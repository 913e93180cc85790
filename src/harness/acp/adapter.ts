// The part of an adapter that the Agent Client Protocol harnesses share.
import { shared } from "../../contract/settings.ts";
import type { AdapterInput, ConfiguredAdapter, LaunchRequest } from "../adapter.ts";
import { warnOfRefusedWrites } from "../permission-mode.ts";
import type { Permissions } from "./permissions.ts";
import { permissionMode } from "./settings.ts";

export function configureAcp(
  name: string,
  { settings }: AdapterInput,
): Omit<ConfiguredAdapter, "planLaunch"> {
  return {
    warnings: settings.get(permissionMode) ? [] : [warnOfRefusedWrites(name, "acceptEdits")],
    reportFields: () => ({}),
  };
}

export function describePermissions(
  { settings, cwd }: AdapterInput,
  { directory }: LaunchRequest,
  guarded: RegExp,
): Permissions {
  const mode = settings.get(permissionMode) ?? "default";
  return { mode, web: settings.get(shared.web), cwd, temporary: directory.temporary, guarded };
}
