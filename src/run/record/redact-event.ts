// Hides secrets in what an event quotes, and leaves our own codes and sentences as they are.
import type { Redactor } from "../../platform/redaction.ts";
import type { Observation } from "./run-state.ts";

type Treatment = "keep" | "label" | "sentence" | "text" | "value";

/** By field. Any other is a sentence of ours that may quote the harness. */
const TREATMENTS = new Map<string, Treatment>([
  ...treat("keep", ["kind", "schema", "code", "level", "boundary", "status", "currency", "signal"]),
  ...treat("label", ["action", "cap", "pattern", "model", "command"]),
  ...treat("text", ["text", "answer", "summary", "tool", "toolCallId", "output"]),
  ...treat("value", ["json"]),
]);

function treat(treatment: Treatment, fields: string[]): [string, Treatment][] {
  return fields.map((field) => [field, treatment]);
}

function redactField(value: unknown, treatment: Treatment, redactor: Redactor): unknown {
  if (treatment === "value") return redactor.value(value);
  if (typeof value === "string") return treatment === "keep" ? value : redactor[treatment](value);
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => redactField(item, treatment, redactor));
  const copy: Record<string, unknown> = { ...value };
  for (const field in copy) {
    // An error's message comes from the error table.
    if (field === "message" && "exitCode" in copy) continue;
    copy[field] = redactField(copy[field], TREATMENTS.get(field) ?? "sentence", redactor);
  }
  return copy;
}

export function redactEvent(event: Observation, redactor: Redactor): Observation {
  return redactField(event, "sentence", redactor) as Observation;
}
