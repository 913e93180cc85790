import type { CheckResult } from "../../contract/qualification.ts";
import { describeEnding, type RehearsedRun } from "./stage.ts";

/** `fault` says what went wrong, if anything did. */
export function check(id: string, description: string, fault: string | undefined): CheckResult {
  return { id, description, passed: fault === undefined, reason: fault ?? null };
}

/** A fault if the model was never asked, since a harness must not pass by sending nothing. */
export function findNoRequest({ result, requests }: RehearsedRun): string | undefined {
  if (requests.length > 0) return undefined;
  return `The model was never asked; the run ended in ${describeEnding(result)}.`;
}
