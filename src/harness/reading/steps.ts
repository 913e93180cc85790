// Pieces that the adapters share when they turn records into steps.

import type * as z from "zod/mini";
import type { ModelUsage } from "../../contract/usage.ts";
import type { WarningCode } from "../../contract/warning-table.ts";
import type { HarnessEvent, HarnessRecord, Step } from "../adapter.ts";

export function warningEvent(code: WarningCode, message: string): HarnessEvent {
  return { kind: "diagnostic", level: "warning", code, message };
}

export function messageEvents(text: string): HarnessEvent[] {
  return text.trim() === "" ? [] : [{ kind: "assistant.message", text }];
}

/** Sends the whole input and closes stdin, since a harness that reads stdin waits for its end. */
export function sendAndClose(text: string): Step[] {
  return [{ kind: "stdin.write", text }, { kind: "stdin.close" }];
}

/** Reads a record of a known type. One of an unexpected shape casts doubt on the job. */
export function parseRecord<Parsed>(
  schema: z.ZodMiniType<Parsed>,
  record: HarnessRecord,
  read: (parsed: Parsed) => Step[],
): Step[] {
  const parsed = schema.safeParse(record);
  if (parsed.success) return read(parsed.data);
  const field = parsed.error.issues[0]?.path.join(".");
  return [
    warningEvent("RECORD_IGNORED", `Ignored a ${record.type} record with an unexpected ${field}.`),
  ];
}

export function usageEvent(byModel: readonly ModelUsage[], isWhole: boolean): HarnessEvent {
  return { kind: "usage.reported", byModel, isWhole };
}

export function modelEvents(model: string | null | undefined): HarnessEvent[] {
  return model ? [{ kind: "model.observed", model }] : [];
}
