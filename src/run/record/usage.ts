// The run's usage, from what the meter and the harness have counted.
import type { Usage } from "../../contract/result.ts";
import {
  addUp,
  type Count,
  countTokens,
  groupByModel,
  type ModelUsage,
  withoutDate,
} from "../../contract/usage.ts";

function describeRow(row: ModelUsage): Usage["byModel"][number] {
  const uncachedInputTokens = Math.max(0, row.inputTokens - row.cachedInputTokens);
  return { ...row, uncachedInputTokens, totalTokens: countTokens(row) };
}

/** Undefined if nothing is known, which is not the same as nothing used. */
export function describeCount(
  source: Usage["source"],
  { byModel, isWhole }: Count,
): Usage | undefined {
  const { model, ...total } = describeRow(addUp(byModel));
  if (!isWhole && total.totalTokens === 0 && !total.cost) return undefined;
  const used = byModel.filter((row) => countTokens(row) > 0);
  const lacksPrice = total.cost !== null && used.some(({ cost }) => cost === null);
  return {
    status: isWhole && !lacksPrice ? "authoritative" : "partial",
    source,
    ...total,
    currency: total.cost === null ? null : "USD",
    byModel: used.map(describeRow),
  };
}

/** A provider answers with the name that it was asked for, or adds a date to it. */
function isSameModel(answered: string | null, asked: string | null): boolean {
  return asked !== null && [answered, answered && withoutDate(answered)].includes(asked);
}

/** Where the meter has no price for a model, the harness's own cost of that model stands in. */
function borrowCosts(metered: Count, reported: readonly ModelUsage[]): Count {
  let { isWhole } = metered;
  const byModel = metered.byModel.map((row) => {
    const own = reported.find(({ model, cost }) => cost !== null && isSameModel(row.model, model));
    if (row.cost !== null || !own) return row;
    isWhole &&= countTokens(own) >= countTokens(row);
    return { ...row, cost: own.cost };
  });
  return { byModel, isWhole };
}

export function chooseCount(metered?: Count, reported?: Count): Count | undefined {
  return metered ? borrowCosts(metered, reported?.byModel ?? []) : reported;
}

/** What was used between two totals. Undefined if nothing was counted. */
export function subtractUsage(total?: Usage, before?: Usage): Usage | undefined {
  if (!total || total.totalTokens === before?.totalTokens) return undefined;
  const taken = (before?.byModel ?? []).map((row) => ({
    model: row.model,
    inputTokens: -row.inputTokens,
    cachedInputTokens: -row.cachedInputTokens,
    cacheWriteTokens: -row.cacheWriteTokens,
    outputTokens: -row.outputTokens,
    cost: row.cost && -row.cost,
  }));
  const byModel = groupByModel([...total.byModel, ...taken]).filter((row) => countTokens(row) > 0);
  return describeCount(total.source, { byModel, isWhole: total.status === "authoritative" });
}
