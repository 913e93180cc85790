// Keeps the instructions, hooks, skills and servers of the workspace and the user out of the run.
import { join } from "node:path";
import type { Launch, LaunchRequest } from "../adapter.ts";
import { describeEndpoints } from "../mcp-file.ts";

export function planIsolation({
  mcpEndpoints,
  directory,
}: LaunchRequest): Pick<Launch, "args" | "env" | "files"> {
  if (mcpEndpoints.length === 0) return { args: ["--safe-mode"], env: {}, files: {} };
  // Safe mode would drop our servers too, so its parts are turned off one by one. Hooks go in --settings.
  const file = join(directory.path, "mcp.json");
  return {
    args: ["--mcp-config", file, "--strict-mcp-config", "--disable-slash-commands"],
    env: { CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1", CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1" },
    files: { [file]: JSON.stringify(describeEndpoints(mcpEndpoints)) },
  };
}
