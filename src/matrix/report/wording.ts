// The phrases that the reports share.
import { describeSpending, listFirst } from "../../output/page/wording.ts";
import { formatSeconds, pluralize } from "../../output/text.ts";
import type { StoredOutcome, Tally } from "../formats.ts";
import { labelPair } from "../names.ts";
import type { Grid } from "./grid.ts";

const MAX_LISTED_NUMBERS = 10;

export const LEGEND = "Pass rate, median time, and the tokens and cost of all attempts.";

/** The pass rate, rounded to 100% only if all passed, and to 0% only if none did. */
export function formatPercent({ passed, failed, passRate }: Tally): string {
  if (passRate === null) return "-";
  const rounded = Math.round(100 * passRate);
  return `${Math.min(Math.max(rounded, passed > 0 ? 1 : 0), failed > 0 ? 99 : 100)}%`;
}

export function describeCount({ passed, failed, missing }: Tally): string {
  const parts = [passed + failed > 0 && `${passed}/${passed + failed}`];
  return [...parts, missing > 0 && `${missing} missing`].filter(Boolean).join(", ");
}

export function describeRate(tally: Tally): string {
  if (tally.passRate === null) return describeCount(tally);
  return `${formatPercent(tally)} (${describeCount(tally)})`;
}

export function describeEffort(tally: Tally): string[] {
  return [
    ...(tally.medianMs === null ? [] : [formatSeconds(tally.medianMs)]),
    ...describeSpending(tally),
  ];
}

export function classifyTally(tally: Tally): "pass" | "mixed" | "fail" | "open" {
  if (tally.failed > 0) return tally.passed > 0 ? "mixed" : "fail";
  return tally.missing > 0 ? "open" : "pass";
}

export function summarize({ passed, failed, missing }: Tally): string {
  return [
    `${passed} of ${pluralize(passed + failed + missing, "attempt")} passed`,
    ...(failed > 0 ? [`${failed} failed`] : []),
    ...(missing > 0 ? [`${missing} missing`] : []),
  ].join(", ");
}

export function describeMissing({ gaps, missingShards }: Grid, most: number): string[] {
  const shards = listFirst(missingShards, MAX_LISTED_NUMBERS, String).join(", ");
  return [
    ...(shards ? [`shard ${shards}`] : []),
    ...listFirst(gaps, most, (square) => {
      const attempts = listFirst(square.missing, MAX_LISTED_NUMBERS, (attempt) => `#${attempt}`);
      return `${labelPair(square)} ${attempts.join(", ")}`;
    }),
  ];
}

export function describeUncounted({ uncountedCells }: Grid): string[] {
  if (uncountedCells.length === 0) return [];
  return [`Cost leaves out attempts that reported none, in ${uncountedCells.join(", ")}.`];
}

/** Why an attempt failed, with what its check printed. */
export function explainFailure({ failureReason, check }: StoredOutcome): string {
  return [failureReason, check?.output].filter(Boolean).join("\n");
}
