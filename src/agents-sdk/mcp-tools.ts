// The tools of MCP servers, as function tools whose results have the shape of our own.
import {
  type CallToolResult,
  Client,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import { type Tool, type ToolOutputImage, type ToolOutputText, tool } from "@openai/agents";
import { AGENTS_SDK_VERSION } from "../contract/agents-sdk.ts";
import { messageOf } from "../contract/errors.ts";
import { clip } from "../platform/clip.ts";
import { type Job, JobFailure } from "./job.ts";
import { MAX_STREAM_BYTES } from "./shell.ts";

/** OpenAI's limit. */
const MAX_NAME_CHARACTERS = 64;
/** OpenAI refuses the whole request for any other image, or for a data URL of over 20 MiB. */
const IMAGE_TYPE = /^image\/(png|jpeg|gif|webp)$/;
const MAX_IMAGE_CHARACTERS = 20_000_000;

function nameTool(server: string, own: string): string {
  const name = `mcp__${server}__${own}`;
  const safe = name.replace(/\W/g, "_");
  if (safe === name && name.length <= MAX_NAME_CHARACTERS) return name;
  // The SDK and OpenAI take only some names, and two that we mend must still differ.
  return `${safe.slice(0, MAX_NAME_CHARACTERS - 5)}_${Bun.hash(name).toString(36).slice(0, 4)}`;
}

type Output = string | (ToolOutputText | ToolOutputImage)[];

/** Base64 is of no use to a model as text, so it goes as an image or not at all. */
function convertResult({ content, structuredContent, isError }: CallToolResult): Output {
  const images: ToolOutputImage[] = [];
  const texts = content.map((part) => {
    if (part.type === "text") return part.text;
    const file = part.type === "resource" ? part.resource : part;
    const data = "data" in file ? file.data : "blob" in file && file.blob;
    if (data === false) return JSON.stringify(part);
    const { mimeType = "binary data" } = file;
    if (!IMAGE_TYPE.test(mimeType) || !data || data.length > MAX_IMAGE_CHARACTERS)
      return `[${mimeType}, left out]`;
    images.push({ type: "image", image: `data:${mimeType};base64,${data}` });
    return `[${mimeType}, attached]`;
  });
  const words = clip(texts.join("\n") || JSON.stringify(structuredContent ?? ""), MAX_STREAM_BYTES);
  const text = JSON.stringify(isError ? { error: words } : { output: words });
  return images.length > 0 ? [{ type: "text", text }, ...images] : text;
}

async function listTools(
  server: string,
  { url, headers }: Job["mcpServers"][string],
  job: Job,
): Promise<Tool[]> {
  const client = new Client({ name: "prose-agents-sdk", version: AGENTS_SDK_VERSION });
  await client.connect(
    new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }),
  );
  const { tools } = client.getServerCapabilities()?.tools
    ? await client.listTools()
    : { tools: [] };
  // The run's own deadline is the only one.
  const timeout = 2000 * job.limits.timeoutSeconds;
  return tools.map(({ name, description = "", inputSchema }) =>
    tool({
      name: nameTool(server, name),
      description,
      // The SDK's type wants a schema that names its required and its additional properties.
      parameters: { properties: {}, ...inputSchema } as never,
      strict: false,
      errorFunction: (_, error) => messageOf(error),
      async execute(input): Promise<Output> {
        const call = { name, arguments: input as Record<string, unknown> };
        return convertResult(await client.callTool(call, { timeout }));
      },
    }),
  );
}

export async function connectServers(job: Job): Promise<Tool[]> {
  const lists = Object.entries(job.mcpServers).map(([name, address]) =>
    listTools(name, address, job).catch((error) => {
      const words = `The MCP server ${name} failed: ${messageOf(error)}`;
      throw new JobFailure(words, { setup_reason: "local-input" });
    }),
  );
  return (await Promise.all(lists)).flat();
}
