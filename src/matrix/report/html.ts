// report.html: one page with no script and no request. A square is a <details> that opens a panel.
import { PAGE_END, renderPageStart } from "../../output/page/html.ts";
import { describeSpending } from "../../output/page/wording.ts";
import { escapeMarkup, pluralize } from "../../output/text.ts";
import type { Tally } from "../formats.ts";
import { labelPair } from "../names.ts";
import { readOutcome, type Square } from "./collect.ts";
import { type Column, type Grid, tallySquares } from "./grid.ts";
import { renderAttempt } from "./html-attempt.ts";
import { STYLE } from "./html-style.ts";
import * as say from "./wording.ts";

const MAX_LISTED = 50;

function renderFigures(tally: Tally): string {
  const shares = { pass: tally.passed, fail: tally.failed, open: tally.missing };
  const bar = Object.entries(shares).map(([status, share]) =>
    share > 0 ? `<i class="${status}" style="flex:${share}"></i>` : "",
  );
  const effort = say.describeEffort(tally).map((figure) => `<span>${figure}</span>`);
  return [
    `<span class="rate"><b>${say.formatPercent(tally)}</b> ${say.describeCount(tally)}</span>`,
    `<span class="bar">${bar.join("")}</span><span class="effort">${effort.join(" ")}</span>`,
  ].join("");
}

function renderSetup({ harness, model }: Square): string {
  return escapeMarkup(model ? `${harness} · ${model}` : harness);
}

function* renderSquare(square: Square, open: boolean): Generator<string> {
  const tally = tallySquares([square]);
  const shown = square.marks.find(({ passed }) => !passed) ?? square.marks[0];
  yield `<td><details name="square" class="square ${say.classifyTally(tally)}"${open ? " open" : ""}>`;
  yield `<summary>${renderFigures(tally)}</summary><section><h2>${escapeMarkup(labelPair(square))}</h2>`;
  yield `<p class="quiet">${renderSetup(square)} · ${escapeMarkup(square.harnessVersion ?? "")}</p>\n`;
  for (const mark of square.marks) yield renderAttempt(readOutcome(mark), mark === shown);
  if (tally.missing > 0) yield `<p>${pluralize(tally.missing, "attempt")} without an outcome.</p>`;
  yield "</section></details></td>\n";
}

function renderHeading({ cell, squares }: Column): string {
  const setups = [...new Set(squares.map(renderSetup))].join("<br>");
  return `<th scope="col">${escapeMarkup(cell)}<small>${setups}</small></th>`;
}

function* renderTable(grid: Grid): Generator<string> {
  const failing = [...Map.groupBy(grid.failures, ({ square }) => square)];
  const worst = failing.sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
  yield `<div class="scroll"><table><thead><tr><td></td>${grid.columns.map(renderHeading).join("")}</tr></thead><tbody>\n`;
  for (const row of grid.rows) {
    yield `<tr><th scope="row">${escapeMarkup(row.case)}</th>`;
    for (const square of row.squares) {
      if (square) yield* renderSquare(square, square === worst);
      else yield "<td></td>";
    }
    yield "</tr>\n";
  }
  const totals = grid.columns.map(
    ({ tally }) =>
      `<td><div class="total ${say.classifyTally(tally)}">${renderFigures(tally)}</div></td>`,
  );
  yield `</tbody><tfoot><tr><th scope="row">All cases</th>${totals.join("")}</tr></tfoot></table></div>\n`;
}

function renderMissing(grid: Grid): string {
  const items = say
    .describeMissing(grid, MAX_LISTED)
    .map((item) => `<li>${escapeMarkup(item)}</li>`);
  return items.length === 0 ? "" : `<h3>Missing</h3><ul class="missing">${items.join("")}</ul>`;
}

export function* renderHtmlReport(grid: Grid): Generator<string> {
  const { title, total, rows, columns } = grid;
  const facts = [pluralize(rows.length, "case"), pluralize(columns.length, "cell")];
  const notes = [say.LEGEND, ...say.describeUncounted(grid), "Select a square to open it."];
  yield renderPageStart(`${title}: ${say.summarize(total)}`, STYLE);
  yield `<header><p class="quiet">prose matrix · ${escapeMarkup(title)}</p><h1>${say.summarize(total)}</h1>
<p class="quiet">${[...facts, ...describeSpending(total)].join(" · ")}</p></header><main>\n`;
  yield* renderTable(grid);
  yield `<p class="quiet notes">${escapeMarkup(notes.join(" "))}</p>${renderMissing(grid)}</main>${PAGE_END}`;
}
