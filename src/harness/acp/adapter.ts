// The part of an adapter that the Agent Client Protocol harnesses share.
import type { Warning } from "../../contract/result.ts";
import { shared } from "../../contract/settings.ts";
import type { AdapterInput, ConfiguredAdapter, LaunchRequest } from "../adapter.ts";
import { warnOfRefusedWrites } from "../permission-mode.ts";
import type { Permissions } from "./permissions.ts";
import { permissionMode } from "./settings.ts";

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

/** `own` adds the harness's directories and names. */
export function describePermissions(
  { settings, cwd }: AdapterInput,
  { directory, libraries }: LaunchRequest,
  own: Pick<Permissions, "readable" | "guarded">,
): Permissions {
  return {
    mode: settings.get(permissionMode) ?? "default",
    web: settings.get(shared.web),
    cwd,
    temporary: directory.temporary,
    readable: [...libraries.map((library) => library.directory), ...own.readable],
    guarded: own.guarded,
  };
}
