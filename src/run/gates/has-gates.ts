import type { Warning } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general, shared } from "../../contract/settings.ts";

export function hasGates(settings: Settings): boolean {
  const listed = settings.get(general.expect).length + settings.get(general.verify).length;
  return listed > 0 || settings.get(general.answerSchema) !== undefined;
}

/** A value in a file or a variable may be meant for other runs. */
export function warnOfNoGate(settings: Settings): Warning[] {
  const isAsked =
    settings.source(shared.maxFixes).kind === "flag" && settings.get(shared.maxFixes) > 0;
  if (!isAsked || hasGates(settings)) return [];
  const message = "--max-fixes has nothing to check. Add --verify, --expect or --answer-schema.";
  return [{ code: "NOTHING_TO_FIX", message }];
}
