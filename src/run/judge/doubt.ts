// Which warnings and denials fail a run, before its launch or at its end.
import { problem } from "../../contract/errors.ts";
import type { Problem, Warning } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general } from "../../contract/settings.ts";
import { warningTable } from "../../contract/warning-table.ts";
import type { RunState } from "../record/run-state.ts";

/** How much a run may get away with. */
export interface Standard {
  isStrict: boolean;
  /** `doubt` fails the run at its end, and `fail` stops it at once. */
  onDenial: "warn" | "doubt" | "fail";
  /** The caller checks the work afterwards, as a matrix does. */
  isChecked: boolean;
}

export function readStandard(settings: Settings, isChecked = false): Standard {
  const isStrict = settings.get(general.strict);
  // Only the flag takes back what --strict implies, so that no config file weakens a strict run.
  const isImplied = isStrict && settings.source(general.onDenial).kind !== "flag";
  const onDenial = isImplied ? "fail" : (settings.get(general.onDenial) ?? "doubt");
  return { isStrict, onDenial, isChecked };
}

/** The warning may be a stored one, whose code this release does not know. */
export function isDoubt({ code }: { code: string }): boolean {
  return Object.entries(warningTable).some(
    ([name, { fails }]) => name === code && fails === "doubt",
  );
}

/** `isShown`: a gate shows that the job was done or, before launch, may yet. */
function describeDoubts(
  all: readonly Warning[],
  { isStrict, isChecked }: Standard,
  isShown: boolean,
): { reason: string; warnings: Warning[] } | undefined {
  const failing = {
    never: false,
    strict: isStrict,
    doubt: isStrict || !(isShown || isChecked),
    always: true,
  };
  const warnings = all.filter(({ code }) => failing[warningTable[code].fails]);
  const messages = new Set(warnings.map(({ message }) => message));
  return messages.size > 0 ? { reason: [...messages].join("\n"), warnings } : undefined;
}

/** The error for what is known before launch, and would fail the run whatever the agent did. */
export function refuseDoubts(
  warnings: readonly Warning[],
  standard: Standard,
  hasGate: boolean,
): Problem | undefined {
  const doubts = describeDoubts(warnings, standard, hasGate);
  const action = describeDoubts(warnings, standard, true)
    ? "Correct that, and run it again."
    : "Correct that, or add an --expect or a --verify that shows the job done.";
  return doubts && problem("INVOCATION_INVALID", { ...doubts, action });
}

/** The error for a run that finished, with its gates met. */
export function findDoubt(
  { firstDenial, warnings, gates }: RunState,
  standard: Standard,
): Problem | undefined {
  const { onDenial, isChecked } = standard;
  if (firstDenial && onDenial === "doubt" && !gates.showsJobDone && !isChecked) return firstDenial;
  const doubts = describeDoubts(warnings, standard, gates.showsJobDone === true);
  return doubts && problem("RESULT_IN_DOUBT", doubts);
}
