// junit.xml: a suite for each cell, and a test for each attempt.
import { escapeMarkup } from "../../output/text.ts";
import { clip } from "../../platform/clip.ts";
import { type Mark, readOutcome, type Square } from "./collect.ts";
import type { Grid } from "./grid.ts";
import type { Tally } from "./report-format.ts";
import { explainFailure } from "./wording.ts";

const MAX_MESSAGE_CHARACTERS = 300;
const MAX_TEXT_CHARACTERS = 8000;
/** A missing attempt is an error, because CI would show a skipped test as green. */
const MISSING = '<error type="MISSING" message="It has no outcome."/>';

function renderTotals(
  { passed, failed, errors, missing }: Tally,
  squares: readonly Square[],
): string {
  const marks = squares.flatMap((square) => square.marks);
  const durationMs = marks.reduce((sum, mark) => sum + (mark.durationMs ?? 0), 0);
  return `tests="${passed + failed + missing}" failures="${failed - errors}" errors="${errors + missing}" time="${durationMs / 1000}"`;
}

function renderTestCase(square: Square, attempt: number, durationMs: number, body: string): string {
  const names = `classname="${escapeMarkup(square.cell)}" name="${escapeMarkup(square.case)} #${attempt}"`;
  return `    <testcase ${names} time="${durationMs / 1000}">${body}</testcase>\n`;
}

function renderFailure(mark: Mark): string {
  if (mark.status === "passed") return "";
  const outcome = readOutcome(mark);
  const message = escapeMarkup(clip(outcome.failureReason ?? "", MAX_MESSAGE_CHARACTERS));
  const detail = escapeMarkup(clip(explainFailure(outcome), MAX_TEXT_CHARACTERS));
  const answer = escapeMarkup(clip(outcome.result?.output.text ?? "", MAX_TEXT_CHARACTERS));
  const type = escapeMarkup(outcome.failureCode ?? "");
  const tag = mark.status === "error" ? "error" : "failure";
  return `<${tag} type="${type}" message="${message}">${detail}</${tag}><system-out>${answer}</system-out>`;
}

export function* renderJunitReport(grid: Grid): Generator<string> {
  const all = grid.columns.flatMap(({ squares }) => squares);
  yield '<?xml version="1.0" encoding="UTF-8"?>\n';
  yield `<testsuites name="${escapeMarkup(grid.title)}" ${renderTotals(grid.total, all)}>\n`;
  for (const { cell, squares, tally } of grid.columns) {
    yield `  <testsuite name="${escapeMarkup(cell)}" ${renderTotals(tally, squares)}>\n`;
    for (const square of squares) {
      for (const mark of square.marks) {
        yield renderTestCase(square, mark.attempt, mark.durationMs ?? 0, renderFailure(mark));
      }
      for (const attempt of square.missing) yield renderTestCase(square, attempt, 0, MISSING);
    }
    yield "  </testsuite>\n";
  }
  yield "</testsuites>\n";
}
