// A run's published result. A run imports only the types, so it never pays to build the schemas.

import * as z from "zod/mini";
import type { WarningCode } from "./warning-table.ts";

const count = z.int().check(z.nonnegative());
const digest = z.string().check(z.regex(/^[0-9a-f]{64}$/));
const time = z.iso.datetime();
const texts = z.array(z.string());

export const problemSchema = z.object({
  schema: z.literal("openprose.runner-error/1"),
  code: z.string(),
  boundary: z.string(),
  message: z.string(),
  action: z.string(),
  exitCode: z.int(),
  retryable: z.boolean(),
  details: z.optional(z.record(z.string(), z.unknown())),
});

export const runnerSchema = z.object({ name: z.string(), version: z.string(), commit: z.string() });

export const imageIdentitySchema = z.object({
  formatVersion: z.string(),
  version: z.string(),
  sha256: digest,
});

export const libraryIdentitySchema = z.object({
  /** A published release's address, or a local directory. */
  origin: z.string(),
  sha256: digest,
});

const figures = {
  /** All input, cached or not. */
  inputTokens: count,
  /** The part of the input that was read from a cache. */
  cachedInputTokens: count,
  /** The rest of the input. */
  uncachedInputTokens: count,
  /** The part of that rest which was written to a cache. */
  cacheWriteTokens: count,
  /** Reasoning included. */
  outputTokens: count,
  /** Input plus output. */
  totalTokens: count,
  /** Null if no price is known. */
  cost: z.nullable(z.number()),
};

export const usageSchema = z.object({
  /** `partial` if something may be missing, so that the figures are the least that was used. */
  status: z.enum(["authoritative", "partial"]),
  /** Who counted the tokens. */
  source: z.enum(["harness", "meter"]),
  ...figures,
  currency: z.nullable(z.string()),
  byModel: z.array(z.object({ model: z.nullable(z.string()), ...figures })),
});

export const warningSchema = z.object({ code: z.string(), message: z.string() });

export const verificationSchema = z.object({
  command: z.string(),
  /** Null if it was stopped, or could not start. */
  exitCode: z.nullable(z.int()),
  /** The head and the tail of stdout and stderr together. */
  output: z.string(),
});

export const changesSchema = z.object({
  created: texts,
  modified: texts,
  deleted: texts,
  /** How many paths the bounded lists leave out. */
  omitted: count,
});

const observedSessionSchema = z.object({
  tools: texts,
  apiKeySource: z.nullable(z.string()),
});

export const nativeConfigurationSchema = z.object({
  profile: z.string(),
  toolsRequested: texts,
  additionalDirectories: texts,
  allowedToolRules: texts,
  deniedToolRules: texts,
  permissionMode: z.nullable(z.string()),
  authProfile: z.string(),
  configOwnership: z.enum(["runner-private", "native-auth-store"]),
  observed: z.nullable(observedSessionSchema),
});

const accessSchema = z.object({
  /** `custom` where a harness's own options or settings decide. */
  level: z.enum(["read", "workspace", "full", "custom"]),
  keptBy: z.enum(["prose", "harness", "nobody"]),
});

/** Fields that only some runs have, in results and dry runs alike. */
export const reportFieldsSchema = z.partial(
  z.object({
    access: accessSchema,
    nativeConfiguration: nativeConfigurationSchema,
    metered: z.literal(true),
    sandbox: z.object({ allowHosts: texts, allowRead: texts }),
    nativeLimits: z.record(z.string(), z.number()),
    nativeOutputLimits: z.object({
      maxAggregateStdoutBytes: count,
      maxNativeCaptureBytes: count,
      maxRecordBytes: count,
      captureEnabled: z.boolean(),
    }),
    codexCompatibility: z.object({
      qualification: z.enum(["qualified", "unqualified", "unknown"]),
      policy: z.enum(["qualified", "probe"]),
    }),
  }),
);

const usageIfAny = z.union([usageSchema, z.object({ status: z.literal("unavailable") })]);

/** Who pays: an auth profile, and the provider's address if it is not the vendor's. */
export const payerSchema = z.object({
  profile: z.nullable(z.string()),
  providerUrl: z.nullable(z.string()),
});

const trySchema = z.object({
  harness: z.string(),
  /** As it was asked for, or else as it answered. */
  model: z.nullable(z.string()),
  payer: payerSchema,
  /** Which retry of this model it is, or 0. */
  retry: count,
  usage: usageIfAny,
  error: z.optional(problemSchema),
  /** In a model's last try, what all its tries changed. */
  changes: z.optional(changesSchema),
});

