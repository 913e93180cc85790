// Gathers the outcomes of one or more directories into a grid. Only their figures stay in memory.
import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { canonicalJson } from "../../platform/digest.ts";
import { followLinks } from "../../platform/paths.ts";
import { PATCH } from "../../report/diff-html.ts";
import { directoryError, OutcomeReader, readManifest, type Span } from "../directory.ts";
import type { Manifest, PairRecord, Provenance, StoredOutcome } from "../formats.ts";
import * as names from "../names.ts";
import { isCurrent, listDifferences } from "../plan/fingerprint.ts";

/** A results directory, open for reading. */
interface Origin {
  manifest: Manifest;
  reader: OutcomeReader;
}

/** The figures of one outcome, and where its whole line can be read. */
export interface OutcomeSummary
  extends names.AttemptName,
    Pick<StoredOutcome, "status" | "score" | "spent" | "rerun"> {
  /** Summaries with equal provenance share one object. */
  provenance: Provenance;
  startedAt: string | undefined;
  durationMs: number | undefined;
  /** Its agent ran, and may have cost more than `spent` says. */
  isUncounted: boolean;
  hasPatch: boolean;
  reader: OutcomeReader;
  span: Span;
}

/** One case on one cell. */
export interface PairResults
  extends Pick<PairRecord, "case" | "cell" | "harness" | "model" | "tags" | "scored"> {
  /** Its repeats stop at its first pass, so that they give no rate. */
  untilPass: boolean;
  /** In the order of their attempts. */
  summaries: OutcomeSummary[];
  missing: number[];
}

export interface Results extends Disposable {
  title: string;
  untilPass: boolean;
  pairs: PairResults[];
  missingShards: string[];
}

export function readOutcome({ reader, span }: OutcomeSummary): StoredOutcome {
  return reader.reread(span).outcome;
}

/** The path of the attempt or of a file in it, from `base` or else whole. Undefined if it is not there, as when a shard sent only its outcomes. */
export function findPath(summary: OutcomeSummary, base?: string, name = ""): string | undefined {
  const path = join(summary.reader.directory, names.toAttemptPath(summary), name);
  if (!existsSync(path)) return undefined;
  return base === undefined ? path : relative(base, path);
}

export function findPatch(summary: OutcomeSummary | undefined, base?: string): string | undefined {
  return summary?.hasPatch ? findPath(summary, base, PATCH) : undefined;
}

export function findPass({ summaries }: PairResults): OutcomeSummary | undefined {
  return summaries.find(({ status }) => status === "passed");
}

/** The attempt that stands for a pair: its first pass, or else its last. */
export function chooseAttempt(pair: PairResults): OutcomeSummary | undefined {
  return findPass(pair) ?? pair.summaries.at(-1);
}

/** The pair with only the attempts that its verdict rests on: under `untilPass`, a pass forgives the rest. */
export function keepDeciding(pair: PairResults): PairResults {
  const pass = pair.untilPass && findPass(pair);
  return pass ? { ...pair, summaries: [pass] } : pair;
}

/** A provider that turns a run away charges nothing, so an error counts only if it used tokens. */
function isUncounted({ status, spent, result }: StoredOutcome): boolean {
  if (status === "error" && !spent.tokens) return false;
  return spent.cost === null || (result?.usage?.status ?? "authoritative") !== "authoritative";
}

function requireManifest(directory: string): Manifest {
  const manifest = readManifest(directory);
  if (manifest) return manifest;
  const action = "Name the --out directories of `prose cli matrix run`.";
  throw directoryError(`${directory} has no prose-matrix.json.`, action);
}

/** Joins the directories' pairs. Throws if two ran a pair differently, as after an edit. */
function mergePairs(origins: readonly Origin[]): PairRecord[] {
  const first = new Map<string, { pair: PairRecord; directory: string }>();
  for (const { reader, manifest } of origins) {
    const { directory } = reader;
    for (const pair of manifest.pairs) {
      const known = first.get(names.toPairKey(pair)) ?? { pair, directory };
      // A variable may hold a path or an id of its machine.
      const differences = listDifferences(known.pair.digests, { ...pair.digests, variables: "" });
      // A run may have had no library. Later directories are held to the first that had one.
      first.set(names.toPairKey(pair), known.pair.digests.library ? known : { pair, directory });
      if (differences.length === 0) continue;
      throw directoryError(
        `${known.directory} and ${directory} ran ${names.labelPair(pair)} with different ${differences.join(", ")}.`,
        "Run the older one again, or report on each alone.",
      );
    }
  }
  return [...first.values()].map(({ pair }) => pair);
}

