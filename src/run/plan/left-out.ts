// The workspace's files that a harness would obey outside `prose`, and the options that admit them.
import { existsSync, realpathSync } from "node:fs";
import { join } from "node:path";
import type { Warning } from "../../contract/result.ts";
import type { Settings } from "../../contract/setting.ts";
import { general, shared } from "../../contract/settings.ts";
import type { Harness } from "../../harness/harness.ts";

export function warnOfLeftOutFiles(harness: Harness, settings: Settings, cwd: string): Warning[] {
  const files = [
    ["AGENTS.md", general.instructions],
    ["CLAUDE.md", general.instructions],
    ...(harness.settings.includes(shared.mcpConfig)
      ? [[".mcp.json", shared.mcpConfig] as const]
      : []),
  ] as const;
  return files.flatMap(([name, row]) => {
    const path = join(cwd, name);
    const admitted = settings
      .paths(row, cwd)
      .filter(existsSync)
      .map((one) => realpathSync(one));
    if (!existsSync(path) || admitted.includes(realpathSync(path))) return [];
    return {
      code: "FILE_LEFT_OUT",
      message: `${name} is left out. --${row.flag} ${name} admits it.`,
    };
  });
}
