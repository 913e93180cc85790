// What the record of a tool call says of its input and its output.
import { joinTexts } from "../reading/tool-calls.ts";
import * as records from "./records.ts";

export const TOOL_ITEMS = [
  "command_execution",
  "file_change",
  "collab_tool_call",
  "mcp_tool_call",
  "web_search",
];

export function summarizeItem({ command, changes, server, tool, query }: records.Item): string {
  if (server) return `${server} ${tool}`;
  return command ?? changes?.map(({ path }) => path).join(" ") ?? tool ?? query ?? "";
}

export function readOutput(item: records.Item): string | undefined {
  if (!item.server) return item.aggregated_output ?? undefined;
  const { result, error } = records.mcpOutcome.safeParse(item).data ?? {};
  return error?.message ?? joinTexts(result?.content);
}
