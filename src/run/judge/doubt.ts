// What `--strict` makes of the warnings that cast doubt on the job.
import { problem } from "../../contract/errors.ts";
import type { Problem, Warning } from "../../contract/result.ts";
import { warningTable } from "../../contract/warning-table.ts";

function castsDoubt({ code }: Warning): boolean {
  return warningTable[code].castsDoubt;
}

function describeDoubts(
  all: readonly Warning[],
): { reason: string; warnings: Warning[] } | undefined {
  const warnings = all.filter(castsDoubt);
  const messages = new Set(warnings.map(({ message }) => message));
  return messages.size > 0 ? { reason: [...messages].join("\n"), warnings } : undefined;
}

/** The error for doubts that are known before launch. */
export function refuseDoubts(warnings: readonly Warning[]): Problem | undefined {
  const doubts = describeDoubts(warnings);
  const action = "Correct that, or leave out --strict to run in spite of it.";
  return doubts && problem("INVOCATION_INVALID", { ...doubts, action });
}

/** The error for a run that finished in doubt. */
export function findDoubt(warnings: readonly Warning[]): Problem | undefined {
  const doubts = describeDoubts(warnings);
  return doubts && problem("RESULT_IN_DOUBT", doubts);
}
