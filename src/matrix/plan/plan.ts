// From a matrix file and the command's options to the attempts that the command is to complete.
// It gives each pair its settings, and picks those to run.
import { isAbsolute } from "node:path";
import { resolveSettings, settingError } from "../../config/resolve-settings.ts";
import { invocationError } from "../../contract/errors.ts";
import type { Problem, Warning } from "../../contract/result.ts";
import {
  listRows,
  type Setting,
  type Settings,
  type SettingsTable,
} from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { didYouMean } from "../../platform/did-you-mean.ts";
import { homeDirectory } from "../../platform/environment.ts";
import { isWithin } from "../../platform/paths.ts";
import type { Attempt } from "../attempt/work-site.ts";
import type { Caps } from "../budget.ts";
import type { Outcome, Shard } from "../formats.ts";
import { noteStep } from "../garbage.ts";
import { type PairName, toPairKey } from "../names.ts";
import type { Case } from "../suite/cases.ts";
import { type Cell, type Matrix, type Pair, readMatrix } from "../suite/matrix-file.ts";
import { type ExaminedPair, preflight, type Surroundings } from "./preflight.ts";

const MAX_WARNINGS_OF_A_KIND = 8;

export interface MatrixRequest extends Surroundings, Caps {
  file: string;
  table: SettingsTable;
  /** What flags, variables and the user's config file say. */
  outside: Settings;
  only: readonly string[];
  shard: Shard;
  /** What is done again although nothing has changed. */
  redo: "fresh" | "rescore" | "rerun" | undefined;
  untilPass: boolean;
  /** From --repeat, which outranks the file. */
  repeat: number | undefined;
  /** The directories of --baseline, which a sandbox must hide, since they hold answers too. */
  baselines: readonly string[];
  jobs: number;
  retries: number;
  /** Called for each new outcome, once it is on the disk. */
  onOutcome(outcome: Outcome): void;
}

export interface SuitePlan {
  title: string;
  repeat: number;
  shard: Shard;
  /** The keys of all pairs in the file, selected or not, in order. */
  known: string[];
  selected: ExaminedPair[];
  /** This shard's attempts, ordered so that a matrix that stops early has tried every pair. */
  attempts: Attempt[];
  /** What a sandbox must not show: results, and hidden tests. A directory comes before what it holds. */
  hidden: string[];
  uncountedCells: string[];
  warnings: Warning[];
}

/** The settings with this `matrix` policy. */
export function listMatrixRows(table: SettingsTable, rule: Setting["policy"]["matrix"]): Setting[] {
  return listRows(table).filter(({ policy }) => policy.matrix === rule);
}

function checkNativeLogName(settings: Settings): void {
  const given = settings.given.get(general.nativeLog.key);
  if (!given || /^(?!events\.jsonl$)[\w.-]+\.jsonl$/i.test(String(given.value))) return;
  const complaint = "must be a bare file name that ends in .jsonl, other than events.jsonl";
  const action =
    'Write native_log = "native.jsonl": each attempt keeps its own, beside its events.';
  throw settingError(given, complaint, action);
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
function warnOfUnusedSettings(matrix: Matrix, { table, env }: MatrixRequest): Warning[] {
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
function pickPairs(pairs: readonly Pair[], patterns: readonly string[]): Pair[] {
  const matches = patterns.flatMap((pattern) => {
    const glob = new Bun.Glob(pattern);
    const fits = (name: string): boolean => name === pattern || glob.match(name);
    const own = pairs.filter((one) => [one.case, one.cell, `${one.case}/${one.cell}`].some(fits));
    if (own.length > 0) return own;
    const guess = didYouMean(pattern, new Set(pairs.flatMap((pair) => [pair.case, pair.cell])));
    const reason = `--only ${pattern} matches no case, cell or case/cell.`;
    throw invocationError(reason, `${guess}--dry-run lists them all.`);
  });
  const picked = new Set(matches);
  return pairs.filter((pair) => patterns.length === 0 || picked.has(pair));
}

/** Deals the file's attempts out in turn, so that the repeats of a slow pair are spread. */
export function listShardAttempts(position: number, repeat: number, shard: Shard): number[] {
  return Array.from({ length: repeat }, (_, index) => index + 1).filter((attempt) => {
    const turn = shard?.byPair ? position : position * repeat + attempt - 1;
    return !shard || turn % shard.count === shard.index - 1;
  });
}

export async function planMatrix(request: MatrixRequest): Promise<SuitePlan> {
  const { table, outside, shard } = request;
  const matrix = readMatrix(request.file, table, homeDirectory(request.env), request.repeat);
  const pairs = buildPairs(matrix, table, outside);
  const { selected, warnings } = await preflight(pickPairs(pairs, request.only), matrix, request);
  const ready = selected.flatMap((pair) => (pair.blocked ? [] : pair));
  const attempts = ready.flatMap((pair) =>
    listShardAttempts(pair.position, matrix.repeat, shard).map(
      (attempt): Attempt => ({ case: pair.case, cell: pair.cell, attempt, pair }),
    ),
  );
  const uncounted = ready.filter(({ plan }) => !plan.reportsCost);
  const uncountedCells = [...new Set(uncounted.map(({ cell }) => cell))];
  if (request.maxCost !== undefined && uncounted.length > 0) {
    const message = `--max-cost cannot count ${uncountedCells.join(", ")}: no price is known for its model. --max-tokens can, or give it one with the key prices.`;
    warnings.push({ code: "COST_NOT_COUNTED", message });
  }
  return {
    title: matrix.title,
    repeat: matrix.repeat,
    shard,
    known: pairs.map(toPairKey),
    selected,
    attempts: attempts.sort((a, b) => a.attempt - b.attempt),
    hidden: [request.out, ...request.baselines, ...matrix.hidden].sort(),
    uncountedCells,
    warnings: [
      ...outside.warnings.filter(({ code }) => code === "USER_FILE_SKIPPED"),
      ...warnOfUnusedSettings(matrix, request),
      ...warnings,
    ],
  };
}

/** The first few messages of each code, since a fault in [defaults] gives a warning for every case. */
export function summarizeWarnings(warnings: readonly Warning[]): string[] {
  return [...Map.groupBy(warnings, ({ code }) => code)].flatMap(([code, own]) => {
    const rest = own.length - MAX_WARNINGS_OF_A_KIND;
    const shown = own.slice(0, MAX_WARNINGS_OF_A_KIND).map(({ message }) => message);
    if (rest > 0) shown.push(`${rest} more of the kind ${code}. --dry-run --json lists them.`);
    return shown;
  });
}

export function blamePair({ cell, case: task }: PairName, problem: Problem): Problem {
  const reason = `Cell ${cell} cannot run ${task}: ${problem.details?.reason ?? problem.message}`;
  return { ...problem, details: { ...problem.details, reason, cell, case: task } };
}

/** The first problem of each cell that cannot run. */
export function listObstacles({ selected }: SuitePlan): Problem[] {
  const problems = new Map<string, Problem>();
  for (const pair of selected)
    if (pair.blocked) problems.getOrInsert(pair.cell, blamePair(pair, pair.blocked));
  return [...problems.values()];
}
