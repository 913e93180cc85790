// A cloned repository must not send the model a file of yours, or widen the sandbox, by a path or by a link.
import { existsSync, realpathSync } from "node:fs";
import { resolve } from "node:path";
import {
  judgeProjectValue,
  listRows,
  type RawSetting,
  type Setting,
  type Settings,
  type SettingsTable,
} from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { isWithin } from "../platform/paths.ts";
import { settingError } from "./check-value.ts";

/** Throws unless all of the row's paths, which start at `start`, stay in `root`. */
function confinePaths(
  given: RawSetting,
  row: Setting,
  start: string,
  root: string,
  name: string,
): void {
  const astray = [given.value]
    .flat()
    .map((path) => resolve(start, String(path)))
    .flatMap((path) => (row.policy.path === "file" ? path : [path, `${path}/SKILL.md`]))
    .map((path) => (existsSync(path) ? realpathSync(path) : path))
    .find((path) => !isWithin(root, path));
  if (astray === undefined) return;
  const action = `Keep it inside ${root}, or pass --${row.flag} yourself.`;
  throw settingError(given, `leads out of ${name}, to ${astray}`, action);
}

export function checkProjectPaths(table: SettingsTable, settings: Settings, cwd: string): void {
  for (const row of listRows(table)) {
    const given = settings.given.get(row.key);
    if (given?.source.kind !== "project-config" || !given.directory || row.policy.path === "no")
      continue;
    const project = realpathSync(given.directory);
    if (judgeProjectValue(row, given.value).endsWith("-inside"))
      confinePaths(given, row, project, project, "the project");
    // Patterns, and a harness's extra directories, start in the workspace wherever they are written.
    const isPattern = row === general.expect || row === general.reject;
    const start = isPattern || !table.general.includes(row) ? cwd : project;
    if (settings.get(general.sandbox))
      confinePaths(given, row, start, cwd, "the sandbox's workspace");
  }
}
