// When a provider's limit ends.
import type { Problem } from "../../contract/result.ts";

/** In milliseconds since 1970. */
export function findReset({ details }: Problem): number | undefined {
  return Date.parse(String(details?.resetsAt)) || undefined;
}
