// Loopback servers that note who calls them.
import { connect, createServer } from "node:net";

/** Keeps the start of every request, a proxy's included, and answers none. */
export function listen() {
  const heard: string[] = [];
  const server = Bun.listen({
    hostname: "127.0.0.1",
    port: 0,
    socket: { data: (socket, bytes) => void (heard.push(String(bytes)) && socket.end()) },
  });
  return {
    heard,
    url: `http://127.0.0.1:${server.port}`,
    [Symbol.dispose]: () => server.stop(true),
  };
}

/** Sends every tunnel to one loopback port, and notes where each was meant to go. */
export async function startProxy(port: number) {
  const tunnels: string[] = [];
  const server = createServer((socket) => {
    socket
      .on("error", () => {})
      .once("data", (head) => {
        tunnels.push(`${head}`.split(" ")[1]);
        socket.write("HTTP/1.1 200 OK\r\n\r\n");
        socket.pipe(connect(port, "127.0.0.1").on("error", () => {})).pipe(socket);
      });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const url = `http://127.0.0.1:${server.address().port}`;
  return { url, tunnels, [Symbol.dispose]: () => server.close() };
}
