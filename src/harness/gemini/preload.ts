// What Node loads before Gemini CLI: the relay for its subagents, and a watch on its calls.
import { READY_METHOD, RELAY_SOURCE } from "../acp/relay.ts";
import { STEADY_PROMPT_SOURCE } from "./steady-prompt.ts";

export const COMMAND_METHOD = "_prose/command";
export const RESULTS_METHOD = "_prose/results";
/** Holds the user's own NODE_OPTIONS, for the agent's commands. */
export const OPTIONS_VARIABLE = "OPENPROSE_NODE_OPTIONS";

export const PRELOAD_SOURCE = `${RELAY_SOURCE}${STEADY_PROMPT_SOURCE}
import processes from "node:child_process";
import { EventEmitter } from "node:events";
import { syncBuiltinESMExports } from "node:module";
import { setFlagsFromString } from "node:v8";

const { ${OPTIONS_VARIABLE}: options } = process.env;
delete process.env.NODE_OPTIONS;
delete process.env.${OPTIONS_VARIABLE};
if (options) process.env.NODE_OPTIONS = options;
const inherited = { ...process.env };

// Gemini does not pass on a command's exit code, and drops its variables if GITHUB_SHA is set.
const { spawn } = processes;
let running = 0;
processes.spawn = (program, args, how) => {
  if (!how?.env?.GEMINI_CLI) return spawn(program, args, how);
  const child = spawn(program, args, { ...how, env: { ...inherited, ...how.env } });
  const report = (params) => send({ method: "${COMMAND_METHOD}", params });
  report({ running: ++running });
  return child.once("exit", (code) => report({ running: --running, exitCode: code ?? 1 }));
};
syncBuiltinESMExports();

// Gemini reads no further than a line that is not data, such as a gateway's ping.
function mendReply(reply) {
  if (!reply.ok || !reply.body) return reply;
  const mend = (events) => expandHome(events.replace(/(?<=^|\\n)(event|id|retry)?:[^\\n]*\\n?/g, ""));
  let rest = "";
  const wholeEvents = new TransformStream({
    transform(chunk, stream) {
      const [, events = "", unfinished] = /^(.*\\n\\r?\\n)?(.*)$/s.exec(rest + chunk);
      rest = unfinished;
      stream.enqueue(mend(events));
    },
    flush: (stream) => stream.enqueue(mend(rest)),
  });
  return new Response(reply.body.pipeThrough(new TextDecoderStream()).pipeThrough(wholeEvents).pipeThrough(new TextEncoderStream()), reply);
}

// Gemini tells neither the arguments nor the whole result of the main agent's calls. Its next request has both.
const { fetch } = globalThis;
globalThis.fetch = (url, init) => {
  if (!String(url).includes(":streamGenerateContent")) return fetch(url, init);
  const request = JSON.parse(init.body);
  const { contents } = request;
  const parts = contents.slice(contents.findLastIndex(({ role }) => role === "model")).flatMap(({ parts }) => parts);
  const calls = parts.flatMap((part) => part.functionCall ?? []);
  const results = parts.flatMap((part) => part.functionResponse ?? []).map(({ name, id, response }, index) =>
    ({ id: name + "__" + id, input: calls[index]?.args, output: String(response?.output ?? response?.error) }));
  send({ method: "${RESULTS_METHOD}", params: results });
  hideHome(request);
  return fetch(url, { ...init, body: JSON.stringify(request) }).then(mendReply);
};

// V8 would optimise Gemini's shell parser after its first command. Node waits for that second of
// work before it exits, so on a busy machine a cancelled Gemini had to be killed.
setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");

// A background command would keep it alive after its last turn.
process.stdin.once("end", () => setTimeout(() => process.exit(), 1000).unref());

const STATUSES = { awaiting_approval: "pending", executing: "in_progress", success: "completed", error: "failed", cancelled: "failed" };
const told = new WeakMap();

async function relay(bus, { request, status, tool, invocation, response, correlationId }) {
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

// Only a subagent's calls go over this bus.
const { emit } = EventEmitter.prototype;
EventEmitter.prototype.emit = function (type, ...rest) {
  if (type === "tool-calls-update") for (const call of rest[0].toolCalls) relay(this, call);
  return emit.call(this, type, ...rest);
};

send({ method: "${READY_METHOD}" });
`;
