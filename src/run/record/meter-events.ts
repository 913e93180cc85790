// Turns what the meter sees into the run's events.
import type { Usage } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import type { WarningCode } from "../../contract/warning-table.ts";
import type { Harness } from "../../harness/harness.ts";
import { warningEvent } from "../../harness/reading/steps.ts";
import { toUsage } from "../../harness/reading/usage.ts";
import type { Entry } from "../../meter/ledger.ts";
import type { MeterClient } from "../../meter/meter.ts";
import type { Prices } from "../../meter/prices.ts";
import { refuseUnpriced } from "../plan/metering.ts";
import { checkCap } from "./limits.ts";
import type { Recorder } from "./recorder.ts";

function describeTotal(
  { usage, cost, isAllPriced }: Entry,
  { countsOnlyFreshInput }: Harness,
): Usage {
  const input = usage.freshInput + usage.cacheRead + usage.cacheWrite;
  const tokens = {
    inputTokens: countsOnlyFreshInput ? usage.freshInput : input,
    outputTokens: usage.output,
    cachedInputTokens: usage.cacheRead,
    totalTokens: input + usage.output,
  };
  return toUsage("meter", tokens, isAllPriced ? cost : null);
}

/** `capPrices` are present if `--max-cost` rests on them. */
export function recordMeter(
  recorder: Recorder,
  harness: Harness,
  settings: Settings,
  capPrices: Prices | undefined,
): Pick<MeterClient, "vet" | "count" | "miss"> {
  const warnOnce = (code: WarningCode, message: string): void => {
    if (!recorder.state.warnings.some((warning) => warning.code === code))
      recorder.record(warningEvent(code, message));
  };
  return {
    vet:
      capPrices &&
      ((model) => {
        if (capPrices.covers(model)) return;
        recorder.record({ kind: "run.failed", failure: refuseUnpriced(model, settings).problem });
      }),
    count(total, { isAllPriced }, { asked, answered }) {
      if (!isAllPriced && settings.get(general.prices).length > 0)
        warnOnce(
          "PRICE_UNKNOWN",
          `The meter has no price for ${asked}. --price ${asked}=IN,OUT gives it one.`,
        );
      if (answered) recorder.record({ kind: "model.metered", model: answered });
      recorder.record({ kind: "usage.observed", usage: describeTotal(total, harness) });
      // The harness's own cost, which stands in, lacks the requests that it did not make itself.
      const failure = checkCap("--max-cost", recorder.limits.maxCost, total.cost);
      if (failure) recorder.record({ kind: "run.failed", failure });
    },
    miss(isComplete) {
      const cap = [general.maxTokens, general.maxCost].find((row) => settings.get(row));
      if (isComplete && cap) {
        const reason = `The provider states no usage in its replies, so --${cap.flag} could never stop the run.`;
        const action =
          "Have the server report usage, or use --max-tool-calls or --timeout instead.";
        recorder.record({
          kind: "run.failed",
          failure: settings.reject(cap, reason, action).problem,
        });
      } else {
        const how = isComplete ? "stated no usage" : "was cut off before it stated all its usage";
        warnOnce("USAGE_MISSING", `A reply ${how}, so the provider may bill more than is counted.`);
      }
    },
  };
}
