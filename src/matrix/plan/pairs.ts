// A pair is one case on one cell. This file gives each its settings, and picks those to run.

import { isAbsolute } from "node:path";
import { resolveSettings, settingError } from "../../config/resolve-settings.ts";
import { invocationError } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import type { Environment } from "../../contract/runner.ts";
import {
  listRows,
  type Policy,
  type Setting,
  type Settings,
  type SettingsTable,
} from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { didYouMean } from "../../platform/did-you-mean.ts";
import { isWithin } from "../../platform/paths.ts";
import type { Shard } from "../formats.ts";
import { noteStep } from "../garbage.ts";
import type { PairName } from "../names.ts";
import type { Case } from "../suite/cases.ts";
import type { Cell, Matrix } from "../suite/matrix-file.ts";

export interface Pair extends PairName {
  task: Case;
  keyVariable: Cell["keyVariable"];
  /** Resolves the settings on each call: stored ones would be most of a large matrix's memory. */
  settings(): Settings;
  /** The pair's place in the whole file, whatever --only selects. */
  position: number;
}

/** The settings with this `matrix` policy. */
export function listMatrixRows(table: SettingsTable, rule: Policy["matrix"]): Setting[] {
  return listRows(table).filter(({ policy }) => policy.matrix === rule);
}

function checkNativeLogName(settings: Settings): void {
  const given = settings.given.get(general.nativeLog.key);
  if (!given || /^(?!events\.jsonl$)[\w.-]+\.jsonl$/i.test(String(given.value))) return;
  throw settingError(
    given,
    "must be a bare file name that ends in .jsonl, other than events.jsonl",
    'Write native_log = "native.jsonl": each attempt keeps its own, beside its events.',
  );
}

/** A directory such as `../lib` exists beside the workspace, but not beside an attempt's copy. */
function checkDirectories(settings: Settings, rows: readonly Setting<readonly string[]>[]): void {
  for (const row of rows) {
    const astray = settings.get(row).find((path) => !isAbsolute(path) && !isWithin(".", path));
    if (astray === undefined) continue;
    const reason = `${row.key} names ${astray}, which leads out of the attempt's copy of the workspace.`;
    throw settings.reject(row, reason, "Give its absolute path.");
  }
}

function listsDirectories(row: Setting): row is Setting<readonly string[]> {
  // The paths of these two start beside the matrix file, and not in the attempt's copy.
  const isBeside = row === general.skills || row === general.allowWrite;
  return row.shape === "list" && row.policy.path === "dir" && !isBeside;
}

/** Ranks flags, then the case, the cell and [defaults], then the rest of `outside`. */
export function buildPairs(matrix: Matrix, table: SettingsTable, outside: Settings): Pair[] {
  const machine = listMatrixRows(table, "machine")
    .flatMap(({ key }) => outside.given.get(key) ?? [])
    .map((given) => ({ directory: process.cwd(), ...given }));
  const flags = machine.filter(({ source }) => source.kind === "flag");
  const directoryRows = listRows(table).filter(listsDirectories);
  const resolve = (task: Case, cell: Cell): Settings => {
    const [own = [], defaults = []] = [task.section, task.section.defaults].map((section) =>
      section?.given(matrix.settingKeys, matrix.directory),
    );
    const files = [...own, ...cell.settings, ...defaults, ...machine];
    const settings = resolveSettings(table, { flags, env: {}, files, home: matrix.home });
    if (!settings.given.has(general.harness.key))
      throw cell.section.reject("harness", "is missing", "Set it there, or in [defaults].");
    checkNativeLogName(settings);
    checkDirectories(settings, directoryRows);
    return settings;
  };
  return matrix.grid.flatMap(({ name, isLazy, on }, row) =>
    matrix.cells.map((cell, column) => {
      // This finds a fault in any cell or case, selected or not. The preflight tries the other pairs.
      if (row === 0 || (column === 0 && !isLazy)) {
        resolve(on(cell), cell);
        noteStep();
      }
      return {
        case: name,
        cell: cell.name,
        get task(): Case {
          return on(cell);
        },
        keyVariable: cell.keyVariable,
        position: row * matrix.cells.length + column,
        settings: () => resolve(on(cell), cell),
      };
    }),
  );
}

/** Warns of variables and keys that are set, but have no effect on a matrix. */
export function warnOfUnusedSettings(
  matrix: Matrix,
  table: SettingsTable,
  env: Environment,
): Warning[] {
  const variables = [
    ...listRows(table).map((row) => [row.variable, row] as const),
    ...[...table.scopes.values()].flatMap((scope) => Object.entries(scope.variables ?? {})),
  ]
    .filter(([name, { policy }]) => name && env[name] && policy.matrix === "file")
    .map(([name, { key }]) => `${name} does not reach a matrix; set ${key} in its file.`);
  const keys = listMatrixRows(table, "unused")
    .filter(({ key }) => matrix.tables.some((section) => section.has(key)))
    .map(({ key }) => `${key} has no effect in a matrix file: attempts print nothing.`);
  const messages = new Set([...variables, ...keys]);
  return [...messages].map((message) => ({ code: "SETTING_NOT_USED", message }));
}

/** The pairs whose case, cell or `case/cell` any of the patterns matches; all if there is none. */
export function pickPairs(pairs: readonly Pair[], patterns: readonly string[]): Pair[] {
  const picked = new Set(patterns.length === 0 ? pairs : []);
  for (const pattern of patterns) {
    const glob = new Bun.Glob(pattern);
    const matches = pairs.filter((pair) =>
      [pair.case, pair.cell, `${pair.case}/${pair.cell}`].some(
        (name) => name === pattern || glob.match(name),
      ),
    );
    if (matches.length === 0) {
      const names = new Set(pairs.flatMap((pair) => [pair.case, pair.cell]));
      throw invocationError(
        `--only ${pattern} matches no case, cell or case/cell.`,
        `${didYouMean(pattern, names)}--dry-run lists them all.`,
      );
    }
    for (const pair of matches) picked.add(pair);
  }
  return pairs.filter((pair) => picked.has(pair));
}

/** Deals the file's attempts out in turn, so that the repeats of a slow pair are spread. */
export function listShardAttempts(position: number, repeat: number, shard: Shard): number[] {
  return Array.from({ length: repeat }, (_, index) => index + 1).filter((attempt) => {
    const turn = shard?.byPair ? position : position * repeat + attempt - 1;
    return !shard || turn % shard.count === shard.index - 1;
  });
}
