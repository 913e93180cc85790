// What a matrix stores, and what its commands print as JSON.
import * as z from "zod/mini";
import { problemSchema, resultSchema, warningSchema } from "../contract/result.ts";

export const OUTCOME_FORMAT = "openprose.matrix-outcome/1";
export const MANIFEST_FORMAT = "openprose.matrix-manifest/1";

const count = z.int().check(z.nonnegative());
const ordinal = z.int().check(z.positive());
const texts = z.array(z.string());
const textOrNull = z.nullable(z.string());
const pairNames = { case: z.string(), cell: z.string() };
const shard = z.nullable(z.object({ index: ordinal, count: ordinal }));

/** Each figure is null where no harness reported it. */
const spending = z.object({ tokens: z.nullable(z.number()), cost: z.nullable(z.number()) });

/** One line of outcomes.jsonl. */
export const outcomeSchema = z.object({
  schema: z.literal(OUTCOME_FORMAT),
  ...pairNames,
  attempt: ordinal,
  passed: z.boolean(),
  failureCode: textOrNull,
  failureReason: textOrNull,
  /** Null if the run failed before it had a result. */
  result: z.nullable(resultSchema),
  /** A digest of all that the outcome depends on. */
  fingerprint: z.string(),
  retries: count,
  /** What the run and its retries spent together. */
  spent: spending,
  toolCalls: z.array(z.object({ tool: z.string(), summary: z.string(), failed: z.boolean() })),
  check: z.nullable(z.object({ exitCode: z.nullable(z.int()), output: z.string() })),
});

/** An outcome as we read it back: only what reports need, so that a result may gain fields. */
export const storedOutcomeSchema = z.extend(outcomeSchema, {
  result: z.nullable(
    z.pick(resultSchema, {
      adapter: true,
      timing: true,
      output: true,
      tools: true,
      denials: true,
      expectations: true,
      warnings: true,
      error: true,
    }),
  ),
});

const pairSchema = z.object({
  ...pairNames,
  harness: z.string(),
  harnessVersion: textOrNull,
  model: textOrNull,
  /** The parts of the fingerprint that every shard must share, so that a mismatch can be named. */
  digests: z.record(z.string(), z.string()),
  fingerprint: z.string(),
  /** The fingerprint that a matching outcome has if its release recorded no kernel library. */
  fingerprintWithoutLibrary: z.optional(z.string()),
});

/** prose-matrix.json: what a results directory should hold. */
export const manifestSchema = z.object({
  schema: z.literal(MANIFEST_FORMAT),
  title: z.string(),
  repeat: ordinal,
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
  pairs: z.array(
    z.object({
      ...z.omit(pairSchema, { digests: true, fingerprint: true, fingerprintWithoutLibrary: true })
        .shape,
      authProfile: textOrNull,
      providerUrl: textOrNull,
      kernelSha256: textOrNull,
      check: z.nullable(texts),
      attempts: count,
      reused: count,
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
  missing: count,
  /** Among the attempts that have an outcome, from 0 to 1. */
  passRate: z.nullable(z.number()),
  medianMs: z.nullable(z.number()),
  ...spending.shape,
});

/** What `cli matrix run` and `cli matrix report` print. */
export const matrixReportSchema = z.object({
  schema: z.literal("openprose.matrix-report/1"),
  title: z.string(),
  /** Every attempt has an outcome, and it passed. */
  passed: z.boolean(),
  total: tallySchema,
  cases: texts,
  cells: z.array(z.object({ cell: z.string(), ...tallySchema.shape })),
  grid: z.array(z.object({ ...pairNames, ...tallySchema.shape })),
  missing: z.array(z.object({ ...pairNames, attempts: z.array(ordinal) })),
  missingShards: texts,
  /** Cells with an attempt whose cost is unknown. */
  uncountedCells: texts,
  /** Only from `cli matrix run`. */
  reused: z.optional(count),
  files: texts,
  /** Why attempts are missing. */
  error: z.nullable(problemSchema),
});

export type Shard = z.infer<typeof shard>;
export type Spending = z.infer<typeof spending>;
export type Outcome = z.infer<typeof outcomeSchema>;
export type StoredOutcome = z.infer<typeof storedOutcomeSchema>;
export type PairRecord = z.infer<typeof pairSchema>;
export type Manifest = z.infer<typeof manifestSchema>;
export type MatrixPlan = z.infer<typeof matrixPlanSchema>;
export type Tally = z.infer<typeof tallySchema>;
export type MatrixReport = z.infer<typeof matrixReportSchema>;
