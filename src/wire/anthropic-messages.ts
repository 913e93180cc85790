// Anthropic's Messages API: reads what a reply cost, and writes the scripted model's replies.
import * as z from "zod/mini";
import { joinInput } from "../contract/usage.ts";
import { orAbsent } from "../platform/lenient-fields.ts";
import type { BillLine, ModelTurn, ToolCall, Wire, WireEvent } from "./wire.ts";
import { content, count, describeRequest, label, neededCount, readStatedCost } from "./wire.ts";

const block = z.object({ type: z.string(), text: z.optional(z.string()), content });

const request = z.object({
  model: z._default(z.string(), "scripted"),
  system: content,
  messages: z.array(z.object({ role: z.string(), content: z.union([z.string(), z.array(block)]) })),
  tools: z._default(z.array(z.object({ name: z.string() })), []),
});

const pass = z.looseObject({
  model: label,
  input_tokens: count,
  output_tokens: neededCount,
  cache_read_input_tokens: count,
  cache_creation_input_tokens: count,
  cache_creation: orAbsent(z.object({ ephemeral_1h_input_tokens: count })),
});

const billed = z.object({
  model: label,
  usage: z.extend(pass, {
    /** Compaction, an advisor and a model that declined are only here. */
    iterations: z.nullish(z.array(pass)),
    server_tool_use: orAbsent(z.object({ web_search_requests: count })),
    speed: label,
    inference_geo: label,
  }),
});

const messageStart = z.object({ message: billed });

const stopped = z.object({ stop_reason: label });
const ended = z.extend(stopped, { delta: z.optional(stopped) });

function readPass(used: z.infer<typeof pass>): BillLine {
  const { cache_read_input_tokens: cached, cache_creation_input_tokens: written } = used;
  return {
    model: used.model,
    tokens: joinInput(used.input_tokens, cached, written, used.output_tokens ?? 0),
    details: { longWrites: used.cache_creation?.ephemeral_1h_input_tokens },
  };
}

type Block = { type: "text"; text: string } | ({ type: "tool_use"; id: string } & ToolCall);

function buildBlocks({ id, text, call }: ModelTurn): Block[] {
  const said: Block[] = text === undefined ? [] : [{ type: "text", text }];
  return call ? [...said, { type: "tool_use", id: `toolu_${id}`, ...call }] : said;
}

function streamBlock(block: Block, index: number): WireEvent[] {
  const [empty, delta] =
    block.type === "text"
      ? [{ text: "" }, { type: "text_delta", text: block.text }]
      : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
  return [
    { type: "content_block_start", index, content_block: { ...block, ...empty } },
    { type: "content_block_delta", index, delta },
    { type: "content_block_stop", index },
  ];
}

function buildMessage(turn: ModelTurn): WireEvent {
  const { id, model, call, tokens } = turn;
  return {
    id: `msg_${id}`,
    type: "message",
    role: "assistant",
    model,
    content: buildBlocks(turn),
    stop_reason: call ? "tool_use" : "end_turn",
    usage: { input_tokens: tokens.input, output_tokens: tokens.output },
  };
}

export const anthropicMessages: Wire = {
  path: /\/v1\/messages$|:(streamR|r)awPredict$/,
  ending: /"stop_reason":\s*"|"type":\s*"message_stop"/,

  readBill(value) {
    const start = messageStart.safeParse(value).data?.message;
    const message = start ?? billed.safeParse(value).data;
    if (!message) return undefined;
    const { model, usage } = message;
    const { tokens, details } = readPass(usage);
    return {
      model,
      tokens,
      details: { ...details, webSearches: usage.server_tool_use?.web_search_requests },
      // A stream starts with an output of 1, unless a gateway has the whole reply already.
      statesOutput: start ? tokens.outputTokens > 1 : typeof usage.output_tokens === "number",
      // Its `service_tier` is paid for in advance, and changes no price.
      tier: usage.speed,
      region: usage.inference_geo,
      statedCost: readStatedCost(usage),
      passes: usage.iterations?.length ? usage.iterations.map(readPass) : undefined,
    };
  },

  readStop(value) {
    const event = ended.safeParse(value).data;
    return (event?.delta ?? event)?.stop_reason;
  },

  read(body) {
    const { model, system, messages, tools } = request.parse(body);
    const blocks = messages.flatMap(({ content }) => (Array.isArray(content) ? content : []));
    const results = blocks.filter(({ type }) => type === "tool_result");
    const names = tools.map(({ name }) => name);
    return describeRequest(model, names, [
      { role: "system", content: system },
      ...messages,
      ...results.map(({ content }) => ({ role: "tool", content })),
    ]);
  },

  stream(turn) {
    const message = buildMessage(turn);
    const delta = { stop_reason: message.stop_reason };
    const usage = { input_tokens: turn.tokens.input, output_tokens: 1 };
    return [
      { type: "message_start", message: { ...message, content: [], stop_reason: null, usage } },
      ...buildBlocks(turn).flatMap(streamBlock),
      { type: "message_delta", delta, usage: { output_tokens: turn.tokens.output } },
      { type: "message_stop" },
    ];
  },

  respond: buildMessage,
};
