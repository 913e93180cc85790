// What a matrix stores, and what its commands print as JSON.
import * as z from "zod/mini";
import { problemSchema, resultSchema, warningSchema } from "../contract/result.ts";

export const OUTCOME_FORMAT = "openprose.matrix-outcome/1";
export const MANIFEST_FORMAT = "openprose.matrix-manifest/1";

const count = z.int().check(z.nonnegative());
const ordinal = z.int().check(z.positive());
const texts = z.array(z.string());
const textOrNull = z.nullable(z.string());
const figure = z.nullable(z.number());
const pairNames = { case: z.string(), cell: z.string() };
/** With `byPair`, all repeats of a pair are in one shard. */
const shard = z.nullable(
  z.object({ index: ordinal, count: ordinal, byPair: z.optional(z.boolean()) }),
);

/** Each figure is null where no harness reported it. */
const spending = z.object({ tokens: figure, cost: figure });

/** The parts of a fingerprint, by name, so that a change can be named. */
const digests = z.record(z.string(), z.string());

/** What an attempt ran on. A field is null where it is not known. */
const provenance = z.object({
  harnessVersion: textOrNull,
  /** The model that answered. */
  model: textOrNull,
  kernelSha256: textOrNull,
  librarySha256: textOrNull,
  permissionMode: textOrNull,
  /** The agent and its check were in the sandbox. */
  confined: z.boolean(),
});

/** One line of outcomes.jsonl. */
export const outcomeSchema = z.object({
  schema: z.literal(OUTCOME_FORMAT),
  ...pairNames,
  attempt: ordinal,
  /** An error says nothing about the agent. */
  status: z.enum(["passed", "failed", "error"]),
  passed: z.boolean(),
  /** From 0 to 1; null for an error. */
  score: figure,
  failureCode: textOrNull,
  failureReason: textOrNull,
  /** Null if the run failed before it had a result. */
  result: z.nullable(resultSchema),
  /** A digest of all that the outcome depends on. */
  fingerprint: z.string(),
  digests,
  provenance,
  retries: count,
  /** What the run and its retries spent together. */
  spent: spending,
  toolCalls: z.array(z.object({ tool: z.string(), summary: z.string(), failed: z.boolean() })),
  check: z.nullable(z.object({ exitCode: z.nullable(z.int()), output: z.string() })),
  /** Present if the attempt's directory has `changes.patch`: how many files that changes. */
  patch: z.optional(z.object({ files: count })),
  /** Why the agent's changes could not be written as a patch. */
  noPatch: z.optional(z.string()),
  /** Present if this run took the place of a failure, as by `--rerun failed`. */
  rerun: z.optional(z.literal(true)),
});

/** Of a stored result, only what reports need, so that a result may gain fields. */
const storedFields = z.pick(resultSchema, {
  adapter: true,
  auth: true,
  changes: true,
  cwd: true,
  denials: true,
  error: true,
  expectations: true,
  output: true,
  runnerExitCode: true,
  timing: true,
  tools: true,
  warnings: true,
  access: true,
});
const storedResult = z.extend(storedFields, {
  usage: z.optional(z.object({ status: z.string() })),
  verifications: z.optional(resultSchema.shape.verifications),
});

/** An outcome as we read it back. */
export const storedOutcomeSchema = z.extend(outcomeSchema, { result: z.nullable(storedResult) });

const pairFacts = {
  ...pairNames,
  harness: z.string(),
  harnessVersion: textOrNull,
  model: textOrNull,
  /** The categories of the case. */
  tags: z.optional(texts),
};

/** One case on one cell, in the manifest. */
export const pairSchema = z.object({
  ...pairFacts,
  /** False if the case has no check and no gate. A pass then says only that the run finished, and no rate counts it. */
  scored: z.optional(z.literal(false)),
  /** When a file that `argv` names outside the workspace was last edited, in milliseconds since 1970. */
  programEditedAt: z.optional(z.number()),
  /** Every shard must share these, but for `variables`. */
  digests,
  /** A digest of the auth profile and the provider URL, in which shards may differ. */
  route: z.string(),
  fingerprint: z.string(),
});

/** prose-matrix.json: what a results directory should hold. */
export const manifestSchema = z.object({
  schema: z.literal(MANIFEST_FORMAT),
  title: z.string(),
  repeat: ordinal,
  /** A pair's repeats stop at its first pass. */
  untilPass: z.optional(z.boolean()),
  shard,
  pairs: z.array(pairSchema),
});

/** What `cli matrix run --dry-run` prints. */
export const matrixPlanSchema = z.object({
  schema: z.literal("openprose.matrix-plan/1"),
  wouldStartModel: z.literal(false),
  shard,
  attempts: count,
  reused: count,
  /** Attempts that only the check runs on again. */
  rescored: count,
  pairs: z.array(
    z.object({
      ...pairFacts,
      authProfile: textOrNull,
      providerUrl: textOrNull,
      kernelSha256: textOrNull,
      setup: z.nullable(texts),
      check: z.nullable(texts),
      attempts: count,
      reused: count,
      notReused: z.array(
        z.object({ attempt: ordinal, action: z.enum(["run", "score"]), reason: z.string() }),
      ),
      blockingError: z.nullable(problemSchema),
    }),
  ),
  uncountedCells: texts,
  warnings: z.array(warningSchema),
  readiness: z.enum(["ready", "blocked"]),
});

