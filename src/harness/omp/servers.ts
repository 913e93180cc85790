// OMP takes MCP servers from an extension's `.mcp.json`, and does not wait for them.
import { RunnerError } from "../../contract/errors.ts";
import { describeEndpoints, type LaunchRequest, type McpEndpoint } from "../adapter.ts";
import type { State } from "../rpc/records.ts";

/** How the names of a server's tools begin. OMP 18 keeps only letters and `_`, and OMP 19 digits too. */
function toPrefix({ name }: McpEndpoint, word = /[a-z]+/g): string {
  const words = name.toLowerCase().match(word) ?? ["server"];
  return `mcp__${words.join("_")}_`;
}

export function writeServersFile({ mcpEndpoints, remainingMs }: LaunchRequest): string | undefined {
  const twins = [...Map.groupBy(mcpEndpoints, (one) => toPrefix(one)).values()].find(
    (alike) => alike.length > 1,
  );
  if (twins) {
    throw new RunnerError("CONFIG_INVALID", {
      reason: `OMP cannot tell the MCP servers ${twins.map(({ name }) => name).join(" and ")} apart.`,
      action: "Give them names that differ in their letters.",
    });
  }
  const file = describeEndpoints(mcpEndpoints, { timeout: remainingMs });
  return mcpEndpoints.length > 0 ? JSON.stringify(file) : undefined;
}

/** The servers whose tools OMP has yet to offer. It lists them in its prompt, and not among its tools. */
export function listAwaited(
  endpoints: readonly McpEndpoint[],
  { systemPrompt, dumpTools }: State,
): string[] {
  const offered = endpoints.length > 0 ? JSON.stringify([systemPrompt, dumpTools]) : "";
  const isOffered = (one: McpEndpoint): boolean =>
    offered.includes(toPrefix(one)) || offered.includes(toPrefix(one, /[a-z\d]+/g));
  return endpoints.flatMap((one) => (one.tools.length > 0 && !isOffered(one) ? one.name : []));
}
