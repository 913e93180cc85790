// `--permission-mode`, for a harness that refuses writes until it is set.
import type { Warning } from "../contract/result.ts";
import { type Setting, setting } from "../contract/setting.ts";
import * as kind from "../contract/setting-kinds.ts";

/** A project's file may choose any mode but those that are `unconfined`. */
export function definePermissionMode<const Mode extends string>(
  modes: readonly Mode[],
  ...unconfined: NoInfer<Mode>[]
): Setting<Mode | undefined> {
  const project = (mode: unknown): "refuse" | "allow" =>
    unconfined.some((one) => one === mode) ? "refuse" : "allow";
  return setting({
    key: "permission_mode",
    common: true,
    kind: kind.choice(...modes),
    policy: { project, saved: "if-fits", late: "refuse", path: "no", matrix: "file" },
    help: "What the agent may do unasked",
  });
}

export function warnOfRefusedWrites(harness: string, writingMode: string): Warning {
  const message = `No permission mode is set, so ${harness} will be refused writes. --permission-mode ${writingMode} allows them.`;
  return { code: "WRITES_REFUSED", message };
}
