// summary.md, for a CI job summary.

import { escapeMarkdown, renderBullets, renderCodeSpan } from "../../output/page/markdown.ts";
import { listFirst } from "../../output/page/wording.ts";
import type { Tally } from "../formats.ts";
import { labelAttempt } from "../names.ts";
import { readOutcome } from "./collect.ts";
import { type Grid, tallySquares } from "./grid.ts";
import * as say from "./wording.ts";

// GitHub drops a summary of more than 1 MiB.
const MAX_SQUARES = 4000;
const MAX_LISTED = 50;

const SIGNS = { pass: "✅", mixed: "🟡", fail: "❌", open: "⬜" } as const;

function renderFigures(tally: Tally | undefined): string {
  if (!tally) return "";
  const rate = `${SIGNS[say.classifyTally(tally)]} **${say.describeRate(tally)}**`;
  return [rate, ...say.describeEffort(tally).map(escapeMarkdown)].join(" · ");
}

function renderTable({ columns, rows }: Grid): string[] {
  const row = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  const shown = rows.slice(0, Math.ceil(MAX_SQUARES / columns.length));
  const left = rows.length - shown.length;
  return [
    row(["Case", ...columns.map(({ cell }) => escapeMarkdown(cell))]),
    row(["---", ...columns.map(() => "---")]),
    ...shown.map(({ case: name, squares }) =>
      row([
        escapeMarkdown(name),
        ...squares.map((square) => renderFigures(square && tallySquares([square]))),
      ]),
    ),
    ...(left > 0 ? [row([`and ${left} more`])] : []),
    row(["**All**", ...columns.map(({ tally }) => renderFigures(tally))]),
  ];
}

export function renderMarkdownReport(grid: Grid): string[] {
  const failures = listFirst(grid.failures, MAX_LISTED, ({ mark }) => {
    const outcome = readOutcome(mark);
    const why = `${outcome.failureCode}: ${say.explainFailure(outcome)}`;
    return `${escapeMarkdown(labelAttempt(outcome))}: ${renderCodeSpan(why)}`;
  });
  return [
    `## ${escapeMarkdown(grid.title)}: ${say.summarize(grid.total)}`,
    "",
    ...renderTable(grid),
    "",
    escapeMarkdown([say.LEGEND, ...say.describeUncounted(grid)].join(" ")),
    ...renderBullets("Failed", failures),
    ...renderBullets("Missing", say.describeMissing(grid, MAX_LISTED).map(escapeMarkdown)),
  ].map((line) => `${line}\n`);
}
