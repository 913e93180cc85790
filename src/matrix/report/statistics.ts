// Each cell's statistics, and its place among the others. Errors are outside them all.
// The cases are the sample: repeats of one case are alike, and so count for less than more cases.
import jStat from "jstat";
import type { CellReport, Comparison, Interval, Stats } from "../formats.ts";
import type { OutcomeSummary, PairResults } from "./collect.ts";

const TAIL = 0.025;
/** A variance below this is only rounding. */
const NO_VARIANCE = 1e-12;
const LARGEST_K = 100;
/** Rates are sums of fractions, so equal ones may differ in their last digits. */
const DIGITS = 12;
/** The logarithms of jStat are good for about this many digits. */
const P_DIGITS = 8;

/** Whether each scored attempt of one case on one cell passed, in order. */
export type Marks = readonly boolean[];

/** A cell's figures, and the pairs that they come from. */
export interface Column extends CellReport {
  pairs: PairResults[];
}

/** Only failures get such a second chance, so pairs with one have no fair comparison. */
export function countReruns(pairs: readonly PairResults[]): number {
  return pairs.flatMap(({ summaries }) => summaries.filter(({ rerun }) => rerun)).length;
}

function computeMean(values: readonly number[]): number | null {
  return values.length > 0 ? jStat.mean(values) : null;
}

export function computeMedian(values: readonly number[]): number | null {
  return values.length > 0 ? jStat.median(values) : null;
}

function countPasses(marks: Marks, among = marks.length): number {
  return marks.slice(0, among).filter(Boolean).length;
}

function toRate(marks: Marks): number {
  return countPasses(marks) / marks.length;
}

function roundRate(rate: number): number {
  return Number(rate.toFixed(DIGITS));
}

export function toMarkRate(marks: Marks): number {
  return roundRate(toRate(marks));
}

function findCriticalT(sampleSize: number): number {
  return jStat.studentt.inv(1 - TAIL, sampleSize - 1);
}

/** How many independent attempts would tell as much: at least the cases, at most the attempts. */
function findEffectiveSize(cases: readonly Marks[], rate: number): number {
  const attempts = cases.reduce((sum, one) => sum + one.length, 0);
  if (cases.length === 1 || rate === 0 || rate === 1) return cases.length;
  const variance = Math.max(jStat.variance(cases.map(toRate)), NO_VARIANCE);
  const size = Math.min(attempts, (cases.length * rate * (1 - rate)) / variance);
  // The variance is itself only estimated, from the cases.
  const discount = (findCriticalT(attempts) / findCriticalT(cases.length)) ** 2;
  return Math.max(cases.length, size * discount);
}

/** Korn and Graubard's interval. With one attempt a case, it is that of Clopper and Pearson. */
export function estimateRate(cases: readonly Marks[]): { rate: number; interval: Interval } {
  const rate = jStat.mean(cases.map(toRate));
  const size = findEffectiveSize(cases, rate);
  const [passes, failures] = [size * rate, size * (1 - rate)];
  const low = rate === 0 ? 0 : jStat.beta.inv(TAIL, passes, failures + 1);
  const high = rate === 1 ? 1 : jStat.beta.inv(1 - TAIL, passes + 1, failures);
  return { rate, interval: { low, high } };
}

/**
 * A t interval on the cases' differences, with one made-up case won by each side, as Bonett and Price
 * add. Without those, three cases that all differ alike would give an interval of no width.
 */
export function estimateDifference(differences: readonly number[]): Interval {
  const sample = [...differences, 1, -1];
  const center = jStat.mean(sample);
  const margin =
    findCriticalT(sample.length) * Math.sqrt(jStat.variance(sample, true) / sample.length);
  return { low: Math.max(-1, center - margin), high: Math.min(1, center + margin) };
}

/** The exact two-sided sign test: the chance of a split at least as uneven, if each case were a fair coin. */
export function testSigns(wins: number, losses: number): number {
  const tosses = wins + losses;
  let tail = 0;
  for (let heads = 0; heads <= Math.min(wins, losses); heads++)
    tail += Math.exp(jStat.combinationln(tosses, heads) - tosses * Math.LN2);
  return Math.min(1, Number((2 * tail).toPrecision(P_DIGITS)));
}

/**
 * Null if no case is scored on both sides. A case is won or lost on as many attempts as both have:
 * of two equally good sides, the one with fewer attempts would have a full score more often.
 */
export function compareCases(all: readonly (readonly [Marks, Marks])[]): Comparison | null {
  const cases = all.filter(([own, other]) => own.length > 0 && other.length > 0);
  if (cases.length === 0) return null;
  const leads = cases.map(
    ([own, other]) => countPasses(own, other.length) - countPasses(other, own.length),
  );
  const wins = leads.filter((lead) => lead > 0).length;
  const losses = leads.filter((lead) => lead < 0).length;
  const pValue = testSigns(wins, losses);
  const differences = cases.map(([own, other]) => toMarkRate(own) - toMarkRate(other));
  return {
    cases: cases.length,
    wins,
    losses,
    ties: cases.length - wins - losses,
    pValue,
    withinNoise: pValue > 2 * TAIL,
    difference: roundRate(jStat.mean(differences)),
    interval: estimateDifference(differences),
  };
}

/** The chance that `k` of the marks, drawn without replacement, are all this `mark`. */
function findChanceOfAll(mark: boolean, marks: Marks, k: number): number {
  const some = marks.filter((one) => one === mark).length;
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++)
    chance *= Math.max(0, some - drawn) / (marks.length - drawn);
  return chance;
}

