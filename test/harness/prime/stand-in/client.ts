// `prime-agent --mode rpc`, with the defaults of 0.8.0: it reads whatever no option turns off.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Agent } from "./agent.ts";
import type { Quirks } from "./quirks.ts";

const MAX_SOCKET_BYTES = 108;
const CATALOG: Record<string, string[]> = {
  openai: ["gpt-4.1", "gpt-4.1-mini", "gpt-5"],
  anthropic: ["claude-sonnet-4-5", "claude-haiku-4-5"],
};

const quirks: Quirks = JSON.parse(process.argv[2] ?? "{}");
const version = quirks.version ?? "0.8.0";
const [text, flag] = [{ type: "string" }, { type: "boolean" }] as const;
const { values: options } = parseArgs({
  args: process.argv.slice(3),
  options: {
    ...{ version: flag, mode: text, model: text, cwd: text },
    ...{ "session-dir": text, "daemon-socket": text, resume: text },
    ...{ "system-prompt": text, "append-system-prompt": text, "no-context-files": flag },
    ...{ "no-extensions": flag, "no-skills": flag, "no-prompt-templates": flag, "no-themes": flag },
  },
});
const cwd = options.cwd ?? process.cwd();
const store = process.env.PRIME_AGENT_CODING_AGENT_DIR ?? join(homedir(), ".prime/agent");

function exit(code: number, words: string): never {
  process.stderr.write(`${words}\n`);
  process.exit(code);
}

function read(...parts: string[]) {
  return existsSync(join(...parts)) ? readFileSync(join(...parts), "utf8") : undefined;
}

function systemPrompt() {
  const ambient = (name: string) => read(cwd, ".prime/agent", name) ?? read(store, name);
  const appended = options["append-system-prompt"];
  return [
    (options["system-prompt"] ?? ambient("SYSTEM.md")) || "You are a stand-in for Prime.",
    options["no-context-files"] ? "" : (read(cwd, "AGENTS.md") ?? read(cwd, "CLAUDE.md")),
    appended ? (read(appended) ?? appended) : ambient("APPEND_SYSTEM.md"),
  ].join("\n\n");
}

/** Like Prime, it takes a name for any model that contains it. */
function connection() {
  const [, provider = "", asked = ""] = /^(.*?)\/(.*)$/.exec(options.model ?? "") ?? [];
  const custom = JSON.parse(read(store, "models.json") ?? "{}").providers?.[provider];
  const ids: string[] = custom?.models?.map(({ id }: { id: string }) => id) ?? CATALOG[provider];
  if (!ids) exit(1, `Error: Model "${options.model}" not found.`);
  const id = ids.includes(asked) ? asked : (ids.find((known) => known.includes(asked)) ?? asked);
  const cost = custom?.models ? { input: 0, output: 0 } : { input: 2, output: 8 };
  const login = JSON.parse(read(store, "auth.json") ?? "{}")[provider]?.key;
  const key = login ?? process.env[custom?.apiKey ?? `${provider.toUpperCase()}_API_KEY`];
  return {
    model: { provider, id, baseUrl: custom?.baseUrl, cost },
    key,
    system: systemPrompt(),
    cwd,
  };
}

async function spawnDaemon(socket: string) {
  if (Buffer.byteLength(socket) > MAX_SOCKET_BYTES) exit(1, "listen EINVAL");
  const own = { ...quirks.daemon, hello: { appVersion: version, ...quirks.daemon?.hello } };
  const program = [process.execPath, ...process.execArgv, join(import.meta.dir, "daemon.js")];
  const daemon = Bun.spawn([...program, socket, JSON.stringify(own)], {
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  await daemon.stdout.getReader().read();
}

/** A resumed conversation goes on in this file, but the model is not told its past. */
function save(entry: object) {
  const sessions = options["session-dir"];
  if (sessions) appendFileSync(join(sessions, "session.jsonl"), `${JSON.stringify(entry)}\n`);
}

function emit(record: { type: string; message?: unknown; child?: { status: string } }) {
  if (["child_usage_attributed", "custom_message"].includes(record.type)) return save(record);
  if (quirks.dropSubagentEnd && record.child?.status === "done") return;
  if (record.type === "message_end") save({ type: "message", message: record.message });
  if (!quirks.drop?.includes(record.type)) process.stdout.write(`${JSON.stringify(record)}\n`);
  if (record.type === "turn_end" && quirks.crash !== undefined) exit(quirks.crash, "crashed");
}

if (options.version) exit(0, version);
const connected = connection();
const earlier = options.resume ? read(options.resume).match(/^\{"type":"message".*/gm) : [];
const agent = new Agent(connected, emit);
await spawnDaemon(options["daemon-socket"] ?? exit(1, "This would share the user's daemon."));

for await (const line of console) {
  if (!line) continue;
  const { id, type, message } = JSON.parse(line);
  const respond = (fields: object) =>
    emit({ ...{ id, command: type, ...fields }, type: "response" });
  const { model, key } = connected;
  if (type === "get_state") {
    respond({ success: true, data: { model, isStreaming: false, messageCount: earlier.length } });
  } else if (type === "prompt" && key) {
    respond({ success: true });
    agent.prompt(message);
  } else {
    const missing = `No API key found for ${model.provider}.`;
    respond({ success: false, error: type === "prompt" ? missing : `Unknown command: ${type}` });
  }
}
await agent.idle;
if (!quirks.linger) process.stdout.end(() => process.exit(0));
