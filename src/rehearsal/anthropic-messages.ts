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

const block = z.object({ type: z.string(), text: z.optional(z.string()), content });

const request = z.object({
  model: z._default(z.string(), "scripted"),
  system: content,
  messages: z.array(z.object({ role: z.string(), content: z.union([z.string(), z.array(block)]) })),
  tools: z._default(z.array(z.object({ name: z.string() })), []),
});

function streamBlock(index: number, start: object, delta: object): WireEvent[] {
  return [
    { type: "content_block_start", index, content_block: start },
    { type: "content_block_delta", index, delta },
    { type: "content_block_stop", index },
  ];
}

function buildMessage({ id, model, text, call }: ModelTurn): WireEvent {
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: [
      ...(text === undefined ? [] : [{ type: "text", text }]),
      ...(call ? [{ type: "tool_use", id: `toolu_${id}`, ...call }] : []),
    ],
    stop_reason: call ? "tool_use" : "end_turn",
    usage: { input_tokens: REPLY_TOKENS.input, output_tokens: REPLY_TOKENS.output },
  };
}

export const anthropicMessages: Wire = {
  read(body) {
    const { model, system, messages, tools } = request.parse(body);
    const blocks = messages.flatMap((message) =>
      Array.isArray(message.content) ? message.content : [],
    );
    return {
      model,
      system: [...listTexts(system), ...listRoleTexts(messages, "system")],
      developer: [],
      user: listRoleTexts(messages, "user"),
      tools: tools.map(({ name }) => name),
      toolResults: blocks
        .filter(({ type }) => type === "tool_result")
        .map((result) => listTexts(result.content).join("\n")),
    };
  },

  stream(turn) {
    const { id, text, call } = turn;
    const message = buildMessage(turn);
    const usage = { input_tokens: REPLY_TOKENS.input, output_tokens: 1 };
    const said =
      text === undefined
        ? []
        : streamBlock(0, { type: "text", text: "" }, { type: "text_delta", text });
    const called = call
      ? streamBlock(
          said.length > 0 ? 1 : 0,
          { type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        )
      : [];
    return [
      [
        { type: "message_start", message: { ...message, content: [], stop_reason: null, usage } },
        ...said.slice(0, 2),
      ],
      [
        ...said.slice(2),
        ...called,
        {
          type: "message_delta",
          delta: { stop_reason: message.stop_reason },
          usage: { output_tokens: REPLY_TOKENS.output },
        },
        { type: "message_stop" },
      ],
    ];
  },

  respond: buildMessage,
};
