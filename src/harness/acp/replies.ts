// How the model's replies really ended, by the meter. These agents report a reply that was cut,
// filtered or broken off as a normal end, and retry in silence.
import type { Exchange } from "../../contract/exchange.ts";
import type { Problem } from "../../contract/result.ts";
import type { HarnessEvent } from "../adapter.ts";
import { toFailure } from "../reading/endings.ts";
import { classifyProviderFailure } from "../reading/provider-failure.ts";
import { warningEvent } from "../reading/steps.ts";
import { classifyStop } from "../reading/stop-reasons.ts";

/** After a reply that broke off or was cut, OpenCode asks again at once, and for ever. */
const MAX_FUTILE_REPLIES = 4;
const CALLS_TOOL = /^tool_(use|calls)$/;

type End = Exclude<Exchange, { kind: "asked" }>;

function classify(end: End): Problem | undefined {
  if (end.kind === "refused") {
    const status = end.status >= 400 ? end.status : undefined;
    return classifyProviderFailure(status, status ? `HTTP ${status}: ${end.body}` : end.body);
  }
  if (end.stopReason) return classifyStop(end.stopReason);
  return toFailure("retryable", { reason: "The model's reply broke off before its end." });
}

export class Replies {
  /** What is wrong with the latest reply, if the turn should end with it. */
  failure: Problem | undefined;
  #mayRetry = false;
  #futile = 0;

  /** Whether a request that goes out now repeats one that failed. */
  get isRetry(): boolean {
    return this.#mayRetry;
  }

  read(exchange: Exchange): HarnessEvent[] {
    return exchange.kind === "asked" ? this.#noteRequest() : this.#noteEnd(exchange);
  }

  #noteRequest(): HarnessEvent[] {
    const reason = this.#mayRetry && this.failure?.details?.reason;
    this.#mayRetry = false;
    return reason ? [warningEvent("HARNESS_RETRY", String(reason))] : [];
  }

  #noteEnd(end: End): HarnessEvent[] {
    const failure = classify(end);
    this.failure = failure;
    this.#mayRetry =
      !!failure && !(end.kind === "answered" && CALLS_TOOL.test(end.stopReason ?? ""));
    if (!failure || !this.#mayRetry) {
      this.#futile = 0;
      return [];
    }
    // The harness bounds these retries itself, and several subagents may be waiting at once.
    if (failure.retryable && failure.details?.httpStatus) return [];
    return ++this.#futile < MAX_FUTILE_REPLIES ? [] : [{ kind: "run.failed", failure }];
  }
}
