// Neither agent tells its client of a subagent's calls, and a subagent that needs a permission waits
// for ever. So each loads a little code of ours, which sends both in the protocol's own terms.

/** An update of our own: this `messageId` is a summary of the conversation, and not the agent's word. */
export const SUMMARY_UPDATE = "_prose_summary";

/** That code sends this once it is in place. Both agents would go on in silence without it. */
export const READY_METHOD = "_prose/ready";

/** Gives that code `send(message)`, `tell(update)` and `await ask(call)`. */
export const RELAY_SOURCE = `
import { createInterface } from "node:readline";

const write = process.stdout.write.bind(process.stdout);
const send = (message) => write(JSON.stringify({ jsonrpc: "2.0", ...message }) + "\\n");
const tell = (call) =>
  send({ method: "session/update", params: { update: { sessionUpdate: "tool_call_update", ...call } } });

const waiting = new Map();
let answers;
function ask(toolCall) {
  // Not sooner, or this would take the first message from the agent's own reader.
  answers ??= createInterface({ input: process.stdin }).on("line", (line) => {
    const { id, result } = JSON.parse(line);
    waiting.get(id)?.(result?.outcome.optionId === "allow_once");
    waiting.delete(id);
  });
  const id = "prose." + crypto.randomUUID();
  const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind }));
  send({ id, method: "session/request_permission", params: { toolCall, options } });
  return new Promise((resolve) => waiting.set(id, resolve));
}
`;

/** The agent's own reader gets those answers too. */
export const RELAY_NOISE = /^Got response to unknown request prose\./;
