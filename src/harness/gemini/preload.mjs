// @ts-check
// Our add-on for Gemini CLI, which Node loads before it. It wraps `spawn`, `fetch` and Gemini's event
// bus, to tell prose what Gemini does not: exit codes, whole results, and the calls of subagents.
// It also keeps Gemini's searches from reading `.env` files, following links and running commands.
import processes from "node:child_process";
import { EventEmitter } from "node:events";
import files from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { createInterface } from "node:readline";
import { Readable } from "node:stream";
import { setFlagsFromString } from "node:v8";
import { ask, send, tell } from "../acp/add-on.mjs";

/**
 * @typedef {{ name: string, id?: string, response?: { output?: unknown, error?: unknown } }} Result
 * @typedef {{ text?: string, functionCall?: { args: unknown }, functionResponse?: Result }} Part
 * @typedef {{ role?: string, parts: Part[] }} Content
 * @typedef {{ systemInstruction?: Content, contents: Content[] }} ModelRequest
 * @typedef {{
 *   request: { name: string, args: unknown }, status: string, correlationId?: string,
 *   tool?: { kind: string }, invocation?: { toolLocations(): { path: string }[] },
 *   response?: { responseParts?: Part[] } }} SubagentCall
 * @typedef {EventEmitter & { publish(message: object): void }} Bus
 */

// NODE_OPTIONS loaded this file. The agent's commands get the user's own, which the adapter set aside.
const { OPENPROSE_NODE_OPTIONS: usersOptions, GEMINI_CLI_HOME: HOME = "" } = process.env;
delete process.env.NODE_OPTIONS;
delete process.env.OPENPROSE_NODE_OPTIONS;
if (usersOptions) process.env.NODE_OPTIONS = usersOptions;
const inherited = { ...process.env };

const { spawn } = processes;
let running = 0;

/** How the commands of Gemini's search tool begin. */
const SEARCH = /^([^\0]*\/)?(rg(-[\w-]+)?\0--json|grep\0|git\0(-c\0[^\0]*\0)*grep\0)/;
/** The paths that Gemini's other file tools refuse. Git may put one in quotes. */
const DOTENV = /(^"?|\/)\.env(?!\.(example|sample|template|dist)"?$)(\.[^/]*)?("?$|\/)/i;

/** @type {(input: Readable) => AsyncGenerator<string>} */
async function* dropDotenvMatches(input) {
  for await (const line of createInterface({ input })) {
    // Ripgrep writes JSON, and the others PATH:LINE:TEXT.
    const path = line.startsWith('{"type":"')
      ? /"path":\{"text":"((?:\\.|[^"])*)/.exec(line)?.[1]
      : line.replace(/:\d+:.*/s, "");
    if (!DOTENV.test(path ?? "")) yield `${line}\n`;
  }
}

/**
 * Gemini gives git and grep a bare pattern, which may pass for an option. Git's `-O` runs a command.
 * @type {(args: string[]) => string[]}
 */
function markPattern(args) {
  if (args[0] === "--json") return args;
  return args.toSpliced(args[0] === "-r" ? -2 : args.indexOf("--ignore-case") + 1, 0, "-e");
}

const { readFile } = files.promises;

/**
 * If those programs are missing or refuse the pattern, Gemini searches by itself, and reads any file.
 * @type {(path: string, how: BufferEncoding) => Promise<string>}
 */
async function readUnlessHidden(path, how) {
  const isSearch = new Error().stack?.includes(".performGrepSearch ");
  if (isSearch && (DOTENV.test(path) || files.realpathSync(path) !== path))
    throw new Error("A search skips this file.");
  return readFile(path, how);
}

/**
 * Gemini does not pass on a command's exit code, and drops its variables if GITHUB_SHA is set.
 * @type {(program: string, args: string[], how: processes.SpawnOptions) => processes.ChildProcess}
 */
function spawnAndTell(program, args, how) {
  if (SEARCH.test([program, args].flat().join("\0"))) {
    const child = spawn(program, markPattern(args), how);
    child.stdout &&= Readable.from(dropDotenvMatches(child.stdout));
    return child;
  }
  if (!how?.env?.GEMINI_CLI) return spawn(program, args, how);
  const child = spawn(program, args, { ...how, env: { ...inherited, ...how.env } });
  send({ method: "_prose/command", params: { running: ++running } });
  return child.once("exit", (code) =>
    send({ method: "_prose/command", params: { running: --running, exitCode: code ?? 1 } }),
  );
}

/**
 * Gemini's prompt names its stand-in for HOME, which is new in each run, so no provider's cache could
 * serve it. This writes the variable instead, which commands understand.
 * @type {(request: ModelRequest) => void}
 */
function hideHome({ systemInstruction, contents }) {
  const variable = "$GEMINI_CLI_HOME";
  for (const part of systemInstruction?.parts ?? [])
    part.text &&= part.text.replaceAll(HOME, variable);
  // A resumed conversation may name the directory of an earlier run.
  const first = contents[0]?.parts[0];
  if (first?.text?.startsWith("<session_context>"))
    first.text = first.text.replace(
      /(?<=temporary directory is: ).*(?=\/\.gemini\/tmp\/)/,
      variable,
    );
}

