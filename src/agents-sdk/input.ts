// Makes a conversation fit to be sent to a provider that has stored none of it.
import type { AgentInputItem } from "@openai/agents";
import { parseJson } from "../platform/parse-json.ts";

/** A server that parses earlier calls, as llama.cpp does, fails on arguments that are no JSON object. */
function mendCall(item: AgentInputItem): AgentInputItem {
  if (item.type !== "function_call") return item;
  const isObject = /^\s*\{/.test(item.arguments) && parseJson(item.arguments);
  return isObject ? item : { ...item, arguments: "{}" };
}

/**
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
