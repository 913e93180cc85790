// The server of server.mjs, as an entry of `.mcp.json`.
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

export async function startRemoteServer(type: "http" | "sse") {
  const child = Bun.spawn([Bun.which("node"), SERVER, type], {
    env: { NOTES_TOKEN: SERVER_TOKEN },
  });
  const { value } = await child.stdout.getReader().read();
  const url = `http://127.0.0.1:${Number(Buffer.from(value).toString())}/mcp`;
  const entry = { type, url, headers: { Authorization: `Bearer ${refer("MY_TOKEN")}` } };
  return { entry, [Symbol.dispose]: () => child.kill() };
}
