import * as z from "zod/mini";
import { REPLY_TOKENS } from "./script.ts";
import { content, type Turn, textsIn, textsOf, type Wire, type WireEvent } from "./wire.ts";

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

function toolCalls({ id, call }: Turn): object {
  if (!call) return {};
  const called = { name: call.name, arguments: JSON.stringify(call.input) };
  return { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: called }] };
}

function completion({ id, model }: Turn, object: string, choice: object): WireEvent {
  return { id: `chatcmpl-${id}`, object, model, choices: [{ index: 0, ...choice }] };
}

function finishReason({ call }: Turn): { finish_reason: string } {
  return { finish_reason: call ? "tool_calls" : "stop" };
}

export const openaiChat: Wire = {
  read(body) {
    const { model, messages, tools } = request.parse(body);
    return {
      model,
      system: textsIn(messages, "system"),
      developer: textsIn(messages, "developer"),
      user: textsIn(messages, "user"),
      tools: tools.map((tool) => tool.function.name),
      toolResults: messages
        .filter(({ role }) => role === "tool")
        .map((message) => textsOf(message.content).join("\n")),
    };
  },

  stream(turn) {
    const chunk = (choice: object): WireEvent => completion(turn, "chat.completion.chunk", choice);
    return [
      [chunk({ delta: { role: "assistant", content: turn.text } })],
      [
        chunk({ delta: toolCalls(turn) }),
        { ...chunk({ delta: {}, ...finishReason(turn) }), usage },
      ],
    ];
  },

  whole(turn) {
    const message = { role: "assistant", content: turn.text ?? null, ...toolCalls(turn) };
    return { ...completion(turn, "chat.completion", { message, ...finishReason(turn) }), usage };
  },

  trailer: "data: [DONE]\n\n",
};
