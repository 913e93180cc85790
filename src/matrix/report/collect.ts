// Gathers the outcomes of one or more directories into a grid. Only their figures stay in memory.
import { join } from "node:path";
import { directoryError, readManifest } from "../directory.ts";
import type { Manifest, PairRecord, Spending, StoredOutcome } from "../formats.ts";
import { labelAttempt, labelPair, toAttemptKey, toAttemptPath, toPairKey } from "../names.ts";
import { OutcomeReader, type Span } from "../outcomes.ts";
import { isCurrent } from "../reuse.ts";

interface ResultsDirectory {
  directory: string;
  manifest: Manifest;
}

interface Origin extends ResultsDirectory {
  reader: OutcomeReader;
}

/** The figures of one outcome, and where its whole line can be read. */
export interface Mark extends Pick<StoredOutcome, "attempt" | "passed" | "failureCode"> {
  durationMs: number | undefined;
  spent: Spending;
  origin: Origin;
  span: Span;
}

/** One case on one cell. */
export interface Square extends PairRecord {
  /** In the order of their attempts. */
  marks: Mark[];
  missing: number[];
}

export interface Results extends Disposable {
  title: string;
  squares: Square[];
  missingShards: string[];
}

export function readOutcome({ origin, span }: Mark): StoredOutcome {
  const { outcome } = origin.reader.lineAt(span);
  if (!outcome)
    throw directoryError(`The outcomes in ${origin.directory} changed while being read.`);
  return outcome;
}

/** Where the attempt's workspace and events are. */
export function locateAttempt(square: Square, { origin, attempt }: Mark): string {
  return join(origin.directory, toAttemptPath({ ...square, attempt }));
}

export function openResults(directory: string): ResultsDirectory {
  const manifest = readManifest(directory);
  if (manifest) return { directory, manifest };
  throw directoryError(
    `${directory} has no prose-matrix.json.`,
    "Name the --out directories of `prose cli matrix run`.",
  );
}

type Digests = PairRecord["digests"];

/** Joins the directories' pairs. Throws if two ran a pair differently, as after an edit. */
function mergePairs(origins: readonly Origin[]): PairRecord[] {
  const first = new Map<string, { pair: PairRecord; directory: string; digests: Digests }>();
  for (const { directory, manifest } of origins) {
    for (const pair of manifest.pairs) {
      const known = first.get(toPairKey(pair)) ?? { pair, directory, digests: {} };
      // A part that only one side recorded, such as a library, cannot differ.
      known.digests = { ...pair.digests, ...known.digests };
      first.set(toPairKey(pair), known);
      const differences = Object.keys(pair.digests).filter(
        (part) => pair.digests[part] !== known.digests[part],
      );
      if (differences.length === 0) continue;
      throw directoryError(
        `${known.directory} and ${directory} ran ${labelPair(pair)} with different ${differences.join(", ")}.`,
        "Run the older one again, or report on each alone.",
      );
    }
  }
  return [...first.values()].map(({ pair }) => pair);
}

function addMarks(origin: Origin, marks: Map<string, Mark>): void {
  const pairs = new Map(origin.manifest.pairs.map((pair) => [toPairKey(pair), pair]));
  for (const { outcome, span } of origin.reader.lines()) {
    if (!outcome || !isCurrent(outcome, pairs.get(toPairKey(outcome)))) continue;
    const key = toAttemptKey(outcome);
    const rival = marks.get(key)?.origin ?? origin;
    if (rival !== origin) {
      throw directoryError(
        `${rival.directory} and ${origin.directory} both hold ${labelAttempt(outcome)}.`,
        "Name the shards of one split, each once.",
      );
    }
    const { attempt, passed, failureCode, spent, result } = outcome;
    const durationMs = result?.timing.durationMs;
    marks.set(key, { attempt, passed, failureCode, spent, durationMs, origin, span });
  }
}

function findAbsentShards(origins: readonly Origin[]): string[] {
  const shards = origins.map(({ manifest }) => manifest.shard);
  const count = shards[0]?.count ?? 0;
  if (shards.some((shard) => shard?.count !== count)) return [];
  return Array.from({ length: count }, (_, index) => index + 1)
    .filter((index) => !shards.some((shard) => shard?.index === index))
    .map((index) => `${index}/${count}`);
}

/** `scope` has the keys of the attempts to cover. Without it, the whole matrix is expected. */
export function collectResults(
  directories: readonly ResultsDirectory[],
  scope?: ReadonlySet<string>,
): Results {
  using readers = new DisposableStack();
  const origins = directories.map(({ directory, manifest }) => ({
    directory,
    manifest,
    reader: readers.use(new OutcomeReader(directory)),
  }));
  const pairs = mergePairs(origins);
  const marks = new Map<string, Mark>();
  for (const origin of origins) addMarks(origin, marks);

  const repeat = Math.max(...origins.map(({ manifest }) => manifest.repeat));
  const squares = pairs.flatMap((pair) => {
    const square: Square = { ...pair, marks: [], missing: [] };
    for (let attempt = 1; attempt <= repeat; attempt++) {
      const key = toAttemptKey({ case: pair.case, cell: pair.cell, attempt });
      if (scope && !scope.has(key)) continue;
      const mark = marks.get(key);
      if (mark) square.marks.push(mark);
      else square.missing.push(attempt);
    }
    return square.marks.length + square.missing.length > 0 ? square : [];
  });
  const incomplete = !scope && squares.some(({ missing }) => missing.length > 0);
  const held = readers.move();
  return {
    title: origins[0]?.manifest.title ?? "",
    squares,
    missingShards: incomplete ? findAbsentShards(origins) : [],
    [Symbol.dispose]: () => held.dispose(),
  };
}
