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

type Reader = (text: string, path: string, maxRows: number) => Omit<Row, "name">[];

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

const readJsonl: Reader = (text, path, maxRows) => {
  const rows: ReturnType<Reader> = [];
  let number = 0;
  for (const [line] of text.matchAll(/[^\n]*\n?/g)) {
    const source = `${path}:${++number}`;
    if (line.trim() === "") continue;
    const plain = parseJson(line);
    if (!isRecord(plain) || cutNesting(plain)) {
      const action = `Write each row on one line, with straight double quotes, and at most ${MAX_JSON_DEPTH} levels deep. \`jq -c '.[]'\` converts a JSON array.`;
      throw refuse(source, "is not a JSON object", action);
    }
    const columns = new Map<string, string>();
    for (const [name, value] of Object.entries(JSON.parse(line, keepDigits)))
      columns.set(name, toText(value));
    if (rows.push({ source, columns }) > maxRows) break;
  }
  return rows;
};

function readCsv(
  saved: string,
  path: string,
  maxRows: number,
  hasQuotes = true,
): ReturnType<Reader> {
  const text = saved.replace(/\r\n?/g, "\n");
  const [preamble = ""] = PREAMBLE.exec(text) ?? [];
  const [, found = ",", space] = SEPARATOR.exec(text.slice(preamble.length)) ?? [];
  const delimiter = /\.tsv(\.gz)?$/i.test(path) ? "\t" : found;
  const rows: ReturnType<Reader> = [];
  let header: string[] | undefined;

  function take(cells: string[], source: string): void {
    const names = cells.map((cell) => cell.trim());
    if (!header) {
      header = names;
      const twice = names.find((name, at) => name && names.indexOf(name) < at);
      if (twice) throw refuse(source, `names the column ${twice} twice`, "Rename one of them.");
    }
    // Files that were joined have the header again.
    if (Bun.deepEquals(names, header)) return;
    if (
      cells.length < header.findLastIndex(Boolean) + 1 ||
      names.slice(header.length).some(Boolean)
    ) {
      const action = `Put the names of the columns in the first row, with no title above it, and double quotes around a value that holds ${JSON.stringify(delimiter)}.`;
      throw refuse(
        source,
        `has ${pluralize(cells.length, "value")}, and the first row ${header.length}`,
        action,
      );
    }
    rows.push({
      source,
      columns: new Map(header.flatMap((name, at) => (name ? [[name, cells[at] ?? ""]] : []))),
    });
  }

  try {
    parse(text, {
      delimiter,
      quote: hasQuotes,
      from_line: preamble.split("\n").length,
      ltrim: space === " ",
      relax_column_count: true,
      skip_records_with_empty_values: true,
      to: maxRows + 2,
      on_record(cells, { lines }) {
        take(cells, `${path}:${lines}`);
        return cells;
      },
    });
  } catch (error) {
    if (error instanceof RunnerError) throw error;
    // Excel quotes values between tabs too, but databases and scripts write them as they are.
    if (delimiter === "\t" && hasQuotes) return readCsv(saved, path, maxRows, false);
    throw refuse(
      path,
      `is not CSV: ${messageOf(error)}`,
      "Put double quotes around that value, and write each quote within it twice.",
    );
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
    const { message, fix } =
      error instanceof InputError
        ? error
        : { message: `cannot be unpacked: ${messageOf(error)}`, fix: undefined };
    throw refuse(
      path,
      message,
      fix ?? "Name a JSONL or CSV file of at most 256 MiB, relative to the matrix file.",
    );
  }
}

/** It may stop once it has more than `maxRows`. */
export function readDataset(path: string, maxRows: number): Row[] {
  const read = /\.[ct]sv(\.gz)?$/i.test(path) ? readCsv : readJsonl;
  const rows = read(readText(path), path, maxRows);
  if (rows.length === 0)
    throw refuse(
      path,
      "has no rows",
      "Add one for each case, in a CSV file below the names of the columns.",
    );
  const stem = basename(path).replace(DATASET_NAME, "");
  return rows.map((row, index) => ({ ...row, name: `${stem}-${index + 1}` }));
}