/** @type {(events: string) => string} */
function mendEvents(events) {
  // Gemini reads no further than a line that is not data, such as a ping, which the meter forwards.
  const data = events.replace(/(?<=^|\n)(event|id|retry)?:[^\n]*\n?/g, "");
  // The file tools know no variables, so a call's path gets the directory back.
  const home = JSON.stringify(HOME).slice(1, -1);
  return data.replace(/(_path":\s*")\$GEMINI_CLI_HOME\b/g, (_, key) => key + home);
}

/** @type {(reply: Response) => Response} */
function mendReply(reply) {
  if (!reply.ok || !reply.body) return reply;
  let rest = "";
  const wholeEvents = new TransformStream({
    transform(chunk, stream) {
      const [, events = "", unfinished = ""] = /^(.*\n\r?\n)?(.*)$/s.exec(rest + chunk) ?? [];
      rest = unfinished;
      stream.enqueue(mendEvents(events));
    },
    flush: (stream) => stream.enqueue(mendEvents(rest)),
  });
  const text = reply.body.pipeThrough(new TextDecoderStream()).pipeThrough(wholeEvents);
  return new Response(text.pipeThrough(new TextEncoderStream()), reply);
}

/**
 * Gemini tells neither the arguments nor the whole result of the main agent's calls. Its next request has both.
 * @type {(request: ModelRequest) => void}
 */
function tellResults({ contents }) {
  const latest = contents.slice(contents.findLastIndex(({ role }) => role === "model"));
  const parts = latest.flatMap((content) => content.parts);
  const calls = parts.flatMap((part) => part.functionCall ?? []);
  const results = parts.flatMap((part) => part.functionResponse ?? []);
  const params = results.map(({ name, id, response }, index) => ({
    id: `${name}__${id}`,
    input: calls[index]?.args,
    output: String(response?.output ?? response?.error),
  }));
  send({ method: "_prose/results", params });
}

const { fetch } = globalThis;

/** @type {(url: string | URL, init?: RequestInit) => Promise<Response>} */
function fetchAndMend(url, init) {
  if (!String(url).includes(":streamGenerateContent")) return fetch(url, init);
  const request = JSON.parse(String(init?.body));
  tellResults(request);
  hideHome(request);
  return fetch(url, { ...init, body: JSON.stringify(request) }).then(mendReply);
}

/** @type {Record<string, string>} The protocol's word for each of Gemini's. */
const STATUSES = {
  awaiting_approval: "pending",
  executing: "in_progress",
  success: "completed",
  error: "failed",
  cancelled: "failed",
};

/** @type {WeakMap<object, { id: string, status?: string }>} By request, what was last told of it. */
const told = new WeakMap();

/** @type {(bus: Bus, call: SubagentCall) => Promise<void>} */
async function tellOrAsk(bus, { request, status, tool, invocation, response, correlationId }) {
  const last = told.get(request) ?? { id: crypto.randomUUID() };
  if (!STATUSES[status] || last.status === status) return;
  told.set(request, { ...last, status });
  const result = response?.responseParts?.[0]?.functionResponse?.response;
  const text = String(result?.output ?? result?.error ?? "");
  const hasFailed = tool?.kind === "execute" && /^(Exit Code: [1-9]|Signal: )/m.test(text);
  const call = {
    toolCallId: last.id,
    kind: tool?.kind,
    status: hasFailed ? "failed" : STATUSES[status],
    rawInput: request.args,
    locations: invocation?.toolLocations(),
    content: response && [{ type: "content", content: { type: "text", text } }],
    _meta: { prose: { tool: request.name } },
  };
  if (call.status !== "pending") return tell(call);
  const confirmed = await ask(call);
  bus.publish({ type: "tool-confirmation-response", correlationId, confirmed });
}

const { appendFileSync } = files;
let isCancelled = false;

/**
 * A cancel makes Gemini take the whole turn out of its history, although the turn's work stays done.
 * @type {typeof appendFileSync}
 */
function appendAndKeepTurn(path, text, how) {
  if (!isCancelled || !String(text).startsWith('{"$rewindTo"')) appendFileSync(path, text, how);
}

const { stdin } = process;
const { emit } = EventEmitter.prototype;

/**
 * Only a subagent's calls go over Gemini's bus. This also hears our cancel, without taking it from stdin.
 * @type {(this: Bus, type: string, ...rest: { toolCalls: SubagentCall[] }[]) => boolean}
 */
function emitAndTell(type, ...rest) {
  if (type === "data" && Object.is(this, stdin))
    isCancelled ||= String(rest[0]).includes('"method":"session/cancel"');
  if (type === "tool-calls-update")
    for (const call of rest[0]?.toolCalls ?? []) tellOrAsk(this, call);
  return emit.call(this, type, ...rest);
}

Object.assign(processes, { spawn: spawnAndTell });
Object.assign(files, { appendFileSync: appendAndKeepTurn });
Object.assign(files.promises, { readFile: readUnlessHidden });
syncBuiltinESMExports();
Object.assign(globalThis, { fetch: fetchAndMend });
Object.assign(EventEmitter.prototype, { emit: emitAndTell });

// V8 would optimise Gemini's shell parser after its first command. Node waits for that second of
// work before it exits, so on a busy machine a cancelled Gemini would have to be killed.
setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");

// A background command would keep Gemini alive after its last turn.
stdin.once("end", () => setTimeout(() => process.exit(), 1000).unref());

send({ method: "_prose/ready" });
