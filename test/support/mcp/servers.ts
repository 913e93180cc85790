// The servers of this folder, as entries of `.mcp.json`.
import { join } from "node:path";
import "./package.json";

const SERVER = join(import.meta.dir, "server.mjs");
export const SERVER_TOKEN = "notes-token-0123456789";
/** A reference that `prose` expands. */
export const refer = (variable: string) => `\${${variable}}`;

export const STDIO_SERVER = {
  command: "node",
  args: [SERVER],
  env: { NOTES_TOKEN: refer("MY_TOKEN") },
};

async function listen(type: string, args: string[], port = 0) {
  const child = Bun.spawn([Bun.which("node"), ...args], {
    env: { NOTES_TOKEN: SERVER_TOKEN, PORT: `${port}` },
  });
  const { value } = await child.stdout.getReader().read();
  const taken = Number(Buffer.from(value).toString());
  const url = `http://127.0.0.1:${taken}/mcp`;
  const entry = { type, url, headers: { Authorization: `Bearer ${refer("MY_TOKEN")}` } };
  return { entry, child, port: taken, [Symbol.dispose]: () => child.kill() };
}

export const startRemoteServer = (type: "http" | "sse", port?: number) =>
  listen(type, [SERVER, type], port);

/** It writes what happens to it in `log`. */
export async function startModernServer(type: "stdio" | "http", log: string) {
  const args = [join(import.meta.dir, "modern-server.mjs"), log];
  if (type === "http") return listen(type, [...args, type]);
  return { entry: { command: "node", args }, [Symbol.dispose]() {} };
}
