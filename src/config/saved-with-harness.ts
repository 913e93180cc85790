// Keeps what a config file saved for the harness that it names away from other harnesses.
import type { Warning } from "../contract/result.ts";
import type { RawSetting, Setting, SettingsScope, SettingsTable } from "../contract/setting.ts";

/** Whether the harness of `scope` can use this value. */
export function fits(
  { key, value }: RawSetting,
  table: SettingsTable,
  scope?: SettingsScope,
): boolean {
  return [...table.general, ...(scope?.settings ?? [])].some(
    (row) => row.key === key && (row.kind.choices?.includes(String(value)) ?? true),
  );
}

/** Whether `raw` was saved beside a `harness` key, for another harness than the chosen `scope`. */
export function isSavedForAnother(
  raw: RawSetting,
  { policy: { saved } }: Setting,
  scope: SettingsScope,
  table: SettingsTable,
): boolean {
  if (saved === "no" || saved === "family-only" || raw.savedFor === undefined) return false;
  const savedScope = table.scopes.get(raw.savedFor);
  if (saved === "family") return savedScope?.family !== scope.family;
  // A value that its own harness cannot use is a mistake, which the run must report.
  return fits(raw, table, savedScope) && !fits(raw, table, scope);
}

export function warnLeftOut({ key, source }: RawSetting): Warning {
  const message = `${key} at ${source.location} was saved for another harness, and is left out.`;
  return { code: "SETTING_LEFT_OUT", message };
}
