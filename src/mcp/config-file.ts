// Reads the `.mcp.json` of `--mcp-config`.
import * as z from "zod/mini";
import type { McpServer } from "../contract/attachments.ts";
import type { Settings } from "../contract/setting.ts";
import { shared } from "../contract/settings.ts";
import { NamedFile } from "../platform/named-file.ts";

/** Each stdio server costs two processes. */
const MAX_SERVERS = 32;
const ACTION =
  'Write {"mcpServers": {"NAME": {"command": "…", "args": […]}}}, or give a server a "url".';

const text = z.string("must be text").check(z.regex(/^[^\0]*$/, "must not hold a NUL character"));
const word = text.check(z.regex(/\S/, "must not be empty"));
const scalar = z.pipe(
  z.union([text, z.number(), z.boolean()], "must be text"),
  z.transform(String),
);
const table = z._default(z.record(z.string(), scalar, "must be an object"), {});

/** Keys of other programs that change what a server gets or offers, and what to do without them. */
const UNSUPPORTED = Object.entries({
  oauth: "Put a token in headers.",
  headersHelper: "Put a token in headers.",
  envFile: "Name the variables in env.",
  disabledTools: "Limit the tools with the server's own options.",
  excludeTools: "Limit the tools with the server's own options.",
  includeTools: "Limit the tools with the server's own options.",
});

const entrySchema = z.looseObject(
  {
    type: z.optional(
      z.enum(["stdio", "http", "streamable-http", "sse"], "must be stdio, http or sse"),
    ),
    disabled: z.optional(z.boolean("must be true or false")),
    enabled: z.optional(z.boolean("must be true or false")),
    command: z.optional(word),
    args: z._default(z.array(scalar, "must be a list"), []),
    env: table,
    cwd: z.optional(word),
    url: z.optional(word),
    headers: table,
  },
  "must be an object",
);

const entries = z.optional(
  z.record(z.string(), entrySchema, "must be an object that holds the servers"),
);

/** `servers` is VS Code's name for the key. */
const fileSchema = z.object({ mcpServers: entries, servers: entries }, "must be an object");

function toServer(key: string, entry: z.infer<typeof entrySchema>, file: NamedFile): McpServer {
  const { command, args, env, cwd, url, headers, type = command ? "stdio" : "http" } = entry;
  // Providers allow no other characters in a tool's name.
  const name = key.replace(/[^\w-]/g, "_") || "_";
  const [stray, action] =
    UNSUPPORTED.find(([known]) => [entry[known] ?? []].flat().length > 0) ?? [];
  if (stray) throw file.reject(`gives the server ${name} ${stray}, which is not supported`, action);
  if (type === "stdio" && command) return { name, type, command, args, env, cwd };
  if (type !== "stdio" && url) return { name, type: type === "sse" ? type : "http", url, headers };
  const needed = entry.type ? (type === "stdio" ? "command" : "url") : "command or url";
  throw file.reject(`gives the server ${name} no ${needed}`);
}

export function readServers(path: string, settings: Settings): McpServer[] {
  const file = new NamedFile(path, shared.mcpConfig, settings, ACTION);
  const { data, error } = fileSchema.safeParse(file.readJson());
  if (!data) {
    const [{ path: place = [], message = "" } = {}] = error.issues;
    throw file.reject(
      place.length > 0 ? `is wrong at ${place.join(".")}, which ${message}` : message,
    );
  }
  if (!data.mcpServers && !data.servers) throw file.reject("has neither mcpServers nor servers");
  const servers = Object.entries({ ...data.servers, ...data.mcpServers }).flatMap(([key, entry]) =>
    entry.disabled || entry.enabled === false ? [] : toServer(key, entry, file),
  );
  if (servers.length > MAX_SERVERS)
    throw file.reject(`has more than ${MAX_SERVERS} servers`, "Keep those that the task needs.");
  const twin = servers.find(
    ({ name }, index) => servers.findIndex((other) => other.name === name) < index,
  );
  if (twin)
    throw file.reject(
      `has two servers whose names both become ${twin.name}`,
      "Rename one, with letters, digits, _ and -.",
    );
  return servers;
}
