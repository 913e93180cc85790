// The figures that every report shows.
import { noteStep } from "../../platform/young-garbage.ts";
import { addSpending, NOTHING_SPENT } from "../budget.ts";
import { toPairKey } from "../names.ts";
import { type Baseline, compareWithBaseline } from "./baseline.ts";
import type { Mark, Results, Square } from "./collect.ts";
import { listScored, rankCells } from "./ranking.ts";
import type { CellReport, MatrixReport, Stats, Tally } from "./report-format.ts";
import { computeMedian } from "./statistics.ts";

/** What the results are held to. */
export interface Standards {
  minPassRate?: number;
  baseline?: Baseline;
}

export interface Column extends Pick<CellReport, "cell" | "provenance"> {
  squares: Square[];
  tally: Tally;
  stats: Stats;
}

export interface Placed {
  square: Square;
  mark: Mark;
}

export interface Grid extends Pick<MatrixReport, "baseline" | "minPassRate"> {
  title: string;
  /** In the order of the file. */
  columns: Column[];
  /** The same, with the best first. */
  ranking: Column[];
  /** A square is absent where --only or a shard left that pair out. */
  rows: { case: string; squares: (Square | undefined)[] }[];
  total: Tally;
  failures: Placed[];
  errors: Placed[];
  /** The squares that lack an outcome. */
  gaps: Square[];
  missingShards: string[];
  uncountedCells: string[];
}

export function tallySquares(squares: readonly Square[]): Tally {
  noteStep();
  const marks = squares.flatMap((square) => square.marks);
  const passed = marks.filter(({ status }) => status === "passed").length;
  return {
    passed,
    failed: marks.length - passed,
    errors: marks.filter(({ status }) => status === "error").length,
    missing: squares.reduce((sum, { missing }) => sum + missing.length, 0),
    passRate: marks.length > 0 ? passed / marks.length : null,
    medianMs: computeMedian(marks.flatMap(({ durationMs }) => durationMs ?? [])),
    ...marks.map(({ spent }) => spent).reduce(addSpending, NOTHING_SPENT),
  };
}

/** An error had no answer, and so would seem to be a set-up with no model. */
function listProvenance(squares: readonly Square[]): CellReport["provenance"] {
  const scored = squares.flatMap(listScored);
  return [...Map.groupBy(scored, ({ provenance }) => provenance)].map(([provenance, own]) => {
    const times = own.flatMap(({ startedAt }) => startedAt ?? []).sort();
    return {
      ...provenance,
      attempts: own.length,
      firstAt: times[0] ?? "",
      lastAt: times.at(-1) ?? "",
    };
  });
}

function listMarks(squares: readonly Square[], status: Mark["status"]): Placed[] {
  return squares.flatMap((square) =>
    square.marks.flatMap((mark) => (mark.status === status ? { square, mark } : [])),
  );
}

function checkRates(columns: readonly Column[], rate: number): Grid["minPassRate"] {
  const cellsBelow = columns.flatMap(({ cell, stats }) =>
    (stats.passRate ?? -1) < rate ? cell : [],
  );
  return { rate, met: cellsBelow.length === 0, cellsBelow };
}

export function buildGrid(
  { title, squares, missingShards }: Results,
  { baseline, minPassRate }: Standards,
): Grid {
  const byPair = new Map(squares.map((square) => [toPairKey(square), square]));
  const cells = [...Map.groupBy(squares, ({ cell }) => cell)].map(([cell, own], place) => ({
    cell,
    place,
    squares: own,
    tally: tallySquares(own),
    provenance: listProvenance(own),
  }));
  const ranking = rankCells(cells);
  const columns = ranking.toSorted((a, b) => a.place - b.place);
  const uncounted = squares.filter((square) =>
    listScored(square).some(({ spent }) => spent.cost === null),
  );
  return {
    title,
    columns,
    ranking,
    rows: [...new Set(squares.map((square) => square.case))].map((name) => ({
      case: name,
      squares: columns.map(({ cell }) => byPair.get(toPairKey({ case: name, cell }))),
    })),
    total: tallySquares(squares),
    failures: listMarks(squares, "failed"),
    errors: listMarks(squares, "error"),
    gaps: squares.filter(({ missing }) => missing.length > 0),
    missingShards,
    uncountedCells: [...new Set(uncounted.map(({ cell }) => cell))],
    baseline: baseline && compareWithBaseline(squares, baseline),
    minPassRate: minPassRate === undefined ? undefined : checkRates(columns, minPassRate),
  };
}