/** Unbiased estimates of pass@k and pass^k, over the cases that have at least `k` attempts. */
export function estimateAtK(all: readonly Marks[], k: number): Stats["byK"][number] {
  const cases = all.filter(({ length }) => length >= k);
  const passAtK = computeMean(cases.map((marks) => 1 - findChanceOfAll(false, marks, k)));
  const passHatK = computeMean(cases.map((marks) => findChanceOfAll(true, marks, k)));
  return { k, cases: cases.length, passAtK, passHatK };
}

export function listScored({ summaries }: PairResults): OutcomeSummary[] {
  return summaries.filter(({ status }) => status !== "error");
}

/** Attempts that stop at a pass, or that nothing scores, give none, since they would flatter every rate. */
export function listMarks(pair: PairResults | undefined): Marks {
  if (!pair || pair.scored === false || pair.untilPass) return [];
  return listScored(pair).map(({ status }) => status === "passed");
}

function listMarked(pairs: readonly PairResults[]): Marks[] {
  return pairs.map(listMarks).filter(({ length }) => length > 0);
}

export function computeInterval(pairs: readonly PairResults[]): Interval | null {
  const cases = listMarked(pairs);
  return cases.length > 0 ? estimateRate(cases).interval : null;
}

/** Every pair of case and cell weighs the same. Null if no attempt is scored. */
export function computePassRate(pairs: readonly PairResults[]): number | null {
  const rate = computeMean(listMarked(pairs).map(toRate));
  return rate === null ? null : roundRate(rate);
}

/** The `k` of pass@k for a whole matrix: the most scored attempts that any pair has. */
export function chooseK(pairs: readonly PairResults[]): number {
  const most = pairs.reduce((k, pair) => Math.max(k, listMarks(pair).length), 1);
  return Math.min(most, LARGEST_K);
}

/** The statistics of one cell. `rankCells` fills in those that depend on the other cells. */
export function computeStats(pairs: readonly PairResults[], k: number): Stats {
  const cases = listMarked(pairs);
  const scorable = pairs.filter((pair) => pair.scored !== false);
  const scored = scorable.map(listScored).filter(({ length }) => length > 0);
  const summaries = scored.flat();
  const solved = summaries.filter(({ status }) => status === "passed").length;
  // A cell has a cost only if all of it is known, since part of a sum would flatter it.
  const isCounted = summaries.every(({ isUncounted }) => !isUncounted);
  const cost = isCounted ? computeMean(summaries.map(({ spent }) => spent.cost ?? 0)) : null;
  const scores = scored.map((own) => jStat.mean(own.map(({ score }) => score ?? 0)));
  const byK =
    cases.length > 0 ? Array.from({ length: k }, (_, at) => estimateAtK(cases, at + 1)) : [];
  return {
    rank: null,
    cases: scored.length,
    attempts: summaries.length,
    errors: pairs.reduce((sum, pair) => sum + pair.summaries.length - listScored(pair).length, 0),
    passRate: computePassRate(pairs),
    interval: computeInterval(pairs),
    meanScore: cases.length > 0 ? jStat.mean(scores) : null,
    k,
    passAtK: byK.at(-1)?.passAtK ?? null,
    passHatK: byK.at(-1)?.passHatK ?? null,
    byK,
    costPerAttempt: cost,
    costPerSolved: cost !== null && solved > 0 ? (cost * summaries.length) / solved : null,
    medianMs: computeMedian(summaries.flatMap(({ durationMs }) => durationMs ?? [])),
    versusBest: null,
  };
}

/** Null for the cell itself. */
export function compareCells(
  own: Column,
  other: Pick<Column, "cell" | "pairs"> | undefined,
): Stats["versusBest"] {
  if (!other || own.cell === other.cell) return null;
  if (countReruns(own.pairs) + countReruns(other.pairs) > 0) return null;
  const rivals = new Map(other.pairs.map((pair) => [pair.case, pair]));
  const comparison = compareCases(
    own.pairs.map((pair) => [listMarks(pair), listMarks(rivals.get(pair.case))]),
  );
  return comparison && { cell: other.cell, ...comparison };
}

/** Gives each cell its `rank` and `versusBest`, and returns them with the best first. */
export function rankCells(columns: readonly Column[]): Column[] {
  const mostCases = columns.reduce((most, { stats }) => Math.max(most, stats.cases), 0);
  // A cell with under half as many scored cases as another has no rank.
  const toRankedRate = ({ cases, passRate }: Stats): number | null =>
    2 * cases < mostCases ? null : passRate;
  // Equal rates share a rank, and are listed by score and then by cost.
  const ranked = columns.toSorted(
    ({ stats: a }, { stats: b }) =>
      (toRankedRate(b) ?? -1) - (toRankedRate(a) ?? -1) ||
      roundRate((b.meanScore ?? 0) - (a.meanScore ?? 0)) ||
      (a.costPerAttempt ?? Number.MAX_VALUE) - (b.costPerAttempt ?? Number.MAX_VALUE),
  );
  for (const column of ranked) {
    const { stats } = column;
    const rate = toRankedRate(stats);
    if (rate !== null) stats.rank = 1 + ranked.findIndex((one) => toRankedRate(one.stats) === rate);
    stats.versusBest = compareCells(column, ranked[0]);
  }
  return ranked;
}
