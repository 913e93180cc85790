// A cloned repository must not send the model a file of yours, by a path or by a link.
import { existsSync, realpathSync } from "node:fs";
import {
  judgeProjectValue,
  type Setting,
  type Settings,
  type SettingsTable,
} from "../contract/setting.ts";
import { isWithin } from "../platform/paths.ts";
import { settingError } from "./check-value.ts";

export function checkProjectPaths({ general }: SettingsTable, settings: Settings): void {
  for (const row of general) {
    const given = settings.given.get(row.key);
    if (given?.source.kind !== "project-config" || !given.directory) continue;
    if (!judgeProjectValue(row, given.value).endsWith("-inside")) continue;
    const project = realpathSync(given.directory);
    const astray = settings
      .paths(row as Setting<string | string[]>, project)
      .flatMap((path) => (row.policy.path === "dir" ? [path, `${path}/SKILL.md`] : path))
      .map((path) => (existsSync(path) ? realpathSync(path) : path))
      .find((path) => !isWithin(project, path));
    if (astray === undefined) continue;
    const action = `Keep it inside ${project}, or pass --${row.flag} yourself.`;
    throw settingError(given, `leads out of the project, to ${astray}`, action);
  }
}
