import type { Warning } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general, shared } from "../../contract/settings.ts";

/** Whether a gate could outrank a doubt. A rejection or a well-formed answer proves no work. */
export function canShowJobDone(settings: Settings): boolean {
  return settings.get(general.expect).length + settings.get(general.verify).length > 0;
}

export function hasGates(settings: Settings): boolean {
  const hasSchema = settings.get(general.answerSchema) !== undefined;
  return canShowJobDone(settings) || hasSchema || settings.get(general.reject).length > 0;
}

/** A value in a file or a variable may be meant for other runs. */
export function warnOfNoGate(settings: Settings): Warning[] {
  const isAsked =
    settings.source(shared.maxFixes).kind === "flag" && settings.get(shared.maxFixes) > 0;
  if (!isAsked || hasGates(settings)) return [];
  const message = "--max-fixes has nothing to check. Add --verify, --expect or --answer-schema.";
  return [{ code: "NOTHING_TO_FIX", message }];
}
