import type { ReportFields } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";

export const MAX_RECORD_BYTES = 64 * 1024 * 1024;
const DEFAULT_CAPTURE_BYTES = 64 * 1024 * 1024;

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
