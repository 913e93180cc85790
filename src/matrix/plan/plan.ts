// From a matrix file and the command's options to the attempts that the command is to complete.
import type { Problem, Warning } from "../../contract/result.ts";
import type { Settings, SettingsTable } from "../../contract/setting.ts";
import { homeDirectory } from "../../platform/environment.ts";
import type { Attempt } from "../attempt/work-site.ts";
import type { Caps } from "../budget.ts";
import type { Outcome, Shard } from "../formats.ts";
import { type PairName, toPairKey } from "../names.ts";
import { readMatrix } from "../suite/matrix-file.ts";
import { buildPairs, listShardAttempts, pickPairs, warnOfUnusedSettings } from "./pairs.ts";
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

function warnOfUncountedCost({ maxCost }: Caps, uncounted: readonly string[]): Warning[] {
  if (maxCost === undefined || uncounted.length === 0) return [];
  const message = `--max-cost cannot count ${uncounted.join(", ")}: no price is known for its model. --max-tokens can, or give it one with the key prices.`;
  return [{ code: "COST_NOT_COUNTED", message }];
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
      ...warnOfUnusedSettings(matrix, table, request.env),
      ...warnings,
      ...warnOfUncountedCost(request, uncountedCells),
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
  for (const pair of selected) {
    if (pair.blocked && !problems.has(pair.cell))
      problems.set(pair.cell, blamePair(pair, pair.blocked));
  }
  return [...problems.values()];
}
