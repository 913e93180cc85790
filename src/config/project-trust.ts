// Refuses a project's cli.toml that grants anything beyond the workspace, since a stranger may
// have written it. It follows the links of the paths that the file names, and writes nothing.
import { realpathSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import {
  ACCESS_LEVELS,
  type AccessLevel,
  judgeProjectValue,
  listRows,
  type RawSetting,
  type Setting,
  type Settings,
  type SettingsTable,
} from "../contract/setting.ts";
import { ACCESS_KEYS, general, PERMISSION_MODE_KEY } from "../contract/settings.ts";
import { followLinks, isWithin } from "../platform/paths.ts";
import { shellWords } from "../platform/shell-words.ts";
import { checkValue, findRow } from "./resolve-settings.ts";

/** git and prose obey the files in these directories, so to write there is to run a command. */
const CONTROL_DIRECTORY = /(^|\/)\.(git|prose)(\/|$)/i;

/** The files of a kernel's or a skill's directory that the model may be sent. */
const ENTRY_FILES = ["SKILL.md", "README.md"];

/** What a project file is judged against. */
interface Review {
  table: SettingsTable;
  settings: Settings;
  /** The values of the user's own file. */
  own: readonly RawSetting[];
  cwd: string;
}

function isFromProject({ source }: RawSetting): boolean {
  return source.kind === "project-config";
}

/** A path of `given` that leads out of the project, or would let the agent write in .git or .prose. */
function findForbiddenPath(given: RawSetting, row: Setting, review: Review): string | undefined {
  const { table, cwd } = review;
  const project = realpathSync(given.directory ?? cwd);
  // Patterns, and a harness's extra directories, start in the workspace wherever they are written.
  const isPattern = row === general.expect || row === general.reject;
  const start = isPattern || !table.general.includes(row) ? cwd : project;
  const isWritten = row.policy.path === "dir" && row !== general.skills;
  return [given.value]
    .flat()
    .flatMap((path) => (isPattern ? Bun.$.braces(String(path).replace(/::.*/s, "")) : String(path)))
    .map((path) => resolve(start, path))
    .flatMap((path) =>
      row.policy.path === "file" ? path : [path, ...ENTRY_FILES.map((name) => join(path, name))],
    )
    .map(followLinks)
    .find(
      (path) =>
        !isWithin(project, path) || (isWritten && CONTROL_DIRECTORY.test(relative(project, path))),
    );
}

/** The level that the user's flags, variables or own file name, if any does. */
function findOwnLevel({ table, settings, own }: Review): AccessLevel | undefined {
  const named = [...settings.given.values(), ...own].find(
    (one) => ACCESS_KEYS.includes(one.key) && !isFromProject(one),
  );
  return named && findRow(named, listRows(table)).grants?.(named.value);
}

/** The level of access that `given` amounts to. */
function findGrant(given: RawSetting, row: Setting, review: Review): AccessLevel | undefined {
  if (row !== general.harness) return row.grants?.(given.value);
  // A harness with no permission modes starts in `workspace`.
  const rows = review.table.scopes.get(String(given.value))?.settings ?? [];
  const hasModes = rows.some(({ key }) => key === PERMISSION_MODE_KEY);
  return hasModes || review.settings.get(general.access) ? undefined : "workspace";
}

/** For a checked value that the run takes. */
function findComplaint(given: RawSetting, row: Setting, review: Review): string | undefined {
  const mustStayInside = judgeProjectValue(row, given.value).endsWith("-inside");
  const forbidden = mustStayInside && findForbiddenPath(given, row, review);
  if (forbidden) return `leads to ${forbidden}, which a project file cannot open`;
  const [granted, limit] = [findGrant(given, row, review), findOwnLevel(review)];
  if (!granted || !limit || ACCESS_LEVELS.indexOf(granted) <= ACCESS_LEVELS.indexOf(limit))
    return undefined;
  return `gives more access than the ${limit} that you have named`;
}

/** A project file must not lift the user's own cap, or change who pays, unseen. */
function announce(given: RawSetting, row: Setting, { own }: Review): Warning[] {
  const trust = judgeProjectValue(row, given.value);
  const replaced = own.find(({ key }) => key === given.key && trust !== "add");
  const overrides = replaced !== undefined && String(replaced.value) !== String(given.written);
  if (!trust.startsWith("announce") && trust !== "add" && !overrides) return [];
  const message = `${given.source.location} sets ${given.key} = ${JSON.stringify(given.value)}${overrides ? ", in place of your own value" : ""}`;
  return [{ code: "PROJECT_SETTING", message }];
}

/** Throws one error that names every key which goes too far. Otherwise returns what the user should know. */
export function reviewProjectFile(
  path: string,
  values: readonly RawSetting[],
  review: Review,
): Warning[] {
  const rows = listRows(review.table);
  const found = values.map((raw) => {
    const row = findRow(raw, rows);
    const winner = review.settings.given.get(raw.key);
    const wins = winner !== undefined && isFromProject(winner);
    const given = wins ? winner : { ...raw, value: checkValue(raw, row) };
    const isRefused = judgeProjectValue(row, given.value) === "refuse";
    if (isRefused) return { given, complaint: "cannot be given this value by a project file" };
    if (!wins) return { given };
    const complaint = findComplaint(given, row, review);
    return { given, complaint, warnings: announce(given, row, review) };
  });
  const refused = found.filter(({ complaint }) => complaint);
  if (refused.length === 0) return found.flatMap(({ warnings = [] }) => warnings);
  throw new RunnerError("CONFIG_INVALID", {
    reason: refused.map(({ given, complaint }) => `${given.key} ${complaint}.`).join(" "),
    source: refused[0]?.given.source.location,
    action: `If you trust that file, pass ${shellWords(["--config", path])}. Otherwise take that out of it, or pass --no-project-config.`,
  });
}
