// What the commands that start no model print as JSON.
import * as z from "zod/mini";
import {
  imageIdentitySchema,
  libraryIdentitySchema,
  payerSchema,
  problemSchema,
  reportFieldsSchema,
  runnerSchema,
  warningSchema,
} from "./result.ts";

const textOrNull = z.nullable(z.string());
const image = z.extend(imageIdentitySchema, { releaseEligible: z.boolean() });
const authReadiness = z.enum(["ready", "required", "unknown", "not-applicable"]);

export const dryRunSchema = z.object({
  schema: z.literal("openprose.runner-dry-run-report/1"),
  wouldStartModel: z.literal(false),
  cwd: z.string(),
  selection: z.object({
    harness: z.string(),
    transport: z.string(),
    adapterId: z.string(),
    runtimeVersion: textOrNull,
    model: textOrNull,
  }),
  prompt: z.object({ placement: textOrNull, strictness: z.enum(["strict", "unsupported"]) }),
  isolation: z.enum(["strict", "partial", "unsupported"]),
  auth: z.object({
    category: z.string(),
    readiness: authReadiness,
    profile: textOrNull,
    providerUrl: textOrNull,
  }),
  fallbacks: z.optional(
    z.array(z.object({ harness: z.string(), model: textOrNull, payer: payerSchema })),
  ),
  billingOwner: z.string(),
  languageImage: image,
  library: z.optional(libraryIdentitySchema),
  configuration: z.array(
    z.object({ key: z.string(), source: z.string(), location: z.string(), redacted: z.boolean() }),
  ),
  warnings: z.array(warningSchema),
  readiness: z.enum(["ready", "blocked"]),
  blockingError: z.nullable(problemSchema),
  ...reportFieldsSchema.shape,
});

const sourcedValue = z.object({
  value: z.unknown(),
  source: z.object({ kind: z.string(), location: z.string() }),
});

export const explanationSchema = z.object({
  schema: z.literal("openprose.configuration-explanation/1"),
  cwd: sourcedValue,
  projectConfigPath: textOrNull,
  userConfigPath: z.string(),
  values: z.record(z.string(), sourcedValue),
});

const harnessStatus = z.object({
  id: z.string(),
  runtime: z.enum(["installed-process", "hosted-runtime", "deterministic-mock"]),
  availability: z.enum(["available", "missing", "incompatible", "not-implemented"]),
  detectedVersion: textOrNull,
  transports: z.array(z.string()),
  authCategory: z.string(),
  billingOwner: z.string(),
  strictWrapperConformant: z.boolean(),
  testOnly: z.boolean(),
  admissionBlock: z.optional(z.string()),
  /** The next step that removes the block. */
  action: z.optional(z.string()),
  runtimePrerequisites: z.optional(
    z.array(
      z.object({
        runtime: z.string(),
        versionRange: z.string(),
        detectedVersion: textOrNull,
        availability: z.enum(["available", "missing", "incompatible"]),
        repairCommand: z.string(),
      }),
    ),
  ),
});

export const harnessListSchema = z.object({
  schema: z.literal("openprose.harness-list/1"),
  selected: z.string(),
  harnesses: z.array(harnessStatus),
});

export const harnessSelectionSchema = z.object({
  schema: z.literal("openprose.harness-selection/1"),
  harness: z.string(),
  scope: z.literal("user"),
  path: z.string(),
  changed: z.boolean(),
  /** The installed version, if this command had to qualify it. */
  qualifiedVersion: z.optional(z.string()),
  /** An OpenProse skill that is installed, while no kernel is saved. */
  installedSkill: z.optional(z.string()),
});

export const doctorSchema = z.object({
  schema: z.literal("openprose.doctor-report/1"),
  runner: runnerSchema,
  build: z.object({ profile: z.enum(["development", "release"]), testSeamsEnabled: z.boolean() }),
  imageSource: z.optional(z.literal("published-on-run")),
  image,
  ready: z.boolean(),
  cwd: z.string(),
  selectedHarness: z.string(),
  selectedHarnessVersion: textOrNull,
  selectedTransport: z.string(),
  selectedAdapterId: z.string(),
  promptPlacement: textOrNull,
  isolation: z.enum(["enforced", "advisory", "unsupported"]),
  authCategory: z.string(),
  selectedAuthProfile: textOrNull,
  selectedAuthReadiness: authReadiness,
  billingOwner: z.string(),
  configuration: explanationSchema,
  harnesses: z.array(harnessStatus),
  problems: z.array(problemSchema),
  warnings: z.array(warningSchema),
  ...reportFieldsSchema.shape,
});

export const kernelFetchSchema = z.object({
  schema: z.literal("openprose.kernel-fetch/1"),
  /** The saved entry: FILE, or else the one in the library. */
  path: z.string(),
  sha256: imageIdentitySchema.shape.sha256,
  version: z.string(),
  library: z.optional(z.extend(libraryIdentitySchema, { path: z.string() })),
});

/** Printed only once everything is gone; anything less is an error. */
export const primeCleanupSchema = z.object({
  schema: z.literal("openprose.prime-cleanup/1"),
  adapterId: z.string(),
  cleanupHandle: z.string(),
  status: z.literal("cleaned"),
  serviceSettlement: z.literal("verified"),
  sensitiveFilesRemoved: z.literal(true),
  directoryRemoved: z.literal(true),
});

export const completionScriptSchema = z.object({
  schema: z.literal("openprose.completion-script/1"),
  shell: z.string(),
  script: z.string(),
});

export const logReportSchema = z.object({
  schema: z.literal("openprose.log-report/1"),
  invocationId: z.string(),
  verdict: z.enum(["succeeded", "failed", "unfinished"]),
  /** Null if the run did not finish. */
  runnerExitCode: z.nullable(z.int()),
  format: z.enum(["html", "markdown", "atif"]),
  /** With `--out`, the file that was written. */
  path: z.optional(z.string()),
  /** Without `--out`, the report itself. */
  text: z.optional(z.string()),
});

export type AuthReadiness = z.infer<typeof authReadiness>;
export type DryRunReport = z.infer<typeof dryRunSchema>;
export type Explanation = z.infer<typeof explanationSchema>;
export type HarnessStatus = z.infer<typeof harnessStatus>;
export type HarnessList = z.infer<typeof harnessListSchema>;
export type HarnessSelection = z.infer<typeof harnessSelectionSchema>;
export type DoctorReport = z.infer<typeof doctorSchema>;
export type KernelFetch = z.infer<typeof kernelFetchSchema>;
export type PrimeCleanup = z.infer<typeof primeCleanupSchema>;
export type CompletionScript = z.infer<typeof completionScriptSchema>;
export type LogReport = z.infer<typeof logReportSchema>;
