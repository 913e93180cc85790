// A matrix in brief: the lines that its commands print, and summary.md for a CI job.
import { countChanges } from "../../output/changes.ts";
import { alignColumns, pluralize, toOneLine } from "../../output/text.ts";
import { clip } from "../../platform/clip.ts";
import {
  escapeMarkdown,
  renderBullets,
  renderCodeSpan,
  renderQuote,
} from "../../report/markdown.ts";
import { describeSpending, listFirst } from "../../report/wording.ts";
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
import * as say from "./wording.ts";

/** A grid with more cases, or a wider one, is only on the page. The cases of a lone cell have a limit of their own. */
const TERMINAL = {
  mostCases: 12,
  mostLoneCases: 200,
  mostTags: 20,
  mostColumns: 120,
  mostListed: 5,
};
const MARKDOWN = { mostCases: 25, mostLoneCases: 1000, mostTags: 50, mostListed: 10 };
/** Of a reason, the terminal shows so many lines from the start and from the end. */
const REASON = { headLines: 3, tailLines: 9, lineCharacters: 200 };

const SIGNS = { pass: "✅", mixed: "🟡", fail: "❌", open: "⬜" } as const;

/** The headings, and then a row for each cell. */
function tabulateCells(grid: Grid): string[][] {
  const measures = say.listMeasures(grid);
  const rows = [
    ["#", "Cell", ...measures.map(({ heading }) => heading)],
    ...grid.ranking.map((column) => [
      String(column.stats.rank ?? "-"),
      column.cell,
      ...measures.map(({ show }) => show(column)),
    ]),
  ];
  return say.isRanked(grid) ? rows : rows.map((row) => row.slice(1));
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
function tabulateChanges({ columns }: Grid, most: number, base?: string): string[][] {
  const pairs = columns[0]?.pairs ?? [];
  const rows = pairs.slice(0, most).map((pair) => {
    const [word, detail, noPatch] = describeChange(pair);
    const isRepeated = pair.summaries.length + pair.missing.length > 1;
    const details = [detail, isRepeated && say.describeCount(tallyPairs([pair]))].filter(Boolean);
    const patch =
      findPatch(chooseAttempt(pair), base) ??
      (word === "changed" ? `no patch${noPatch ? `: ${toOneLine(noPatch)}` : ""}` : "");
    return [pair.case, word, details.join("; "), patch];
  });
  if (pairs.length > most) rows.push([`and ${pairs.length - most} more`]);
  return [["Case", "Result", "Detail", "Patch"], ...rows];
}

/** The figures of a lone cell, which has no ranking. */
function describeCell(grid: Grid): string {
  const [column] = grid.columns;
  const figures = say
    .listMeasures(grid)
    .map(({ heading, show }) => [heading, column ? show(column) : "-"]);
  return `${figures.flatMap((figure) => (figure[1] === "-" ? [] : figure.join(" "))).join("; ")}.`;
}

/** The headings, and then a row for each case. */
function tabulateCases({ rows, columns }: Grid, describe: (tally: Tally) => string): string[][] {
  return [
    ["Case", ...columns.map(({ cell }) => cell)],
    ...rows.map((row) => [
      row.case,
      ...row.pairs.map((pair) => (pair ? describe(tallyPairs([pair])) : "")),
    ]),
  ];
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
  const { mostCases, mostLoneCases, mostTags, mostColumns, mostListed } = TERMINAL;
  const describe = (summary: OutcomeSummary): string => {
    const outcome = readOutcome(summary);
    const lines = [...excerptLines(say.explainFailure(outcome)), findPath(summary) ?? []].flat();
    return [`${labelAttempt(outcome)}: ${outcome.failureCode}`, ...lines].join("\n    ");
  };
  const isLone = grid.columns.length === 1;
  const hasGrid = !isLone && grid.rows.length <= mostCases;
  const cases = hasGrid ? alignColumns(tabulateCases(grid, say.describeRate)) : [];
  const paragraphs = [
    alignColumns(isLone ? tabulateChanges(grid, mostLoneCases) : tabulateCells(grid)),
    [isLone ? describeCell(grid) : say.describeRanking(grid), ...say.describeBaseline(grid)].filter(
      Boolean,
    ),
    alignColumns(say.tabulateTags(grid, mostTags)),
    cases.some((line) => Bun.stringWidth(line) > mostColumns) ? [] : cases,
  ];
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
    return [
      `${escapeMarkdown(labelAttempt(outcome))}: ${why}`,
      ...renderQuote(more.join("\n")),
    ].join("\n");
  };
  const showRate = (tally: Tally): string =>
    `${SIGNS[say.classifyTally(tally)]} ${say.describeRate(tally)}`;
  const isLone = grid.columns.length === 1;
  const notes = [
    isLone ? describeCell(grid) : say.describeRanking(grid),
    ...say.describeBaseline(grid),
    ...say.listCaveats(grid),
  ].filter(Boolean);
  return [
    `## ${escapeMarkdown(grid.title)}: ${say.summarize(grid)}`,
    ...renderTable(isLone ? tabulateChanges(grid, mostLoneCases, grid.out) : tabulateCells(grid)),
    ...notes.flatMap((note) => ["", escapeMarkdown(note)]),
    ...renderTable(say.tabulateTags(grid, mostTags)),
    ...(isLone || grid.rows.length > mostCases ? [] : renderTable(tabulateCases(grid, showRate))),
    ...say
      .listMoves(grid, 2 * mostListed)
      .flatMap(([heading, items]) => renderBullets(heading, items.map(escapeMarkdown))),
    ...renderBullets("Errors", listFirst(grid.errors, mostListed, describe)),
    ...renderBullets("Failed", listFirst(grid.failures, mostListed, describe)),
    ...renderBullets("Missing", say.describeMissing(grid, mostListed).map(escapeMarkdown)),
  ].map((line) => `${line}\n`);
}