const tallySchema = z.object({
  passed: count,
  failed: count,
  /** An error says nothing about the agent, and so is outside `failed` and `passRate`. */
  errors: count,
  missing: count,
  /** From 0 to 1: the mean of the rates of the pairs that have a scored attempt. Null under `untilPass`. */
  passRate: figure,
  /** Only under `untilPass`: the pairs that have a pass, and those that have none. */
  solved: z.optional(count),
  unsolved: z.optional(count),
  /** Present if so many attempts took the place of a failure. The rates are then too high. */
  reruns: z.optional(count),
  medianMs: figure,
  ...spending.shape,
  /** The attempts that ran, and whose cost is unknown or partial. With any, `cost` is only a floor. */
  uncounted: count,
});

/** A 95% confidence interval. */
const interval = z.object({ low: z.number(), high: z.number() });

/** The chance that one of `k` attempts passes, and that all do, over the cases with that many. */
const atK = z.object({ k: count, passAtK: figure, passHatK: figure });

/** One side against another, on the cases that both have. */
const comparison = z.object({
  cases: count,
  wins: count,
  losses: count,
  ties: count,
  /** Of the exact two-sided sign test on the wins and the losses. */
  pValue: z.number(),
  /** `pValue` is above 0.05. */
  withinNoise: z.boolean(),
  /** This side's rate less the other's. */
  difference: z.number(),
  interval,
});
const cellComparison = z.extend(comparison, { cell: z.string() });

/** A cell's statistics. Errors are outside them all, and every case weighs the same in a rate or a score. */
const statsSchema = z.object({
  /** Null if too few of the cell's cases are scored. With none, or under `untilPass`, the rates are null too. */
  rank: z.nullable(ordinal),
  cases: count,
  attempts: count,
  errors: count,
  passRate: figure,
  interval: z.nullable(interval),
  meanScore: figure,
  ...atK.shape,
  byK: z.array(z.extend(atK, { cases: count })),
  costPerAttempt: figure,
  costPerSolved: figure,
  medianMs: figure,
  /** This cell against the first of the ranking, and against that of `--reference`. */
  versusBest: z.nullable(cellComparison),
  versusReference: z.optional(z.nullable(cellComparison)),
});

const cellSchema = z.object({
  cell: z.string(),
  ...tallySchema.shape,
  stats: statsSchema,
  /** Each set-up that the cell's attempts ran with, and when the first and the last of them began. */
  provenance: z.array(
    z.extend(provenance, { attempts: count, firstAt: z.string(), lastAt: z.string() }),
  ),
});

const moves = z.array(z.object({ ...pairNames, before: z.number(), after: z.number() }));
const baselineSchema = z.object({
  /** The pairs that are scored in both runs, and those of this run that are not. */
  compared: count,
  unmatched: count,
  /** Each cell against itself in the baseline. Only this says whether a move is more than chance. */
  cells: z.array(cellComparison),
  /** The pairs whose rate fell, and rose, by chance or not. */
  regressed: moves,
  improved: moves,
});

/** What `cli matrix run` and `cli matrix report` print. */
export const matrixReportSchema = z.object({
  schema: z.literal("openprose.matrix-report/1"),
  title: z.string(),
  /** Every attempt has an outcome, and it passed. Under `untilPass`, every pair has a pass. */
  passed: z.boolean(),
  untilPass: z.boolean(),
  reference: z.optional(z.string()),
  total: tallySchema,
  cases: texts,
  cells: z.array(cellSchema),
  /** `patch` is the path of that of the pair's first pass, or else of its last attempt. */
  grid: z.array(z.object({ ...pairNames, ...tallySchema.shape, patch: z.optional(z.string()) })),
  /** Each cell on the cases of each tag. */
  tags: z.array(
    z.object({
      tag: z.string(),
      cases: count,
      cells: z.array(z.extend(tallySchema, { cell: z.string(), interval: z.nullable(interval) })),
    }),
  ),
  missing: z.array(z.object({ ...pairNames, attempts: z.array(ordinal) })),
  missingShards: texts,
  /** Cells with an attempt whose cost is unknown. */
  uncountedCells: texts,
  /** Only from `cli matrix run`. */
  reused: z.optional(count),
  rescored: z.optional(count),
  minPassRate: z.optional(z.object({ rate: z.number(), met: z.boolean(), cellsBelow: texts })),
  baseline: z.optional(baselineSchema),
  files: texts,
  /** Why attempts are missing. */
  error: z.nullable(problemSchema),
});

export type Shard = z.infer<typeof shard>;
export type Spending = z.infer<typeof spending>;
export type Outcome = z.infer<typeof outcomeSchema>;
export type Digests = Outcome["digests"];
export type Provenance = Outcome["provenance"];
export type StoredOutcome = z.infer<typeof storedOutcomeSchema>;
export type PairRecord = z.infer<typeof pairSchema>;
export type Manifest = z.infer<typeof manifestSchema>;
export type MatrixPlan = z.infer<typeof matrixPlanSchema>;
export type Tally = z.infer<typeof tallySchema>;
export type Interval = z.infer<typeof interval>;
export type Stats = z.infer<typeof statsSchema>;
export type Comparison = z.infer<typeof comparison>;
export type CellReport = z.infer<typeof cellSchema>;
export type BaselineReport = z.infer<typeof baselineSchema>;
export type MatrixReport = z.infer<typeof matrixReportSchema>;
