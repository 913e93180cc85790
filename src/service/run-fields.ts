// The fields that a run's record and its last event have in common.
import * as z from "zod/mini";
import type { Environment } from "../contract/runner.ts";
import { ENVIRONMENT_ID, ifValid, line, RUN_ID, shaped, text } from "./wire.ts";

const STOPPED_BY_USER = "Stopped by the user.";
const WITHHELD_ERROR = "The run ended with an error; PROSE_DEBUG=1 shows the service's own words.";
const OVER_BUDGET = /exceeds remaining admitted budget/i;
const BUDGET_USED_UP = "The run used up its budget before it finished.";

function toBillingStatus(wire: string): "settled" | "settling" | "unknown" {
  if (wire === "settled") return wire;
  return ["settling", "parked", "pending"].includes(wire) ? "settling" : "unknown";
}

export const summaryFields = {
  run_id: shaped(RUN_ID),
  status: line,
  environment: ifValid(
    z.pipe(
      z.object({ id: shaped(ENVIRONMENT_ID) }),
      z.transform(({ id }) => id),
    ),
  ),
  price_cents: ifValid(z.int()),
  environment_price_cents: ifValid(z.int()),
  billing_status: ifValid(z.pipe(z.string(), z.transform(toBillingStatus))),
  error: ifValid(text),
};

/** A run's file paths, left exactly as sent, since a download checks and requests them. */
export const filePaths = z.pipe(
  z.nullish(z.union([z.array(z.string()), z.record(z.string(), z.unknown())])),
  z.transform((files): string[] => (Array.isArray(files) ? files : Object.keys(files ?? {}))),
);

export const outcomeFields = {
  files: z.prefault(filePaths, []),
  usage: ifValid(z.object({ input_tokens: z.int(), output_tokens: z.int() })),
};

export function wasCancelled({ status, error }: { status: string; error?: string }): boolean {
  return status === "cancelled" || status === "canceled" || error === STOPPED_BY_USER;
}

/** The service's error text can hold its internals, so it is shown only on request. */
export function maskError(error: string | undefined, env: Environment): string | undefined {
  if (!error || error === STOPPED_BY_USER || env.PROSE_DEBUG === "1") return error;
  return OVER_BUDGET.test(error) ? BUDGET_USED_UP : WITHHELD_ERROR;
}
