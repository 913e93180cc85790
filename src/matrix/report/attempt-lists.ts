// Every attempt, for other programs: a row in results.csv, and a test in junit.xml, where a cell is a suite.
// It also moves aside a results.csv that is the user's own.
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { escapeControls, escapeMarkup, toOneLine } from "../../output/text.ts";
import { clip } from "../../platform/clip.ts";
import { excerptText } from "../../report/timeline.ts";
import { CSV } from "../directory.ts";
import type { StoredOutcome } from "../formats.ts";
import {
  findPatch,
  findPath,
  keepDeciding,
  type OutcomeSummary,
  type PairResults,
  readOutcome,
} from "./collect.ts";
import { type Grid, tallyPairs } from "./grid.ts";
import { explainFailure } from "./wording.ts";

const MAX_FIELD_CHARACTERS = 4096;
const MAX_REASON_CHARACTERS = 500;
/** Without a BOM, Excel reads a file in the local code page. */
const BOM = "\ufeff";
const CSV_OPTIONS = {
  escape_formulas: true,
  quoted_string: true,
  record_delimiter: "windows",
} as const;

const MAX_MESSAGE_CHARACTERS = 300;
const MAX_TEXT_CHARACTERS = 8000;
/** A missing attempt is an error, because CI would show a skipped test as green. */
const MISSING = '<error type="MISSING" message="It has no outcome."/>';

type Value = string | number | null | undefined;

const NAME_COLUMNS = ["case", "cell", "attempt", "status", "harness", "requested_model"];

/** An error or an unscored case has no `passed` and no `score`, so that their means leave it out. */
const OUTCOME_COLUMNS: Record<string, (outcome: StoredOutcome, pair: PairResults) => Value> = {
  passed: ({ status, passed }, { isScored }) =>
    isScored && status !== "error" ? Number(passed) : null,
  score: ({ score }, { isScored }) => (isScored ? score : null),
  failure_code: ({ failureCode }) => failureCode,
  failure_reason: ({ failureReason }) =>
    failureReason && toOneLine(excerptText(failureReason, MAX_REASON_CHARACTERS)),
  started_at: ({ result }) => result?.timing.startedAt,
  duration_ms: ({ result }) => result?.timing.durationMs,
  tokens: ({ spent }) => spent.tokens,
  cost: ({ spent }) => spent.cost,
  retries: ({ retries }) => retries,
  tool_calls: ({ result }) => result?.tools.calls,
  denials: ({ result }) => result?.denials.length,
  files_created: ({ result }) => result?.changes?.created.length,
  files_modified: ({ result }) => result?.changes?.modified.length,
  files_deleted: ({ result }) => result?.changes?.deleted.length,
  model: ({ provenance }) => provenance.model,
  harness_version: ({ provenance }) => provenance.harnessVersion,
  permission_mode: ({ provenance }) => provenance.permissionMode,
  confined: ({ provenance }) => Number(provenance.confined),
  kernel_sha256: ({ provenance }) => provenance.kernelSha256,
  library_sha256: ({ provenance }) => provenance.librarySha256,
};

const LAST_COLUMNS = ["directory", "patch", "tags", "cost_is_partial", "rerun"];

/** A missing attempt has no summary. */
function listAttempts({
  summaries,
  missing,
}: PairResults): { attempt: number; summary?: OutcomeSummary }[] {
  const found = summaries.map((summary) => ({ attempt: summary.attempt, summary }));
  return [...found, ...missing.map((attempt) => ({ attempt }))];
}

/** Each text is trimmed, since a spreadsheet may skip spaces before it looks for a formula. */
function renderRow(values: readonly Value[]): string {
  const clean = (text: string): string => escapeControls(clip(text, MAX_FIELD_CHARACTERS)).trim();
  const row = values.map((value) => (typeof value === "string" ? clean(value) : value));
  return stringify([row], CSV_OPTIONS);
}

export function* renderCsv(pairs: readonly PairResults[], out: string): Generator<string> {
  const pickers = Object.values(OUTCOME_COLUMNS);
  yield `${BOM}${[...NAME_COLUMNS, ...Object.keys(OUTCOME_COLUMNS), ...LAST_COLUMNS].join(",")}\r\n`;
  for (const pair of pairs) {
    for (const { attempt, summary } of listAttempts(pair)) {
      const status = summary?.status ?? "missing";
      const outcome = summary && readOutcome(summary);
      const figures = pickers.map((pick) => outcome && pick(outcome, pair));
      yield renderRow([
        pair.case,
        pair.cell,
        attempt,
        status,
        pair.harness,
        pair.model,
        ...figures,
        summary && findPath(summary, out),
        findPatch(summary, out),
        pair.tags.join(";"),
        summary && Number(summary.isUncounted),
        summary && Number(summary.rerun === true),
      ]);
    }
  }
}

/** Renames a results.csv that we did not write, so that ours does not replace it. Returns its new path. */
export async function moveForeignCsv(directory: string): Promise<string | undefined> {
  const path = join(directory, CSV);
  const ours = Buffer.from(BOM + NAME_COLUMNS.join(","));
  if (!existsSync(path) || ours.equals(await Bun.file(path).slice(0, ours.length).bytes()))
    return undefined;
  let copy = 1;
  while (existsSync(`${path}.${copy}`)) copy++;
  renameSync(path, `${path}.${copy}`);
  return `${path}.${copy}`;
}

function renderTotals(pairs: readonly PairResults[]): string {
  const { passed, failed, errors, missing } = tallyPairs(pairs);
  const summaries = pairs.flatMap((pair) => pair.summaries);
  const durationMs = summaries.reduce((sum, summary) => sum + (summary.durationMs ?? 0), 0);
  return `tests="${passed + failed + errors + missing}" failures="${failed}" errors="${errors + missing}" time="${durationMs / 1000}"`;
}

function renderFailure(summary: OutcomeSummary | undefined): string {
  if (!summary) return MISSING;
  if (summary.status === "passed") return "";
  const outcome = readOutcome(summary);
  const message = escapeMarkup(clip(outcome.failureReason ?? "", MAX_MESSAGE_CHARACTERS));
  const detail = escapeMarkup(excerptText(explainFailure(outcome), MAX_TEXT_CHARACTERS));
  const answer = escapeMarkup(clip(outcome.result?.output.text ?? "", MAX_TEXT_CHARACTERS));
  const type = escapeMarkup(outcome.failureCode ?? "");
  const tag = summary.status === "error" ? "error" : "failure";
  return `<${tag} type="${type}" message="${message}">${detail}</${tag}><system-out>${answer}</system-out>`;
}

export function* renderJunitReport(grid: Grid): Generator<string> {
  const all = grid.columns.flatMap(({ pairs }) => pairs.map(keepDeciding));
  yield '<?xml version="1.0" encoding="UTF-8"?>\n';
  yield `<testsuites name="${escapeMarkup(grid.title)}" ${renderTotals(all)}>\n`;
  for (const column of grid.columns) {
    const [cell, pairs] = [escapeMarkup(column.cell), column.pairs.map(keepDeciding)];
    yield `  <testsuite name="${cell}" ${renderTotals(pairs)}>\n`;
    for (const pair of pairs) {
      for (const { attempt, summary } of listAttempts(pair)) {
        const names = `classname="${cell}" name="${escapeMarkup(pair.case)} #${attempt}"`;
        const seconds = (summary?.durationMs ?? 0) / 1000;
        yield `    <testcase ${names} time="${seconds}">${renderFailure(summary)}</testcase>\n`;
      }
    }
    yield "  </testsuite>\n";
  }
  yield "</testsuites>\n";
}
