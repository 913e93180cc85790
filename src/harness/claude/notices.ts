// What Claude says about its requests while it works: a retry, another model, a rate limit.
import type { HarnessEvent, HarnessRecord } from "../adapter.ts";
import type { AuthProfile } from "../auth/profile.ts";
import { classifyProviderFailure } from "../reading/provider-failure.ts";
import { warningEvent } from "../reading/steps.ts";
import { rateLimit, type System } from "./records.ts";

export function readRetry(record: System, profileKind: AuthProfile["kind"]): HarnessEvent {
  const { error, error_status: status, attempt } = record;
  const vague = status ? "API error" : "an error with no HTTP status";
  const cause = `${error && error !== "unknown" ? error : vague}${status ? ` (HTTP ${status})` : ""}`;
  // Claude would retry for three minutes. A login may yet refresh its token; a key cannot.
  if (status === 401 && profileKind === "key")
    return { kind: "run.failed", failure: classifyProviderFailure(status, cause) };
  return warningEvent("HARNESS_RETRY", `Claude is retrying (attempt ${attempt}): ${cause}`);
}

export function readFallback({ original_model, fallback_model, trigger }: System): HarnessEvent {
  const change = `${fallback_model ?? "another model"} in place of ${original_model ?? "its own"}`;
  const cause = trigger ? ` (${trigger})` : "";
  return warningEvent("MODEL_CHANGED", `Claude went on with ${change}${cause}.`);
}

/** When the rate limit ends, if the record says that one was hit. */
export function findResetTime(record: HarnessRecord): string | undefined {
  const { status, resetsAt } = rateLimit.safeParse(record).data?.rate_limit_info ?? {};
  return status === "rejected" && resetsAt ? new Date(resetsAt * 1000).toJSON() : undefined;
}
