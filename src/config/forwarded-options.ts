import type { Warning } from "../contract/result.ts";

/** The warning for runner options among the words for the model. `flags` have their dashes. */
export function warnOfForwardedOptions(flags: readonly string[], advice: string): Warning[] {
  if (flags.length === 0) return [];
  const message = `${[...new Set(flags)].join(", ")} after the command goes to the model, and does not take effect. ${advice}`;
  return [{ code: "OPTION_FORWARDED", message }];
}
