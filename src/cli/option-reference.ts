// The settings table as help, completions and the manual show it: one entry to a flag.
import { listRows, type Setting } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { harnesses } from "../harness/list.ts";
import { settingsTable } from "./settings-table.ts";

export interface OptionEntry {
  row: Setting;
  /** Every row with this flag: several, where harnesses give it different values. */
  rows: readonly Setting[];
  /** The values that it takes, where they can be listed. */
  choices: readonly string[];
  /** Stands for the value; empty for a switch. */
  hint: string;
  variables: string[];
  /** The harness families that take the flag; empty if all do. */
  families: string[];
}

function listChoices(rows: readonly Setting[]): readonly string[] {
  if (rows.includes(general.harness)) return [...settingsTable.scopes.keys()];
  if (rows.includes(general.authProfile)) {
    return [...new Set(harnesses.flatMap(({ authProfiles }) => authProfiles.map(({ id }) => id)))];
  }
  return [
    ...new Set(rows.flatMap(({ kind, shape }) => (shape === "switch" ? [] : (kind.choices ?? [])))),
  ];
}

function buildEntry(row: Setting, rows: readonly Setting[]): OptionEntry {
  const aliases = harnesses.flatMap(({ variables = {} }) =>
    Object.entries(variables).flatMap(([name, target]) => (rows.includes(target) ? name : [])),
  );
  const owners = harnesses.filter(({ settings }) => settings.some((own) => rows.includes(own)));
  return {
    row,
    rows,
    choices: listChoices(rows),
    hint: row.shape === "switch" ? "" : rows.map(({ kind }) => kind.hint).join("|"),
    variables: [...new Set([...(row.variable ? [row.variable] : []), ...aliases])],
    families: [...new Set(owners.map(({ family }) => family))],
  };
}

/** Such as `--timeout DUR`. A list of choices belongs in the text beside it, where it can wrap. */
export function showUsage({ row, hint }: OptionEntry): string {
  return `--${row.flag} ${hint.includes("|") ? "VALUE" : hint}`.trimEnd();
}

export function listOptionEntries(): OptionEntry[] {
  const byFlag = Map.groupBy(listRows(settingsTable), ({ flag }) => flag);
  return [...byFlag.values()].flatMap((rows) => (rows[0] ? buildEntry(rows[0], rows) : []));
}
