// The grid of report.html. Each pair of case and cell is a <details> that opens to its attempts, and
// so needs no script.
import { escapeMarkup, pluralize } from "../../output/text.ts";
import type { Tally } from "../formats.ts";
import { labelPair } from "../names.ts";
import { keepDeciding, type PairResults } from "./collect.ts";
import { type Grid, tallyPairs } from "./grid.ts";
import { type AttemptRenderer, createAttemptRenderer } from "./html-attempt.ts";
import * as say from "./wording.ts";

/** In a larger grid, a pair shows its time and cost only when it is open. */
const MAX_ROOMY_PAIRS = 40;

const LEGEND = "The result, median time, and the tokens and cost of all attempts. ";

/** The filter of the grid, which is hidden until the page's script shows it. */
const CONTROLS = `<form id="filter" hidden><input type="search" placeholder="Filter by name or tag" aria-label="Filter by name or tag">
<select aria-label="Which cases"><option value="">All cases</option><option value="failed">With a failure</option>
<option value="error">With an error or a gap</option><option value="split">Where cells differ</option></select><output class="quiet"></output></form>`;

function renderFigures(tally: Tally, isRoomy: boolean): string {
  const { passed, failed, errors, missing } = tally;
  const bar = Object.entries({ pass: passed, fail: failed, open: missing + errors }).map(
    ([tone, share]) => (share > 0 ? `<i class="${tone}" style="flex:${share}"></i>` : ""),
  );
  const effort = isRoomy ? `<small>${say.describeEffort(tally).join(" · ")}</small>` : "";
  const rate = `<b>${say.describeResult(tally)}</b> ${say.describeCount(tally)}`;
  return `<span class="rate">${rate}</span><span class="bar">${bar.join("")}</span>${effort}`;
}

async function* renderPair(
  pair: PairResults,
  isRoomy: boolean,
  renderAttempt: AttemptRenderer,
): AsyncGenerator<string> {
  const tally = tallyPairs([pair]);
  const { summaries } = keepDeciding(pair);
  const shown = summaries.find(({ status }) => status !== "passed") ?? summaries[0];
  const facts = [say.describeSetup([pair]), ...say.describeEffort(tally)];
  yield `<td data-sort="${tally.passRate ?? tally.solved ?? ""}"><details name="pair" class="pair ${say.classifyTally(tally)}">
<summary>${renderFigures(tally, isRoomy)}</summary><section><h2>${escapeMarkup(labelPair(pair))}</h2><p class="quiet">${escapeMarkup(facts.join(" · "))}</p>\n`;
  for (const summary of pair.summaries) yield await renderAttempt(summary, summary === shown);
  const gap =
    tally.missing > 0 ? `<p>${pluralize(tally.missing, "attempt")} without an outcome.</p>` : "";
  yield `${gap}</section></details></td>\n`;
}

/** What the filter can ask of a row. */
function listTraits(pairs: readonly PairResults[]): string {
  const { failed, errors, missing } = tallyPairs(pairs.map(keepDeciding));
  const tallies = pairs.map((pair) => tallyPairs([pair]));
  const rates = new Set(tallies.flatMap(({ passRate, solved }) => passRate ?? solved ?? []));
  return [failed > 0 && "failed", errors + missing > 0 && "error", rates.size > 1 && "split"]
    .filter(Boolean)
    .join(" ");
}

export function renderHeadings(headings: readonly string[]): string {
  const cells = headings.map((heading) => `<th scope="col">${escapeMarkup(heading)}</th>`);
  return `<thead><tr>${cells.join("")}</tr></thead>`;
}

export async function* renderCases(grid: Grid): AsyncGenerator<string> {
  const { rows, columns } = grid;
  const isRoomy = rows.length * columns.length <= MAX_ROOMY_PAIRS;
  const renderAttempt = createAttemptRenderer(grid);
  const legend = `${isRoomy ? LEGEND : ""}Select a result to see its attempts.`;
  yield `<h2>Cases</h2><p class="quiet">${legend}</p>${CONTROLS}
<div class="scroll" tabindex="0"><table id="cases">${renderHeadings(["Case", ...columns.map(({ cell }) => cell)])}<tbody>\n`;
  for (const [place, row] of rows.entries()) {
    const pairs = row.pairs.flatMap((pair) => pair ?? []);
    const tags = pairs[0]?.tags.length
      ? ` <small>${escapeMarkup(pairs[0].tags.join(", "))}</small>`
      : "";
    yield `<tr data-traits="${listTraits(pairs)}"><th scope="row" data-sort="${-place}"><div>${escapeMarkup(row.case).replaceAll("/", "/<wbr>")}${tags}</div></th>`;
    for (const pair of row.pairs) {
      if (pair) yield* renderPair(pair, isRoomy, renderAttempt);
      else yield "<td></td>";
    }
    yield "</tr>\n";
  }
  yield "</tbody></table></div>\n";
}
