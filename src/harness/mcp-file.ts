import type { McpEndpoint } from "./adapter.ts";

/** The endpoints as the `mcpServers` of a `.mcp.json`, each with the harness's own `more` fields. */
export function describeEndpoints(
  endpoints: readonly McpEndpoint[],
  more: object = {},
): { mcpServers: object } {
  const entries = endpoints.map(({ name, url, token }) => [
    name,
    { type: "http", url, headers: { Authorization: `Bearer ${token}` }, ...more },
  ]);
  return { mcpServers: Object.fromEntries(entries) };
}
