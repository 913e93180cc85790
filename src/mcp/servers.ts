// The MCP servers of one run. We start them ourselves, and relay them to the harness on loopback, as Streamable HTTP
// of MCP 2025. So on every harness they start once, before the model is paid, and inherit nothing of the harness.

import {
  type CallToolRequestParams,
  type Client,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import type { McpServer } from "../contract/attachments.ts";
import { messageOf } from "../contract/errors.ts";
import type { McpEndpoint } from "../harness/adapter.ts";
import type { Payer } from "../harness/auth/profile.ts";
import { within } from "../platform/clock.ts";
import { serveOnLoopback } from "../platform/network.ts";
import { parseJson } from "../platform/parse-json.ts";
import type { Sweep } from "../process/tree.ts";
import { Connection } from "./connection.ts";
import type { Host } from "./transports.ts";
import { expandServers, type Surroundings } from "./variables.ts";

/** The run's own deadline is the only one. */
const CALL_LIMIT_MS = 24 * 3_600_000;
/** A client gives up on a response that stays silent for minutes. */
const KEEP_ALIVE_MS = 15_000;
const RELAYED = /^(tools\/(list|call)|resources\/(list|read|templates\/list)|prompts\/(list|get))$/;

const anyObject = z.looseObject({});

const toolListSchema = z.looseObject({ tools: z.array(anyObject) });

const requestSchema = z.object({
  id: z.union([z.string(), z.number()]),
  method: z.string(),
  params: z.optional(z.looseObject({ protocolVersion: z.optional(z.string()) })),
});

const cancellationSchema = z.object({
  method: z.literal("notifications/cancelled"),
  params: z.object({ requestId: requestSchema.shape.id }),
});

type RpcRequest = z.infer<typeof requestSchema>;

/** We have made the handshake already. We pass on no notifications, so we promise none. */
function repeatHandshake({ client, name }: Connection, { params }: RpcRequest): object {
  const { tools, resources, prompts } = client.getServerCapabilities() ?? {};
  return {
    // Versions are dates, and each side knows the older ones.
    protocolVersion: [params?.protocolVersion, client.getNegotiatedProtocolVersion()].sort()[0],
    capabilities: { tools: tools && {}, resources: resources && {}, prompts: prompts && {} },
    serverInfo: client.getServerVersion() ?? { name, version: "unknown" },
    instructions: client.getInstructions(),
  };
}

/** Since 2026-07-28, a tool's output may be any JSON. An older client refuses all but an object. */
async function forward(
  client: Client,
  { method, params }: RpcRequest,
  signal: AbortSignal,
): Promise<object> {
  const options = { signal, timeout: CALL_LIMIT_MS };
  const isModern = client.getProtocolEra() === "modern";
  if (isModern && method === "tools/list") {
    const { tools } = await client.listTools(undefined, options);
    return { tools: tools.map(({ outputSchema, ...tool }) => tool) };
  }
  if (isModern && method === "tools/call") {
    // Only `callTool` copies arguments to the headers that such a server may ask for.
    const result = await client.callTool(params as CallToolRequestParams, options);
    const { structuredContent } = result;
    const fits = z.optional(anyObject).safeParse(structuredContent).success;
    return fits ? result : { ...result, structuredContent: { result: structuredContent } };
  }
  return client.request({ method, params }, anyObject, options);
}

function refuse(code: number, message: string, data?: unknown): object {
  return { error: { code, message, data } };
}

async function answer(
  connection: Connection,
  request: RpcRequest,
  signal: AbortSignal,
): Promise<object> {
  const { method } = request;
  if (method === "ping") return { result: {} };
  if (method === "initialize") return { result: repeatHandshake(connection, request) };
  if (!RELAYED.test(method)) return refuse(ProtocolErrorCode.MethodNotFound, "Method not found");
  const tool = request.params?.name;
  if (method === "tools/call" && !connection.offers(tool))
    return refuse(ProtocolErrorCode.InvalidParams, `Unknown tool: ${tool}`);
  try {
    const send = (client: Client): Promise<object> => forward(client, request, signal);
    const result = await connection.ask(send, method !== "tools/call", signal);
    if (method !== "tools/list") return { result };
    const { tools, ...rest } = toolListSchema.parse(result);
    return { result: { ...rest, tools: tools.filter(({ name }) => connection.offers(name)) } };
  } catch (error) {
    if (error instanceof ProtocolError) return refuse(error.code, error.message, error.data);
    const message = `The server ${connection.name} failed: ${messageOf(error)}`;
    return refuse(ProtocolErrorCode.InternalError, message);
  }
}

async function* streamReply(reply: Promise<string>): AsyncGenerator<string> {
  let text: string | undefined;
  while (text === undefined) {
    yield ": working\n\n";
    text = await within(KEEP_ALIVE_MS, reply);
  }
  yield `event: message\ndata: ${text}\n\n`;
}

/** Each server is at the path of its name. Other users of this machine lack the token. */
function startRelay(connections: readonly Connection[], token: string): Bun.Server<undefined> {
  const running = new Map<string, AbortController>();

  async function serve(incoming: Request): Promise<Response> {
    const { pathname } = new URL(incoming.url);
    const connection = connections.find(({ name }) => `/${name}` === pathname);
    if (!connection || incoming.headers.get("authorization") !== `Bearer ${token}`)
      return new Response(null, { status: 404 });
    if (incoming.method !== "POST") return new Response(null, { status: 405 });
    // A session serves only to tell apart a harness's clients, which all count their ids from 0.
    const session = incoming.headers.get("mcp-session-id");
    const toKey = (id: unknown): string => JSON.stringify([pathname, session, id]);
    const message = parseJson(await incoming.text());
    const cancelled = cancellationSchema.safeParse(message).data?.params.requestId;
    running.get(toKey(cancelled))?.abort("The caller cancelled it.");
    const request = requestSchema.safeParse(message).data;
    if (!request) return new Response(null, { status: 202 });
    const cancel = new AbortController();
    running.set(toKey(request.id), cancel);
    const reply = answer(connection, request, AbortSignal.any([incoming.signal, cancel.signal]))
      .then((body) => JSON.stringify({ jsonrpc: "2.0", id: request.id, ...body }))
      .finally(() => running.delete(toKey(request.id)));
    const [body, type] =
      request.method === "tools/call"
        ? [streamReply(reply), "text/event-stream"]
        : [await reply, "application/json"];
    const opened = request.method === "initialize" && { "mcp-session-id": crypto.randomUUID() };
    return new Response(body, { headers: { "content-type": type, ...opened } });
  }
  return serveOnLoopback(serve);
}

export class Servers implements AsyncDisposable {
  readonly secrets: string[];
  endpoints: McpEndpoint[] = [];
  readonly #servers: McpServer[];
  readonly #token = crypto.randomUUID();
  readonly #connections: Connection[] = [];
  #relay: Bun.Server<undefined> | undefined;

  constructor(written: readonly McpServer[], surroundings: Surroundings, payer: Payer) {
    const { servers, secrets } = expandServers(written, surroundings, payer);
    this.#servers = servers;
    this.secrets = [...secrets, this.#token];
  }

  async start(host: Host, stop: AbortSignal): Promise<void> {
    for (const server of this.#servers) this.#connections.push(new Connection(server, host));
    await Promise.all(this.#connections.map((connection) => connection.open(stop)));
    this.#relay = startRelay(this.#connections, this.#token);
    const { origin } = this.#relay.url;
    this.endpoints = this.#connections.map(({ name, tools }) => ({
      name,
      tools,
      url: `${origin}/${name}`,
      token: this.#token,
    }));
  }

  describeUnknownTools(): string[] {
    return this.#connections.flatMap(({ name, unmatched }) =>
      unmatched.length > 0
        ? `The MCP server ${name} has no tool ${unmatched.join(" or ")}, which its entry lists.`
        : [],
    );
  }

  async stop(): Promise<Sweep[]> {
    this.#relay?.stop(true);
    const closing = this.#connections.splice(0).map((connection) => connection.close());
    return (await Promise.all(closing)).flat();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }
}
