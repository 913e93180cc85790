import type { TerminalContract } from "../../contract/kernel.ts";

/** The last line that is not blank. */
export function takeLastLine(text: string): string {
  const trimmed = text.trimEnd();
  return trimmed.slice(trimmed.lastIndexOf("\n") + 1);
}

/** Removes the terminal envelope from the end of an answer: it is meant for the runner alone. */
export function withoutEnvelope(text: string, contract: TerminalContract | null): string {
  if (!contract) return text;
  const line = takeLastLine(text);
  const isEnvelope = line.startsWith("{") && line.includes(`"schema":"${contract.schemaId}"`);
  return isEnvelope ? text.trimEnd().slice(0, -line.length).trimEnd() : text;
}
