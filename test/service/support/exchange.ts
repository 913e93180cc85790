import type { ServerResponse } from "node:http";

/** One request to the stand-in, and the ways to answer it. */
export class Exchange {
  readonly url: URL;

  constructor(
    readonly method: string,
    readonly target: string,
    readonly headers: Record<string, string>,
    readonly body: string,
    readonly response: ServerResponse,
  ) {
    this.url = new URL(target, "https://stand-in");
  }

  get route() {
    return `${this.method} ${this.url.pathname}`;
  }

  query(name: string) {
    return this.url.searchParams.get(name);
  }

  /** Text and bytes go as they are, and anything else as JSON. */
  reply(body: unknown, status = 200, headers = {}) {
    const raw = typeof body === "string" || body instanceof Uint8Array;
    this.response.writeHead(status, headers).end(raw ? body : JSON.stringify(body));
  }

  openStream(headers = {}) {
    this.response.writeHead(200, { "Content-Type": "text/event-stream", ...headers });
    this.response.write(": heartbeat\n\n");
    return this.response;
  }

  /** Cuts the connection, without ending the reply. */
  drop() {
    this.response.socket?.end();
  }
}
