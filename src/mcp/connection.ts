// Our own connection to one server, from its handshake to its end. A remote one may need many sessions.

import { setTimeout as sleep } from "node:timers/promises";
import {
  Client,
  ProtocolError,
  SdkHttpError,
  SseError,
  StreamableHTTPClientTransport,
  type Transport,
} from "@modelcontextprotocol/client";
import type { McpServer } from "../contract/attachments.ts";
import { interrupted, messageOf, RunnerError } from "../contract/errors.ts";
import { runner } from "../contract/runner.ts";
import { extractCause } from "../harness/reading/failures.ts";
import { clip } from "../platform/clip.ts";
import { unlessAborted, within } from "../platform/clock.ts";
import type { Sweep } from "../process/tree.ts";
import { isOffered, listUnmatched } from "./config-file.ts";
import { createRemoteTransport, type Host, StdioTransport, TransientError } from "./transports.ts";

/** `npx` may first have to download the server. */
const START_LIMIT_MS = 60_000;
/** Our own limit comes first, and has the better words. */
const GREETING = { timeout: 2 * START_LIMIT_MS };
const CHECK_LIMIT_MS = 30_000;
const CLOSE_LIMIT_MS = 2000;
const RETRY_WAITS_MS = [250, 750, 2000, 4000];
const MAX_RETRY_AFTER_MS = 30_000;
const MAX_CAUSE_CHARACTERS = 500;

export class Connection {
  readonly name: string;
  /** The client of the newest session. `open` sets it. */
  client!: Client;
  /** The tools that the agent gets. */
  tools: string[] = [];
  /** The entries of the server's tool lists that name none of its tools. */
  unmatched: string[] = [];
  readonly #createTransport: () => Transport;
  readonly #stdio: StdioTransport | undefined;
  /** The transports of expired sessions too, in which a call may still be running. */
  readonly #transports: Transport[] = [];
  readonly #closing = new AbortController();
  /** Calls share the session, so those that find it expired open one new one between them. */
  #session: Promise<Client> | undefined;
  /** Only the first loss of a server that had started is told. */
  #isWatched = false;

  constructor(
    private readonly server: McpServer,
    private readonly host: Host,
  ) {
    this.name = server.name;
    if (server.type === "stdio") {
      const stdio = new StdioTransport(server, host);
      stdio.onclose = () => this.#noteLoss(stdio.ending);
      this.#stdio = stdio;
      this.#createTransport = () => stdio;
    } else this.#createTransport = () => createRemoteTransport(server);
  }

