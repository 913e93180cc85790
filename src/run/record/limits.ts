// The timeouts, caps and output limits of a run, and whether it has passed a cap.
import { problem } from "../../contract/errors.ts";
import type { Problem, ReportFields } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { toMilliseconds } from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import type { Harness } from "../../harness/harness.ts";
import { readStandard } from "../judge/doubt.ts";
import type { RunState } from "./run-state.ts";

export const DEFAULT_IDLE_TIMEOUT = "5m";
export const MAX_RECORD_BYTES = 64 * 1024 * 1024;
const DEFAULT_CAPTURE_BYTES = 64 * 1024 * 1024;

export interface RunLimits {
  idleTimeout: string | undefined;
  maxCost: number | undefined;
  maxTokens: number | undefined;
  maxToolCalls: number | undefined;
  failOnDenial: boolean;
}

/** `silenceMs` is given if a silent provider must leave time for a fallback. */
export function readLimits(settings: Settings, harness: Harness, silenceMs?: number): RunLimits {
  const usual = harness.streamsPartialOutput ? DEFAULT_IDLE_TIMEOUT : undefined;
  const mostMs = toMilliseconds(DEFAULT_IDLE_TIMEOUT);
  const defaultIdle = silenceMs ? `${Math.ceil(Math.min(silenceMs, mostMs) / 1000)}s` : usual;
  return {
    idleTimeout: settings.get(general.idleTimeout) ?? defaultIdle,
    maxCost: settings.get(general.maxCost),
    maxTokens: settings.get(general.maxTokens),
    maxToolCalls: settings.get(general.maxToolCalls),
    failOnDenial: readStandard(settings).onDenial === "fail",
  };
}

const UNITS = {
  "--max-tool-calls": (calls: number): string => `${calls} tool calls`,
  "--max-tokens": (tokens: number): string => `${tokens} tokens`,
  "--max-cost": (dollars: number): string => `$${Number(dollars.toPrecision(6))}`,
};

function checkCap(
  cap: keyof typeof UNITS,
  limit: number | undefined,
  used: number,
): Problem | undefined {
  if (limit === undefined || used <= limit) return undefined;
  const reason = `The run reached ${UNITS[cap](used)}, past ${cap} ${limit}.`;
  return problem("BUDGET_EXCEEDED", { reason, cap, limit, used });
}

/** The budget or rule that the run has broken, if any. */
export function findBreach(
  { usage, highestCost, tools, earlier, firstDenial }: RunState,
  limits: RunLimits,
): Problem | undefined {
  if (firstDenial && limits.failOnDenial) return firstDenial;
  return (
    checkCap("--max-tool-calls", limits.maxToolCalls, earlier.calls + tools.calls) ??
    checkCap("--max-tokens", limits.maxTokens, usage?.totalTokens ?? 0) ??
    checkCap("--max-cost", limits.maxCost, highestCost)
  );
}

/** Stdout is streamed, so by default it has no cap. A result must still give a number for it. */
export function readStdoutLimit(settings: Settings): number {
  return settings.get(general.nativeOutputBytes) ?? Number.MAX_SAFE_INTEGER;
}

export function readCaptureLimit(settings: Settings): number {
  return settings.get(general.nativeOutputBytes) ?? DEFAULT_CAPTURE_BYTES;
}

export function describeOutputLimits(settings: Settings): ReportFields["nativeOutputLimits"] {
  return {
    maxAggregateStdoutBytes: readStdoutLimit(settings),
    maxNativeCaptureBytes: readCaptureLimit(settings),
    maxRecordBytes: MAX_RECORD_BYTES,
    captureEnabled: settings.get(general.nativeLog) !== undefined,
  };
}

export function describeLimit(reason: string, observedBytes: number, limitBytes: number): object {
  const schema = "openprose.transport-diagnostic/1";
  return { transportDiagnostic: { schema, reason, observedBytes, limitBytes } };
}
