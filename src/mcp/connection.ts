// Our own connection to one server, from its handshake to its end.
import {
  Client,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import type { McpServer } from "../contract/attachments.ts";
import { interrupted, messageOf, RunnerError } from "../contract/errors.ts";
import { runner } from "../contract/runner.ts";
import { extractCause } from "../harness/reading/error-body.ts";
import { clip } from "../platform/clip.ts";
import { chooseFetchOptions } from "../platform/network.ts";
import { unlessAborted, within } from "../platform/timers.ts";
import type { Sweep } from "../process/tree.ts";
import { type Host, StdioTransport } from "./stdio-transport.ts";

/** `npx` may first have to download the server. */
const START_LIMIT_MS = 60_000;
const CLOSE_LIMIT_MS = 2000;
const MAX_CAUSE_CHARACTERS = 500;

function createTransport(server: McpServer, host: Host): Transport {
  if (server.type === "stdio") return new StdioTransport(server, host);
  const Remote = server.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  const url = new URL(server.url);
  return new Remote(url, {
    requestInit: { headers: server.headers },
    fetch: (address, init) => fetch(address, { ...init, ...chooseFetchOptions(url) }),
  });
}

export class Connection {
  readonly name: string;
  readonly client = new Client(
    { name: runner.name, version: runner.version },
    { capabilities: { roots: {} } },
  );
  tools: string[] = [];
  readonly #transport: Transport;
  /** Only the first loss of a server that had started is told. */
  #isWatched = false;

  constructor(
    server: McpServer,
    private readonly host: Host & { onLoss(message: string): void },
  ) {
    this.name = server.name;
    this.#transport = createTransport(server, host);
    const roots = [{ uri: Bun.pathToFileURL(host.scope.cwd).href, name: "workspace" }];
    this.client.setRequestHandler("roots/list", () => ({ roots }));
    this.client.onclose = () => this.noteLoss(new Error("The connection was closed."));
  }

  /** Throws MCP_SERVER_FAILED unless the server answers and lists its tools. */
  async open(stop: AbortSignal): Promise<void> {
    const greeting = this.#greet().then(
      () => "",
      (error) => this.#explain(error),
    );
    const late = `gave no answer in ${START_LIMIT_MS / 1000} s.`;
    const fault = (await within(START_LIMIT_MS, unlessAborted(stop, greeting))) ?? late;
    if (stop.aborted) throw interrupted(stop);
    if (fault)
      throw new RunnerError("MCP_SERVER_FAILED", {
        reason: `The MCP server ${this.name} ${fault}`,
        server: this.name,
      });
    this.#isWatched = true;
  }

  noteLoss(error: unknown): void {
    if (this.#isWatched) this.host.onLoss(`The MCP server ${this.name} ${this.#explain(error)}`);
    this.#isWatched = false;
  }

  /** A remote server has no sweep. */
  async close(): Promise<Sweep[]> {
    this.#isWatched = false;
    const transport = this.#transport;
    const ending =
      transport instanceof StreamableHTTPClientTransport ? transport.terminateSession() : undefined;
    await within(CLOSE_LIMIT_MS, Promise.allSettled([ending]));
    await transport.close();
    return transport instanceof StdioTransport ? [await transport.sweep()] : [];
  }

  async #greet(): Promise<void> {
    // Our own limit comes first, and has the better words.
    const options = { timeout: 2 * START_LIMIT_MS };
    await this.client.connect(this.#transport, options);
    if (!this.client.getServerCapabilities()?.tools) return;
    this.tools = (await this.client.listTools(undefined, options)).tools.map(({ name }) => name);
  }

  #explain(error: unknown): string {
    const ending = this.#transport instanceof StdioTransport && this.#transport.ending;
    const cause = clip(
      extractCause(this.host.redactor.text(messageOf(error))),
      MAX_CAUSE_CHARACTERS,
    );
    return ending || `failed: ${cause.replace(/[.?]?$/, (end) => end || ".")}`;
  }
}
