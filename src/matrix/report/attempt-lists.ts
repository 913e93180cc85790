// Every attempt, for other programs: a row in results.csv, and a test in junit.xml, where a cell is a suite.
// It also moves aside a results.csv that is the user's own.
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "csv-stringify/sync";
import { escapeControls, escapeMarkup, toOneLine } from "../../output/text.ts";
import { clip } from "../../platform/clip.ts";
import { excerptText } from "../../report/timeline.ts";
import { CSV } from "../directory.ts";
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

/** A missing attempt has no summary. */
interface Listed {
  pair: PairResults;
  attempt: number;
  summary?: OutcomeSummary;
}

/** The columns of results.csv. An error or an unscored case has no `passed` and no `score`, so that their means leave it out. */
function toRow({ pair, attempt, summary }: Partial<Listed>, out = ""): Record<string, Value> {
  const outcome = summary && readOutcome(summary);
  const { status = "missing", failureReason, result, spent, provenance } = outcome ?? {};
  const scored = pair?.scored === false || status === "error" ? undefined : outcome;
  return {
    case: pair?.case,
    cell: pair?.cell,
    attempt,
    status,
    harness: pair?.harness,
    requested_model: pair?.model,
    passed: scored && Number(scored.passed),
    score: scored?.score,
    failure_code: outcome?.failureCode,
    failure_reason: failureReason && toOneLine(excerptText(failureReason, MAX_REASON_CHARACTERS)),
    started_at: result?.timing.startedAt,
    duration_ms: result?.timing.durationMs,
    tokens: spent?.tokens,
    cost: spent?.cost,
    retries: outcome?.retries,
    tool_calls: result?.tools.calls,
    denials: result?.denials.length,
    files_created: result?.changes?.created.length,
    files_modified: result?.changes?.modified.length,
    files_deleted: result?.changes?.deleted.length,
    model: provenance?.model,
    harness_version: provenance?.harnessVersion,
    permission_mode: provenance?.permissionMode,
    confined: provenance && Number(provenance.confined),
    kernel_sha256: provenance?.kernelSha256,
    library_sha256: provenance?.librarySha256,
    directory: summary && findPath(summary, out),
    patch: findPatch(summary, out),
    tags: pair?.tags?.join(";") ?? "",
    cost_is_partial: summary && Number(summary.isUncounted),
    rerun: summary && Number(summary.rerun === true),
  };
}

function listAttempts(pair: PairResults): Listed[] {
  const found = pair.summaries.map((summary) => ({ pair, attempt: summary.attempt, summary }));
  return [...found, ...pair.missing.map((attempt) => ({ pair, attempt }))];
}

/** Each text is trimmed, since a spreadsheet may skip spaces before it looks for a formula. */
function renderRow(values: readonly Value[]): string {
  const clean = (text: string): string => escapeControls(clip(text, MAX_FIELD_CHARACTERS)).trim();
  const row = values.map((value) => (typeof value === "string" ? clean(value) : value));
  return stringify([row], CSV_OPTIONS);
}

export function* renderCsv(pairs: readonly PairResults[], out: string): Generator<string> {
  yield `${BOM}${Object.keys(toRow({})).join(",")}\r\n`;
  for (const pair of pairs)
    for (const listed of listAttempts(pair)) yield renderRow(Object.values(toRow(listed, out)));
}

/** Renames a results.csv that we did not write, so that ours does not replace it. Returns its new path. */
export async function moveForeignCsv(directory: string): Promise<string | undefined> {
  const path = join(directory, CSV);
  // Every release has begun its file with these columns.
  const ours = Buffer.from(`${BOM}case,cell,attempt,status,harness,requested_model`);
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
    for (const { pair, attempt, summary } of pairs.flatMap(listAttempts)) {
      const names = `classname="${cell}" name="${escapeMarkup(pair.case)} #${attempt}"`;
      const seconds = (summary?.durationMs ?? 0) / 1000;
      yield `    <testcase ${names} time="${seconds}">${renderFailure(summary)}</testcase>\n`;
    }
    yield "  </testsuite>\n";
  }
  yield "</testsuites>\n";
}
