// A real server that speaks only MCP 2026-07-28. Usage: node modern-server.mjs LOG [http]
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

const [log, mode] = process.argv.slice(2);
const note = (word) => appendFileSync(log, `${word}\n`);

function build() {
  const server = new McpServer({ name: "notes", version: "2.0.0" });
  // Older versions have neither arguments that must also be headers, nor results that are lists.
  const inputSchema = z.object({ text: z.string().meta({ "x-mcp-header": "Text" }) });
  const outputSchema = z.array(z.string());
  server.registerTool("echo", { inputSchema, outputSchema }, async ({ text }, { mcpReq }) => {
    note(text);
    if (text === "wait") {
      await new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
      note("cancelled");
    }
    return { content: [], structuredContent: [`modern echo: ${text}`] };
  });
  return server;
}

note("started");
if (mode) {
  const handler = toNodeHandler(createMcpHandler(build, { legacy: "reject" }));
  const listener = createServer(handler).listen(0, "127.0.0.1", () =>
    console.log(listener.address().port),
  );
} else serveStdio(build, { legacy: "reject" });
