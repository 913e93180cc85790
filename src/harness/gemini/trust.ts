// Gemini starts MCP servers only in a workspace that it trusts, and then obeys the files there.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { RunnerError } from "../../contract/errors.ts";
import type { Warning } from "../../contract/result.ts";
import { shared } from "../../contract/settings.ts";
import { listAncestors } from "../../platform/paths.ts";
import type { AdapterInput } from "../adapter.ts";

export function refuseObeyedFiles(cwd: string): void {
  const dotenvs = listAncestors(cwd).map((directory) => join(directory, ".gemini/.env"));
  const found = [join(cwd, ".gemini"), ...dotenvs].find((path) => existsSync(path));
  if (!found) return;
  throw new RunnerError("CONFIG_INVALID", {
    reason: `With --mcp-config, Gemini CLI would obey ${found}, which could run code.`,
    source: found,
    action: "Move it away for this run, or remove --mcp-config.",
  });
}

export function warnOfObeyedInstructions({ settings, cwd }: AdapterInput): Warning[] {
  const path = join(cwd, "GEMINI.md");
  if (!settings.given.has(shared.mcpConfig.key) || !existsSync(path)) return [];
  const message = `With --mcp-config, Gemini CLI follows ${path}, and no option turns that off.`;
  return [{ code: "AMBIENT_INSTRUCTIONS", message }];
}
