// Sorts a provider's error by its HTTP status and its words, which every harness passes on.
import type { ErrorDetails } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { type BadEnding, toFailure } from "./endings.ts";

interface Sign {
  ending: BadEnding;
  hasStatus(status: number): boolean;
  words: RegExp;
}

/** The first row that fits decides. Money comes first, since its errors have the status 400 or 429. */
const SIGNS: readonly Sign[] = [
  {
    ending: "needs-money",
    hasStatus: (status) => status === 402,
    words: /credit balance|insufficient_quota|exceeded your current quota/i,
  },
  {
    ending: "needs-credential",
    hasStatus: (status) => status === 401 || status === 403,
    words: /authentication_error|invalid_api_key/i,
  },
  {
    ending: "rate-limited",
    hasStatus: (status) => status === 429,
    words: /\b(?:rate.?limit|usage limit|quota|too many requests)/i,
  },
  { ending: "retryable", hasStatus: (status) => status >= 500, words: /overloaded/i },
];

export function classifyProviderFailure(
  status: number | null | undefined,
  reason: string,
  more: ErrorDetails = {},
): Problem {
  const sign = SIGNS.find(({ hasStatus, words }) => hasStatus(status ?? 0) || words.test(reason));
  return toFailure(sign?.ending ?? "final", { reason, httpStatus: status ?? undefined, ...more });
}
