// The harness's own limits, which are apart from the runner's --timeout.
import { type AgentsSdkLimits, completeLimits } from "../../contract/agents-sdk.ts";
import type { Warning } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { toMilliseconds } from "../../contract/setting-kinds.ts";
import { general, shared } from "../../contract/settings.ts";
import { agentsSdkSettings as rows } from "./settings.ts";

function toSeconds(duration: string | undefined): number | undefined {
  return duration === undefined ? undefined : toMilliseconds(duration) / 1000;
}

export function readChosenLimits(settings: Settings): Partial<AgentsSdkLimits> {
  return {
    maxTurns: settings.get(shared.nativeMaxTurns),
    timeoutSeconds: toSeconds(settings.get(rows.timeout)),
    toolTimeoutSeconds: toSeconds(settings.get(rows.toolTimeout)),
    maxOutputTokens: settings.get(rows.maxOutputTokens),
  };
}

/** Warns of harness limits that could end the job before a --timeout that the user chose. */
export function warnOfTighterLimits(settings: Settings): Warning[] {
  if (settings.source(general.timeout).kind === "default") return [];
  const seconds = toMilliseconds(settings.get(general.timeout)) / 1000;
  const chosen = readChosenLimits(settings);
  const { maxTurns, timeoutSeconds, toolTimeoutSeconds } = completeLimits(chosen);
  // Turns cannot be compared with time, so assume that the default turns fill the default deadline.
  const hasFewTurns = !chosen.maxTurns && completeLimits().timeoutSeconds < seconds;
  const hasShortCommands = !chosen.toolTimeoutSeconds && toolTimeoutSeconds < seconds;
  const tighter = [
    timeoutSeconds < seconds && `--native-timeout (${timeoutSeconds} s)`,
    hasFewTurns && `--native-max-turns (${maxTurns} turns)`,
    hasShortCommands && `--native-tool-timeout (${toolTimeoutSeconds} s a command)`,
  ].filter(Boolean);
  if (tighter.length === 0) return [];
  const message = `prose-agents-sdk has tighter limits than --timeout ${settings.get(general.timeout)}. For a long job, raise ${tighter.join(", ")}.`;
  return [{ code: "NATIVE_LIMIT_TIGHTER", message }];
}
