// Joins sockets end to end, on both sides of the sandbox's wall.
import {
  connect,
  createServer,
  type ListenOptions,
  type NetConnectOpts,
  type Server,
} from "node:net";
import type { Duplex } from "node:stream";

/** A failure of either cuts the other. */
export function splice(a: Duplex, b: Duplex): void {
  a.on("error", () => b.destroy()).pipe(b);
  b.on("error", () => a.destroy()).pipe(a);
  // Otherwise a server would go on writing a reply that nobody reads.
  a.on("close", () => b.destroy());
}

/** Leads every connection at `from` on to the address that `to` gives. */
export function forwardConnections(
  from: ListenOptions,
  to: () => NetConnectOpts | Promise<NetConnectOpts>,
): Server {
  const options = { allowHalfOpen: true, noDelay: true };
  return createServer(options, async (socket) => {
    socket.on("error", () => {});
    splice(socket, connect({ ...(await to()), ...options }));
  }).listen(from);
}