export const resultSchema = z.object({
  schema: z.literal("openprose.runner-result/1"),
  invocationId: z.string(),
  runner: runnerSchema,
  adapter: z.object({
    id: z.string(),
    harnessVersion: z.nullable(z.string()),
    descriptorDigestSha256: digest,
  }),
  transport: z.string(),
  negotiatedCapabilities: z.object({
    promptPlacement: z.string(),
    isolation: z.string(),
    streaming: z.string(),
    cancellation: z.string(),
    terminal: z.string(),
  }),
  languageImage: imageIdentitySchema,
  library: z.optional(libraryIdentitySchema),
  digests: z.object({
    invocationSha256: digest,
    taskSha256: digest,
    normalizedEventsSha256: digest,
    deliveredImageSha256: z.nullable(digest),
    renderedPayloadSha256: z.null(),
  }),
  cwd: z.object({ path: z.string(), identitySha256: digest }),
  timing: z.object({
    startedAt: time,
    firstEventAt: z.nullable(time),
    cancellationAt: z.nullable(time),
    terminalAt: time,
    durationMs: count,
  }),
  terminal: z.object({
    classification: z.enum([
      "success",
      "semantic-failed",
      "cancelled",
      "timeout",
      "exit-code",
      "runner-error",
    ]),
    transportCompleted: z.boolean(),
    terminalEventObserved: z.boolean(),
    exitCode: z.nullable(z.int()),
    signal: z.nullable(z.string()),
  }),
  semantic: z.object({
    status: z.enum(["success", "semantic-failed", "not-applicable", "unknown"]),
    terminalSchemaSha256: z.nullable(digest),
    terminalEnvelopeDigestSha256: z.nullable(digest),
  }),
  output: z.object({ text: z.string(), json: z.optional(z.unknown()) }),
  model: z.nullable(z.string()),
  turns: count,
  session: z.optional(z.object({ directory: z.string(), continued: z.boolean() })),
  usage: usageIfAny,
  /** With `--retries` or `--fallback`: every try, the first included. */
  tries: z.optional(z.array(trySchema)),
  auth: z.extend(payerSchema, { observedSource: z.nullable(z.string()) }),
  billing: z.object({ owner: z.string(), authCategory: z.string() }),
  tools: z.object({ calls: count, failed: count }),
  denials: z.array(z.object({ tool: z.string(), message: z.string() })),
  /** One of `--reject` has `rejects`, and is met if no file holds its text. */
  expectations: z.array(
    z.object({ pattern: z.string(), met: z.boolean(), rejects: z.optional(z.boolean()) }),
  ),
  verifications: z.array(verificationSchema),
  /** In every run that could write, without what git ignores. */
  changes: z.optional(changesSchema),
  /** `id` names the run for `cli diff`, `cli undo` and `cli report`. */
  record: z.optional(z.object({ id: z.string(), directory: z.string() })),
  /** Present if the run can be undone. */
  checkpoint: z.optional(
    z.object({
      /** Small ignored files count too. */
      changedFiles: count,
      /** The first paths that the run deleted or moved, and that the checkpoint does not cover. */
      lost: texts,
      /** Present if `--atomic` put the files back, with the first paths that it could not. */
      rollback: z.optional(z.object({ leftOut: texts })),
    }),
  ),
  /** The file of `--patch`, once it is written, and how many files it changes. */
  patch: z.optional(z.object({ path: z.string(), files: count })),
  /** The branches that the run made, for `--branch` or for the agent's commits. Empty if nothing was left to land. */
  branches: z.optional(z.array(z.object({ name: z.string(), commit: z.string() }))),
  cleanup: z.object({ verified: z.boolean(), killed: count }),
  warnings: z.array(warningSchema),
  diagnosticRefs: texts,
  runnerExitCode: z.int(),
  error: z.optional(problemSchema),
  ...reportFieldsSchema.shape,
});

export type Problem = z.infer<typeof problemSchema>;
export type ImageIdentity = z.infer<typeof imageIdentitySchema>;
export type LibraryIdentity = z.infer<typeof libraryIdentitySchema>;
export type Usage = z.infer<typeof usageSchema>;
/** A warning that we raise. The schema takes any code, since a later release may add some. */
export type Warning = z.infer<typeof warningSchema> & { code: WarningCode };
export type Verification = z.infer<typeof verificationSchema>;
export type AccessReport = z.infer<typeof accessSchema>;
export type Try = z.infer<typeof trySchema>;
export type Changes = z.infer<typeof changesSchema>;
export type ObservedSession = z.infer<typeof observedSessionSchema>;
export type ReportFields = z.infer<typeof reportFieldsSchema>;
export type RunResult = z.infer<typeof resultSchema>;
