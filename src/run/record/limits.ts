// The timeouts and caps that the user sets on a run, and whether it has passed a cap.
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import type { Harness } from "../../harness/harness.ts";
import { readStandard } from "../judge/doubt.ts";
import type { RunState } from "./run-state.ts";

export const DEFAULT_IDLE_TIMEOUT = "5m";

export interface Limits {
  timeout: string;
  idleTimeout: string | undefined;
  maxCost: number | undefined;
  maxTokens: number | undefined;
  maxToolCalls: number | undefined;
  failOnDenial: boolean;
}

export function readLimits(settings: Settings, harness: Harness): Limits {
  const defaultIdle = harness.streamsPartialOutput ? DEFAULT_IDLE_TIMEOUT : undefined;
  return {
    timeout: settings.get(general.timeout),
    idleTimeout: settings.get(general.idleTimeout) ?? defaultIdle,
    maxCost: settings.get(general.maxCost),
    maxTokens: settings.get(general.maxTokens),
    maxToolCalls: settings.get(general.maxToolCalls),
    failOnDenial: readStandard(settings).onDenial === "fail",
  };
}

const UNITS = {
  "--max-tool-calls": (calls: number): string => `${calls} tool calls`,
  "--max-tokens": (tokens: number): string => `${tokens} tokens`,
  "--max-cost": (dollars: number): string => `$${Number(dollars.toPrecision(6))}`,
};

function checkCap(
  cap: keyof typeof UNITS,
  limit: number | undefined,
  used: number,
): Problem | undefined {
  if (limit === undefined || used <= limit) return undefined;
  const reason = `The run reached ${UNITS[cap](used)}, past ${cap} ${limit}.`;
  return problem("BUDGET_EXCEEDED", { reason, cap, limit, used });
}

/** The budget or rule that the run has broken, if any. */
export function findBreach(
  { usage, highestCost, tools, firstDenial }: RunState,
  limits: Limits,
): Problem | undefined {
  if (firstDenial && limits.failOnDenial) return firstDenial;
  return (
    checkCap("--max-tool-calls", limits.maxToolCalls, tools.calls) ??
    checkCap("--max-tokens", limits.maxTokens, usage?.totalTokens ?? 0) ??
    checkCap("--max-cost", limits.maxCost, highestCost)
  );
}
