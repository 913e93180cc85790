import type { Step } from "../adapter.ts";
import { usageEvent } from "../reading/usage.ts";
import type * as records from "./records.ts";

/** A resumed thread counts on from its `earlier` totals. */
export function readUsage(
  { usage: counts }: records.TurnCompleted,
  earlier: records.Tokens | undefined,
): Step[] {
  if (!counts) return [];
  const countNew = (name: keyof records.Tokens): number =>
    Math.max(0, counts[name] - (earlier?.[name] ?? 0));
  const [inputTokens, outputTokens] = [countNew("input_tokens"), countNew("output_tokens")];
  const cachedInputTokens = countNew("cached_input_tokens");
  const totalTokens = inputTokens + outputTokens;
  return [usageEvent({ inputTokens, outputTokens, cachedInputTokens, totalTokens }, null)];
}
