// report.html: one page that makes no request. It has the ranking, a chart, the grid, and what ran.

import { escapeMarkup, formatDollars, pluralize } from "../../output/text.ts";
import { PAGE_END, renderNote, renderPageStart } from "../../report/html.ts";
import { describeSpending } from "../../report/wording.ts";
import type { CellReport, Stats } from "../formats.ts";
import type { Grid } from "./grid.ts";
import { renderCases, renderHeadings } from "./html-cases.ts";
import { STYLE } from "./html-style.ts";
import SCRIPT from "./page-script.js" with { type: "text" };
import type { Column } from "./statistics.ts";
import * as say from "./wording.ts";

const MAX_LISTED = 200;
const SHOWN_DIGEST_CHARACTERS = 12;

/** Costs that differ by more than this factor get a logarithmic axis. */
const LARGEST_LINEAR_SPREAD = 20;
const RATE_TICKS = [0, 0.25, 0.5, 0.75, 1];
const MAX_COST_STEPS = 5;
/** Successive hues differ by about the golden angle, so that neighbours in rank never look alike. */
const [FIRST_HUE, HUE_STEP] = [255, 137];

const NOISE_BADGE = ' <span class="badge open">within noise</span>';

const METHOD =
  "Every case weighs the same, and the intervals treat cases as the sample. Two cells are compared on the cases that both have, and are within noise unless an exact sign test on the cases won and lost gives p of at most 0.05. pass@k is the chance that one of k attempts passes, and pass^k that all do.";

function toPercent(share: number): string {
  return `${(100 * share).toFixed(2)}%`;
}

function renderTable(id: string, headings: readonly string[], rows: readonly string[]): string {
  return `<div class="card wide"><table id="${id}">${renderHeadings(headings)}<tbody>\n${rows.join("")}</tbody></table></div>\n`;
}

function renderRange({ interval, passRate }: Stats): string {
  if (!interval || passRate === null) return "";
  const band = `<i style="left:${toPercent(interval.low)};right:${toPercent(1 - interval.high)}"></i>`;
  return `<span class="track">${band}<b style="left:${toPercent(passRate)}"></b></span>`;
}

function renderMeasure(measure: say.Measure, column: Column): string {
  const text = escapeMarkup(measure.show(column));
  const [, figure = text, signs, noise] = /^(.*?) \((.*)\)( noise)?$/.exec(text) ?? [];
  const remark = signs ? `${noise ? NOISE_BADGE : ""}<small>${signs}</small>` : "";
  const isRange = measure === say.INTERVAL;
  const body = isRange ? `${renderRange(column.stats)}<small>${text}</small>` : figure + remark;
  return `<td class="${measure.look ?? ""}" data-label="${measure.heading}" data-sort="${measure.value(column) ?? ""}">${body}</td>`;
}

function renderRanking(grid: Grid): string {
  const measures = say.listMeasures(grid);
  const rows = grid.ranking.map((column, place) => {
    const rank = say.isRanked(grid) ? `<span class="rank">${column.stats.rank ?? "-"}</span> ` : "";
    const name = `${rank}${escapeMarkup(column.cell)} <small>${escapeMarkup(say.describeSetup(column.pairs))}</small>`;
    const figures = measures.map((measure) => renderMeasure(measure, column));
    return `<tr><th scope="row" data-sort="${-place}">${name}</th>${figures.join("")}</tr>\n`;
  });
  return renderTable("ranking", ["Cell", ...measures.map(({ heading }) => heading)], rows);
}

/** A table of texts under its heading, or nothing if it has no rows. */
function renderTexts(heading: string, id: string, [headings = [], ...rows]: string[][]): string {
  const lines = rows.map(
    (row) => `<tr>${row.map((text) => `<td>${escapeMarkup(text)}</td>`).join("")}</tr>\n`,
  );
  return lines.length === 0 ? "" : `<h2>${heading}</h2>${renderTable(id, headings, lines)}`;
}

/** One row of "What ran", by its headings. */
function describeProvenance(cell: string, setup: CellReport["provenance"][number]): object {
  const dates = [setup.firstAt, setup.lastAt].map((time) => time.replace(/T.*/, ""));
  return {
    Cell: cell,
    "Model that answered": setup.model,
    "Harness version": setup.harnessVersion,
    "Permission mode": setup.permissionMode,
    Confined: setup.confined ? "yes" : "no",
    Kernel: setup.kernelSha256?.slice(0, SHOWN_DIGEST_CHARACTERS),
    Library: setup.librarySha256?.slice(0, SHOWN_DIGEST_CHARACTERS),
    "Dates (UTC)": [...new Set(dates)].join(" to "),
    Attempts: setup.attempts,
  };
}

function renderProvenance({ columns }: Grid): string {
  const all = columns.flatMap(({ cell, provenance }) =>
    provenance.map((one) => describeProvenance(cell, one)),
  );
  const rows = all.map((one) => Object.values(one).map((value) => String(value ?? "-")));
  return renderTexts("What ran", "provenance", [Object.keys(all[0] ?? {}), ...rows]);
}

interface Axis {
  ticks: number[];
  isLogarithmic: boolean;
  /** Where a cost lies on the axis, from 0 to 1. */
  place(cost: number): number;
}

