import { listRows, mapFlags, type Setting, type SettingsTable } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { hosted } from "../harness/hosted.ts";
import { harnesses } from "../harness/list.ts";

/** The one table: the general rows, joined with those of every harness. */
export const settingsTable: SettingsTable = {
  general: Object.values(general),
  scopes: new Map([hosted, ...harnesses].map((harness) => [harness.id, harness])),
};

export const rowsByFlag: ReadonlyMap<string, Setting> = mapFlags(listRows(settingsTable));
