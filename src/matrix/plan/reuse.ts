// Decides for each stored outcome whether it is reused, scored again or run again. It writes nothing.
import { existsSync, lstatSync, type Stats } from "node:fs";
import { join } from "node:path";
import { unlessThrown } from "../../contract/errors.ts";
import { isDoubt } from "../../run/judge/doubt.ts";
import { isCheckable, isVoid } from "../attempt/grade.ts";
import type { Attempt } from "../attempt/work-site.ts";
import { INEXACT, type OutcomeReader, readManifest, type Span } from "../directory.ts";
import { MANIFEST_FORMAT, type Manifest, type PairRecord, type StoredOutcome } from "../formats.ts";
import { toAttemptKey, toAttemptPath, toPairKey } from "../names.ts";
import { digestBriefly, isCurrent, listChanges, listDifferences } from "./fingerprint.ts";
import type { MatrixRequest, SuitePlan } from "./plan.ts";
import type { ReadyPair } from "./preflight.ts";

const PART_NAMES: Readonly<Record<string, string>> = {
  harnessVersion: "harness version",
  attachments: "attached files",
  variables: "variables or headers",
  route: "auth profile or provider URL",
};

interface Decision {
  action: "run" | "score" | "reuse";
  /** Why the outcome is not reused. */
  reason?: string;
  /** Although it is to run, the outcome is sound, and stays until it has a successor. */
  stays?: boolean;
}

type DecidedOutcome = Decision & Pick<StoredOutcome, "status" | "spent"> & { span: Span };

interface Review {
  /** By attempt key. An attempt with no outcome has none. */
  decisions: Map<string, DecidedOutcome>;
  /** The offsets of the lines that stay: those that need no run, and those that this command leaves alone. */
  kept: Set<number>;
  /** How many of them are of a case or a cell that the file no longer has. */
  strays: number;
  damaged: number;
  /** The highest number of an attempt. */
  last: number;
}

/** An attempt that this command is to complete, and its stored outcome, if it has one. */
export interface Job {
  attempt: Attempt;
  earlier: DecidedOutcome | undefined;
}

/** `reused`, `rescored` and `toRun` are the `jobs`, by what each needs. */
export interface Resumption
  extends Review,
    Record<"jobs" | "reused" | "rescored" | "toRun", Job[]> {
  manifest: Manifest;
  /** The keys of the jobs' attempts. */
  wanted: Set<string>;
}