export function chooseCostAxis(costs: readonly number[]): Axis {
  const [least, most] = [Math.min(...costs), Math.max(...costs) || 1];
  const count = (steps: number): number[] => Array.from({ length: steps + 1 }, (_, index) => index);
  if (least > 0 && most / least > LARGEST_LINEAR_SPREAD) {
    const [from, to] = [Math.floor(Math.log10(least)), Math.ceil(Math.log10(most))];
    const ticks = count(to - from).map((index) => 10 ** (from + index));
    return { ticks, isLogarithmic: true, place: (cost) => (Math.log10(cost) - from) / (to - from) };
  }
  const unit = 10 ** Math.floor(Math.log10(most / MAX_COST_STEPS));
  const step = unit * ([1, 2, 5].find((factor) => most / (factor * unit) < MAX_COST_STEPS) ?? 10);
  const steps = Math.floor(most / step) + 1;
  const ticks = count(steps).map((index) => index * step);
  return { ticks, isLogarithmic: false, place: (cost) => cost / (steps * step) };
}

function renderGridLine(axis: "x" | "y", share: number, label: string): string {
  const at = `${axis === "x" ? "left" : "bottom"}:${toPercent(share)}`;
  return `<span class="${axis}" style="${at}"><small>${label}</small></span>`;
}

type Point = Record<"dot" | "legend", string>;

/** A cell in the chart and in its legend, if its rate and its cost are known. */
function renderPoint(column: Column, place: number, axis: Axis): Point[] {
  const { costPerAttempt: cost, passRate, interval, rank } = column.stats;
  if (cost === null || passRate === null || !interval) return [];
  const cell = escapeMarkup(column.cell);
  const [rate, price] = [say.PASS_RATE.show(column), formatDollars(cost)];
  const hue = `--hue:${FIRST_HUE + place * HUE_STEP}`;
  const at = `${hue};left:${toPercent(axis.place(cost))}`;
  const title = `${cell}: ${rate} (${say.INTERVAL.show(column)}) at ${price}`;
  const bar = `<i style="${at};bottom:${toPercent(interval.low)};top:${toPercent(1 - interval.high)}"></i>`;
  const dot = `${bar}<b class="dot" style="${at};bottom:${toPercent(passRate)}" title="${title}">${rank ?? "-"}</b>`;
  const legend = `<li><b class="dot" style="${hue}">${rank ?? "-"}</b><span>${cell}</span><small>${rate} at ${price}</small></li>`;
  return [{ dot, legend }];
}

/** Pass rate against cost, with intervals. The chart is HTML, so that its text stays legible on a phone. */
function renderChart({ ranking }: Grid): string {
  const scored = ranking.filter(({ stats }) => stats.attempts > 0);
  const absent = scored.flatMap(({ cell, stats }) => (stats.costPerAttempt === null ? cell : []));
  const excuse = `The whole cost is not known for ${say.nameCells(absent)}. The key prices gives a model its price.`;
  const note = absent.length > 0 ? renderNote(excuse) : "";
  const costs = ranking.flatMap(({ stats }) => (stats.interval && stats.costPerAttempt) ?? []);
  if (costs.length === 0) return note;

  const axis = chooseCostAxis(costs);
  const points = ranking.flatMap((column, place) => renderPoint(column, place, axis));
  const plot = [
    ...RATE_TICKS.map((rate) => renderGridLine("y", rate, `${100 * rate}%`)),
    ...axis.ticks.map((cost) =>
      renderGridLine("x", axis.place(cost), `$${Number(cost.toPrecision(6))}`),
    ),
    // The best cell is drawn last, and so lies on top.
    ...points.map(({ dot }) => dot).reverse(),
  ];
  const caption = `Mean cost of an attempt${axis.isLogarithmic ? ", on a logarithmic scale" : ""}. Bars are 95% intervals.`;
  return `<h2>Pass rate against cost</h2><figure id="chart" class="card"><div class="plot" aria-hidden="true">${plot.join("")}</div>
<figcaption class="quiet">${caption}</figcaption><ol>${points.map(({ legend }) => legend).join("")}</ol></figure>${note}\n`;
}

function renderBullets(heading: string, items: readonly string[]): string {
  const list = items.map((item) => `<li>${escapeMarkup(item)}</li>`).join("");
  return list && `<h2>${heading}</h2><ul class="card listed">${list}</ul>\n`;
}

export async function* renderHtmlReport(grid: Grid): AsyncGenerator<string> {
  const { title, total, rows, columns } = grid;
  const facts = [title, pluralize(rows.length, "case"), pluralize(columns.length, "cell")];
  const caveats = say.listCaveats(grid).map((caveat) => `<li>${escapeMarkup(caveat)}</li>`);
  const verdicts = [say.describeRanking(grid), ...say.describeBaseline(grid)].map(
    (verdict) => verdict && `<p class="verdict">${escapeMarkup(verdict)}</p>`,
  );
  yield renderPageStart(`${title}: ${say.summarize(grid)}`, STYLE, SCRIPT);
  yield `<header><p class="quiet">prose matrix · ${escapeMarkup([...facts, ...describeSpending(total)].join(" · "))}</p><h1>${say.summarize(grid)}</h1></header><main>\n`;
  yield `${renderRanking(grid)}${verdicts.join("")}<ul class="quiet caveats">${caveats.join("")}</ul>\n`;
  if (say.isRanked(grid)) yield renderChart(grid);
  yield renderTexts("By tag", "tags", say.tabulateTags(grid, MAX_LISTED));
  for (const [heading, items] of say.listMoves(grid, MAX_LISTED))
    yield renderBullets(heading, items);
  yield* renderCases(grid);
  yield renderBullets("Missing", say.describeMissing(grid, MAX_LISTED));
  yield `${renderProvenance(grid)}<footer>${renderNote(grid.untilPass ? "" : METHOD)}</footer></main><script>${SCRIPT}</script>${PAGE_END}`;
}
