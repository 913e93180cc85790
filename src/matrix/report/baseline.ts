// `--baseline`: which cases do better or worse on a cell than they did in another run.
import { toPairKey } from "../names.ts";
import { collectResults, openResults, type Square } from "./collect.ts";
import { countTrials } from "./ranking.ts";
import type { BaselineReport } from "./report-format.ts";
import { toRate } from "./statistics.ts";

/** Pass rates, by pair key. Only names are matched, since a change is what is being measured. */
export type Baseline = ReadonlyMap<string, number>;

function findRate(square: Square): number | undefined {
  const trials = countTrials(square);
  return trials && toRate(trials);
}

/** It holds nothing open, so the directories may then be written. */
export function readBaseline(directories: readonly string[]): Baseline {
  using results = collectResults(openResults(directories));
  const rates = new Map<string, number>();
  for (const square of results.squares) {
    const rate = findRate(square);
    if (rate !== undefined) rates.set(toPairKey(square), rate);
  }
  return rates;
}

/** The largest moves come first. */
export function compareWithBaseline(
  squares: readonly Square[],
  baseline: Baseline,
): BaselineReport {
  const pairs = squares
    .flatMap((square) => {
      const [before, after] = [baseline.get(toPairKey(square)), findRate(square)];
      return before === undefined || after === undefined
        ? []
        : { case: square.case, cell: square.cell, before, after };
    })
    .sort((a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before));
  return {
    compared: pairs.length,
    unmatched: squares.length - pairs.length,
    regressed: pairs.filter(({ before, after }) => after < before),
    improved: pairs.filter(({ before, after }) => after > before),
  };
}
