import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Warning } from "../../contract/result.ts";

/** Names the files that a harness reads whatever we pass. `effects` says what it does, by path. */
export function workspaceSettingsWarnings(cwd: string, effects: Record<string, string>): Warning[] {
  return Object.entries(effects).flatMap(([name, effect]) => {
    const path = join(cwd, name);
    const message = `${effect} ${path}, and no option turns that off.`;
    return existsSync(path) ? [{ code: "AMBIENT_SETTINGS", message }] : [];
  });
}
