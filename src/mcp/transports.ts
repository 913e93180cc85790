// How we talk to an MCP server: over the pipes of a process that we start, or over HTTP.
import { resolve } from "node:path";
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
import { HeadAndTail } from "../platform/clip.ts";
import { within } from "../platform/clock.ts";
import { chooseFetchOptions } from "../platform/network.ts";
import type { Child, Guardian } from "../process/guardian.ts";
import { describeEnding } from "../process/guardian-protocol.ts";
import { LineSplitter } from "../process/lines.ts";
import { addGuardian, type RunScope } from "../process/run-scope.ts";
import type { Sweep } from "../process/tree.ts";
import type { Redactor } from "../secrets/redaction.ts";

const MAX_MESSAGE_BYTES = 64 * 1024 * 1024;
const MAX_STDERR_CHARACTERS = 2000;
/** For each of the two requests to stop: the end of its input, then SIGTERM. */
const STOP_GRACE_MS = 500;
/** For its last words, which a child of the server may keep from ending. */
const DRAIN_LIMIT_MS = 200;

export interface Host {
  scope: RunScope;
  /** What every server inherits. */
  env: Record<string, string>;
  redactor: Redactor;
  onLoss(message: string): void;
}

/** A stdio server under a guardian of its own. The library's transport could leave processes behind. */
export class StdioTransport implements Transport {
  onclose?: () => void;
  onmessage?: (message: JSONRPCMessage) => void;
  /** How the server ended, with its last words. It completes a sentence that starts with its name. */
  ending: string | undefined;
  readonly #guardian: Guardian;
  readonly #stderr = new HeadAndTail(MAX_STDERR_CHARACTERS);
  #child: Child | undefined;

  constructor(
    private readonly server: Extract<McpServer, { type: "stdio" }>,
    private readonly host: Host,
  ) {
    this.#guardian = addGuardian(host.scope);
  }

  async start(): Promise<void> {
    if (this.#child) return;
    const { command, args, env, cwd = "." } = this.server;
    const child = this.#guardian.launch({
      argv: [command, ...args],
      cwd: resolve(this.host.scope.cwd, cwd),
      env: { ...this.host.env, ...env },
    });
    this.#child = child;
    const reading = Promise.all([this.#readStdout(child), this.#readStderr(child)]);
    child.exited.then(async (exit) => {
      await within(DRAIN_LIMIT_MS, reading);
      this.ending ??= `${describeEnding(exit)}.\n${this.#stderr.text}`.trimEnd();
      this.onclose?.();
    });
  }

  async send(message: JSONRPCMessage): Promise<void> {
    if (this.ending) throw new Error("It has ended.");
    this.#child?.write(`${JSON.stringify(message)}\n`);
  }

  /** The library closes us when a handshake is refused, but the server must stay for the next one. */
  async close(): Promise<void> {}

  /** Asks the server to end, and kills whatever is left of it. */
  async stop(): Promise<Sweep> {
    await using guardian = this.#guardian;
    const child = this.#child;
    child?.closeStdin();
    if (child && !(await within(STOP_GRACE_MS, child.exited))) {
      child.signal("SIGTERM");
      await within(STOP_GRACE_MS, child.exited);
    }
    return await guardian.sweep();
  }

  async #readStdout(child: Child): Promise<void> {
    const lines = new LineSplitter(MAX_MESSAGE_BYTES);
    try {
      for await (const chunk of child.stdout) {
        // Many servers also log here. The client checks the shape of what we pass on.
        for (const { value } of lines.push(chunk))
          if (value) this.onmessage?.(value as JSONRPCMessage);
      }
    } catch {
      this.ending ??= `sent a message of more than ${MAX_MESSAGE_BYTES} bytes.`;
      child.signal("SIGKILL");
    }
  }

  async #readStderr(child: Child): Promise<void> {
    const [decoder, redacting] = [new TextDecoder(), this.host.redactor.stream()];
    for await (const chunk of child.stderr)
      this.#stderr.push(redacting.push(decoder.decode(chunk, { stream: true })));
    this.#stderr.push(redacting.end());
  }
}

/** A failure that may pass. Only after `failed` may the server have carried the request out. */
export class TransientError extends Error {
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
    throw new TransientError(
      messageOf(error),
      error.code === "ECONNREFUSED" ? "unreachable" : "failed",
    );
  });
  if (response.ok) return response;
  const { status, headers } = response;
  const text = await response.text();
  const message = `HTTP ${status}: ${text}`;
  // The protocol says 404, but many servers answer an unknown session with 400.
  if (hasSession && (status === 404 || (status === 400 && /session|initialized/i.test(text))))
    throw new TransientError(message, "expired");
  if (status !== 429 && status < 500) return new Response(text, response);
  const retryAfterMs = 1000 * Number(headers.get("retry-after")) || undefined;
  throw new TransientError(message, status === 429 ? "busy" : "failed", retryAfterMs);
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

/** The library's HTTP transports, with errors that say whether a request may be sent again. */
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
