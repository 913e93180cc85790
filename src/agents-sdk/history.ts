// The conversation: how it is sent to the provider, and how the main agent's is kept in the --history
// file, one item to a line. The SDK's own sessions save only when a run ends.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { type AgentInputItem, type Model, protocol } from "@openai/agents";
import { parseJson } from "../platform/parse-json.ts";
import { PRIVATE_FILE_MODE } from "../platform/private-files.ts";
import { JobFailure } from "./job.ts";

const INTERRUPTED = JSON.stringify({
  error: "The run ended during this call, so it may or may not have had its effect.",
});

function readItems(file: string): AgentInputItem[] {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n").filter(Boolean) : [];
  return lines.map((line, index) => {
    const { data } = protocol.ModelItem.safeParse(parseJson(line));
    if (data) return data;
    const words = `Line ${index + 1} of ${file} is damaged.`;
    throw new JobFailure(words, { setup_reason: "local-input" });
  });
}

/** The provider refuses a call that has no result. */
function answerOpenCalls(items: readonly AgentInputItem[]): AgentInputItem[] {
  const open = items.slice(items.findLastIndex(({ type }) => type === "function_call_result") + 1);
  return open.flatMap((item) => {
    if (item.type !== "function_call") return [];
    const { name, callId } = item;
    return { type: "function_call_result", name, callId, status: "completed", output: INTERRUPTED };
  });
}

/**
 * Returns what the model has seen and said so far, and the same model, but with every request and
 * reply saved before anything acts on it.
 */
export function openHistory(file: string, model: Model): [AgentInputItem[], Model] {
  const earlier = readItems(file);
  let saved = earlier.length;
  function save(all: readonly AgentInputItem[]): void {
    const lines = all.slice(saved).map((item) => `${JSON.stringify(item)}\n`);
    appendFileSync(file, lines.join(""), { mode: PRIVATE_FILE_MODE });
    saved += lines.length;
  }
  const recorded: Model = {
    async getResponse(request) {
      const input = [request.input].flat() as AgentInputItem[];
      save(input);
      const response = await model.getResponse(request);
      save([...input, ...response.output]);
      return response;
    },
    getStreamedResponse: (request) => model.getStreamedResponse(request),
    getRetryAdvice: (request) => model.getRetryAdvice?.(request),
  };
  return [[...earlier, ...answerOpenCalls(earlier)], recorded];
}

/** A server that parses earlier calls, as llama.cpp does, fails on arguments that are no JSON object. */
function mendCall(item: AgentInputItem): AgentInputItem {
  if (item.type !== "function_call") return item;
  const isObject = /^\s*\{/.test(item.arguments) && parseJson(item.arguments);
  return isObject ? item : { ...item, arguments: "{}" };
}

/**
 * Makes a conversation fit for a provider that has stored none of it.
 * Reasoning that has only an id, as in an older history, is left out: OpenAI would look it up, and fail.
 * What follows it loses its ids, or OpenAI would ask for the reasoning that went with them.
 */
export function mendInput(
  items: readonly AgentInputItem[],
  isEncrypted: boolean,
): AgentInputItem[] {
  let lacksReasoning = false;
  return items.flatMap((item) => {
    if (item.type !== "reasoning")
      return mendCall(lacksReasoning ? { ...item, id: undefined } : item);
    const { encrypted_content, content } = item.providerData ?? {};
    lacksReasoning = !(encrypted_content ? isEncrypted : content?.length);
    if (!lacksReasoning) return item;
    // Some gateways give reasoning only as a summary, and need that back.
    return item.content.length > 0 ? { type: "reasoning", content: item.content } : [];
  });
}
