import type { CheckResult } from "../../contract/qualification.ts";
import { describeEnding, type Performance } from "./stage.ts";

/** `fault` says what went wrong, if anything did. */
export function check(id: string, description: string, fault: string | undefined): CheckResult {
  return { id, description, passed: fault === undefined, reason: fault ?? null };
}

/** A harness that sends nothing leaks nothing, and must not pass for that. */
export function findNoRequest({ result, requests }: Performance): string | undefined {
  if (requests.length > 0) return undefined;
  return `The model was never asked; the run ended in ${describeEnding(result)}.`;
}
