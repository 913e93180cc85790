// A file's permission mode and profile go with the harness that the file names.
import type { Warning } from "../contract/result.ts";
import type { RawSetting, SettingsScope, SettingsTable } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";

export const ACCESS_KEYS = ["permission_mode", "native_profile"];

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

/** Without this, a saved default would make `--harness OTHER` fail. */
export function isSavedForAnother(
  given: RawSetting,
  files: readonly RawSetting[],
  scope: SettingsScope,
  table: SettingsTable,
): boolean {
  const { kind } = given.source;
  if (!kind.endsWith("-config") || !ACCESS_KEYS.includes(given.key)) return false;
  const named = files.find(
    ({ key, source }) => key === general.harness.key && source.kind === kind,
  );
  const savedScope = table.scopes.get(String(named?.value));
  return fits(given, table, savedScope) && !fits(given, table, scope);
}

export function leftOutWarning({ key, source }: RawSetting): Warning {
  const message = `${key} at ${source.location} was saved for another harness, and is left out.`;
  return { code: "SETTING_LEFT_OUT", message };
}
