// The phrases and the columns that the terminal, the summary and the page share.
import { formatDollars, formatSeconds, pluralize } from "../../output/text.ts";
import type { Tone } from "../../report/timeline.ts";
import {
  describeSpending,
  findFailedOutput,
  listFirst,
  listPresent,
} from "../../report/wording.ts";
import type { BaselineReport, Comparison, Stats, StoredOutcome, Tally } from "../formats.ts";
import { labelPair } from "../names.ts";
import type { PairResults } from "./collect.ts";
import type { Grid } from "./grid.ts";
import type { Column } from "./statistics.ts";

const MAX_LISTED_NUMBERS = 10;
const MAX_NAMED_CELLS = 8;

/** Rounded to 100% only if all passed, and to 0% only if none did. */
function formatPercent(rate: number | null, decimals = 0): string {
  if (rate === null) return "-";
  const step = 10 ** -decimals;
  const percent = Math.min(Math.max(100 * rate, rate > 0 ? step : 0), rate < 1 ? 100 - step : 100);
  return `${percent.toFixed(decimals)}%`;
}

export function describeCount({ passed, failed, errors, missing, solved }: Tally): string {
  const scored =
    solved === undefined ? `${passed}/${passed + failed}` : pluralize(passed + failed, "attempt");
  return listPresent(
    passed + failed > 0 && scored,
    errors > 0 && pluralize(errors, "error"),
    missing > 0 && `${missing} missing`,
  ).join(", ");
}

/** The pass rate, or what is solved where repeats stop at a pass. */
export function describeResult({ passRate, solved, unsolved = 0 }: Tally): string {
  if (solved === undefined) return formatPercent(passRate);
  if (solved + unsolved > 1) return `${solved} of ${solved + unsolved} solved`;
  return solved ? "solved" : "unsolved";
}

export function describeRate(tally: Tally): string {
  const result = describeResult(tally);
  return result === "-" ? describeCount(tally) : `${result} (${describeCount(tally)})`;
}

export function describeEffort(tally: Tally): string[] {
  const time = tally.medianMs !== null && formatSeconds(tally.medianMs);
  return listPresent(time, ...describeSpending(tally));
}

export function describeSetup(pairs: readonly PairResults[]): string {
  const setups = pairs.map(({ harness, model }) => listPresent(harness, model).join(" · "));
  return [...new Set(setups)].join(", ");
}

export function classifyTally({ passed, failed, errors, missing, unsolved }: Tally): Tone {
  if (unsolved === 0) return "pass";
  if (failed > 0) return passed > 0 ? "mixed" : "fail";
  return missing + errors > 0 ? "open" : "pass";
}

export function summarize({ total, columns }: Grid): string {
  const { passed, failed, errors, missing, solved, unsolved = 0 } = total;
  const noun = columns.length > 1 ? "pair" : "case";
  return listPresent(
    solved === undefined
      ? `${passed} of ${pluralize(passed + failed + errors + missing, "attempt")} passed`
      : `${solved} of ${pluralize(solved + unsolved, noun)} solved in ${pluralize(passed + failed + errors, "attempt")}`,
    failed > 0 && `${failed} failed`,
    errors > 0 && pluralize(errors, "error"),
    missing > 0 && `${missing} missing`,
  ).join(", ");
}

export function describeMissing({ missing, missingShards }: Grid, most: number): string[] {
  const shards = listFirst(missingShards, MAX_LISTED_NUMBERS, String).join(", ");
  const pairs = listFirst(missing, most, (pair) => {
    const attempts = listFirst(pair.attempts, MAX_LISTED_NUMBERS, (attempt) => `#${attempt}`);
    return `${labelPair(pair)} ${attempts.join(", ")}`;
  });
  return shards ? [`shard ${shards}`, ...pairs] : pairs;
}

export function nameCells(cells: readonly string[]): string {
  return listFirst(cells, MAX_NAMED_CELLS, String).join(", ");
}

function describeGate({ minPassRate, total }: Grid): string | undefined {
  if (!minPassRate) return undefined;
  const { rate, met, cellsBelow } = minPassRate;
  if (!met) return `Below --min-pass-rate ${rate}: ${nameCells(cellsBelow)}.`;
  const reached = `Every cell reaches --min-pass-rate ${rate}`;
  if (total.errors + total.missing === 0) return `${reached}.`;
  return `${reached} so far, but it forgives no error and no missing attempt.`;
}

function describeSigns({ wins, losses, ties, pValue }: Comparison): string {
  const chance = pValue < 0.001 ? "p<0.001" : `p=${Number(pValue.toFixed(3))}`;
  return `${wins} won, ${losses} lost, ${ties} tied, ${chance}`;
}

