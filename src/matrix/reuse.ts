// Decides which of a directory's outcomes are still valid, and so need no new run.
import { addSpending, NOTHING_SPENT } from "./budget.ts";
import type { PairRecord, Spending, StoredOutcome } from "./formats.ts";
import { toAttemptKey, toPairKey } from "./names.ts";
import { OutcomeReader } from "./outcomes.ts";

export interface Reuse {
  /** The keys of the wanted attempts that need no run. */
  reused: Set<string>;
  failed: number;
  spent: Spending;
  /** The offsets of the lines that stay: the reused, and those that this command leaves alone. */
  kept: Set<number>;
  outdated: number;
  damaged: number;
}

export function isCurrent(outcome: StoredOutcome, pair: PairRecord | undefined): boolean {
  return [pair?.fingerprint, pair?.fingerprintWithoutLibrary].includes(outcome.fingerprint);
}

/** The harness can update itself in the middle of a command, after the fingerprint was taken. */
function ranAsPlanned({ result }: StoredOutcome, pair: PairRecord | undefined): boolean {
  return !result || result.adapter.harnessVersion === pair?.harnessVersion;
}

export function reviewOutcomes(
  directory: string,
  records: readonly PairRecord[],
  wanted: ReadonlySet<string>,
  fresh: boolean,
): Reuse {
  const pairs = new Map(records.map((record) => [toPairKey(record), record]));
  const [reused, kept] = [new Set<string>(), new Set<number>()];
  const reuse = { reused, kept, failed: 0, spent: NOTHING_SPENT, outdated: 0, damaged: 0 };
  using reader = new OutcomeReader(directory);
  for (const { span, outcome } of reader.lines()) {
    if (!outcome) {
      reuse.damaged++;
      continue;
    }
    const [key, pair] = [toAttemptKey(outcome), pairs.get(toPairKey(outcome))];
    if (!isCurrent(outcome, pair) || (wanted.has(key) && !ranAsPlanned(outcome, pair))) {
      reuse.outdated++;
    } else if (!wanted.has(key)) {
      kept.add(span.offset);
    } else if (!fresh && !reused.has(key)) {
      kept.add(span.offset);
      reused.add(key);
      if (!outcome.passed) reuse.failed++;
      reuse.spent = addSpending(reuse.spent, outcome.spent);
    }
  }
  return reuse;
}
