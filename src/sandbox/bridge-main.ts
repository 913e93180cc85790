// The bridge: this binary again, inside the sandbox, as the parent of the command. It serves the
// ports that lead out, passes signals on, and tells the guardian how the command ended.
import type { Socket, SocketHandler } from "bun";
import type { BridgeRequest, Command, Exit } from "../process/guardian-protocol.ts";
import { describeFailedStart, type Started, startCommand } from "../process/start-command.ts";

export type SocketAddress = { unix: string } | { hostname: string; port: number };

/** One of two joined sockets. */
class Side {
  socket: Socket<Side> | undefined;
  readonly peer: Side;
  /** What the socket has not yet taken. Its peer is not read meanwhile. */
  readonly #backlog: Uint8Array[] = [];
  #ending: "shutdown" | "end" | undefined;

  constructor(peer?: Side) {
    this.peer = peer ?? new Side(this);
  }

  send(chunk: Uint8Array): void {
    this.#backlog.push(chunk);
    this.flush();
  }

  /** Ends the socket once its backlog is sent. `shutdown` still lets an answer come back. */
  finish(ending: "shutdown" | "end"): void {
    this.#ending = ending;
    this.flush();
  }

  flush(): void {
    const { socket } = this;
    for (let chunk = this.#backlog[0]; chunk; chunk = this.#backlog[0]) {
      const written = Math.max(0, socket?.write(chunk) ?? 0);
      if (written < chunk.length) {
        this.#backlog[0] = chunk.subarray(written);
        this.peer.socket?.pause();
        return;
      }
      this.#backlog.shift();
    }
    this.peer.socket?.resume();
    if (this.#ending) socket?.[this.#ending]();
  }
}

const HANDLER: SocketHandler<Side> = {
  open(socket): void {
    socket.data.socket = socket;
    socket.data.flush();
  },
  data: ({ data }, chunk) => data.peer.send(chunk),
  drain: ({ data }) => data.flush(),
  end: ({ data }) => data.peer.finish("shutdown"),
  close: ({ data }) => data.peer.finish("end"),
  error: (socket) => socket.terminate(),
};
const JOINED = { socket: HANDLER, allowHalfOpen: true };

/**
 * Leads every connection at `from` on to where `to` says, both in the runner and in the bridge.
 * `node:net` would do this in fewer lines, but loading it twice adds 20 ms to every run.
 */
export function forwardConnections(
  from: SocketAddress,
  to: () => SocketAddress | Promise<SocketAddress>,
): Disposable {
  const open = async (socket: Socket<Side>): Promise<void> => {
    socket.data = new Side();
    socket.data.socket = socket;
    try {
      const options = { ...(await to()), ...JOINED, data: socket.data.peer };
      await Bun.connect(options as Bun.UnixSocketOptions<Side>);
    } catch {
      socket.terminate();
    }
  };
  const options = { ...from, ...JOINED, socket: { ...HANDLER, open } };
  const listener = Bun.listen(options as Bun.UnixSocketOptions<Side>);
  return { [Symbol.dispose]: () => listener.stop(true) };
}

let started: Started | undefined;

function run({ enclosure, ...command }: Command): Promise<Exit> | Exit {
  try {
    for (const { unix, ...from } of enclosure?.sockets ?? [])
      forwardConnections(from, () => ({ unix }));
    started = startCommand(command, [0, 1, 2]);
    return started.exited;
  } catch (error) {
    return describeFailedStart(error);
  }
}

/** The bridge stays until it is swept, since its end would kill whatever the command left running. */
export function bridge(): Promise<void> {
  // `pkill prose` reaches us too, and the runner then needs us to stop the command in order.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
  process.on("message", async (request: BridgeRequest) => {
    if (typeof request === "string") started?.signal(request);
    else process.send?.(await run(request), () => {});
  });
  return new Promise((resolve) => process.on("disconnect", resolve));
}
