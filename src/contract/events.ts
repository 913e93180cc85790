// The events of a run as `--output jsonl` publishes them, and the Reporter that receives them.
import * as z from "zod/mini";
import {
  imageIdentitySchema,
  nativeConfigurationSchema,
  problemSchema,
  resultSchema,
  runnerSchema,
  usageSchema,
  verificationSchema,
} from "./result.ts";

/** What the model is asked to do. */
const taskSchema = z.object({
  schema: z.string(),
  argv: z.array(z.string()),
  interactionMode: z.literal("non-interactive"),
  stdin: z.optional(z.string()),
  finalAnswer: z.optional(z.object({ rule: z.string(), schema: z.unknown() })),
});

/** What was asked of the runner. The model never sees it. */
const invocationSchema = z.object({
  schema: z.literal("openprose.runner-invocation/1"),
  invocationId: z.string(),
  cwd: z.string(),
  languageImage: imageIdentitySchema,
  runner: runnerSchema,
  harness: z.string(),
  transport: z.string(),
  task: taskSchema,
  nativeConfiguration: z.optional(nativeConfigurationSchema),
});

const callFields = {
  toolCallId: z.string(),
  parentToolCallId: z.optional(z.string()),
  /** Which subagent, where one call starts several. */
  agent: z.optional(z.string()),
};

/** A call's arguments by name, each as text. Kept and cut like its output. */
const input = z.optional(z.record(z.string(), z.string()));

const payloadSchema = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("runner.started"),
    runnerName: z.string(),
    runnerVersion: z.string(),
    invocation: invocationSchema,
  }),
  z.object({
    kind: z.literal("harness.started"),
    harness: z.string(),
    transport: z.string(),
    harnessVersion: z.nullable(z.string()),
  }),
  z.object({ kind: z.literal("assistant.message"), text: z.string() }),
  z.object({
    kind: z.literal("tool.started"),
    ...callFields,
    tool: z.string(),
    summary: z.string(),
    input,
  }),
  /** What a harness tells later of a call, or of the subagent that it started. */
  z.object({
    kind: z.literal("tool.updated"),
    toolCallId: z.string(),
    agent: callFields.agent,
    input,
    report: z.optional(z.string()),
    tokens: z.optional(z.int()),
    failed: z.optional(z.boolean()),
  }),
  z.object({
    kind: z.literal("tool.completed"),
    ...callFields,
    tool: z.string(),
    failed: z.boolean(),
    /** Its head and its tail, under `--log-dir` and in a matrix. */
    output: z.optional(z.string()),
  }),
  z.object({
    kind: z.literal("permission.denied"),
    tool: z.string(),
    message: z.string(),
    remedy: z.string(),
  }),
  z.object({ kind: z.literal("usage.observed"), usage: usageSchema }),
  z.object({
    kind: z.literal("diagnostic"),
    level: z.enum(["info", "warning"]),
    code: z.string(),
    message: z.string(),
  }),
  z.object({ kind: z.literal("runner.cancelled"), reason: z.enum(["caller", "timeout"]) }),
  z.object({
    kind: z.literal("harness.completed"),
    terminalEventObserved: z.boolean(),
    exitCode: z.nullable(z.int()),
    signal: z.nullable(z.string()),
  }),
  z.object({ kind: z.literal("verification.started"), command: z.string() }),
  z.object({ kind: z.literal("verification.completed"), ...verificationSchema.shape }),
  z.object({
    kind: z.literal("fix.requested"),
    fix: z.int(),
    maxFixes: z.int(),
    /** One sentence for each gate that is not met. */
    reasons: z.array(z.string()),
  }),
  z.object({
    kind: z.literal("retry.scheduled"),
    retry: z.int(),
    maxRetries: z.int(),
    until: z.iso.datetime(),
    error: problemSchema,
  }),
  /** `error` is that of the try before. A failure in a terminal envelope has none. */
  z.object({
    kind: z.literal("fallback.started"),
    harness: z.string(),
    model: z.nullable(z.string()),
    error: z.optional(problemSchema),
  }),
  z.object({ kind: z.literal("runner.completed"), result: resultSchema }),
  z.object({
    kind: z.literal("runner.failed"),
    error: problemSchema,
    result: z.optional(resultSchema),
  }),
]);

/** One line of `--output jsonl`. */
export const eventLineSchema = z.object({
  schema: z.literal("openprose.normalized-event/1"),
  invocationId: z.string(),
  sequence: z.int(),
  timestamp: z.iso.datetime(),
  type: z.string(),
  payload: payloadSchema,
});

export type Task = z.infer<typeof taskSchema>;
export type Invocation = z.infer<typeof invocationSchema>;
export type RunEvent = z.infer<typeof payloadSchema>;
export type EventOf<Kind extends RunEvent["kind"]> = Extract<RunEvent, { kind: Kind }>;

/** Where a run sends what happens, as it happens. Everything arrives redacted. */
export interface Reporter {
  event(event: RunEvent): void;
  /** The same events as whole lines of JSONL. */
  jsonl(lines: Uint8Array): void;
  harnessStderr(text: string): void;
  /** A promise while the reader is behind: the run reads nothing more until it resolves. */
  backlog(): Promise<void> | undefined;
}
