// The only ways out of a sandbox: Unix sockets, which its bridge serves as loopback ports.
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { LOOPBACK_HOST, withoutBrackets } from "../platform/network.ts";
import { forwardConnections, type SocketAddress } from "./bridge-main.ts";
import { LOWEST_PORT_FILE } from "./bubblewrap.ts";
import type { Address } from "./proxy.ts";

/** Above the range from which Linux gives out ports, so that no server of ours has it. */
const PROXY_PORT = 61_080;
/** The bridge may not listen below this, unless the sandbox is told otherwise. */
const LOWEST_PORT = 1024;
const WEB_PORTS = [80, 443];
/** No brackets: with one in NO_PROXY, Python's httpx makes no client at all. */
const OWN_ADDRESSES = ["localhost", "127.0.0.1", "::1", "0.0.0.0", "::", "127.0.0.0/8"];
/** Only the agent's own server can be meant by these. */
const OWN_SERVER = /^(0\.0\.0\.0|\[::\]|127\.(?!0\.0\.1$)[\d.]+)$/;
const NO_NAME = /^(\*|\[|localhost$|[\d.]+$)/;

/** Undefined unless `text` is a host, with or without a port. */
export function parseAddress(text: string): Address | undefined {
  const host = URL.parse(`http://${text}`)?.hostname.replace(/\.$/, "");
  const port = /:(\d+)$/.exec(text)?.[1];
  return host ? { host, port: port ? Number(port) : undefined } : undefined;
}

/** `*.example.com` covers every name below example.com, but not that name itself. */
export function isCovered(entries: readonly string[], { host, port }: Address): boolean {
  return entries.map(parseAddress).some((entry) => {
    if (!entry || (entry.port ?? port) !== port) return false;
    return entry.host.startsWith("*.") ? host.endsWith(entry.host.slice(1)) : host === entry.host;
  });
}

export class Network implements Disposable {
  /** The addresses in the sandbox that lead out. Each has a socket in the directory, named by its index. */
  readonly ports: { hostname: string; port: number }[] = [];
  readonly #servers: Disposable[] = [];
  /** The loopback address that stands for each allowed name, for programs that ignore the proxy. */
  readonly #standIns = new Map<string, string>();
  readonly #allowed: Address[];

  constructor(
    private readonly directory: string,
    private readonly hosts: readonly string[],
    private readonly onRefusal?: (address: Address) => void,
  ) {
    this.#allowed = hosts.flatMap((host) => parseAddress(host) ?? []);
    this.#serveLazily("127.0.0.1", PROXY_PORT, async (path) =>
      (await import("./proxy.ts")).startProxy(path, (target) => this.#admit(target)),
    );
    for (const host of hosts) this.open(host);
    for (const address of this.#allowed) if (!NO_NAME.test(address.host)) this.#standIn(address);
  }

  get hasLowPort(): boolean {
    return this.ports.some(({ port }) => port < LOWEST_PORT);
  }

  /** Loopback stays the sandbox's own, unless only the proxy can serve what is allowed of it. */
  get variables(): Record<string, string> {
    const proxied = this.#allowed
      .filter(({ host, port = 0 }) => port < LOWEST_PORT || !LOOPBACK_HOST.test(host))
      .map(({ host }) => withoutBrackets(host));
    // A name in NO_PROXY also covers every name that ends in it.
    const covers = (own: string, host: string): boolean =>
      own.includes("/") ? host.startsWith("127.") : `.${host}`.endsWith(`.${own}`);
    const NO_PROXY = [...new Set([...OWN_ADDRESSES, hostname().toLowerCase()])]
      .filter((name) => !proxied.some((host) => covers(name, host)))
      .join(",");
    const proxy = `http://127.0.0.1:${PROXY_PORT}`;
    const upper = { HTTP_PROXY: proxy, HTTPS_PROXY: proxy, ALL_PROXY: proxy, NO_PROXY };
    const lower = Object.entries(upper).map(([name, value]) => [name.toLowerCase(), value]);
    // Only where Node cannot do without the proxy, since Node 22 then warns at every start.
    const needsProxy = proxied.some((host) => !this.#standIns.has(host));
    const forNode = needsProxy && { NODE_USE_ENV_PROXY: "1" };
    return { ...upper, ...Object.fromEntries(lower), ...forNode };
  }

  /** The sandbox's /etc/hosts: the machine's, with its own name and the allowed ones on loopback. */
  composeHostsFile(machines: string): string {
    const names = new Map([[hostname().toLowerCase(), "127.0.0.1"], ...this.#standIns]);
    names.delete("localhost");
    const rest = machines.replace(/\S+/g, (word) => (names.has(word.toLowerCase()) ? "" : word));
    return [rest, ...[...names].map(([name, address]) => `${address} ${name}`), ""].join("\n");
  }

  /** A loopback port of the host becomes the same port inside, for any protocol. */
  open(hostAndPort: string): void {
    const { host = "", port = 0 } = parseAddress(hostAndPort) ?? {};
    if (port >= LOWEST_PORT && LOOPBACK_HOST.test(host))
      this.#serve("127.0.0.1", port, () => ({ hostname: withoutBrackets(host), port }));
  }

  [Symbol.dispose](): void {
    for (const server of this.#servers) server[Symbol.dispose]();
  }

  #standIn({ host, port: named }: Address): void {
    const { size } = this.#standIns;
    const address = this.#standIns.get(host) ?? `127.61.${size >> 7}.${(size & 127) + 1}`;
    this.#standIns.set(host, address);
    for (const port of named ? [named] : WEB_PORTS) {
      if (port < LOWEST_PORT && !existsSync(LOWEST_PORT_FILE)) continue;
      this.#serveLazily(address, port, async (path) =>
        (await import("./proxy.ts")).startTunnel(path, { host, port }),
      );
    }
  }

  #serve(hostname: string, port: number, to: Parameters<typeof forwardConnections>[1]): void {
    if (this.ports.some((open) => open.hostname === hostname && open.port === port)) return;
    const unix = join(this.directory, String(this.ports.length));
    this.ports.push({ hostname, port });
    this.#servers.push(forwardConnections({ unix }, to));
  }

  /** Most runs never use the proxy, and so never load it. */
  #serveLazily(hostname: string, port: number, start: (path: string) => Promise<Disposable>): void {
    const unix = join(this.directory, `p${this.ports.length}`);
    let started: Promise<SocketAddress> | undefined;
    const startOnce = async (): Promise<SocketAddress> => {
      this.#servers.push(await start(unix));
      return { unix };
    };
    this.#serve(hostname, port, () => (started ??= startOnce()));
  }

  /** The address to connect to, or the words of a refusal. */
  #admit(target: string): Address | string {
    const address = parseAddress(target);
    if (!address?.port) return "This is not an address that the proxy of prose can read.";
    if (isCovered(this.hosts, address)) return address;
    const { host, port } = address;
    if (OWN_SERVER.test(host))
      return `This program sent ${host} to the proxy of prose. Reach your own server at localhost:${port}`;
    this.onRefusal?.(address);
    return `The sandbox of prose does not allow ${host}. Its user can add --allow-host ${host}`;
  }
}
