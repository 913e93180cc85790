// Follows a provider's refusals, and ends the turn when the harness's own retries would only waste the run's time.
import type { Problem } from "../../contract/result.ts";
import { classifyProviderFailure } from "../../harness/reading/failures.ts";
import { addReset, findReset, readReset } from "../../harness/reading/resets.ts";
import type { Observation } from "./run-state.ts";

const LEAST_PATIENCE_MS = 3000;
const MOST_PATIENCE_MS = 60_000;

export class OutageWatch {
  /** A retry or a fallback is left, so the run need not rest on the harness's own retries. */
  hasAlternative = false;
  readonly #startedAt = Date.now();
  /** From the first refusal until the model is heard again. */
  #outage: { since: number; failure: Problem; isMetered: boolean } | undefined;
  #workedMs = 0;

  constructor(private readonly deadline = { remainingMs: Infinity }) {}

  /** Returns the failure with which to end the turn, if this event is a refusal too many. */
  read(event: Observation): Problem | undefined {
    const { kind } = event;
    if (kind === "provider.refused") return this.#note(event.failure, event.isMetered === true);
    if (kind === "diagnostic" && event.code === "HARNESS_RETRY") {
      const failure = classifyProviderFailure(undefined, event.message);
      // A harness retries only what it takes to be passing, whether or not we can sort it.
      const passing = { ...failure, retryable: failure.code !== "HARNESS_NEEDS_AUTH" };
      return this.#note(addReset(passing, readReset(event.message)), false);
    }
    const isHeard = ["provider.answered", "assistant.message", "tool.started"].includes(kind);
    if (isHeard) this.#workedMs = Date.now() - this.#startedAt;
    if (isHeard || kind === "turn.opened") this.#outage = undefined;
    return undefined;
  }

  /** The failure of a turn, with the time at which the limit ends, if the provider said. */
  complete(failure: Problem): Problem {
    const { reason = "", resetsAt } = failure.details ?? {};
    const told = resetsAt ?? this.#outage?.failure.details?.resetsAt;
    return addReset(failure, told ?? (failure.retryable && readReset(String(reason))));
  }

  #note(failure: Problem, isMetered: boolean): Problem | undefined {
    // The meter has seen the whole reply, of which a harness passes on only some words.
    if (!failure.retryable || (this.#outage?.isMetered && !isMetered)) return undefined;
    const now = Date.now();
    const since = this.#outage?.since ?? now;
    this.#outage = { since, failure, isMetered };
    const endsAt = findReset(failure) ?? now;
    const { remainingMs } = this.deadline;
    if (endsAt > now && endsAt - now >= remainingMs) return failure;
    // Stopping the harness can cost work, so the more it has done, the longer it may go on trying.
    const deservedMs = Math.min(Math.max(this.#workedMs, LEAST_PATIENCE_MS), MOST_PATIENCE_MS);
    const isTooLong = endsAt - since > Math.min(deservedMs, remainingMs / 4);
    return this.hasAlternative && isTooLong ? failure : undefined;
  }
}
