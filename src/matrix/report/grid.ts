// The figures that every report shows: tallies, the ranking, and the moves since a baseline.

import { invocationError } from "../../contract/errors.ts";
import { listSome } from "../../platform/clip.ts";
import { addSpending, NOTHING_SPENT } from "../budget.ts";
import type { BaselineReport, CellReport, MatrixReport, Tally } from "../formats.ts";
import { noteStep } from "../garbage.ts";
import { toPairKey } from "../names.ts";
import {
  collectResults,
  findPass,
  keepDeciding,
  type OutcomeSummary,
  type PairResults,
  type Results,
} from "./collect.ts";
import type { Column, Marks } from "./statistics.ts";
import * as statistics from "./statistics.ts";

/** By pair key. Only names are matched, since a change is what is being measured. */
type Baseline = ReadonlyMap<string, Marks>;

/** What the results are held to. */
export interface Standards {
  minPassRate?: number;
  baseline?: Baseline;
  /** The name of a cell. */
  reference?: string;
}

/** The fields of the JSON report that `publish` adds. */
type Added = "schema" | "passed" | "cases" | "cells" | "grid" | "files" | "error";

export interface Grid extends Omit<MatrixReport, Added> {
  /** The cells, in the order of the matrix file. */
  columns: Column[];
  /** The cells, with the best first. Under `untilPass` none is, and the order stays. */
  ranking: Column[];
  /** A pair is absent where --only or a shard left it out. */
  rows: { case: string; pairs: (PairResults | undefined)[] }[];
  /** The directory that the report is for, at which its paths start. */
  out: string;
  failures: OutcomeSummary[];
  errors: OutcomeSummary[];
}

export function tallyPairs(pairs: readonly PairResults[]): Tally {
  noteStep();
  const summaries = pairs.flatMap((pair) => pair.summaries);
  const count = (status: OutcomeSummary["status"]): number =>
    summaries.filter((summary) => summary.status === status).length;
  const solved = pairs.filter(findPass).length;
  return {
    passed: count("passed"),
    failed: count("failed"),
    errors: count("error"),
    missing: pairs.reduce((sum, { missing }) => sum + missing.length, 0),
    passRate: statistics.computePassRate(pairs),
    ...(pairs[0]?.untilPass && { solved, unsolved: pairs.length - solved }),
    reruns: statistics.countReruns(pairs) || undefined,
    medianMs: statistics.computeMedian(summaries.flatMap(({ durationMs }) => durationMs ?? [])),
    ...summaries.map(({ spent }) => spent).reduce(addSpending, NOTHING_SPENT),
    uncounted: summaries.filter(({ isUncounted }) => isUncounted).length,
  };
}

/** The set-ups that a cell ran with. Errors are left out: with no answer, they would show no model. */
function listProvenance(pairs: readonly PairResults[]): CellReport["provenance"] {
  const scored = pairs.flatMap(statistics.listScored);
  return [...Map.groupBy(scored, ({ provenance }) => provenance)].map(([provenance, own]) => {
    const times = own.flatMap(({ startedAt }) => startedAt ?? []).sort();
    const [firstAt = "", lastAt = ""] = [times[0], times.at(-1)];
    return { ...provenance, attempts: own.length, firstAt, lastAt };
  });
}

function checkRates(columns: readonly Column[], rate: number): Grid["minPassRate"] {
  const cellsBelow = columns.flatMap(({ cell, passRate }) => ((passRate ?? -1) < rate ? cell : []));
  return { rate, met: cellsBelow.length === 0, cellsBelow };
}

/** Refuses what the results cannot be held to. A run asks before it spends anything. */
export function checkStandards(
  { minPassRate, baseline, reference }: Standards,
  cells: readonly string[],
  untilPass: boolean,
): void {
  const given = Object.entries({ "min-pass-rate": minPassRate, baseline, reference });
  const [flag] = given.find(([, value]) => value !== undefined) ?? [];
  if (untilPass && flag) {
    throw invocationError(
      `--${flag} needs pass rates, and repeats that stop at a pass, by --until-pass, give none.`,
      `Leave out --${flag}, or run the whole matrix without --until-pass, and with no fewer repeats.`,
    );
  }
  if (reference === undefined || cells.includes(reference)) return;
  const action = `Name one of ${listSome([...new Set(cells)])}.`;
  throw invocationError(`--reference ${reference} is not among the cells.`, action);
}