/** By attempt key. Throws if two directories hold one attempt. */
function summarizeOutcomes(origins: readonly Origin[]): Map<string, OutcomeSummary> {
  const summaries = new Map<string, OutcomeSummary>();
  const setups = new Map<string, Provenance>();
  for (const { manifest, reader } of origins) {
    const pairs = new Map(manifest.pairs.map((pair) => [names.toPairKey(pair), pair]));
    for (const { outcome, span } of reader.lines()) {
      if (!outcome || !isCurrent(outcome, pairs.get(names.toPairKey(outcome)))) continue;
      const key = names.toAttemptKey(outcome);
      const rival = summaries.get(key)?.reader ?? reader;
      if (rival !== reader) {
        const reason = `${rival.directory} and ${reader.directory} both hold ${names.labelAttempt(outcome)}.`;
        throw directoryError(reason, "Name the shards of one split, each once.");
      }
      const { cell, attempt, status, score, spent, rerun, result, provenance } = outcome;
      summaries.set(key, {
        case: outcome.case,
        cell,
        attempt,
        status,
        score,
        spent,
        rerun,
        provenance: setups.getOrInsert(canonicalJson(provenance), provenance),
        startedAt: result?.timing.startedAt,
        durationMs: result?.timing.durationMs,
        isUncounted: isUncounted(outcome),
        hasPatch: Boolean(outcome.patch?.files),
        reader,
        span,
      });
    }
  }
  return summaries;
}

function findAbsentShards(origins: readonly Origin[]): string[] {
  const shards = origins.map(({ manifest }) => manifest.shard);
  const count = shards[0]?.count ?? 0;
  if (shards.some((shard) => shard?.count !== count)) return [];
  return Array.from({ length: count }, (_, index) => index + 1)
    .filter((index) => !shards.some((shard) => shard?.index === index))
    .map((index) => `${index}/${count}`);
}

/** Only the `wanted` attempts, or the same object if it has no others. */
export function narrowResults(results: Results, wanted?: ReadonlySet<string>): Results {
  const isWanted = (one: names.AttemptName): boolean =>
    wanted?.has(names.toAttemptKey(one)) ?? true;
  if (results.pairs.every(({ summaries }) => summaries.every(isWanted))) return results;
  const pairs = results.pairs
    .map((pair) => ({ ...pair, summaries: pair.summaries.filter(isWanted) }))
    .filter(({ summaries, missing }) => summaries.length + missing.length > 0);
  return { ...results, pairs };
}

/** Takes every outcome. A run passes its manifest, and the keys of the attempts to expect. Otherwise the whole matrix is expected. */
export function collectResults(
  paths: readonly string[],
  { manifest, wanted }: { manifest?: Manifest; wanted?: ReadonlySet<string> } = {},
): Results {
  using readers = new DisposableStack();
  const directories = new Set(paths.map((path) => followLinks(resolve(path))));
  const origins = [...directories].map((directory) => ({
    manifest: manifest ?? requireManifest(directory),
    reader: readers.use(new OutcomeReader(directory)),
  }));
  const records = mergePairs(origins);
  const summaries = summarizeOutcomes(origins);

  const repeat = Math.max(...origins.map(({ manifest }) => manifest.repeat));
  const last = summaries.values().reduce((most, { attempt }) => Math.max(most, attempt), repeat);
  const untilPass = origins.some(({ manifest }) => manifest.untilPass);
  const pairs = records.flatMap(({ case: name, cell, harness, model, tags, scored }) => {
    const facts = { case: name, cell, harness, model, tags, scored, untilPass };
    const pair: PairResults = { ...facts, summaries: [], missing: [] };
    for (let attempt = 1; attempt <= last; attempt++) {
      const key = names.toAttemptKey({ case: name, cell, attempt });
      const summary = summaries.get(key);
      if (summary) pair.summaries.push(summary);
      else if (wanted?.has(key) ?? attempt <= repeat) pair.missing.push(attempt);
    }
    if (untilPass && findPass(pair)) pair.missing = [];
    return pair.summaries.length + pair.missing.length > 0 ? pair : [];
  });
  const incomplete = !wanted && pairs.some(({ missing }) => missing.length > 0);
  const held = readers.move();
  return {
    title: origins[0]?.manifest.title ?? "",
    untilPass,
    pairs,
    missingShards: incomplete ? findAbsentShards(origins) : [],
    [Symbol.dispose]: () => held.dispose(),
  };
}
