// Estimates over a sample of cases. Repeats of one case are alike, and so count for less than more cases.
import jStat from "jstat";
import type { Interval } from "./report-format.ts";

const TAIL = 0.025;
/** A variance below this is only rounding. */
const NO_VARIANCE = 1e-12;

/** The scored attempts of one case on one cell. */
export interface Trials {
  passed: number;
  attempts: number;
}

export function computeMean(values: readonly number[]): number | null {
  return values.length > 0 ? jStat.mean(values) : null;
}

export function computeMedian(values: readonly number[]): number | null {
  return values.length > 0 ? jStat.median(values) : null;
}

export function toRate({ passed, attempts }: Trials): number {
  return passed / attempts;
}

function findCriticalT(sampleSize: number): number {
  return jStat.studentt.inv(1 - TAIL, sampleSize - 1);
}

/** How many independent attempts would tell as much: at least the cases, at most the attempts. */
function findEffectiveSize(cases: readonly Trials[], rate: number): number {
  const attempts = cases.reduce((sum, one) => sum + one.attempts, 0);
  if (cases.length === 1 || rate === 0 || rate === 1) return cases.length;
  const variance = Math.max(jStat.variance(cases.map(toRate)), NO_VARIANCE);
  const size = Math.min(attempts, (cases.length * rate * (1 - rate)) / variance);
  // The variance is itself only estimated, from the cases.
  return Math.max(
    cases.length,
    size * (findCriticalT(attempts) / findCriticalT(cases.length)) ** 2,
  );
}

/** Korn and Graubard's interval. With one attempt a case, it is that of Clopper and Pearson. */
export function estimateRate(cases: readonly Trials[]): { rate: number; interval: Interval } {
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
export function estimateDifference(differences: readonly number[]): {
  difference: number;
  interval: Interval;
} {
  const sample = [...differences, 1, -1];
  const center = jStat.mean(sample);
  const margin =
    findCriticalT(sample.length) * Math.sqrt(jStat.variance(sample, true) / sample.length);
  const interval = { low: Math.max(-1, center - margin), high: Math.min(1, center + margin) };
  return { difference: jStat.mean(differences), interval };
}

/** The chance that `k` attempts, drawn from `attempts` without replacement, are all among `some`. */
function findChanceOfAll(some: number, attempts: number, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k; drawn++) chance *= Math.max(0, some - drawn) / (attempts - drawn);
  return chance;
}

/** Unbiased, over the cases that have at least `k` attempts. */
export function estimateAtK(
  all: readonly Trials[],
  k: number,
): { cases: number; passAtK: number | null; passHatK: number | null } {
  const cases = all.filter(({ attempts }) => attempts >= k);
  return {
    cases: cases.length,
    passAtK: computeMean(
      cases.map(({ passed, attempts }) => 1 - findChanceOfAll(attempts - passed, attempts, k)),
    ),
    passHatK: computeMean(
      cases.map(({ passed, attempts }) => findChanceOfAll(passed, attempts, k)),
    ),
  };
}
