// From a matrix file and the command's options to the attempts that are still to run.
import type { Problem, Warning } from "../../contract/result.ts";
import type { Settings, SettingsTable } from "../../contract/setting.ts";
import { homeDirectory } from "../../platform/user-directories.ts";
import { noteStep } from "../../platform/young-garbage.ts";
import type { Attempt } from "../attempt/context.ts";
import type { Caps } from "../budget.ts";
import { readManifest } from "../directory.ts";
import { MANIFEST_FORMAT, type Manifest, type PairRecord, type Shard } from "../formats.ts";
import { toAttemptKey, toPairKey } from "../names.ts";
import { readMatrix } from "../suite/matrix-file.ts";
import { buildPairs, listShardAttempts, pickPairs, warnOfUnusedSettings } from "./pairs.ts";
import { type BlockedPair, preflight, type ReadyPair, type Surroundings } from "./preflight.ts";
import { type Fate, type Review, reviewOutcomes } from "./reuse.ts";

const MAX_WARNINGS_OF_A_KIND = 8;

export interface MatrixRequest extends Surroundings, Caps {
  file: string;
  table: SettingsTable;
  /** What flags, variables and the user's config file say. */
  outside: Settings;
  only: readonly string[];
  shard: Shard;
  fresh: boolean;
  /** Outranks that of the file. */
  repeat: number | undefined;
  /** The directories of --baseline, which hold answers too. */
  baselines: readonly string[];
}

export interface SuitePlan {
  title: string;
  repeat: number;
  shard: Shard;
  /** The keys of all pairs in the file, selected or not, in order. */
  known: string[];
  selected: (ReadyPair | BlockedPair)[];
  /** This shard's attempts, ordered so that a matrix that stops early has tried every pair. */
  attempts: Attempt[];
  /** What a sandbox must not show: results, and hidden tests. The outer come first. */
  hidden: string[];
  uncountedCells: string[];
  warnings: Warning[];
}

function listReadyPairs({ selected }: Pick<SuitePlan, "selected">): ReadyPair[] {
  return selected.flatMap((pair) => (pair.blocked ? [] : pair));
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
  const ready = listReadyPairs({ selected });
  const attempts = ready.flatMap((pair) =>
    listShardAttempts(pair.position, matrix.repeat, shard).map(
      (attempt): Attempt => ({ case: pair.case, cell: pair.cell, attempt, pair }),
    ),
  );
  const uncountedCells = [
    ...new Set(ready.flatMap((pair) => (pair.plan.reportsCost ? [] : pair.cell))),
  ];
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

/** The first few of each kind, since a fault in [defaults] is one of every case. */
export function summarizeWarnings(warnings: readonly Warning[]): string[] {
  return [...Map.groupBy(warnings, ({ code }) => code)].flatMap(([code, own]) => {
    const rest = own.length - MAX_WARNINGS_OF_A_KIND;
    const shown = own.slice(0, MAX_WARNINGS_OF_A_KIND).map(({ message }) => message);
    return rest > 0
      ? [...shown, `${rest} more of the kind ${code}. --dry-run --json lists them.`]
      : shown;
  });
}

export function blamePair(
  { cell, case: task }: Pick<PairRecord, "cell" | "case">,
  problem: Problem,
): Problem {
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

export interface Resumption extends Review {
  manifest: Manifest;
  /** The keys of the plan's attempts. */
  wanted: Set<string>;
  /** The fates of those among them that need no run. */
  reused: Fate[];
  rescored: Fate[];
}

export function indexPairs(records: readonly PairRecord[]): Map<string, PairRecord> {
  return new Map(records.map((record) => [toPairKey(record), record]));
}

/** Finds which outcomes in the results directory the plan can reuse. It writes nothing. */
export function planResumption(plan: SuitePlan, { out, fresh }: MatrixRequest): Resumption {
  // A pair that --only passes over keeps its outcomes, until a command looks at it again.
  const earlier = indexPairs(readManifest(out)?.pairs ?? []);
  const latest = new Map(earlier);
  for (const {
    record,
    plan: { kernel },
  } of listReadyPairs(plan)) {
    const key = toPairKey(record);
    // An outage of the library is no change, and must not have every outcome paid for again.
    const isOutage =
      kernel.warning?.code === "LIBRARY_UNAVAILABLE" &&
      latest.get(key)?.fingerprintWithoutLibrary === record.fingerprint;
    if (!isOutage) latest.set(key, record);
  }
  const pairs = plan.known.flatMap((key) => latest.get(key) ?? []);
  const { title, repeat, shard } = plan;
  const wanted = new Set(plan.attempts.map(toAttemptKey));
  const review = reviewOutcomes(out, { pairs: indexPairs(pairs), earlier, wanted, fresh });
  const fates = [...wanted].flatMap((key) => {
    noteStep();
    return review.fates.get(key) ?? [];
  });
  return {
    ...review,
    manifest: { schema: MANIFEST_FORMAT, title, repeat, shard, pairs },
    wanted,
    reused: fates.filter(({ action }) => action === "reuse"),
    rescored: fates.filter(({ action }) => action === "score"),
  };
}
