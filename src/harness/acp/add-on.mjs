// @ts-check
// Runs inside the agent. Neither OpenCode nor Gemini CLI tells its client of a subagent's calls, and a
// subagent that needs a permission waits for ever. So each loads an add-on of ours, which uses this to
// send both in the protocol's own terms, on the agent's stdout. It reads the answers from its stdin.
// Each adapter writes this file to `acp/` in the private directory, where its own add-on's import finds it.
import { createInterface } from "node:readline";

/** @import { AddOnMessage, AddOnUpdate, AcpCall } from "./records.ts" */

// Gemini replaces this method as it starts.
const write = process.stdout.write.bind(process.stdout);

/** @type {Map<string, (isAllowed: boolean) => void>} By id, the questions that have no answer yet. */
const waiting = new Map();
let isReading = false;

/** @type {(message: AddOnMessage) => void} */
export const send = (message) => write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);

/** @type {(update: AddOnUpdate) => void} */
export const tell = (update) =>
  send({
    method: "session/update",
    params: { update: { sessionUpdate: "tool_call_update", ...update } },
  });

/** @type {(line: string) => void} */
function readAnswer(line) {
  const { id, result } = JSON.parse(line);
  waiting.get(id)?.(result?.outcome.optionId === "allow_once");
  waiting.delete(id);
}

/** @type {(toolCall: AcpCall) => Promise<boolean>} Whether prose allows the call. */
export function ask(toolCall) {
  // A reader that started sooner would take the first message from the agent's own.
  if (!isReading) createInterface({ input: process.stdin }).on("line", readAnswer);
  isReading = true;
  const id = `prose.${crypto.randomUUID()}`;
  const options = ["allow_once", "reject_once"].map((kind) => ({ kind, optionId: kind }));
  send({ id, method: "session/request_permission", params: { toolCall, options } });
  return new Promise((resolve) => waiting.set(id, resolve));
}
