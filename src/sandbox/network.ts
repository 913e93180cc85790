// The only ways out of a sandbox: Unix sockets, which its bridge serves as loopback ports.
import { join } from "node:path";
import { LOOPBACK_HOST, withoutBrackets } from "../platform/network.ts";
import { type Endpoint, forwardConnections } from "./forward.ts";
import { type Address, isCovered, parseAddress } from "./hosts.ts";

/** Above the range from which Linux gives out ports, so that no server of ours has it. */
const PROXY_PORT = 61_080;
/** The bridge may not listen below this. */
const LOWEST_PORT = 1024;
const PROXY_VARIABLES = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
const LOOPBACK_NAMES = ["localhost", "127.0.0.1", "::1"];

export class Network implements Disposable {
  readonly #servers = new Map<number | "proxy", Disposable>();
  #proxy: Promise<Endpoint> | undefined;

  constructor(
    private readonly directory: string,
    private readonly hosts: readonly string[],
    private readonly onRefusal: (address: Address) => void,
  ) {
    // Most runs never use the proxy, and so never load it.
    this.#serve(PROXY_PORT, () => (this.#proxy ??= this.#startProxy()));
    for (const host of hosts) this.open(host);
  }

  /** The names of the sockets in the directory are these ports. */
  get ports(): number[] {
    return [...this.#servers.keys()].filter((port) => port !== "proxy");
  }

  /** Loopback stays the sandbox's own, unless only the proxy can serve what is allowed of it. */
  get variables(): Record<string, string> {
    const proxied = this.hosts.map(parseAddress).filter((one) => (one?.port ?? 0) < LOWEST_PORT);
    const own = LOOPBACK_NAMES.filter(
      (name) => !proxied.some((one) => withoutBrackets(one?.host ?? "") === name),
    );
    const pairs = [
      ...PROXY_VARIABLES.map((name) => [name, `http://127.0.0.1:${PROXY_PORT}`] as const),
      ["NO_PROXY", own.join(",")] as const,
    ];
    return Object.fromEntries(
      pairs.flatMap(([name, value]) => [
        [name, value],
        [name.toLowerCase(), value],
      ]),
    );
  }

  /** A loopback port of the host becomes the same port inside, for any protocol. */
  open(hostAndPort: string): void {
    const { host = "", port = 0 } = parseAddress(hostAndPort) ?? {};
    if (port >= LOWEST_PORT && LOOPBACK_HOST.test(host))
      this.#serve(port, () => ({ hostname: withoutBrackets(host), port }));
  }

  [Symbol.dispose](): void {
    for (const server of this.#servers.values()) server[Symbol.dispose]();
  }

  #serve(port: number, to: Parameters<typeof forwardConnections>[1]): void {
    const unix = join(this.directory, String(port));
    if (!this.#servers.has(port)) this.#servers.set(port, forwardConnections({ unix }, to));
  }

  async #startProxy(): Promise<Endpoint> {
    const path = join(this.directory, "proxy");
    const { startProxy } = await import("./proxy.ts");
    const server = await startProxy(path, (address) => {
      if (isCovered(this.hosts, address)) return undefined;
      this.onRefusal(address);
      return `The sandbox of prose does not allow ${address.host}. Its user can add --allow-host ${address.host}`;
    });
    this.#servers.set("proxy", server);
    return { unix: path };
  }
}