/** A sentence for each cell, in which the test chooses the words. */
export function describeBaseline({ baseline }: Grid): string[] {
  if (!baseline) return [];
  const { compared, unmatched, cells } = baseline;
  if (compared === 0)
    return ["The baseline has no scored case on a cell of the same name, so nothing is compared."];
  const sentences = cells.map((own) => {
    const move = own.wins > own.losses ? "has improved since" : "has regressed since";
    return `${own.cell} ${own.withinNoise ? "is within noise of" : move} the baseline: of ${pluralize(own.cases, "case")}, ${describeSigns(own)}.`;
  });
  const rest = `${pluralize(unmatched, "pair")} of case and cell cannot be compared with the baseline.`;
  return unmatched > 0 ? [...sentences, rest] : sentences;
}

/** What a reader must know before trusting the figures. */
export function listCaveats(grid: Grid): string[] {
  const { columns, errors, uncountedCells, untilPass } = grid;
  const name = (isMeant: (column: Column) => boolean): string =>
    nameCells(columns.filter(isMeant).map(({ cell }) => cell));
  const isUnconfined = ({ provenance }: Column): boolean => provenance.some((one) => !one.confined);
  const where = columns.every(isUnconfined) ? "" : ` in ${name(isUnconfined)}`;
  const mixed = name(
    ({ provenance }) => new Set(provenance.flatMap(({ model }) => model ?? [])).size > 1,
  );
  const unscored = grid.rows.flatMap((row) =>
    row.pairs.some((pair) => pair?.scored === false) ? row.case : [],
  );
  const scorable = grid.rows.length - unscored.length;
  const inflated = !untilPass && name(({ reruns }) => reruns !== undefined);
  const partial = name(({ stats }) => stats.cases > 0 && stats.cases < scorable);
  return listPresent(
    unscored.length > 0 &&
      `Outside the rates, since with no check and no gate a pass says only that the run finished: ${nameCells(unscored)}.`,
    untilPass &&
      "Repeats stop at the first pass, which would bias any rate or ranking, so none is given.",
    inflated &&
      `Failures were run again in ${inflated}, so the rates there are too high, the costs too low, and nothing is compared with them. --fresh measures anew.`,
    errors.length > 0 &&
      "Errors are outside the rates. Repeat the run's command to try them again.",
    partial && `Scored on only some of the cases: ${partial}.`,
    mixed && `More than one model answered in ${mixed}.`,
    uncountedCells.length > 0 &&
      `Some of the cost is unknown in ${nameCells(uncountedCells)}, so more may have been spent.`,
    columns.some(isUnconfined) &&
      `Attempts were not confined${where}, so an agent could have read the tests or others' work. sandbox = true prevents that.`,
    describeGate(grid),
  );
}

/** The pairs that moved since the baseline, under headings that claim no cause. */
export function listMoves({ baseline }: Grid, most: number): [heading: string, items: string[]][] {
  const describe = (move: BaselineReport["regressed"][number]): string =>
    `${labelPair(move)}: ${formatPercent(move.before)} to ${formatPercent(move.after)}`;
  return [
    ["Lower than in the baseline", listFirst(baseline?.regressed ?? [], most, describe)],
    ["Higher than in the baseline", listFirst(baseline?.improved ?? [], most, describe)],
  ];
}

/** Why an attempt did not pass, with what its check or its failed verification printed. */
export function explainFailure({ failureReason, check, result }: StoredOutcome): string {
  const output = check?.output ?? findFailedOutput({ verifications: result?.verifications });
  return [failureReason, output].filter(Boolean).join("\n");
}

/** A column of the ranking. */
export interface Measure {
  heading: string;
  /** What the page sorts the column by. */
  value(column: Column): number | null;
  show(column: Column): string;
  /** Its class on the page. */
  look?: "lead" | "range" | "versus";
}

/** The statistics that are plain numbers. */
type Figure = Exclude<keyof Stats, "interval" | "byK" | "versusBest" | "versusReference">;

function measure(heading: string, name: Figure, format: (value: number) => string): Measure {
  const show = ({ stats }: Column): string => (stats[name] === null ? "-" : format(stats[name]));
  return { heading, value: ({ stats }) => stats[name], show };
}

export const PASS_RATE: Measure = {
  heading: "Pass rate",
  look: "lead",
  value: ({ stats }) => stats.passRate,
  show: ({ stats, reruns }) => `${formatPercent(stats.passRate, 1)}${reruns ? " (inflated)" : ""}`,
};

