// Serves the running servers to the harness on loopback, as Streamable HTTP with no sessions.
import { ProtocolError } from "@modelcontextprotocol/client";
import * as z from "zod/mini";
import { messageOf } from "../contract/errors.ts";
import { serveOnLoopback } from "../platform/network.ts";
import { parseJson } from "../platform/parse-json.ts";
import { within } from "../platform/timers.ts";
import type { Connection } from "./connection.ts";

const METHOD_NOT_FOUND = -32601;
const INTERNAL_ERROR = -32603;
/** The run's own deadline is the only one. */
const CALL_LIMIT_MS = 24 * 3_600_000;
/** A client gives up on a response that stays silent for minutes. */
const KEEP_ALIVE_MS = 15_000;
const RELAYED =
  /^(ping|tools\/(list|call)|resources\/(list|read|templates\/list)|prompts\/(list|get))$/;

const requestSchema = z.object({
  id: z.union([z.string(), z.number()]),
  method: z.string(),
  params: z.optional(z.looseObject({ protocolVersion: z.optional(z.string()) })),
});

type RpcRequest = z.infer<typeof requestSchema>;

/** We have made the handshake already. We pass on no notifications, so we promise none. */
function repeatHandshake({ client }: Connection, { params }: RpcRequest): object {
  const { tools, resources, prompts } = client.getServerCapabilities() ?? {};
  return {
    // Versions are dates, and each side knows the older ones.
    protocolVersion: [params?.protocolVersion, client.getNegotiatedProtocolVersion()].sort()[0],
    capabilities: { tools: tools && {}, resources: resources && {}, prompts: prompts && {} },
    serverInfo: client.getServerVersion(),
    instructions: client.getInstructions(),
  };
}

async function answer(
  connection: Connection,
  request: RpcRequest,
  signal: AbortSignal,
): Promise<object> {
  const { method, params } = request;
  if (method === "initialize") return { result: repeatHandshake(connection, request) };
  if (!RELAYED.test(method))
    return { error: { code: METHOD_NOT_FOUND, message: "Method not found" } };
  try {
    const options = { signal, timeout: CALL_LIMIT_MS };
    return {
      result: await connection.client.request({ method, params }, z.looseObject({}), options),
    };
  } catch (error) {
    if (error instanceof ProtocolError)
      return { error: { code: error.code, message: error.message, data: error.data } };
    if (!signal.aborted) connection.noteLoss(error);
    return {
      error: {
        code: INTERNAL_ERROR,
        message: `The server ${connection.name} failed: ${messageOf(error)}`,
      },
    };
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
export function startRelay(
  connections: readonly Connection[],
  token: string,
): Bun.Server<undefined> {
  async function serve(incoming: Request): Promise<Response> {
    const connection = connections.find(
      ({ name }) => `/${name}` === new URL(incoming.url).pathname,
    );
    if (!connection || incoming.headers.get("authorization") !== `Bearer ${token}`)
      return new Response(null, { status: 404 });
    if (incoming.method !== "POST") return new Response(null, { status: 405 });
    const request = requestSchema.safeParse(parseJson(await incoming.text())).data;
    if (!request) return new Response(null, { status: 202 });
    const reply = answer(connection, request, incoming.signal).then((body) =>
      JSON.stringify({ jsonrpc: "2.0", id: request.id, ...body }),
    );
    const [body, type] =
      request.method === "tools/call"
        ? [streamReply(reply), "text/event-stream"]
        : [await reply, "application/json"];
    return new Response(body, { headers: { "content-type": type } });
  }
  return serveOnLoopback(serve);
}
