// Decides for each of a directory's outcomes whether it stands, is scored again, or runs again.
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isDoubt } from "../../run/judge/doubt.ts";
import { isCheckable } from "../attempt/verdict.ts";
import type { Digests, PairRecord, StoredOutcome } from "../formats.ts";
import { toAttemptKey, toAttemptPath, toPairKey } from "../names.ts";
import { type KeptLines, OutcomeReader, type Span } from "../outcomes.ts";
import { digestBriefly, digestRoute, isCurrent, listDifferences } from "./fingerprint.ts";

/** From the dearest to the cheapest. */
const ACTIONS = ["run", "score", "reuse"] as const;

const PART_NAMES: Readonly<Record<string, string>> = {
  harnessVersion: "harness version",
  attachments: "attached files",
  route: "auth profile or provider URL",
};

interface Ruling {
  action: (typeof ACTIONS)[number];
  /** Why it is not reused. */
  reason?: string;
  /** Those of the earlier manifest, for a released outcome that is to be scored again. */
  digests?: Digests;
}

export interface Fate extends Ruling, Pick<StoredOutcome, "status" | "spent"> {
  span: Span;
}

export interface Review {
  /** By attempt key. An attempt with no outcome has none. */
  fates: Map<string, Fate>;
  /** The lines that stay: those that need no run, and those that this command leaves alone. */
  kept: KeptLines;
  damaged: number;
}

export interface Expectation {
  /** By pair key. */
  pairs: ReadonlyMap<string, PairRecord>;
  /** The same, from the manifest that the outcomes were written with. */
  earlier?: ReadonlyMap<string, PairRecord>;
  /** The keys of the attempts that this command is to complete. */
  wanted?: ReadonlySet<string>;
  fresh?: boolean;
}

function listChanges({ result }: StoredOutcome, digests: Digests, pair: PairRecord): string[] {
  const parts = listDifferences(digests, pair.digests);
  const isRerouted =
    result && digestRoute(result.auth.profile, result.auth.providerUrl) !== pair.route;
  return isRerouted ? [...parts, "route"] : parts;
}

function rescore(outcome: StoredOutcome, directory: string, reason: string): Ruling {
  const path = join(directory, toAttemptPath(outcome), "workspace");
  const isScorable =
    !isCheckable(outcome) || lstatSync(path, { throwIfNoEntry: false })?.isDirectory();
  if (isScorable) return { action: "score", reason };
  return { action: "run", reason: `${reason}, and the workspace was not kept` };
}

/** Whether the run itself would end otherwise now, since only a check outranks its denials and doubts. */
function restsOnCheck({ failureCode, result }: StoredOutcome, { digests }: PairRecord): boolean {
  if (digests.check !== digestBriefly(""))
    return failureCode === "PERMISSION_DENIED" || failureCode === "RESULT_IN_DOUBT";
  return (
    result?.runnerExitCode === 0 && (result.denials.length > 0 || result.warnings.some(isDoubt))
  );
}

function judgeChange(
  outcome: StoredOutcome,
  pair: PairRecord,
  earlier: PairRecord | undefined,
  directory: string,
): Ruling {
  const recalled = !outcome.digests && isCurrent(outcome, earlier) ? earlier?.digests : undefined;
  const digests = outcome.digests ?? recalled;
  const changes = digests ? listChanges(outcome, digests, pair) : [];
  const reason = `the ${changes.map((part) => PART_NAMES[part] ?? part).join(" and the ") || "suite"} changed`;
  if (changes.join() !== "check" || restsOnCheck(outcome, pair)) return { action: "run", reason };
  return { ...rescore(outcome, directory, reason), digests: recalled };
}

/** What a wanted attempt needs, although nothing has changed. */
function judgeEnding(
  outcome: StoredOutcome,
  pair: PairRecord,
  directory: string,
): Ruling | undefined {
  const { status, failureCode, result, check } = outcome;
  const error = status === "error" ? `it ended in an error, ${failureCode}` : undefined;
  if (error && !check) return { action: "run", reason: error };
  // The harness can update itself in the middle of a command, after the fingerprint was taken.
  if (result?.adapter.harnessVersion !== pair.harnessVersion)
    return { action: "run", reason: "it ran on another harness version" };
  return error ? rescore(outcome, directory, error) : undefined;
}

function judge(outcome: StoredOutcome, expected: Expectation, directory: string): Ruling {
  const key = toPairKey(outcome);
  const pair = expected.pairs.get(key);
  if (!pair) return { action: "run" };
  const change: Ruling = isCurrent(outcome, pair)
    ? { action: "reuse" }
    : judgeChange(outcome, pair, expected.earlier?.get(key), directory);
  if (change.action === "run" || !expected.wanted?.has(toAttemptKey(outcome))) return change;
  if (expected.fresh) return { action: "run", reason: "--fresh was given" };
  return { ...change, ...judgeEnding(outcome, pair, directory) };
}

export function reviewOutcomes(directory: string, expected: Expectation): Review {
  const fates = new Map<string, Fate>();
  let damaged = 0;
  using reader = new OutcomeReader(directory);
  for (const { span, outcome } of reader.lines()) {
    if (!outcome) {
      damaged++;
      continue;
    }
    const { status, spent } = outcome;
    const [key, ruling] = [toAttemptKey(outcome), judge(outcome, expected, directory)];
    // An attempt has two lines if a command that scored it again was cut short.
    if (ACTIONS.indexOf(ruling.action) >= ACTIONS.indexOf(fates.get(key)?.action ?? "run"))
      fates.set(key, { ...ruling, status, spent, span });
  }
  const staying = fates.values().filter(({ action }) => action !== "run");
  return {
    fates,
    kept: new Map(staying.map(({ span, digests }) => [span.offset, digests])),
    damaged,
  };
}
