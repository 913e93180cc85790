// The tools that `--mcp-config` and `--web` give Codex.
import { shared } from "../../contract/settings.ts";
import type { AdapterInput, Launch, LaunchRequest } from "../adapter.ts";
import { toOverrides } from "./overrides.ts";

export const MCP_TOKEN_VARIABLE = "OPENPROSE_MCP_TOKEN";

export function planTools(
  { settings }: AdapterInput,
  { mcpEndpoints, remainingMs }: LaunchRequest,
): Pick<Launch, "args" | "env"> {
  const servers = mcpEndpoints.map(({ name, url }) => [
    `mcp_servers.${name}`,
    {
      url,
      bearer_token_env_var: MCP_TOKEN_VARIABLE,
      // Otherwise Codex asks the model before it has the tools, and then fails each call.
      required: true,
      default_tools_approval_mode: "approve",
      tool_timeout_sec: Math.ceil(remainingMs / 1000),
    },
  ]);
  return {
    args: toOverrides({
      ...Object.fromEntries(servers),
      web_search: settings.get(shared.web) ? "live" : undefined,
    }),
    env: { [MCP_TOKEN_VARIABLE]: mcpEndpoints[0]?.token },
  };
}
