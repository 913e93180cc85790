// Keeps the instructions, hooks, skills and servers of the workspace and the user out of the run.
import { join } from "node:path";
import { homeDirectory } from "../../platform/user-directories.ts";
import type { AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { describeEndpoints } from "../mcp-file.ts";

export function planIsolation(
  { env }: AdapterInput,
  { mcpEndpoints, directory }: LaunchRequest,
): Pick<Launch, "args" | "env" | "files"> & { settings: object } {
  if (mcpEndpoints.length === 0) return { args: ["--safe-mode"], env: {}, files: {}, settings: {} };
  // Safe mode would drop our servers too, so its parts are turned off one by one.
  const file = join(directory.path, "mcp.json");
  return {
    args: ["--mcp-config", file, "--strict-mcp-config", "--disable-slash-commands"],
    env: {
      CLAUDE_CODE_DISABLE_CLAUDE_MDS: "1",
      CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1",
      // Claude logs each server in the cache that it starts with. Its settings give commands the user's.
      XDG_CACHE_HOME: join(directory.path, "cache"),
    },
    files: { [file]: JSON.stringify(describeEndpoints(mcpEndpoints)) },
    settings: {
      disableAllHooks: true,
      outputStyle: "default",
      env: { XDG_CACHE_HOME: env.XDG_CACHE_HOME ?? join(homeDirectory(env), ".cache") },
    },
  };
}
