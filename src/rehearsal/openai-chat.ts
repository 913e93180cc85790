import * as z from "zod/mini";
import { REPLY_TOKENS } from "./script.ts";
import {
  content,
  listRoleTexts,
  listTexts,
  type ModelTurn,
  type Wire,
  type WireEvent,
} from "./wire.ts";

const request = z.object({
  model: z.string(),
  messages: z.array(z.object({ role: z.string(), content })),
  tools: z._default(z.array(z.object({ function: z.object({ name: z.string() }) })), []),
});

const usage = {
  prompt_tokens: REPLY_TOKENS.input,
  completion_tokens: REPLY_TOKENS.output,
  total_tokens: REPLY_TOKENS.input + REPLY_TOKENS.output,
};

function buildToolCalls({ id, call }: ModelTurn): object {
  if (!call) return {};
  const called = { name: call.name, arguments: JSON.stringify(call.input) };
  return { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: called }] };
}

function buildCompletion({ id, model }: ModelTurn, object: string, choice: object): WireEvent {
  return { id: `chatcmpl-${id}`, object, model, choices: [{ index: 0, ...choice }] };
}

function chooseFinishReason({ call }: ModelTurn): { finish_reason: string } {
  return { finish_reason: call ? "tool_calls" : "stop" };
}

export const openaiChat: Wire = {
  read(body) {
    const { model, messages, tools } = request.parse(body);
    return {
      model,
      system: listRoleTexts(messages, "system"),
      developer: listRoleTexts(messages, "developer"),
      user: listRoleTexts(messages, "user"),
      tools: tools.map((tool) => tool.function.name),
      toolResults: messages
        .filter(({ role }) => role === "tool")
        .map((message) => listTexts(message.content).join("\n")),
    };
  },

  stream(turn) {
    const chunk = (choice: object): WireEvent =>
      buildCompletion(turn, "chat.completion.chunk", choice);
    return [
      [chunk({ delta: { role: "assistant", content: turn.text } })],
      [
        chunk({ delta: buildToolCalls(turn) }),
        { ...chunk({ delta: {}, ...chooseFinishReason(turn) }), usage },
      ],
    ];
  },

  respond(turn) {
    const message = { role: "assistant", content: turn.text ?? null, ...buildToolCalls(turn) };
    return {
      ...buildCompletion(turn, "chat.completion", { message, ...chooseFinishReason(turn) }),
      usage,
    };
  },

  trailer: "data: [DONE]\n\n",
};
