// The library's HTTP transports, with errors that say whether a request may be sent again.
import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  ProtocolErrorCode,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
  type TransportSendOptions,
} from "@modelcontextprotocol/client";
import type { McpServer } from "../contract/attachments.ts";
import { messageOf } from "../contract/errors.ts";
import { chooseFetchOptions } from "../platform/network.ts";

/** A failure that may pass. Only after `failed` may the server have carried the request out. */
export class Setback extends Error {
  constructor(
    message: string,
    readonly kind: "expired" | "busy" | "unreachable" | "failed",
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

async function post(url: URL | string, init: RequestInit, hasSession: boolean): Promise<Response> {
  const response = await fetch(url, init).catch((error: NodeJS.ErrnoException) => {
    throw new Setback(messageOf(error), error.code === "ECONNREFUSED" ? "unreachable" : "failed");
  });
  if (response.ok) return response;
  const { status, headers } = response;
  const text = await response.text();
  const message = `HTTP ${status}: ${text}`;
  // The protocol says 404, but many servers answer an unknown session with 400.
  if (hasSession && (status === 404 || (status === 400 && /session|initialized/i.test(text))))
    throw new Setback(message, "expired");
  if (status !== 429 && status < 500) return new Response(text, response);
  const retryAfterMs = 1000 * Number(headers.get("retry-after")) || undefined;
  throw new Setback(message, status === 429 ? "busy" : "failed", retryAfterMs);
}

class HttpTransport extends StreamableHTTPClientTransport {
  /** The library would wait forever for a reply whose stream has ended. It ignores a second reply. */
  override send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    const error = { code: ProtocolErrorCode.InternalError, message: "The reply broke off." };
    const onRequestStreamEnd = (): void => {
      if (isJSONRPCRequest(message)) this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }
}

export function createRemoteTransport(server: Exclude<McpServer, { type: "stdio" }>): Transport {
  const [url, isSse] = [new URL(server.url), server.type === "sse"];
  return new (isSse ? SSEClientTransport : HttpTransport)(url, {
    requestInit: { headers: server.headers },
    fetch(address, given) {
      const init = { ...given, ...chooseFetchOptions(url) };
      const hasSession = isSse || new Headers(init.headers).has("mcp-session-id");
      return init.method === "POST" ? post(address, init, hasSession) : fetch(address, init);
    },
  });
}