export const INTERVAL: Measure = {
  heading: "95% interval",
  look: "range",
  value: ({ stats }) => stats.interval?.low ?? null,
  show: ({ stats: { interval } }) =>
    interval ? `${(100 * interval.low).toFixed(1)} to ${(100 * interval.high).toFixed(1)}` : "-",
};

const SOLVED: Measure = {
  heading: "Solved",
  look: "lead",
  value: ({ solved }) => solved ?? null,
  show: ({ solved, pairs }) => `${solved} of ${pairs.length}`,
};

const COST: Measure = {
  heading: "Cost/solved",
  value: ({ stats }) => stats.costPerSolved,
  show({ stats: { costPerSolved, costPerAttempt, attempts } }): string {
    if (costPerSolved !== null) return formatDollars(costPerSolved);
    return attempts > 0 && costPerAttempt === null ? "unknown" : "-";
  },
};

/** The cell that the others are held against. */
function chooseRival({ reference, ranking }: Grid): string | undefined {
  return reference ?? ranking[0]?.cell;
}

function compareWithRival({ reference }: Grid, { stats }: Column): Comparison | undefined {
  return (reference === undefined ? stats.versusBest : stats.versusReference) ?? undefined;
}

function measureVersus(grid: Grid): Measure {
  const rival = chooseRival(grid);
  return {
    heading: `Points from ${grid.reference === undefined ? "best" : "reference"}`,
    look: "versus",
    value: (own) => compareWithRival(grid, own)?.difference ?? (own.cell === rival ? 0 : null),
    show(column): string {
      const own = compareWithRival(grid, column);
      if (!own) return column.cell === grid.reference ? "reference" : "-";
      const points = `${own.difference > 0 ? "+" : ""}${(100 * own.difference).toFixed(1)}`;
      return `${points} (${describeSigns(own)})${own.withinNoise ? " noise" : ""}`;
    },
  };
}

export function isRanked({ columns, untilPass }: Grid): boolean {
  return columns.length > 1 && !untilPass;
}

export function listMeasures(grid: Grid): Measure[] {
  const k = grid.columns[0]?.stats.k ?? 1;
  const atK = [
    measure(`pass@${k}`, "passAtK", formatPercent),
    measure(`pass^${k}`, "passHatK", formatPercent),
  ];
  const score = measure("Score", "meanScore", (mean) => mean.toFixed(3));
  // With one attempt a case, pass@k and pass^k only repeat the pass rate.
  const rates = [PASS_RATE, INTERVAL, score, ...(k > 1 ? atK : [])];
  return [
    ...(grid.untilPass ? [SOLVED, measure("Attempts", "attempts", String)] : rates),
    measure("Errors", "errors", String),
    COST,
    measure("Median", "medianMs", formatSeconds),
    ...(isRanked(grid) || grid.reference ? [measureVersus(grid)] : []),
  ];
}

function judgeRival(own: Comparison | undefined): "ahead" | "alike" | "behind" | "unknown" {
  if (!own) return "unknown";
  if (own.withinNoise) return "alike";
  return own.wins < own.losses ? "ahead" : "behind";
}

/** What the paired tests amount to. Empty unless two cells can be compared. */
export function describeRanking(grid: Grid): string {
  const { ranking } = grid;
  const groups = Object.groupBy(ranking, (column) => judgeRival(compareWithRival(grid, column)));
  const name = (own: Column[]): string =>
    own.length > 2 && own.length === ranking.length - 1
      ? "the others"
      : nameCells(own.map(({ cell }) => cell));
  const sentences = listPresent(
    groups.ahead && `is ahead of ${name(groups.ahead)} by more than noise`,
    groups.alike &&
      `cannot be told apart from ${name(groups.alike)}: the difference is within noise`,
    groups.behind && `is behind ${name(groups.behind)} by more than noise`,
  ).join(". It ");
  return sentences && `Case by case, ${chooseRival(grid)} ${sentences}.`;
}

/** The headings, and then a row for each of the first tags, and one that counts the rest. */
export function tabulateTags({ tags, columns }: Grid, most: number): string[][] {
  const names = columns.map(({ cell }) => cell);
  const rows = listFirst(tags, most, ({ tag, cases, cells }) => {
    const tallies = names.map((name) => cells.find(({ cell }) => cell === name));
    return [tag, String(cases), ...tallies.map((tally) => (tally ? describeRate(tally) : ""))];
  });
  return rows.length === 0 ? [] : [["Tag", "Cases", ...names], ...rows.map((row) => [row].flat())];
}
