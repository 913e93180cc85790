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
  /** The meter's latest refusal, if the same request would fail again. */
  #final: Problem | undefined;
  #workedMs: number | undefined;

  constructor(private readonly deadline = { remainingMs: Infinity }) {}

  /** Stopping the harness can cost work, so the longer it has worked, the longer it is waited for. */
  get earnedMs(): number {
    return Math.min(this.#workedMs ?? 0, MOST_PATIENCE_MS);
  }

  /** The provider has refused, and no model has ever answered. */
  get hasOnlyRefused(): boolean {
    return this.#workedMs === undefined && (this.#outage?.isMetered || this.#final !== undefined);
  }

  /** Returns the failure with which to end the turn, if this event is a refusal too many. */
  read(event: Observation): Problem | undefined {
    const { kind } = event;
    if (kind === "provider.refused") {
      const failure = this.#note(event.failure, true);
      // A limit on a subagent's model leaves the main agent free to do that work itself.
      return event.isMainModel ? failure : undefined;
    }
    if (kind === "diagnostic" && event.code === "HARNESS_RETRY") {
      const failure = classifyProviderFailure(undefined, event.message);
      // A harness retries only what it takes to be passing, whether or not we can sort it.
      const passing = { ...failure, retryable: failure.code !== "HARNESS_NEEDS_AUTH" };
      return this.#note(addReset(passing, readReset(event.message)), false);
    }
    const isHeard = ["provider.answered", "assistant.message", "tool.started"].includes(kind);
    if (isHeard) this.#workedMs = Date.now() - this.#startedAt;
    if (isHeard || kind === "turn.opened") this.#outage = this.#final = undefined;
    return undefined;
  }

  /** The failure of a turn, with the time at which the limit ends, if the provider said. */
  complete(failure: Problem): Problem {
    const { reason = "", resetsAt } = failure.details ?? {};
    // Codex drops the status of some errors, and their words alone may sound as if they would pass.
    if (this.#final && failure.retryable && failure.code === "HARNESS_FAILED") return this.#final;
    const told = resetsAt ?? this.#outage?.failure.details?.resetsAt;
    return addReset(failure, told ?? (failure.retryable && readReset(String(reason))));
  }

  #note(failure: Problem, isMetered: boolean): Problem | undefined {
    if (isMetered) this.#final = failure.retryable ? undefined : failure;
    // The meter has seen the whole reply, of which a harness passes on only some words.
    if (!failure.retryable || (this.#outage?.isMetered && !isMetered)) return undefined;
    const now = Date.now();
    const since = this.#outage?.since ?? now;
    this.#outage = { since, failure, isMetered };
    const endsAt = findReset(failure) ?? now;
    const { remainingMs } = this.deadline;
    if (endsAt > now && endsAt - now >= remainingMs) return failure;
    const patienceMs = Math.min(Math.max(this.earnedMs, LEAST_PATIENCE_MS), remainingMs / 4);
    const isTooLong = endsAt - since > patienceMs;
    return this.hasAlternative && isTooLong ? failure : undefined;
  }
}
