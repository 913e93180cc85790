// A matrix in brief: the lines that its commands print, and summary.md for a CI job.

import { countChanges } from "../../output/changes.ts";
import { alignColumns, pluralize, toOneLine } from "../../output/text.ts";
import { clip } from "../../platform/clip.ts";
import {
  escapeMarkdown,
  renderBullets,
  renderCodeSpan,
  renderQuote,
  SIGNS,
} from "../../report/markdown.ts";
import { describeSpending, listFirst, listPresent } from "../../report/wording.ts";
import type { Tally } from "../formats.ts";
import { labelAttempt } from "../names.ts";
import {
  chooseAttempt,
  findPatch,
  findPath,
  type OutcomeSummary,
  type PairResults,
  readOutcome,
} from "./collect.ts";
import { type Grid, tallyPairs } from "./grid.ts";
import type { Column } from "./statistics.ts";
import * as say from "./wording.ts";

/** A grid with more cases is only on the page. The cases of a lone cell have a limit of their own. */
const TERMINAL = { mostCases: 12, mostLoneCases: 200, mostTags: 20, mostListed: 5 };
const MARKDOWN = { mostCases: 25, mostLoneCases: 1000, mostTags: 50, mostListed: 10 };
/** A wider grid is only on the page. */
const MAX_TERMINAL_COLUMNS = 120;
/** Of a reason, the terminal shows so many lines from the start and from the end. */
const REASON = { headLines: 3, tailLines: 9, lineCharacters: 200 };

/** The headings, and then a row for each cell. */
function tabulateCells(grid: Grid): string[][] {
  const measures = say.listMeasures(grid);
  const rows = grid.ranking.map((column) => {
    const figures = measures.map(({ show }) => show(column));
    return [String(column.stats.rank ?? "-"), column.cell, ...figures];
  });
  const table = [["#", "Cell", ...measures.map(({ heading }) => heading)], ...rows];
  return say.isRanked(grid) ? table : table.map((row) => row.slice(1));
}

/** What became of a pair, in a word and in detail, and why it has no patch. */
function describeChange(pair: PairResults): [string, string, string?] {
  const summary = chooseAttempt(pair);
  if (!summary) return ["missing", ""];
  const { status, failureCode, patch, noPatch, result } = readOutcome(summary);
  if (status !== "passed") return [status, failureCode ?? ""];
  const files = patch?.files ?? countChanges(result?.changes);
  if (files > 0) return ["changed", pluralize(files, "file"), noPatch];
  if (noPatch) return ["passed", "", noPatch];
  // The first release recorded no changes.
  return [result?.changes || result?.access?.level === "read" ? "unchanged" : "passed", ""];
}

/** The headings, and then what became of each case of a lone cell, with its patch from `base`. */
function tabulateChanges({ pairs }: Column, most: number, base?: string): string[][] {
  const rows = listFirst(pairs, most, (pair) => {
    const [word, detail, noPatch] = describeChange(pair);
    const isRepeated = pair.summaries.length + pair.missing.length > 1;
    const details = listPresent(detail, isRepeated && say.describeCount(tallyPairs([pair])));
    const excuse = word === "changed" ? `no patch${noPatch ? `: ${toOneLine(noPatch)}` : ""}` : "";
    return [pair.case, word, details.join("; "), findPatch(chooseAttempt(pair), base) ?? excuse];
  });
  return [["Case", "Result", "Detail", "Patch"], ...rows.map((row) => [row].flat())];
}

/** The figures of a lone cell, which has no ranking. */
function describeCell(grid: Grid, column: Column): string {
  const known = say.listMeasures(grid).filter(({ show }) => show(column) !== "-");
  return `${known.map(({ heading, show }) => `${heading} ${show(column)}`).join("; ")}.`;
}

/** The headings, and then a row for each case. */
function tabulateCases({ rows, columns }: Grid, describe: (tally: Tally) => string): string[][] {
  const show = (pair?: PairResults): string => (pair ? describe(tallyPairs([pair])) : "");
  const headings = ["Case", ...columns.map(({ cell }) => cell)];
  return [headings, ...rows.map((row) => [row.case, ...row.pairs.map(show)])];
}

/** The table that leads a summary, and the sentences below it. */
function buildLead(grid: Grid, mostLoneCases: number, base?: string): [string[][], string[]] {
  const lone = grid.columns.length === 1 ? grid.columns[0] : undefined;
  const verdict = lone ? describeCell(grid, lone) : say.describeRanking(grid);
  const table = lone ? tabulateChanges(lone, mostLoneCases, base) : tabulateCells(grid);
  return [table, listPresent(verdict, ...say.describeBaseline(grid))];
}

