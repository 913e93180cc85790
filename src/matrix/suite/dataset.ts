// Reads the rows of a dataset: JSONL, or CSV as spreadsheets save it. Either may be gzipped.
import { basename } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import { messageOf, RunnerError, unlessThrown } from "../../contract/errors.ts";
import { pluralize } from "../../output/text.ts";
import { decodeText, InputError, readFileUpTo } from "../../platform/bounded-input.ts";
import { cutNesting, isRecord, MAX_JSON_DEPTH, parseJson } from "../../platform/parse-json.ts";

const MAX_DATASET_BYTES = 256 * 1024 * 1024;

export const DATASET_NAME = /\.(jsonl|ndjson|csv|tsv)(\.gz)?$/i;
/** Empty rows, and the line with which a file tells Excel its separator. */
const PREAMBLE = /^(?:(?:sep=.|[ \t,;|]*)\n){0,1000}/;
/** The first separator of the header that is outside quotes, and a space that someone typed after it. */
const SEPARATOR = /^(?:"[^"]*")*[^,;|\t\n]*([,;|\t])( ?)/;

export interface Row {
  /** The name of its case, unless the matrix file gives one. */
  name: string;
  /** As `path:line`. */
  source: string;
  columns: ReadonlyMap<string, string>;
}

type Line = Omit<Row, "name">;

function refuse(source: string, complaint: string, action: string): RunnerError {
  return new RunnerError("CONFIG_INVALID", { reason: `${source} ${complaint}.`, source, action });
}

/** Keeps a number as it is written, since JavaScript would round a long id and print 1.0 as 1. */
function keepDigits(_: string, value: unknown, context?: { source: string }): unknown {
  return typeof value === "number" && context ? JSON.rawJSON(context.source) : value;
}

function toText(value: unknown): string {
  return typeof value === "string" ? value : value === null ? "" : JSON.stringify(value);
}

/** The part of a column's JSON at these keys or indexes, if it has one. */
export function pickField(column: string, keys: readonly string[]): string | undefined {
  let value: unknown = unlessThrown(() => JSON.parse(column, keepDigits));
  for (const key of keys)
    value =
      value instanceof Object && Object.hasOwn(value, key) ? Reflect.get(value, key) : undefined;
  return value === undefined ? undefined : toText(value);
}

function* readJsonl(text: string, path: string): Generator<Line> {
  let number = 0;
  for (const [line] of text.matchAll(/[^\n]*\n?/g)) {
    const source = `${path}:${++number}`;
    if (line.trim() === "") continue;
    // `keepDigits` recurses, so a plain parse first bounds the depth.
    const plain = parseJson(line);
    if (!isRecord(plain) || cutNesting(plain)) {
      const action = `Write each row on one line, with straight double quotes, and at most ${MAX_JSON_DEPTH} levels deep. \`jq -c '.[]'\` converts a JSON array.`;
      throw refuse(source, "is not a JSON object", action);
    }
    const values = Object.entries(JSON.parse(line, keepDigits));
    yield { source, columns: new Map(values.map(([name, value]) => [name, toText(value)])) };
  }
}

function readCsv(saved: string, path: string, maxRows: number, hasQuotes = true): Line[] {
  const text = saved.replace(/\r\n?/g, "\n");
  const [preamble = ""] = PREAMBLE.exec(text) ?? [];
  const [, found = ",", space] = SEPARATOR.exec(text.slice(preamble.length)) ?? [];
  const delimiter = /\.tsv(\.gz)?$/i.test(path) ? "\t" : found;
  const rows: Line[] = [];
  let header: string[] | undefined;

  function take(cells: string[], source: string): undefined {
    const names = cells.map((cell) => cell.trim());
    const twice = !header && names.find((name, at) => name && names.indexOf(name) < at);
    if (twice) throw refuse(source, `names the column ${twice} twice`, "Rename one of them.");
    header ??= names;
    // Files that were joined have the header again.
    if (Bun.deepEquals(names, header)) return;
    if (cells.length <= header.findLastIndex(Boolean) || names.slice(header.length).some(Boolean)) {
      const complaint = `has ${pluralize(cells.length, "value")}, and the first row ${header.length}`;
      const action = `Put the names of the columns in the first row, with no title above it, and double quotes around a value that holds ${JSON.stringify(delimiter)}.`;
      throw refuse(source, complaint, action);
    }
    const columns = new Map(header.flatMap((name, at) => (name ? [[name, cells[at] ?? ""]] : [])));
    rows.push({ source, columns });
  }

  try {
    parse(text, {
      delimiter,
      quote: hasQuotes,
      from_line: preamble.split("\n").length,
      ltrim: space === " ",
      relax_column_count: true,
      skip_records_with_empty_values: true,
      // Each row may have a header of its own.
      to: 2 * (maxRows + 1),
      on_record: (cells, { lines }) => take(cells, `${path}:${lines}`),
    });
  } catch (error) {
    if (error instanceof RunnerError) throw error;
    // Excel quotes values between tabs too, but databases and scripts write them as they are.
    if (delimiter === "\t" && hasQuotes) return readCsv(saved, path, maxRows, false);
    const action = "Put double quotes around that value, and write each quote within it twice.";
    throw refuse(path, `is not CSV: ${messageOf(error)}`, action);
  }
  return rows;
}

function readText(path: string): string {
  try {
    const bytes = readFileUpTo(path, MAX_DATASET_BYTES);
    const maxOutputLength = MAX_DATASET_BYTES;
    return decodeText(/\.gz$/i.test(path) ? gunzipSync(bytes, { maxOutputLength }) : bytes);
  } catch (error) {
    if (error instanceof RunnerError) throw error;
    const action = "Name a JSONL or CSV file of at most 256 MiB, relative to the matrix file.";
    if (error instanceof InputError) throw refuse(path, error.message, error.fix ?? action);
    throw refuse(path, `cannot be unpacked: ${messageOf(error)}`, action);
  }
}

/** It may stop once it has more than `maxRows`. */
export function readDataset(path: string, maxRows: number): Row[] {
  const rows = /\.[ct]sv(\.gz)?$/i.test(path)
    ? readCsv(readText(path), path, maxRows)
    : [...readJsonl(readText(path), path).take(maxRows + 1)];
  const action = "Add one for each case, in a CSV file below the names of the columns.";
  if (rows.length === 0) throw refuse(path, "has no rows", action);
  const stem = basename(path).replace(DATASET_NAME, "");
  return rows.map((row, index) => ({ ...row, name: `${stem}-${index + 1}` }));
}
