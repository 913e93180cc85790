// What the page and the summary both say of a run. A matrix's reports share some of the phrases.

import { SEMANTIC_FAILURE_EXIT_CODE } from "../contract/error-table.ts";
import { describeProblem } from "../output/print.ts";
import { formatDollars, formatSeconds, pluralize } from "../output/text.ts";
import { cutNesting } from "../platform/parse-json.ts";
import type { LoggedRun, LogResult } from "./read-log.ts";
import { describeExit } from "./timeline.ts";

/** A line for each of the first `most` items, and one that counts the rest. */
export function listFirst<Value, Line = string>(
  items: readonly Value[],
  most: number,
  describe: (item: Value) => Line,
): (Line | string)[] {
  const rest = items.length > most ? [`and ${items.length - most} more`] : [];
  return [...items.slice(0, most).map(describe), ...rest];
}

/** The texts whose conditions held. */
export function listPresent(...texts: (string | false | null | undefined)[]): string[] {
  return texts.flatMap((text) => text || []);
}

function abbreviateCount(count: number): string {
  if (count < 1000) return String(count);
  return count < 999_950 ? `${(count / 1e3).toFixed(1)}k` : `${(count / 1e6).toFixed(1)}M`;
}

interface Spent {
  tokens: number | null;
  cost: number | null;
  /** How many attempts may have cost more than is known. */
  uncounted?: number;
}

export function describeSpending({ tokens, cost, uncounted }: Spent): string[] {
  return listPresent(
    tokens !== null && `${abbreviateCount(tokens)} tok`,
    cost !== null && `${uncounted ? "at least " : ""}${formatDollars(cost)}`,
  );
}

/** How the page and the summary mark each verdict. */
export const VERDICTS = {
  succeeded: { headline: "Succeeded", tone: "pass" },
  failed: { headline: "Failed", tone: "fail" },
  unfinished: { headline: "Did not finish", tone: "mixed" },
} as const;

export const CHANGE_KINDS = ["created", "modified", "deleted"] as const;

export function formatDuration(durationMs: number): string {
  const seconds = Math.round(durationMs / 1000);
  if (seconds < 60) return formatSeconds(durationMs);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${minutes}m ${seconds % 60}s`;
  return `${Math.floor(minutes / 60)}h ${minutes % 60}m`;
}

type Explanation = Record<"heading" | "reason" | "action", string>;

/** Why the run did not succeed. Undefined if it did. */
export function explainVerdict({ verdict, error, exitCode }: LoggedRun): Explanation | undefined {
  if (verdict === "succeeded") return undefined;
  if (error) {
    const [cause, action = "", heading = "", ...more] = describeProblem(error);
    return { heading, reason: [cause, ...more].join("\n"), action };
  }
  if (verdict === "unfinished") {
    return {
      heading: "The log ends without a result",
      reason: "prose was killed, the log was cut short, or the run is still going.",
      action: "The figures cover only what was logged. Check the workspace for half-done work.",
    };
  }
  const isOwnWord = exitCode === SEMANTIC_FAILURE_EXIT_CODE;
  return {
    heading: `Exit ${exitCode}`,
    reason: isOwnWord ? "The program itself reported failure." : "The log gives no cause.",
    action: "Read its answer and its last steps.",
  };
}

/** Each figure with its unit. A run that launched nothing has none. */
export function listFigures({ durationMs, timeline, usage }: LoggedRun): [string, string][] {
  const { turns, calls, failedCalls } = timeline;
  if (turns + calls === 0) return [];
  const count = (value: number, noun: string, more = ""): [string, string] => [
    abbreviateCount(value),
    `${noun}${value === 1 ? "" : "s"}${more}`,
  ];
  const { totalTokens, cost, status } = usage ?? {};
  const spent = status === "partial" ? "spent, at least" : "spent";
  return [
    [formatDuration(durationMs), "elapsed"],
    count(turns, "turn"),
    count(calls, "tool call", failedCalls > 0 ? `, ${failedCalls} failed` : ""),
    ...(typeof totalTokens === "number" ? [count(totalTokens, "token")] : []),
    typeof cost === "number" ? [formatDollars(cost), spent] : ["No cost", "reported"],
  ];
}

/** One row of a list. */
export interface Item {
  label: string;
  text: string;
  bad?: boolean;
}

export function listDenials({ denials = [] }: LogResult): Item[] {
  return denials.map(({ tool, message }) => ({ label: tool, text: message, bad: true }));
}

export function listWarnings({ warnings = [] }: LogResult): Item[] {
  return warnings.map(({ code, message }) => ({ label: code, text: message }));
}

export function listGates({ expectations = [], verifications = [] }: LogResult): Item[] {
  const expected = expectations.map(({ pattern, met, rejects }) => {
    const [ifMet, ifUnmet] = rejects ? ["absent", "rejected"] : ["met", "not met"];
    return { label: met ? ifMet : ifUnmet, text: pattern, bad: !met };
  });
  const verified = verifications.map(({ command, exitCode }) => ({
    label: describeExit(exitCode),
    text: command,
    bad: exitCode !== 0,
  }));
  // Failures come first, since a long list loses its end.
  return [...expected, ...verified].sort((a, b) => Number(b.bad) - Number(a.bad));
}

/** The first verification that failed, as a terminal would show it. */
export function findFailedOutput({ verifications }: LogResult): string | undefined {
  const failed = verifications?.find(({ exitCode }) => exitCode !== 0);
  return failed?.output ? `$ ${failed.command}\n${failed.output}` : undefined;
}

/** Only a result has an answer. Without one, the agent's last words are the next best thing. */
export function chooseAnswer({ output }: LogResult, lastMessage = ""): Item {
  if (!output) return { label: "Last message", text: lastMessage };
  if (output.json === undefined) return { label: "Answer", text: output.text };
  cutNesting(output.json);
  return { label: "Answer", text: JSON.stringify(output.json, null, 2) };
}

export function countChanges(changes: NonNullable<LogResult["changes"]>): string {
  const counts = CHANGE_KINDS.filter((kind) => changes[kind].length > 0).map(
    (kind) => `${changes[kind].length} ${kind}`,
  );
  if (changes.omitted > 0) counts.push(`${changes.omitted} more that the log does not name`);
  return `${counts.join(", ") || "No file changed"}.`;
}

export function describeDamage({ unreadableLines }: LoggedRun): string {
  if (unreadableLines === 0) return "";
  return `${pluralize(unreadableLines, "line")} of the log could not be read.`;
}