/** Reads `--baseline`. It holds nothing open, so those directories may then be written. */
export function readBaseline(directories: readonly string[]): Baseline {
  using results = collectResults(directories);
  const baseline = new Map(
    results.pairs.map((pair) => [toPairKey(pair), statistics.listMarks(pair)]),
  );
  checkStandards({ baseline }, [], results.untilPass);
  if (statistics.countReruns(results.pairs) === 0) return baseline;
  throw invocationError(
    "--baseline needs fair pass rates, and those results hold failures that were run again.",
    "Leave out --baseline, or name results that --rerun failed has not changed.",
  );
}

/** How each cell does against itself in the baseline, and which pairs moved. The largest moves come first. */
function compareWithBaseline(columns: readonly Column[], baseline: Baseline): BaselineReport {
  const match = (pair: PairResults): [Marks, Marks] => [
    statistics.listMarks(pair),
    baseline.get(toPairKey(pair)) ?? [],
  ];
  const all = columns.flatMap(({ pairs }) => pairs);
  const moves = all.flatMap((pair) => {
    const [now, then] = match(pair);
    if (now.length === 0 || then.length === 0) return [];
    const [before, after] = [statistics.toMarkRate(then), statistics.toMarkRate(now)];
    return { case: pair.case, cell: pair.cell, before, after };
  });
  moves.sort((a, b) => Math.abs(b.after - b.before) - Math.abs(a.after - a.before));
  return {
    compared: moves.length,
    unmatched: all.length - moves.length,
    cells: columns.flatMap(({ cell, pairs }) => {
      const comparison =
        statistics.countReruns(pairs) === 0 && statistics.compareCases(pairs.map(match));
      return comparison ? { cell, ...comparison } : [];
    }),
    regressed: moves.filter(({ before, after }) => after < before),
    improved: moves.filter(({ before, after }) => after > before),
  };
}

function tallyTags(pairs: readonly PairResults[]): Grid["tags"] {
  const tagged = pairs.flatMap((pair) => [...new Set(pair.tags)].map((tag) => ({ tag, pair })));
  const tags = [...Map.groupBy(tagged, ({ tag }) => tag)].map(([tag, members]) => {
    const own = members.map(({ pair }) => pair);
    const cells = [...Map.groupBy(own, ({ cell }) => cell)].map(([cell, some]) => ({
      cell,
      ...tallyPairs(some),
      interval: statistics.computeInterval(some),
    }));
    return { tag, cases: new Set(own.map((pair) => pair.case)).size, cells };
  });
  return tags.sort((a, b) => (a.tag < b.tag ? -1 : 1));
}

/** The reference is looked for in `all`, since --only may have left it out of the results. */
export function buildGrid(
  { title, untilPass, pairs, missingShards }: Results,
  out: string,
  standards: Standards,
  all = pairs,
): Grid {
  // A run may be cut short before it has added the repeats that an earlier one left out.
  const { baseline, minPassRate, reference } = untilPass ? {} : standards;
  const byPair = new Map(pairs.map((pair) => [toPairKey(pair), pair]));
  const k = statistics.chooseK(pairs);
  const columns = [...Map.groupBy(pairs, ({ cell }) => cell)].map(([cell, own]) => ({
    cell,
    ...tallyPairs(own),
    stats: statistics.computeStats(own, k),
    provenance: listProvenance(own),
    pairs: own,
  }));
  if (reference !== undefined) {
    const other = { cell: reference, pairs: all.filter(({ cell }) => cell === reference) };
    for (const column of columns)
      column.stats.versusReference = statistics.compareCells(column, other);
  }
  const summaries = pairs.flatMap((pair) => keepDeciding(pair).summaries);
  return {
    title,
    out,
    untilPass,
    reference,
    columns,
    ranking: untilPass ? columns : statistics.rankCells(columns),
    rows: [...new Set(pairs.map((pair) => pair.case))].map((name) => ({
      case: name,
      pairs: columns.map(({ cell }) => byPair.get(toPairKey({ case: name, cell }))),
    })),
    tags: tallyTags(pairs),
    total: tallyPairs(pairs),
    failures: summaries.filter(({ status }) => status === "failed"),
    errors: summaries.filter(({ status }) => status === "error"),
    missing: pairs.flatMap(({ case: name, cell, missing }) =>
      missing.length > 0 ? { case: name, cell, attempts: missing } : [],
    ),
    missingShards,
    uncountedCells: columns.flatMap(({ cell, uncounted }) => (uncounted > 0 ? cell : [])),
    baseline: baseline && compareWithBaseline(columns, baseline),
    minPassRate: minPassRate === undefined ? undefined : checkRates(columns, minPassRate),
  };
}