function renderList(heading: string, items: readonly string[]): string[] {
  return items.length === 0 ? [] : [`${heading}:`, ...items.map((item) => `  ${item}`), ""];
}

/** The first and the last lines of a text, since a traceback ends with its cause. */
function excerptLines(text: string): string[] {
  const { headLines, tailLines, lineCharacters } = REASON;
  const lines = text.split(/\r?\n/).filter((line) => line.trim() !== "");
  const cut = lines.length - headLines - tailLines;
  if (cut > 1) lines.splice(headLines, cut, "…");
  const half = lineCharacters / 2;
  return lines.map((line) =>
    line.length > lineCharacters ? clip(line, half) + line.slice(-half).toWellFormed() : line,
  );
}

export function renderTerminalReport(grid: Grid): string[] {
  const { mostCases, mostLoneCases, mostTags, mostListed } = TERMINAL;
  const describe = (summary: OutcomeSummary): string => {
    const outcome = readOutcome(summary);
    const lines = [...excerptLines(say.explainFailure(outcome)), findPath(summary) ?? []].flat();
    return [`${labelAttempt(outcome)}: ${outcome.failureCode}`, ...lines].join("\n    ");
  };
  const [table, verdicts] = buildLead(grid, mostLoneCases);
  const hasGrid = grid.columns.length !== 1 && grid.rows.length <= mostCases;
  const cases = hasGrid ? alignColumns(tabulateCases(grid, say.describeRate)) : [];
  const isWide = cases.some((line) => Bun.stringWidth(line) > MAX_TERMINAL_COLUMNS);
  const tags = alignColumns(say.tabulateTags(grid, mostTags));
  const paragraphs = [alignColumns(table), verdicts, tags, isWide ? [] : cases];
  return [
    ...paragraphs.flatMap((lines) => (lines.length > 0 ? [...lines, ""] : [])),
    ...renderList("Errors", listFirst(grid.errors, mostListed, describe)),
    ...renderList("Failed", listFirst(grid.failures, mostListed, describe)),
    ...renderList("Missing", say.describeMissing(grid, mostListed)),
    ...say.listMoves(grid, 2 * mostListed).flatMap((list) => renderList(...list)),
    `${[say.summarize(grid), ...describeSpending(grid.total)].join("; ")}.`,
    ...say.listCaveats(grid),
  ];
}

function renderTable([headings, ...rows]: readonly string[][]): string[] {
  const lines = headings ? [headings, headings.map(() => "---"), ...rows] : [];
  return lines.map((cells, at) => `${at ? "" : "\n"}| ${cells.map(escapeMarkdown).join(" | ")} |`);
}

export function renderMarkdownReport(grid: Grid): string[] {
  const { mostCases, mostLoneCases, mostTags, mostListed } = MARKDOWN;
  const describe = (summary: OutcomeSummary): string => {
    const outcome = readOutcome(summary);
    const [reason, ...more] = say.explainFailure(outcome).split("\n");
    const why = renderCodeSpan(`${outcome.failureCode}: ${reason}`);
    const line = `${escapeMarkdown(labelAttempt(outcome))}: ${why}`;
    return [line, ...renderQuote(more.join("\n"))].join("\n");
  };
  const showRate = (tally: Tally): string =>
    `${SIGNS[say.classifyTally(tally)]} ${say.describeRate(tally)}`;
  const [table, verdicts] = buildLead(grid, mostLoneCases, grid.out);
  const hasGrid = grid.columns.length !== 1 && grid.rows.length <= mostCases;
  return [
    `## ${escapeMarkdown(grid.title)}: ${say.summarize(grid)}`,
    ...renderTable(table),
    ...[...verdicts, ...say.listCaveats(grid)].flatMap((note) => ["", escapeMarkdown(note)]),
    ...renderTable(say.tabulateTags(grid, mostTags)),
    ...renderTable(hasGrid ? tabulateCases(grid, showRate) : []),
    ...say
      .listMoves(grid, 2 * mostListed)
      .flatMap(([heading, items]) => renderBullets(heading, items.map(escapeMarkdown))),
    ...renderBullets("Errors", listFirst(grid.errors, mostListed, describe)),
    ...renderBullets("Failed", listFirst(grid.failures, mostListed, describe)),
    ...renderBullets("Missing", say.describeMissing(grid, mostListed).map(escapeMarkdown)),
  ].map((line) => `${line}\n`);
}
