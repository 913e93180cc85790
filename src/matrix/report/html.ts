// report.html: one page with no script and no request. A square is a <details> that opens a panel.
import { counted } from "../../output/text.ts";
import type { Tally } from "../formats.ts";
import { pairLabel } from "../names.ts";
import { outcomeOf, type Square } from "./collect.ts";
import { type Column, type Grid, tallyOf } from "./grid.ts";
import { attemptHtml } from "./html-attempt.ts";
import { STYLE } from "./html-style.ts";
import { escaped } from "./markup.ts";
import * as say from "./wording.ts";

const MAX_LISTED = 50;

function figures(tally: Tally): string {
  const shares = { pass: tally.passed, fail: tally.failed, open: tally.missing };
  const bar = Object.entries(shares).map(([status, share]) =>
    share > 0 ? `<i class="${status}" style="flex:${share}"></i>` : "",
  );
  const effort = say.describeEffort(tally).map((figure) => `<span>${figure}</span>`);
  return [
    `<span class="rate"><b>${say.percent(tally)}</b> ${say.describeCount(tally)}</span>`,
    `<span class="bar">${bar.join("")}</span><span class="effort">${effort.join(" ")}</span>`,
  ].join("");
}

function setupOf({ harness, model }: Square): string {
  return escaped(model ? `${harness} · ${model}` : harness);
}

function* squareHtml(square: Square, open: boolean): Generator<string> {
  const tally = tallyOf([square]);
  const shown = square.marks.find(({ passed }) => !passed) ?? square.marks[0];
  yield `<td><details name="square" class="square ${say.statusOf(tally)}"${open ? " open" : ""}>`;
  yield `<summary>${figures(tally)}</summary><section><h2>${escaped(pairLabel(square))}</h2>`;
  yield `<p class="quiet">${setupOf(square)} · ${escaped(square.harnessVersion ?? "")}</p>\n`;
  for (const mark of square.marks) yield attemptHtml(outcomeOf(mark), mark === shown);
  if (tally.missing > 0) yield `<p>${counted(tally.missing, "attempt")} without an outcome.</p>`;
  yield "</section></details></td>\n";
}

function heading({ cell, squares }: Column): string {
  const setups = [...new Set(squares.map(setupOf))].join("<br>");
  return `<th scope="col">${escaped(cell)}<small>${setups}</small></th>`;
}

function* table(grid: Grid): Generator<string> {
  const failing = [...Map.groupBy(grid.failures, ({ square }) => square)];
  const worst = failing.sort(([, a], [, b]) => b.length - a.length)[0]?.[0];
  yield `<div class="scroll"><table><thead><tr><td></td>${grid.columns.map(heading).join("")}</tr></thead><tbody>\n`;
  for (const row of grid.rows) {
    yield `<tr><th scope="row">${escaped(row.case)}</th>`;
    for (const square of row.squares) {
      if (square) yield* squareHtml(square, square === worst);
      else yield "<td></td>";
    }
    yield "</tr>\n";
  }
  const totals = grid.columns.map(
    ({ tally }) => `<td><div class="total ${say.statusOf(tally)}">${figures(tally)}</div></td>`,
  );
  yield `</tbody><tfoot><tr><th scope="row">All cases</th>${totals.join("")}</tr></tfoot></table></div>\n`;
}

function missingHtml(grid: Grid): string {
  const items = say.describeMissing(grid, MAX_LISTED).map((item) => `<li>${escaped(item)}</li>`);
  return items.length === 0 ? "" : `<h3>Missing</h3><ul class="missing">${items.join("")}</ul>`;
}

export function* htmlReport(grid: Grid): Generator<string> {
  const { title, total, rows, columns } = grid;
  const facts = [counted(rows.length, "case"), counted(columns.length, "cell")];
  const notes = [say.LEGEND, ...say.describeUncounted(grid), "Select a square to open it."];
  yield `<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${escaped(title)}: ${say.headline(total)}</title>
<style>${STYLE}</style></head><body>
<header><p class="quiet">prose matrix · ${escaped(title)}</p><h1>${say.headline(total)}</h1>
<p class="quiet">${[...facts, ...say.describeSpending(total)].join(" · ")}</p></header><main>\n`;
  yield* table(grid);
  yield `<p class="quiet notes">${escaped(notes.join(" "))}</p>${missingHtml(grid)}</main></body></html>\n`;
}
