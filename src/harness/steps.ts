// Pieces that the adapters share when they turn records into steps.
import type * as z from "zod/mini";
import { type ErrorDetails, problem } from "../contract/errors.ts";
import type { Problem, Usage } from "../contract/result.ts";
import type { HarnessEvent, HarnessRecord, Step } from "./adapter.ts";

export function warning(code: string, message: string): HarnessEvent {
  return { kind: "diagnostic", level: "warning", code, message };
}

export function message(text: string): HarnessEvent[] {
  return text.trim() === "" ? [] : [{ kind: "assistant.message", text }];
}

/** The whole input at once, since a harness that reads stdin waits for its end. */
export function sendAndClose(text: string): Step[] {
  return [{ kind: "stdin.write", text }, { kind: "stdin.close" }];
}

/** Reads a record of a known type. One of an unexpected shape is reported, and fails nothing. */
export function reading<Parsed>(
  schema: z.ZodMiniType<Parsed>,
  record: HarnessRecord,
  read: (parsed: Parsed) => Step[],
): Step[] {
  const parsed = schema.safeParse(record);
  if (parsed.success) return read(parsed.data);
  const field = parsed.error.issues[0]?.path.join(".");
  return [
    warning("RECORD_IGNORED", `Ignored a ${record.type} record with an unexpected ${field}.`),
  ];
}

const QUOTA = /\b(?:rate.?limit|usage limit|quota|too many requests|credit balance)/i;

/** Classifies a failure at the model provider. */
export function providerFailure(
  status: number | null | undefined,
  reason: string,
  more: ErrorDetails = {},
): Problem {
  const details = { reason, httpStatus: status ?? undefined, ...more };
  if (status === 401 || status === 403) return problem("HARNESS_NEEDS_AUTH", details);
  if (status === 429 || QUOTA.test(reason)) return problem("HARNESS_RATE_LIMITED", details);
  return problem("HARNESS_FAILED", { retryable: (status ?? 0) >= 500, ...details });
}

export type TokenCounts = Omit<Usage, "status" | "cost" | "currency">;

export const NO_TOKENS: TokenCounts = {
  inputTokens: 0,
  outputTokens: 0,
  cachedInputTokens: 0,
  totalTokens: 0,
};

export function addTokens(a: TokenCounts, b: TokenCounts): TokenCounts {
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    cachedInputTokens: a.cachedInputTokens + b.cachedInputTokens,
    totalTokens: a.totalTokens + b.totalTokens,
  };
}

/** The run's totals so far. */
export function usage(tokens: TokenCounts, cost: number | null): HarnessEvent {
  const currency = cost === null ? null : "USD";
  return { kind: "usage.observed", usage: { status: "authoritative", ...tokens, cost, currency } };
}

/** Pairs tool events, so that a call starts once and only a started call completes. */
export class ToolCalls {
  readonly #open = new Map<string, string>();

  start(toolCallId: string, tool: string, summary: string): HarnessEvent[] {
    if (this.#open.has(toolCallId)) return [];
    this.#open.set(toolCallId, tool);
    return [{ kind: "tool.started", toolCallId, tool, summary }];
  }

  complete(toolCallId: string, failed: boolean): HarnessEvent[] {
    const tool = this.#open.get(toolCallId);
    if (tool === undefined) return [];
    this.#open.delete(toolCallId);
    return [{ kind: "tool.completed", toolCallId, tool, failed }];
  }
}

const TELLING_ARGUMENTS = [
  "command",
  "file_path",
  "path",
  "pattern",
  "description",
  "code",
  "task",
];

/** The argument that best tells a reader what a tool call does. */
export function summarize(input: unknown): string {
  if (typeof input !== "object" || input === null) return "";
  const values: unknown[] = TELLING_ARGUMENTS.map((name) => Reflect.get(input, name));
  return values.find((value) => typeof value === "string") ?? "";
}
