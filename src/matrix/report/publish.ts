// Writes the report files, and sums the results up for the command to print.

import { appendFileSync, closeSync, openSync, renameSync } from "node:fs";
import { join } from "node:path";
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { pluralize } from "../../output/text.ts";
import { REPORTS } from "../directory.ts";
import type { MatrixReport } from "../formats.ts";
import type { Results } from "./collect.ts";
import { buildGrid, type Grid, tallySquares } from "./grid.ts";
import { renderHtmlReport } from "./html.ts";
import { renderJunitReport } from "./junit.ts";
import { renderMarkdownReport } from "./markdown.ts";
import { renderTerminalReport } from "./terminal.ts";
import { describeMissing } from "./wording.ts";

const FAILED_ATTEMPT_EXIT_CODE = 1;
const MAX_NAMED_GAPS = 3;

export interface Published {
  report: MatrixReport;
  lines: string[];
  exitCode: number;
}

/** Writes a report in pieces, since it may be huge, and renames it so that it appears whole. */
function save(directory: string, name: string, pieces: Iterable<string>): string {
  const [draft, path] = [join(directory, `.${name}.tmp`), join(directory, name)];
  const descriptor = openSync(draft, "w");
  try {
    for (const piece of pieces) appendFileSync(descriptor, piece);
  } finally {
    closeSync(descriptor);
  }
  renameSync(draft, path);
  return path;
}

function checkComplete(grid: Grid): Problem | null {
  if (grid.total.missing === 0) return null;
  const gaps = describeMissing(grid, MAX_NAMED_GAPS).join("; ");
  const reason = `${pluralize(grid.total.missing, "attempt")} missing: ${gaps}.`;
  return problem("MATRIX_INCOMPLETE", { reason });
}

/** The caller holds the lock of `out`. `run` is given only by `cli matrix run`. */
export function publish(
  results: Results,
  out: string,
  run: { reused?: number; error?: Problem } = {},
): Published {
  const grid = buildGrid(results);
  const { title, total, missingShards, uncountedCells } = grid;
  const files = [
    save(out, REPORTS.html, renderHtmlReport(grid)),
    save(out, REPORTS.markdown, renderMarkdownReport(grid)),
    save(out, REPORTS.junit, renderJunitReport(grid)),
  ];
  const error = run.error ?? checkComplete(grid);
  const report: MatrixReport = {
    schema: "openprose.matrix-report/1",
    title,
    passed: total.failed === 0 && !error,
    total,
    cases: grid.rows.map((row) => row.case),
    cells: grid.columns.map(({ cell, tally }) => ({ cell, ...tally })),
    grid: results.squares.map((one) => ({
      case: one.case,
      cell: one.cell,
      ...tallySquares([one]),
    })),
    missing: grid.gaps.map((one) => ({ case: one.case, cell: one.cell, attempts: one.missing })),
    missingShards,
    uncountedCells,
    reused: run.reused,
    files,
    error,
  };
  const where = `Reports: ${files[0]}, with ${REPORTS.markdown} and ${REPORTS.junit} beside it.`;
  return {
    report,
    lines: [...renderTerminalReport(grid), where],
    exitCode: total.failed > 0 ? FAILED_ATTEMPT_EXIT_CODE : (error?.exitCode ?? 0),
  };
}
