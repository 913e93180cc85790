// The grid of report.html. Each pair of case and cell is a <details> that opens to its attempts, and
// so needs no script. An attempt shows its grade, and then the view that a run's own page has.
import { join } from "node:path";
import { escapeMarkup, formatSeconds, pluralize } from "../../output/text.ts";
import { readPatch } from "../../report/diff-html.ts";
import * as page from "../../report/html.ts";
import { LoggedRun, readLog } from "../../report/read-log.ts";
import { describeSpending, listPresent } from "../../report/wording.ts";
import { EVENTS } from "../directory.ts";
import type { StoredOutcome, Tally } from "../formats.ts";
import { labelPair, toAttemptPath } from "../names.ts";
import {
  findPath,
  keepDeciding,
  type OutcomeSummary,
  type PairResults,
  readOutcome,
} from "./collect.ts";
import { type Grid, tallyPairs } from "./grid.ts";
import * as say from "./wording.ts";

/** The events of more attempts would take too long to read. */
const MAX_READ_ATTEMPTS = 5000;
/** The attempts share this much for their messages and output, and as much for their diffs. */
const MAX_SHARED_CHARACTERS = 32_000_000;
const MAX_ATTEMPT_CHARACTERS = 4_000_000;
/** Once the attempts take this much of the page, no more events are read. */
const MAX_PAGE_CHARACTERS = 64_000_000;
/** Past this much HTML, attempts are compressed, and the page's script unpacks one when it is opened. */
const MAX_PLAIN_CHARACTERS = 500_000;
/** In a larger grid, a pair shows its time and cost only when it is open. */
const MAX_ROOMY_PAIRS = 40;

const TONES = { passed: "pass", failed: "fail", error: "open" };
const LEGEND = "The result, median time, and the tokens and cost of all attempts. ";

/** The filter of the grid, which is hidden until the page's script shows it. */
const CONTROLS = `<form id="filter" hidden><input type="search" placeholder="Filter by name or tag" aria-label="Filter by name or tag">
<select aria-label="Which cases"><option value="">All cases</option><option value="failed">With a failure</option>
<option value="error">With an error or a gap</option><option value="split">Where cells differ</option></select><output class="quiet"></output></form>`;

type AttemptRenderer = (summary: OutcomeSummary, isOpen: boolean) => Promise<string>;

/** A part of an attempt under its heading, or nothing if the body is empty. */
function renderPart(heading: string, body: string): string {
  return body && `<h4>${heading}</h4>${body}`;
}

/** As much of a run as its outcome tells, for when a shard sent no events. */
function recallRun({ result, toolCalls }: StoredOutcome): LoggedRun {
  const run = new LoggedRun("", new Date(0));
  run.result = result ?? {};
  for (const call of toolCalls) {
    run.timeline.add({ kind: "tool.started", toolCallId: "", ...call }, 0);
    run.timeline.add({ kind: "tool.completed", toolCallId: "", ...call }, 0);
  }
  return run;
}

async function readRun(summary: OutcomeSummary): Promise<LoggedRun | undefined> {
  const directory = findPath(summary);
  if (!directory) return undefined;
  const run = await readLog(join(directory, EVENTS)).catch(() => undefined);
  if (run && summary.hasPatch) run.diff = await readPatch(directory);
  return run;
}

function renderHeading(outcome: StoredOutcome, { isUncounted }: OutcomeSummary): string {
  const { attempt, status, score, passed, result, retries, spent, rerun } = outcome;
  const facts = listPresent(
    score !== null && score !== Number(passed) && `score ${Number(score.toFixed(3))}`,
    result && formatSeconds(result.timing.durationMs),
    ...describeSpending({ ...spent, uncounted: Number(isUncounted) }),
    retries > 0 && `retried ${pluralize(retries, "time")}`,
    rerun && "run again after a failure",
  );
  return `<summary><b>Attempt ${attempt}</b><span class="badge">${status}</span><span class="quiet">${facts.join(" · ")}</span></summary>`;
}

function renderBody(outcome: StoredOutcome, run: LoggedRun | undefined, share: number): string {
  const { result, check, failureCode, failureReason, noPatch } = outcome;
  return [
    failureCode ? page.renderErrorBox(failureCode, failureReason ?? "", result?.error?.action) : "",
    renderPart("Check output", page.renderOutput(check?.output)),
    renderPart("Run", run ? page.renderFacts(run) : ""),
    renderPart("No patch", page.renderNote(noPatch ?? "")),
    page.renderRunView(run ?? recallRun(outcome), renderPart, share),
  ].join("");
}

/** In a huge matrix only some attempts have their events read: those that did not pass. */
function createAttemptRenderer({ failures, errors, columns, out }: Grid): AttemptRenderer {
  const all = columns.flatMap(({ pairs }) => pairs.flatMap(({ summaries }) => summaries));
  const wanted = all.length <= MAX_READ_ATTEMPTS ? all : [...failures, ...errors];
  const read = new Set(wanted.slice(0, MAX_READ_ATTEMPTS));
  const share = Math.min(MAX_ATTEMPT_CHARACTERS, Math.floor(MAX_SHARED_CHARACTERS / read.size));
  let used = 0;
  return async (summary, isOpen) => {
    const outcome = readOutcome(summary);
    const run =
      used < MAX_PAGE_CHARACTERS && read.has(summary) ? await readRun(summary) : undefined;
    const [address, path] = [toAttemptPath(summary), findPath(summary, out)];
    const files = path ? ` · Its files are in <code>${escapeMarkup(path)}</code>` : "";
    const body = `<p class="quiet files"><a href="#${address}">Link</a>${files}</p>${renderBody(outcome, run, share)}`;
    const content =
      used + body.length < MAX_PLAIN_CHARACTERS
        ? `>${body}`
        : ` data-packed="${Bun.gzipSync(body).toBase64()}">Scripts must be on to show this.`;
    used += content.length;
    // A browser opens the <details> around the target of an address, even without a script.
    return `<details class="attempt ${TONES[outcome.status]}"${isOpen ? " open" : ""}>${renderHeading(outcome, summary)}<div id="${address}"${content}</div></details>\n`;
  };
}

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
  const traits = { failed: failed > 0, error: errors + missing > 0, split: rates.size > 1 };
  return listPresent(...Object.entries(traits).map(([name, holds]) => holds && name)).join(" ");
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
    const names = escapeMarkup(pairs[0]?.tags?.join(", ") ?? "");
    const tags = names && ` <small>${names}</small>`;
    yield `<tr data-traits="${listTraits(pairs)}"><th scope="row" data-sort="${-place}"><div>${escapeMarkup(row.case).replaceAll("/", "/<wbr>")}${tags}</div></th>`;
    for (const pair of row.pairs) {
      if (pair) yield* renderPair(pair, isRoomy, renderAttempt);
      else yield "<td></td>";
    }
    yield "</tr>\n";
  }
  yield "</tbody></table></div>\n";
}
