// Checks the values from every source against the settings table, and ranks them.
// It reads no file and no variable itself.
import { RunnerError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import {
  EMPTY_LISTS_VARIABLE,
  judgeSavedValue,
  listRows,
  nameSetting,
  type RawSetting,
  type Setting,
  Settings,
  type SettingsScope,
  type SettingsTable,
} from "../contract/setting.ts";
import { ACCESS_KEYS, ARGV_KEY, general } from "../contract/settings.ts";
import { didYouMean } from "../platform/did-you-mean.ts";
import { expandHome } from "../platform/paths.ts";

/** A no-break or zero-width space, a lone carriage return, or an opening curly quote. */
const PASTED_CHARACTER = /[\u00A0\u2007\u202F\u200B\u2060\uFEFF]|\r(?!\n)|^[“”„‘]/;

// A matrix reads settings for each case on each cell, and to build these costs more than to use them.
const rowsByTable = new WeakMap<SettingsTable, Setting[]>();
const schemas = new WeakMap<object, unknown>();

export function getSchema<Schema>(kind: { schema(): Schema }): Schema {
  return schemas.getOrInsertComputed(kind, kind.schema) as Schema;
}

export function settingError(given: RawSetting, complaint: string, action?: string): RunnerError {
  return new RunnerError("CONFIG_INVALID", {
    reason: `${nameSetting(given)} ${complaint}.`,
    source: given.source.location,
    action:
      action ?? `Correct or remove ${nameSetting(given)}; \`prose --help --verbose\` describes it.`,
  });
}

/** Refuses text that looks right and is not: a deny rule or a glob like that would match nothing. */
function refuseHiddenCharacter(given: RawSetting, row: Setting, text: string): void {
  if (!row.policy.path) {
    if (!PASTED_CHARACTER.test(text)) return;
    const complaint = "has an invisible character, a carriage return or curly quotes";
    throw settingError(given, complaint, "Type it again, and save its file with LF line ends.");
  }
  // In a TOML file, "out\report.md" has a carriage return. After `::` comes any text.
  if (given.directory && /\p{Cc}./u.test(text.replace(/::.*/s, ""))) {
    const complaint = "has a control character, as a backslash gives between double quotes";
    throw settingError(given, complaint, "Write the path with forward slashes.");
  }
}

function checkItem(given: RawSetting, row: Setting, item: unknown): unknown {
  if (typeof item === "object") throw settingError(given, `must be ${row.kind.expected}`);
  const text = String(item);
  if (text.trim() === "") throw settingError(given, "must not be empty");
  if (text.includes("\uFFFD") || text.includes("\0"))
    throw settingError(given, "must be UTF-8 text");
  refuseHiddenCharacter(given, row, text);
  const parsed = getSchema(row.kind).safeParse(text);
  if (!parsed.success) throw settingError(given, `must be ${row.kind.expected}`);
  return parsed.data;
}

/** One value, parsed by its row. The error never repeats the text, which may be a misplaced secret. */
export function checkValue(given: RawSetting, row: Setting): unknown {
  if (row.shape !== "list") return checkItem(given, row, given.value);
  if (!Array.isArray(given.value)) throw settingError(given, 'must be a list, such as ["a", "b"]');
  return given.value.map((item) => checkItem(given, row, item));
}

/** Whether the harness of `scope` can use this value. */
export function fitsScope(given: RawSetting, table: SettingsTable, scope?: SettingsScope): boolean {
  return [...table.general, ...(scope?.settings ?? [])].some(
    ({ key, kind }) => key === given.key && (kind.choices?.includes(String(given.value)) ?? true),
  );
}

/** Whether a config file holds a key that only one harness and its presets have, such as `native_allow_tools`. */
export function isOwnKey({ key, source }: RawSetting, { scopes }: SettingsTable): boolean {
  const owners = [...scopes.values()].filter((one) => one.settings.some((row) => row.key === key));
  return source.kind.endsWith("-config") && new Set(owners.map(({ family }) => family)).size === 1;
}

/** Whether `raw` was saved beside a `harness` key, for another harness than the chosen `scope`. */
function isSavedForAnother(
  raw: RawSetting,
  row: Setting,
  scope: SettingsScope,
  table: SettingsTable,
): boolean {
  const saved = judgeSavedValue(row, raw.value);
  if (!saved || saved === "family-only" || raw.savedFor === undefined) return false;
  const savedScope = table.scopes.get(raw.savedFor);
  if (saved === "family") return savedScope?.family !== scope.family;
  // A value that its own harness cannot use is a mistake, which the run must report.
  return fitsScope(raw, table, savedScope) && !fitsScope(raw, table, scope);
}

function warnLeftOut({ key, source }: RawSetting): Warning {
  const message = `${key} at ${source.location} was saved for another harness, and is left out.`;
  return { code: "SETTING_LEFT_OUT", message };
}

/** Everything that can set a value. Within a list, the first mention of a key wins. */
export interface SettingSources {
  /** Flags rank above variables. */
  flags: readonly RawSetting[];
  env: Environment;
  /** Values from files rank below variables. */
  files: readonly RawSetting[];
  /** What `~/` stands for in a path. Without it, paths stay as they are written. */
  home?: string;
}

function fromVariable(location: string, key: string, value: unknown): RawSetting {
  return { key, value, source: { kind: "environment", location } };
}

function readVariable(env: Environment, name: string | null, row: Setting): RawSetting[] {
  if (!name || env[name] === undefined) return [];
  const text = env[name];
  const value = row.shape === "list" ? text.split(",").flatMap((item) => item.trim() || []) : text;
  return [fromVariable(name, row.key, value)];
}

function chooseScope(table: SettingsTable, ranked: readonly RawSetting[]): SettingsScope {
  const given = ranked.find(({ key }) => key === general.harness.key);
  const scope = table.scopes.get(String(given?.value ?? general.harness.fallback));
  if (given && !scope)
    throw settingError(given, `must be one of: ${[...table.scopes.keys()].join(", ")}`);
  return scope ?? { family: "", settings: [] };
}

/** Harnesses may give one key different choices, so take the row that knows this value. */
export function findRow(given: RawSetting, rows: readonly Setting[]): Setting {
  const isSettable = (row: Setting): boolean => !row.flagOnly || given.source.kind === "flag";
  const named = rows.filter((row) => row.key === given.key && isSettable(row));
  const row = named.find(({ kind }) => kind.choices?.includes(String(given.value))) ?? named[0];
  if (row) return row;
  if (given.key === ARGV_KEY) {
    const action = "Move the job to a file of its own, and run `prose --config FILE`.";
    throw settingError(given, "may stand only in a file that --config names", action);
  }
  const flagOnly = rows.find(({ key }) => key === given.key);
  if (flagOnly)
    throw settingError(given, "is not a config key", `Pass --${flagOnly.flag} instead.`);
  const known = rows.filter(isSettable).map(({ key }) => key);
  const guess = didYouMean(given.key, new Set([...known, ARGV_KEY]));
  throw settingError(given, "is not a known key", `${guess}Correct or remove it.`);
}

function expandPaths(value: unknown, { policy }: Setting, home?: string): unknown {
  if (!policy.path || !home) return value;
  const expand = (path: unknown): string => expandHome(String(path), home);
  return Array.isArray(value) ? value.map(expand) : expand(value);
}

/** `access` and `permission_mode` answer one question, so the higher source of the two decides. */
function isOutranked(given: RawSetting, winners: ReadonlyMap<string, RawSetting>): boolean {
  if (!ACCESS_KEYS.includes(given.key)) return false;
  const rival = ACCESS_KEYS.map((key) => winners.get(key)).find(Boolean);
  if (!rival) return false;
  const { kind } = rival.source;
  if (kind === given.source.kind && kind !== "default" && rival.table === given.table) {
    const complaint = `stands beside ${nameSetting(rival)}, and both say what the agent may do`;
    throw settingError(given, complaint, "Keep one of them. --sandbox confines a permission mode.");
  }
  // A project's mode must not take the agent out of the sandbox that the user has named.
  return !(kind === "project-config" && given.value === "workspace");
}

/** The chosen harness, and every value that is given, from the highest rank to the lowest. */
function rank(
  table: SettingsTable,
  rows: readonly Setting[],
  sources: SettingSources,
): [SettingsScope, RawSetting[]] {
  const { flags, env, files } = sources;
  const variables = rows.flatMap((row) => readVariable(env, row.variable, row));
  const scope = chooseScope(table, [...flags, ...variables, ...files]);
  const emptyKeys = env[EMPTY_LISTS_VARIABLE]?.match(/\w+/g) ?? [];
  const emptied = emptyKeys.map((key) => fromVariable(EMPTY_LISTS_VARIABLE, key, []));
  // CI templates leave a harness's own variables empty to mean "not set".
  const own = Object.entries(scope.variables ?? {}).flatMap(([name, row]) =>
    env[name] ? readVariable(env, name, row) : [],
  );
  const source = { kind: "default", location: "preset" } as const;
  const presets = Object.entries(scope.defaults ?? {});
  const defaults = presets.map(([key, value]) => ({ key, value, source }));
  return [scope, [...flags, ...emptied, ...own, ...variables, ...files, ...defaults]];
}

/** Checks every value, overridden ones too, and picks the winner of each key. */
export function resolveSettings(table: SettingsTable, sources: SettingSources): Settings {
  const rows = rowsByTable.getOrInsertComputed(table, listRows);
  const [scope, ranked] = rank(table, rows, sources);
  const applicable = table.general.concat(scope.settings);
  const winners = new Map<string, RawSetting>();
  const inapplicable: RawSetting[] = [];
  const warnings: Warning[] = [];
  for (const given of ranked) {
    const wins = !winners.has(given.key) && !isOutranked(given, winners);
    const anyRow = findRow(given, rows);
    const leftOut = wins && isSavedForAnother(given, anyRow, scope, table);
    const ownRow = applicable.findLast(({ key }) => key === given.key);
    const row = (wins && !leftOut && ownRow) || anyRow;
    const written = checkValue(given, row);
    const value = expandPaths(written, row, sources.home);
    const winner = winners.get(given.key);
    if (winner?.source.kind === "project-config" && row.policy.project === "add")
      winner.value = [winner.value, value].flat();
    if (leftOut) warnings.push(warnLeftOut(given));
    if (!wins || leftOut) continue;
    winners.set(given.key, { ...given, value, written });
    if (ownRow || Bun.deepEquals(value, row.fallback)) continue;
    if (!row.policy.saved && isOwnKey(given, table)) warnings.push(warnLeftOut(given));
    else inapplicable.push(given);
  }
  return new Settings(winners, inapplicable, warnings);
}
