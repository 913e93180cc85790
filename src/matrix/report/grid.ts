// The figures that every report shows.
import { addSpending, NOTHING_SPENT } from "../budget.ts";
import type { Tally } from "../formats.ts";
import { toPairKey } from "../names.ts";
import type { Mark, Results, Square } from "./collect.ts";

export interface Column {
  cell: string;
  squares: Square[];
  tally: Tally;
}

export interface Grid {
  title: string;
  columns: Column[];
  /** A square is absent where --only or a shard left that pair out. */
  rows: { case: string; squares: (Square | undefined)[] }[];
  total: Tally;
  failures: { square: Square; mark: Mark }[];
  /** The squares that lack an outcome. */
  gaps: Square[];
  missingShards: string[];
  uncountedCells: string[];
}

export function computeMedian(values: readonly number[]): number | null {
  const sorted = values.toSorted((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return low === undefined || high === undefined ? null : (low + high) / 2;
}

export function tallySquares(squares: readonly Square[]): Tally {
  const marks = squares.flatMap((square) => square.marks);
  const passed = marks.filter((mark) => mark.passed).length;
  return {
    passed,
    failed: marks.length - passed,
    missing: squares.reduce((sum, { missing }) => sum + missing.length, 0),
    passRate: marks.length > 0 ? passed / marks.length : null,
    medianMs: computeMedian(marks.flatMap(({ durationMs }) => durationMs ?? [])),
    ...marks.map(({ spent }) => spent).reduce(addSpending, NOTHING_SPENT),
  };
}

export function buildGrid({ title, squares, missingShards }: Results): Grid {
  const byPair = new Map(squares.map((square) => [toPairKey(square), square]));
  const columns = [...Map.groupBy(squares, ({ cell }) => cell)].map(([cell, own]) => ({
    cell,
    squares: own,
    tally: tallySquares(own),
  }));
  const uncounted = squares.filter(({ marks }) => marks.some(({ spent }) => spent.cost === null));
  return {
    title,
    columns,
    rows: [...new Set(squares.map((square) => square.case))].map((name) => ({
      case: name,
      squares: columns.map(({ cell }) => byPair.get(toPairKey({ case: name, cell }))),
    })),
    total: tallySquares(squares),
    failures: squares.flatMap((square) =>
      square.marks.flatMap((mark) => (mark.passed ? [] : { square, mark })),
    ),
    gaps: squares.filter(({ missing }) => missing.length > 0),
    missingShards,
    uncountedCells: [...new Set(uncounted.map(({ cell }) => cell))],
  };
}
