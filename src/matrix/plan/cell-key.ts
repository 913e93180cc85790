// `key_env`: a cell's own key takes the place of the one that its auth profile would read.
import { RunnerError } from "../../contract/errors.ts";
import type { Environment } from "../../contract/runner.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { findChosenHarness } from "../../harness/select.ts";

/** The environment of the cell's runs. It never falls back on the usual key. */
export function applyCellKey(
  env: Environment,
  variable: string | undefined,
  settings: Settings,
): Environment {
  const harness = findChosenHarness(settings);
  if (!variable || !harness) return env;
  const key = env[variable];
  if (!key?.trim()) {
    // It is not repeated, since it may be the key itself.
    throw new RunnerError("HARNESS_NEEDS_AUTH", {
      reason: "The variable that key_env names is not set.",
      action: "Set it to the key of this cell. key_env holds its name, and not the key.",
    });
  }
  const chosen = settings.get(general.authProfile);
  const keyed = harness.authProfiles.filter(({ kind, needs }) => kind === "key" && needs);
  // A harness's default profile may depend on which key is set.
  for (const { id, needs: [[name = ""] = []] = [] } of keyed) {
    const own = { ...env, [name]: key };
    if (id === (chosen ?? harness.defaultAuthProfile?.(own))) return own;
  }
  const action = `Set auth_profile to one of: ${keyed.map(({ id }) => id).join(", ")}.`;
  throw settings.reject(
    general.authProfile,
    "key_env needs an auth profile that takes a key.",
    action,
  );
}
