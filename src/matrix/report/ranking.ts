// Each cell's statistics, and its place among the others. Errors are outside them all.
import type { Mark, Square } from "./collect.ts";
import type { Stats } from "./report-format.ts";
import {
  computeMean,
  computeMedian,
  estimateAtK,
  estimateDifference,
  estimateRate,
  type Trials,
  toRate,
} from "./statistics.ts";

const LARGEST_K = 100;
/** Rates are sums of fractions, so equal ones may differ in their last digits. */
const DIGITS = 12;

function roundRate(rate: number): number {
  return Number(rate.toFixed(DIGITS));
}

export function listScored({ marks }: Square): Mark[] {
  return marks.filter(({ status }) => status !== "error");
}

/** Undefined if no attempt is scored. */
export function countTrials(square: Square): Trials | undefined {
  const scored = listScored(square);
  const passed = scored.filter(({ status }) => status === "passed").length;
  return scored.length > 0 ? { passed, attempts: scored.length } : undefined;
}

/** By name, the cases that have a scored attempt. */
function indexTrials(squares: readonly Square[]): Map<string, Trials> {
  const trials = new Map<string, Trials>();
  for (const square of squares) {
    const own = countTrials(square);
    if (own) trials.set(square.case, own);
  }
  return trials;
}

/** Null unless every attempt has a cost, since part of a sum would flatter the cell. */
function computeCosts(marks: readonly Mark[]): Pick<Stats, "costPerAttempt" | "costPerSolved"> {
  const costs = marks.flatMap(({ spent }) => spent.cost ?? []);
  const mean = costs.length === marks.length ? computeMean(costs) : null;
  const solved = marks.filter(({ status }) => status === "passed").length;
  return {
    costPerAttempt: mean,
    costPerSolved: mean !== null && solved > 0 ? (mean * marks.length) / solved : null,
  };
}

function computeStats(squares: readonly Square[], cases: readonly Trials[], k: number): Stats {
  const scored = squares.map(listScored);
  const marks = scored.flat();
  const estimate = cases.length > 0 ? estimateRate(cases) : undefined;
  const byK = Array.from({ length: k }, (_, index) => ({
    k: index + 1,
    ...estimateAtK(cases, index + 1),
  }));
  return {
    rank: null,
    cases: cases.length,
    attempts: marks.length,
    errors: squares.reduce((sum, square) => sum + square.marks.length, 0) - marks.length,
    passRate: estimate ? roundRate(estimate.rate) : null,
    interval: estimate?.interval ?? null,
    meanScore: computeMean(
      scored.flatMap((own) => computeMean(own.map(({ score }) => score ?? 0)) ?? []),
    ),
    k,
    passAtK: byK.at(-1)?.passAtK ?? null,
    passHatK: byK.at(-1)?.passHatK ?? null,
    byK,
    ...computeCosts(marks),
    medianMs: computeMedian(marks.flatMap(({ durationMs }) => durationMs ?? [])),
    versusBest: null,
  };
}

interface Contestant {
  cell: string;
  trials: Map<string, Trials>;
  stats: Stats;
  /** What it is ranked by. Null with under half as many scored cases as another cell, as when it was stopped. */
  standing: number | null;
}

function compareWithBest({ trials }: Contestant, best: Contestant): Stats["versusBest"] {
  const differences = [...trials].flatMap(([name, own]) => {
    const rival = best.trials.get(name);
    return rival ? toRate(own) - toRate(rival) : [];
  });
  if (differences.length === 0) return null;
  const { difference, interval } = estimateDifference(differences);
  const withinNoise = interval.low <= 0 && interval.high >= 0;
  return {
    cell: best.cell,
    cases: differences.length,
    difference: roundRate(difference),
    interval,
    withinNoise,
  };
}

/** By pass rate. Equal rates share a rank, and are listed by score and then by cost. */
function compareCells(one: Contestant, other: Contestant): number {
  const [a, b] = [one.stats, other.stats];
  return (
    (other.standing ?? -1) - (one.standing ?? -1) ||
    roundRate((b.meanScore ?? 0) - (a.meanScore ?? 0)) ||
    (a.costPerAttempt ?? Number.MAX_VALUE) - (b.costPerAttempt ?? Number.MAX_VALUE)
  );
}

/** The best comes first. */
export function rankCells<Cell extends { cell: string; squares: Square[] }>(
  cells: readonly Cell[],
): (Cell & { stats: Stats })[] {
  const counted = cells.map((own) => ({ own, cell: own.cell, trials: indexTrials(own.squares) }));
  const most = counted
    .flatMap(({ trials }) => [...trials.values()])
    .reduce((k, { attempts }) => Math.max(k, attempts), 1);
  const k = Math.min(most, LARGEST_K);
  const mostCases = counted.reduce((count, { trials }) => Math.max(count, trials.size), 0);
  const ranked = counted
    .map((one) => {
      const stats = computeStats(one.own.squares, [...one.trials.values()], k);
      return { ...one, stats, standing: 2 * stats.cases < mostCases ? null : stats.passRate };
    })
    .sort(compareCells);
  return ranked.map((one) => {
    const [best = one] = ranked;
    const { standing } = one;
    const rank =
      standing === null ? null : 1 + ranked.findIndex((other) => other.standing === standing);
    return {
      ...one.own,
      stats: { ...one.stats, rank, versusBest: one === best ? null : compareWithBest(one, best) },
    };
  });
}
