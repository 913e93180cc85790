import { columns, oneLine } from "../../output/text.ts";
import { clipped } from "../../platform/clipped.ts";
import type { Tally } from "../formats.ts";
import { attemptLabel } from "../names.ts";
import { filesOf, outcomeOf } from "./collect.ts";
import { type Grid, tallyOf } from "./grid.ts";
import * as say from "./wording.ts";

const WIDTH_COLUMNS = 120;
const GUTTER_COLUMNS = 2;
const MAX_LISTED = 10;
const MAX_REASON_CHARACTERS = 200;

/** The two lines of a square. */
function figures(tally: Tally | undefined): [string, string] {
  return tally ? [say.describeRate(tally), say.describeEffort(tally).join("  ")] : ["", ""];
}

function widthOf(texts: readonly string[]): number {
  return texts.reduce((most, text) => Math.max(most, Bun.stringWidth(text)), 0) + GUTTER_COLUMNS;
}

/** Cells that do not fit the width go on in another table below. */
function table(grid: Grid): string[] {
  const names = ["CASE", ...[...grid.rows.map((row) => row.case), "ALL"].flatMap((n) => [n, ""])];
  const bands: string[][][] = [];
  let room = 0;
  for (const [index, { cell, tally }] of grid.columns.entries()) {
    const squares = grid.rows.map((row) => row.squares[index]);
    const tallies = [...squares.map((square) => square && tallyOf([square])), tally];
    const column = [cell, ...tallies.flatMap(figures)].map((text) => ` ${text}`);
    if (widthOf(column) > room) {
      bands.push([names]);
      room = WIDTH_COLUMNS - widthOf(names);
    }
    bands.at(-1)?.push(column);
    room -= widthOf(column);
  }
  return bands.flatMap((band) => [
    ...columns(names.map((_, line) => band.map((column) => column[line] ?? ""))),
    "",
  ]);
}

function list(heading: string, items: readonly string[]): string[] {
  return items.length === 0 ? [] : [heading, ...items.map((item) => `  ${item}`), ""];
}

export function terminalReport(grid: Grid): string[] {
  const failures = say.firstOf(grid.failures, MAX_LISTED, ({ square, mark }) => {
    const outcome = outcomeOf(mark);
    const reason = clipped(oneLine(say.explainFailure(outcome)), MAX_REASON_CHARACTERS);
    return `${attemptLabel(outcome)}: ${outcome.failureCode}\n    ${reason}\n    ${filesOf(square, mark)}`;
  });
  return [
    ...table(grid),
    ...list("Failed:", failures),
    ...list("Missing:", say.describeMissing(grid, MAX_LISTED)),
    `${[say.headline(grid.total), ...say.describeSpending(grid.total)].join("; ")}.`,
    ...say.describeUncounted(grid),
  ];
}
