// The sandbox's way to the allowed hosts: an HTTP proxy in the runner, behind the user's own if there is one.
import { once } from "node:events";
import * as http from "node:http";
import * as https from "node:https";
import * as net from "node:net";
import type { Duplex } from "node:stream";
import { getProxyForUrl } from "proxy-from-env";
import { messageOf } from "../contract/errors.ts";
import { LOOPBACK_HOST, withoutBrackets } from "../platform/network.ts";

export interface Address {
  /** In lower case and in ASCII. An IPv6 address has its brackets. */
  host: string;
  /** Undefined stands for any. */
  port: number | undefined;
}

/** Takes `host:port`. Returns the address to connect to, or the words of a refusal. */
type AddressFilter = (target: string) => Address | string;

/** Pipes two sockets into each other. A failure of either cuts the other. */
function splice(client: Duplex, server: Duplex): void {
  client.on("close", () => server.destroy()).pipe(server);
  server.on("error", () => client.destroy()).pipe(client);
}

function findOuterProxy(scheme: string, { host, port }: Address): URL | null {
  return LOOPBACK_HOST.test(host) ? null : URL.parse(getProxyForUrl(`${scheme}://${host}:${port}`));
}

function askOuterProxy(proxy: URL, options: http.RequestOptions): http.ClientRequest {
  const login = btoa(decodeURIComponent(`${proxy.username}:${proxy.password}`));
  const authorization = proxy.username ? { "proxy-authorization": `Basic ${login}` } : {};
  const headers = { ...options.headers, ...authorization };
  const { request } = proxy.protocol === "https:" ? https : http;
  return request(proxy.origin, { ...options, headers, agent: false });
}

async function openTunnel(address: Address): Promise<Duplex> {
  const { host, port = 443 } = address;
  const proxy = findOuterProxy("https", address);
  if (!proxy) {
    const socket = net.connect({ host: withoutBrackets(host), port, allowHalfOpen: true });
    await once(socket, "connect");
    return socket;
  }
  const path = `${host}:${port}`;
  const asking = askOuterProxy(proxy, { method: "CONNECT", path, headers: { host: path } }).end();
  const [{ statusCode }, socket, head] = await once(asking, "connect");
  socket.unshift(head);
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`The proxy at ${proxy.host} answered ${statusCode}.`);
}

async function serveTunnel(address: Address | string, client: Duplex, head: Buffer): Promise<void> {
  const refuse = (status: string, words: string): void =>
    void client.end(`HTTP/1.1 ${status}\r\nconnection: close\r\n\r\n${words}\n`);
  client.on("error", () => {});
  if (typeof address === "string") return refuse("403 Forbidden", address);
  try {
    const server = await openTunnel(address);
    client.write("HTTP/1.1 200 Connection established\r\n\r\n");
    server.write(head);
    splice(client, server);
  } catch (error) {
    refuse("502 Bad Gateway", messageOf(error));
  }
}

function servePlainRequest(
  filter: AddressFilter,
  incoming: http.IncomingMessage,
  outgoing: http.ServerResponse,
): void {
  const url = URL.parse(incoming.url ?? "");
  const address = filter(url?.protocol === "http:" ? `${url.hostname}:${url.port || 80}` : "");
  if (typeof address === "string" || !url) return void outgoing.writeHead(403).end(`${address}\n`);
  const options = { method: incoming.method, headers: { ...incoming.headers, host: url.host } };
  const proxy = findOuterProxy("http", address);
  const asking = proxy
    ? askOuterProxy(proxy, { ...options, path: url.href })
    : http.request(url, { ...options, agent: false });
  asking.on("response", (reply) => {
    outgoing.writeHead(reply.statusCode ?? 502, reply.headers);
    reply.on("error", () => outgoing.destroy()).pipe(outgoing);
  });
  asking.on("error", (error) => {
    if (outgoing.headersSent) outgoing.destroy();
    else outgoing.writeHead(502).end(`${messageOf(error)}\n`);
  });
  outgoing.on("close", () => asking.destroy());
  incoming.pipe(asking);
}

/** Leads every connection to one allowed address, for a program that knows of no proxy. */
export async function startTunnel(path: string, address: Address): Promise<Disposable> {
  const server = net.createServer({ allowHalfOpen: true }, (client) => {
    client.on("error", () => {});
    openTunnel(address).then(
      (tunnel) => splice(client, tunnel),
      () => client.destroy(),
    );
  });
  await once(server.listen(path), "listening");
  return { [Symbol.dispose]: () => server.close() };
}

export async function startProxy(path: string, filter: AddressFilter): Promise<Disposable> {
  const server = http.createServer({ requestTimeout: 0 }, (incoming, outgoing) => {
    Promise.try(servePlainRequest, filter, incoming, outgoing).catch(() => outgoing.destroy());
  });
  server.on("connect", ({ url = "" }, client, head) => serveTunnel(filter(url), client, head));
  await once(server.listen(path), "listening");
  return { [Symbol.dispose]: () => server.close() };
}
