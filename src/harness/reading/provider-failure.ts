import { type ErrorDetails, problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";

const QUOTA = /\b(?:rate.?limit|usage limit|quota|too many requests|credit balance)/i;

export function classifyProviderFailure(
  status: number | null | undefined,
  reason: string,
  more: ErrorDetails = {},
): Problem {
  const details = { reason, httpStatus: status ?? undefined, ...more };
  if (status === 401 || status === 403) return problem("HARNESS_NEEDS_AUTH", details);
  if (status === 429 || QUOTA.test(reason)) return problem("HARNESS_RATE_LIMITED", details);
  return problem("HARNESS_FAILED", { retryable: (status ?? 0) >= 500, ...details });
}
