// The columns of the ranking and the words under it, which the terminal, the summary and the page share.
import { formatDollars, formatSeconds, pluralize } from "../../output/text.ts";
import type { Column, Grid } from "./grid.ts";
import type { Stats } from "./report-format.ts";
import { formatPercent, nameCells } from "./wording.ts";

export interface Measure {
  heading: string;
  /** What it sorts by. */
  value(stats: Stats): number | null;
  show(stats: Stats): string;
}

function measure(
  heading: string,
  value: Measure["value"],
  format: (value: number) => string,
): Measure {
  const show = (stats: Stats): string => {
    const figure = value(stats);
    return figure === null ? "-" : format(figure);
  };
  return { heading, value, show };
}

function formatPoints(difference: number): string {
  return `${difference > 0 ? "+" : ""}${(100 * difference).toFixed(1)}`;
}

export function describeInterval({ interval }: Stats): string {
  return interval
    ? `${(100 * interval.low).toFixed(1)} to ${(100 * interval.high).toFixed(1)}`
    : "-";
}

function describeDifference({ versusBest }: Stats): string {
  if (!versusBest) return "-";
  const { difference, interval, withinNoise } = versusBest;
  return `${formatPoints(difference)} (${formatPoints(interval.low)} to ${formatPoints(interval.high)})${withinNoise ? " noise" : ""}`;
}

export const PASS_RATE = measure(
  "Pass rate",
  ({ passRate }) => passRate,
  (rate) => formatPercent(rate, 1),
);
export const INTERVAL: Measure = {
  heading: "95% interval",
  value: ({ interval }) => interval?.low ?? null,
  show: describeInterval,
};
export const VERSUS_BEST: Measure = {
  heading: "Points from best",
  value: ({ versusBest, rank }) => versusBest?.difference ?? (rank === 1 ? 0 : null),
  show: describeDifference,
};

export function listMeasures({ ranking }: Grid): Measure[] {
  const k = ranking[0]?.stats.k ?? 1;
  return [
    PASS_RATE,
    INTERVAL,
    measure(
      "Score",
      ({ meanScore }) => meanScore,
      (score) => score.toFixed(2),
    ),
    measure(`pass@${k}`, ({ passAtK }) => passAtK, formatPercent),
    measure(`pass^${k}`, ({ passHatK }) => passHatK, formatPercent),
    measure("Errors", ({ errors }) => errors, String),
    measure("Cost/solved", ({ costPerSolved }) => costPerSolved, formatDollars),
    measure("Median", ({ medianMs }) => medianMs, formatSeconds),
    VERSUS_BEST,
  ];
}

/** The headings, and then a row for each cell. */
export function tabulateRanking(grid: Grid): string[][] {
  const measures = listMeasures(grid);
  return [
    ["#", "Cell", ...measures.map(({ heading }) => heading)],
    ...grid.ranking.map(({ cell, stats }) => [
      String(stats.rank ?? "-"),
      cell,
      ...measures.map(({ show }) => show(stats)),
    ]),
  ];
}

/** What the paired differences amount to. Empty unless two cells can be compared. */
export function describeRanking({ ranking: [best, ...others] }: Grid): string {
  const name = (isMeant: (versus: NonNullable<Stats["versusBest"]>) => boolean): Column[] =>
    others.filter(({ stats: { versusBest } }) => versusBest && isMeant(versusBest));
  const groups: [Column[], string][] = [
    [name(({ interval }) => interval.high < 0), "is ahead of $ by more than noise"],
    [
      name(({ withinNoise }) => withinNoise),
      "cannot be told apart from $: the difference is within noise",
    ],
    [name(({ interval }) => interval.low > 0), "is behind $ on the cases that both have"],
  ];
  const sentences = groups
    .filter(([own]) => own.length > 0)
    .map(([own, words]) =>
      words.replace("$", () =>
        own.length > 2 && own.length === others.length
          ? "the others"
          : nameCells(own.map(({ cell }) => cell)),
      ),
    );
  if (!best || sentences.length === 0) return "";
  return `On ${pluralize(best.stats.cases, "case")}, ${best.cell} ${sentences.join(". It ")}.`;
}
