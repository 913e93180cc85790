// The report that a matrix command prints for a person.
import { describeSpending, listFirst } from "../../output/page/wording.ts";
import { alignColumns, toOneLine } from "../../output/text.ts";
import { clip } from "../../platform/clip.ts";
import type { Tally } from "../formats.ts";
import { labelAttempt } from "../names.ts";
import { locateAttempt, readOutcome } from "./collect.ts";
import { type Grid, tallySquares } from "./grid.ts";
import * as say from "./wording.ts";

const WIDTH_COLUMNS = 120;
const GUTTER_COLUMNS = 2;
const MAX_LISTED = 10;
const MAX_REASON_CHARACTERS = 200;

/** The two lines of a square. */
function renderFigures(tally: Tally | undefined): [string, string] {
  return tally ? [say.describeRate(tally), say.describeEffort(tally).join("  ")] : ["", ""];
}

function measureWidth(texts: readonly string[]): number {
  return texts.reduce((most, text) => Math.max(most, Bun.stringWidth(text)), 0) + GUTTER_COLUMNS;
}

/** Cells that do not fit the width go on in another table below. */
function renderTable(grid: Grid): string[] {
  const names = ["CASE", ...[...grid.rows.map((row) => row.case), "ALL"].flatMap((n) => [n, ""])];
  const bands: string[][][] = [];
  let room = 0;
  for (const [index, { cell, tally }] of grid.columns.entries()) {
    const squares = grid.rows.map((row) => row.squares[index]);
    const tallies = [...squares.map((square) => square && tallySquares([square])), tally];
    const column = [cell, ...tallies.flatMap(renderFigures)].map((text) => ` ${text}`);
    if (measureWidth(column) > room) {
      bands.push([names]);
      room = WIDTH_COLUMNS - measureWidth(names);
    }
    bands.at(-1)?.push(column);
    room -= measureWidth(column);
  }
  return bands.flatMap((band) => [
    ...alignColumns(names.map((_, line) => band.map((column) => column[line] ?? ""))),
    "",
  ]);
}

function renderList(heading: string, items: readonly string[]): string[] {
  return items.length === 0 ? [] : [heading, ...items.map((item) => `  ${item}`), ""];
}

export function renderTerminalReport(grid: Grid): string[] {
  const failures = listFirst(grid.failures, MAX_LISTED, ({ square, mark }) => {
    const outcome = readOutcome(mark);
    const reason = clip(toOneLine(say.explainFailure(outcome)), MAX_REASON_CHARACTERS);
    return `${labelAttempt(outcome)}: ${outcome.failureCode}\n    ${reason}\n    ${locateAttempt(square, mark)}`;
  });
  return [
    ...renderTable(grid),
    ...renderList("Failed:", failures),
    ...renderList("Missing:", say.describeMissing(grid, MAX_LISTED)),
    `${[say.summarize(grid.total), ...describeSpending(grid.total)].join("; ")}.`,
    ...say.describeUncounted(grid),
  ];
}