  /** Throws MCP_SERVER_FAILED unless the server answers and lists its tools. */
  async open(stop: AbortSignal): Promise<void> {
    const greeting = this.#retry((client) => client.listTools(undefined, GREETING), true, stop)
      .then(({ tools }) => {
        const names = tools.map(({ name }) => name);
        this.tools = names.filter((name) => this.offers(name));
        this.unmatched = listUnmatched(this.server.toolLists, names);
        return "";
      })
      .catch((error) => this.#explain(error));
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

  /** Goes by the server's tool lists, and not by `tools`, since a server may add a tool later. */
  offers(tool: unknown): boolean {
    return typeof tool === "string" && isOffered(this.server.toolLists, tool);
  }

  /** `isRepeatable` says that it does no harm if the server carries the request out twice. */
  async ask(
    send: (client: Client) => Promise<object>,
    isRepeatable: boolean,
    signal: AbortSignal,
  ): Promise<object> {
    try {
      return await this.#retry(send, isRepeatable, signal);
    } catch (error) {
      if (!signal.aborted && !this.#stdio && this.#isWatched) await this.#checkAlive();
      throw error;
    }
  }

  /** A remote server has no sweep. */
  async close(): Promise<Sweep[]> {
    this.#isWatched = false;
    this.#closing.abort();
    if (this.#stdio) return [await this.#stdio.stop()];
    const last = this.#transports.at(-1);
    if (last instanceof StreamableHTTPClientTransport)
      await within(CLOSE_LIMIT_MS, Promise.allSettled([last.terminateSession()]));
    await Promise.all(this.#transports.map((transport) => transport.close()));
    return [];
  }

  async #connect(mode: "legacy" | "auto"): Promise<Client> {
    const client = new Client(
      { name: runner.name, version: runner.version },
      // The default logger would write into our output.
      { capabilities: { roots: {} }, versionNegotiation: { mode }, logger: {} },
    );
    const roots = [{ uri: Bun.pathToFileURL(this.host.scope.cwd).href, name: "workspace" }];
    client.setRequestHandler("roots/list", () => ({ roots }));
    const transport = this.#createTransport();
    this.#transports.push(transport);
    // An SSE session ends with its stream, and no reply to its calls can come any more.
    client.onerror = (error) => {
      if (!(error instanceof SseError)) return;
      if (client === this.client) this.#session = undefined;
      // Closing the client would make it forget the handshake, which the relay still repeats.
      transport.close();
    };
    await client.connect(transport, GREETING);
    this.client = client;
    return client;
  }

  /** The old handshake comes first, since some older servers exit on any other first request. */
  #openSession(): Promise<Client> {
    return this.#connect("legacy").catch((refusal) => {
      if (!(refusal instanceof ProtocolError || refusal instanceof SdkHttpError)) throw refusal;
      return this.#connect("auto").catch(({ cause }) => {
        throw cause instanceof TransientError ? cause : refusal;
      });
    });
  }

  async #retry<Result>(
    send: (client: Client) => Promise<Result>,
    isRepeatable: boolean,
    signal: AbortSignal,
  ): Promise<Result> {
    for (let tries = 0; ; tries++) {
      this.#session ??= this.#openSession();
      const session = this.#session;
      let client: Client | undefined;
      try {
        client = await session;
        return await send(client);
      } catch (error) {
        const { kind, retryAfterMs = 0 } = error instanceof TransientError ? error : {};
        if ((!client || kind === "expired") && this.#session === session) this.#session = undefined;
        // With no client, it was the handshake that failed, and the request was never sent.
        const isSafe = !client || (kind && (kind !== "failed" || isRepeatable));
        // An address that has never answered is more likely wrong than down.
        const mayPass = this.#isWatched || (kind && kind !== "unreachable");
        const waitMs = RETRY_WAITS_MS[tries];
        if (!isSafe || !mayPass || !waitMs || retryAfterMs > MAX_RETRY_AFTER_MS) throw error;
        const stop = AbortSignal.any([signal, this.#closing.signal]);
        await sleep(Math.max(waitMs, retryAfterMs), undefined, { signal: stop });
      }
    }
  }

  /** One failed request does not show that a server is gone. Nor does a slow answer, or a 429. */
  async #checkAlive(): Promise<void> {
    const signal = AbortSignal.timeout(CHECK_LIMIT_MS);
    const greet = (client: Client): Promise<object> =>
      client.getProtocolEra() === "modern" ? client.discover({ signal }) : client.ping({ signal });
    await this.#retry(greet, true, signal).catch((error) => {
      const isBusy = signal.aborted || (error instanceof TransientError && error.kind === "busy");
      if (!isBusy && !(error instanceof ProtocolError)) this.#noteLoss(error);
    });
  }

  #noteLoss(error: unknown): void {
    if (this.#isWatched) this.host.onLoss(`The MCP server ${this.name} ${this.#explain(error)}`);
    this.#isWatched = false;
  }

  #explain(error: unknown): string {
    const cause = clip(
      extractCause(this.host.redactor.text(messageOf(error))),
      MAX_CAUSE_CHARACTERS,
    );
    return this.#stdio?.ending ?? `failed: ${cause.replace(/[.?]?$/, (end) => end || ".")}`;
  }
}
