// Writes the report files, and sums the results up for the command to print.

import { appendFileSync, renameSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { pluralize } from "../../output/text.ts";
import { CSV, REPORTS, toDraftPath } from "../directory.ts";
import type { MatrixReport } from "../formats.ts";
import { moveForeignCsv, renderCsv, renderJunitReport } from "./attempt-lists.ts";
import { chooseAttempt, findPatch, narrowResults, type Results } from "./collect.ts";
import { buildGrid, type Grid, type Standards, tallyPairs } from "./grid.ts";
import { renderHtmlReport } from "./html.ts";
import { renderMarkdownReport, renderTerminalReport } from "./summaries.ts";
import { describeMissing } from "./wording.ts";

const FAILED_ATTEMPT_EXIT_CODE = 1;
const MAX_NAMED_GAPS = 3;

/** What only `cli matrix run` knows. */
export type RunFacts = Partial<Pick<MatrixReport, "reused" | "rescored" | "error">> & {
  wanted?: ReadonlySet<string>;
  /** The command was given --until-pass, and not only an earlier one. */
  untilPass?: boolean;
};

export interface Published {
  report: MatrixReport;
  lines: string[];
  exitCode: number;
}

type Pieces = Iterable<string> | AsyncIterable<string>;

/** Writes a report in pieces, since it may be huge, and renames it so that it appears whole. */
async function save(directory: string, name: string, pieces: Pieces): Promise<string> {
  const [draft, path] = [toDraftPath(directory, name), join(directory, name)];
  await using file = await open(draft, "w");
  for await (const piece of pieces) appendFileSync(file.fd, piece);
  renameSync(draft, path);
  return path;
}

function checkComplete(grid: Grid): Problem | null {
  if (grid.total.missing === 0) return null;
  const gaps = describeMissing(grid, MAX_NAMED_GAPS).join("; ");
  const reason = `${pluralize(grid.total.missing, "attempt")} missing: ${gaps}.`;
  return problem("MATRIX_INCOMPLETE", { reason });
}

/** Writes every report file into `out`, whose lock the caller holds. The files cover `all`, and the rest what the run asked for. */
export async function publish(
  all: Results,
  out: string,
  standards: Standards,
  run: RunFacts = {},
): Promise<Published> {
  const results = narrowResults(all, run.wanted);
  const grid = buildGrid(results, out, standards, all.pairs);
  const whole = results === all ? grid : buildGrid(all, out, standards);
  const { columns, rows, ranking, failures, errors, out: _, ...reported } = grid;
  const moved = await moveForeignCsv(out);
  const files = [
    await save(out, REPORTS.html, renderHtmlReport(whole)),
    await save(out, REPORTS.markdown, renderMarkdownReport(whole)),
    await save(out, REPORTS.junit, renderJunitReport(whole)),
    await save(out, CSV, renderCsv(all.pairs, out)),
  ];
  const gap = run.error ?? checkComplete(grid);
  // A cell is stopped by the error of an attempt, and ends the command as any such error does.
  const error = gap?.details?.cell ? { ...gap, exitCode: FAILED_ATTEMPT_EXIT_CODE } : gap;
  // A command that asks for every repeat has none of them forgiven by a pass.
  const counts =
    run.untilPass === false ? grid.total : { failed: failures.length, errors: errors.length };
  const report: MatrixReport = {
    schema: "openprose.matrix-report/1",
    ...reported,
    passed: counts.failed + counts.errors === 0 && !error,
    cases: rows.map((row) => row.case),
    cells: columns.map(({ pairs: _, ...cell }) => cell),
    grid: results.pairs.map((one) => ({
      case: one.case,
      cell: one.cell,
      ...tallyPairs([one]),
      patch: findPatch(chooseAttempt(one)),
    })),
    reused: run.reused,
    rescored: run.rescored,
    files,
    error,
  };
  const where = `Reports: ${files[0]}, with ${REPORTS.markdown}, ${REPORTS.junit} and ${CSV} beside it.`;
  const lines = [...renderTerminalReport(grid), where];
  if (moved) lines.push(`Your own ${CSV} is now ${moved}.`);
  // Under --min-pass-rate a failure is forgiven, but never an error.
  const hasFailed = counts.errors > 0 || !(grid.minPassRate?.met ?? counts.failed === 0);
  // The error is printed with its exit code, and that attempts are missing matters more than that some failed.
  return { report, lines, exitCode: error?.exitCode ?? (hasFailed ? FAILED_ATTEMPT_EXIT_CODE : 0) };
}
