// The timeouts and caps that the user sets on a run, and whether it has passed a cap.
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import type { Harness } from "../../harness/harness.ts";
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

/** `--strict` implies it. Only the flag takes that back, so that no config file weakens a strict run. */
function failsOnDenial(settings: Settings): boolean {
  if (settings.get(general.onDenial) === "fail") return true;
  return settings.get(general.strict) && settings.source(general.onDenial).kind !== "flag";
}

export function readLimits(settings: Settings, harness: Harness): Limits {
  const defaultIdle = harness.streamsPartialOutput ? DEFAULT_IDLE_TIMEOUT : undefined;
  return {
    timeout: settings.get(general.timeout),
    idleTimeout: settings.get(general.idleTimeout) ?? defaultIdle,
    maxCost: settings.get(general.maxCost),
    maxTokens: settings.get(general.maxTokens),
    maxToolCalls: settings.get(general.maxToolCalls),
    failOnDenial: failsOnDenial(settings),
  };
}

export function checkCap(
  cap: string,
  limit: number | undefined,
  used: number,
): Problem | undefined {
  if (limit === undefined || used <= limit) return undefined;
  const reason = `The run reached ${used}, past ${cap} ${limit}.`;
  return problem("BUDGET_EXCEEDED", { reason, cap, limit, used });
}

/** The budget or rule that the run has broken, if any. */
export function findBreach(
  { usage, tools, denials }: RunState,
  limits: Limits,
): Problem | undefined {
  const [denial] = denials;
  if (denial && limits.failOnDenial) {
    return problem("PERMISSION_DENIED", { reason: denial.message, tool: denial.tool });
  }
  return (
    checkCap("--max-tool-calls", limits.maxToolCalls, tools.calls) ??
    checkCap("--max-tokens", limits.maxTokens, usage?.totalTokens ?? 0) ??
    checkCap("--max-cost", limits.maxCost, usage?.cost ?? 0)
  );
}