/** Why the kept workspace could get another score than the one that the agent left. */
function findLoss(outcome: StoredOutcome, directory: string): string | undefined {
  const home = join(directory, toAttemptPath(outcome));
  const look = (path: string): Stats | undefined =>
    unlessThrown(() => lstatSync(join(home, "workspace", path)));
  if (!look(".")?.isDirectory()) return "the workspace was not kept";
  const { created = [], modified = [] } = outcome.result?.changes ?? {};
  // A name that was escaped, cut or redacted for the result leads to no file.
  const written = [...created, ...modified].filter((path) => !/\\x|…|\[REDACTED/.test(path));
  const isWhole = !existsSync(join(home, INEXACT)) && written.every(look);
  return isWhole ? undefined : "the workspace was kept only in part";
}

function rescore(outcome: StoredOutcome, directory: string, reason: string): Decision {
  const loss = isCheckable(outcome) && findLoss(outcome, directory);
  return loss ? { action: "run", reason: `${reason}, and ${loss}` } : { action: "score", reason };
}

/** Whether the run itself would end otherwise now, since only a check outranks its denials and doubts. */
function restsOnCheck({ failureCode, result }: StoredOutcome, { digests }: PairRecord): boolean {
  if (digests.check !== digestBriefly(""))
    return failureCode === "PERMISSION_DENIED" || failureCode === "RESULT_IN_DOUBT";
  return (
    result?.runnerExitCode === 0 && (result.denials.length > 0 || result.warnings.some(isDoubt))
  );
}

/** An outcome is reused unless its pair has changed. Only a change to the check alone spares the run. */
function decideOnChange(outcome: StoredOutcome, pair: PairRecord, directory: string): Decision {
  if (isCurrent(outcome, pair)) return { action: "reuse" };
  const changes = listChanges(outcome, pair);
  const reason = `the ${changes.map((part) => PART_NAMES[part] ?? part).join(" and the ") || "suite"} changed`;
  if (changes.join() !== "check" || restsOnCheck(outcome, pair)) return { action: "run", reason };
  return rescore(outcome, directory, reason);
}

/** Undefined unless the way in which the attempt ended is itself a reason to repeat it. */
function decideOnEnding(
  outcome: StoredOutcome,
  pair: PairRecord,
  out: string,
): Decision | undefined {
  const { status, failureCode, result } = outcome;
  const error = status === "error" ? `it ended in an error, ${failureCode}` : undefined;
  if (isVoid(outcome)) return { action: "run", reason: error };
  // The harness can update itself in the middle of a command, after the fingerprint was taken.
  if (result?.adapter.harnessVersion !== pair.harnessVersion)
    return { action: "run", reason: "it ran on another harness version" };
  return error ? rescore(outcome, out, error) : undefined;
}

/**
 * An attempt that is not `wanted` keeps its outcome, even an error, unless its pair has changed. So
 * does one whose pair has left the file, since it may come back.
 */
export function reviewOutcomes(
  stored: OutcomeReader,
  records: readonly PairRecord[],
  wanted?: ReadonlySet<string>,
  redo?: MatrixRequest["redo"],
): Review {
  const pairs = new Map(records.map((record) => [toPairKey(record), record]));
  const strays = new Set<string>();
  function decide(outcome: StoredOutcome, pair: PairRecord): Decision {
    const own = decideOnChange(outcome, pair, stored.directory);
    if (own.action === "run" || !wanted?.has(toAttemptKey(outcome))) return own;
    if (redo === "fresh") return { action: "run", reason: "--fresh was given" };
    const decision = decideOnEnding(outcome, pair, stored.directory) ?? own;
    if (decision.action !== "run" && redo === "rerun" && outcome.status === "failed")
      return { action: "run", reason: "--rerun failed was given", stays: true };
    if (decision.action !== "reuse" || redo !== "rescore" || !outcome.check) return decision;
    return { ...rescore(outcome, stored.directory, "--rescore was given"), stays: true };
  }

  const decisions = new Map<string, DecidedOutcome>();
  let [damaged, last] = [0, 0];
  for (const { span, outcome } of stored.lines()) {
    if (!outcome) {
      damaged++;
      continue;
    }
    const [key, pair] = [toAttemptKey(outcome), pairs.get(toPairKey(outcome))];
    if (pair) last = Math.max(last, outcome.attempt);
    else strays.add(key);
    const decision: Decision = pair ? decide(outcome, pair) : { action: "reuse" };
    // An attempt has two lines if a command that did it again was cut short. The later one counts.
    decisions.set(key, { ...decision, status: outcome.status, spent: outcome.spent, span });
  }
  const staying = decisions.values().filter(({ action, stays }) => action !== "run" || stays);
  const kept = new Set(staying.map(({ span }) => span.offset));
  return { decisions, kept, strays: strays.size, damaged, last };
}

/**
 * Whether a pass is followed by a repeat with no score, which biases the rates as --until-pass does.
 * The `coming` attempts count as scored.
 */
export function stopsAtPass(
  { decisions, last }: Review,
  { pairs, repeat }: Manifest,
  coming?: ReadonlySet<string>,
): boolean {
  return pairs.some(({ case: name, cell }) => {
    let hasPassed = false;
    for (let attempt = 1; attempt <= Math.max(repeat, last); attempt++) {
      const key = toAttemptKey({ case: name, cell, attempt });
      const { action, status = "error" } = decisions.get(key) ?? {};
      if (hasPassed && !coming?.has(key) && (action === "run" || status === "error")) return true;
      hasPassed ||= action !== "run" && status === "passed";
    }
    return false;
  });
}

/** Whether the pair differs from its stored record only in that its library cannot be had now. */
function lacksOnlyLibrary({ plan, record }: ReadyPair, stored: PairRecord | undefined): boolean {
  return (
    plan.kernel.warning?.code === "LIBRARY_UNAVAILABLE" &&
    stored?.route === record.route &&
    listDifferences(stored.digests, record.digests).length === 0
  );
}

export function planResumption(
  plan: SuitePlan,
  stored: OutcomeReader,
  { redo, untilPass }: MatrixRequest,
): Resumption {
  const last = readManifest(stored.directory);
  // A pair that --only passes over keeps its record and its outcomes, until a command looks at it again.
  const records = new Map(last?.pairs.map((one) => [toPairKey(one), one]));
  for (const pair of plan.selected) {
    const key = toPairKey(pair);
    // An outage of the library is no change, and must not have every outcome paid for again.
    if (!pair.blocked && !lacksOnlyLibrary(pair, records.get(key))) records.set(key, pair.record);
  }
  const pairs = plan.known.flatMap((key) => records.get(key) ?? []);
  const { title, repeat, shard } = plan;
  const wanted = new Set(plan.attempts.map(toAttemptKey));
  const review = reviewOutcomes(stored, pairs, wanted, redo);
  const manifest: Manifest = { schema: MANIFEST_FORMAT, title, repeat, shard, pairs };
  // The outcomes stay biased until a command has filled in the rest.
  if (untilPass || last?.untilPass) manifest.untilPass = true;
  const all = plan.attempts.map((attempt): Job => {
    return { attempt, earlier: review.decisions.get(toAttemptKey(attempt)) };
  });
  const passes = all.filter(
    ({ earlier: one }) => one?.action === "reuse" && one.status === "passed",
  );
  const solved = new Set(untilPass ? passes.map(({ attempt }) => toPairKey(attempt)) : []);
  const toNeed = ({ attempt, earlier }: Job): Decision["action"] | "nothing" => {
    const action = earlier?.action ?? "run";
    return action === "run" && solved.has(toPairKey(attempt)) ? "nothing" : action;
  };
  const { reuse = [], score = [], run = [], nothing = [] } = Object.groupBy(all, toNeed);
  for (const { attempt } of nothing) wanted.delete(toAttemptKey(attempt));
  const jobs = all.filter((job) => toNeed(job) !== "nothing");
  return { ...review, manifest, wanted, jobs, reused: reuse, rescored: score, toRun: run };
}
