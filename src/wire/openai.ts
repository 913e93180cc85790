// OpenAI's Responses API, and Chat Completions before it: reads what a reply cost, and writes the
// scripted model's replies.
import * as z from "zod/mini";
import { orAbsent } from "../platform/lenient-fields.ts";
import type { Bill, ModelTurn, PricedCounts, Wire, WireEvent } from "./wire.ts";
import { content, count, describeRequest, label, neededCount, readStatedCost } from "./wire.ts";

const inputDetails = z.nullish(
  z.object({
    cached_tokens: count,
    cache_write_tokens: count,
    cache_write_tokens_details: orAbsent(z.object({ ttl_12h_tokens: count })),
    audio_tokens: count,
  }),
);

const item = z.object({
  type: z.optional(z.string()),
  role: z.optional(z.string()),
  content,
  output: content,
});

const request = z.object({
  model: z.string(),
  instructions: content,
  input: z.union([z.string(), z.array(item)]),
  tools: z._default(z.array(z.object({ type: z.string(), name: z.optional(z.string()) })), []),
});

const billed = z.object({
  model: label,
  service_tier: label,
  usage: z.looseObject({
    input_tokens: count,
    output_tokens: neededCount,
    total_tokens: count,
    input_tokens_details: inputDetails,
  }),
  output: orAbsent(z.array(z.object({ type: label, action: orAbsent(z.object({ type: label })) }))),
  tool_usage: orAbsent(
    z.object({ web_search: z.object({ num_requests: z.int().check(z.gte(0)) }) }),
  ),
});

type Billed = Omit<z.infer<typeof billed>, "output" | "tool_usage">;

const responseEvent = z.object({ response: billed });

const ended = z.object({
  status: z.enum(["completed", "incomplete"]),
  incomplete_details: z.nullish(z.object({ reason: label })),
  output: z.catch(
    z.array(z.object({ content: z.nullish(z.array(z.object({ type: label }))) })),
    [],
  ),
});

const endEvent = z.object({ response: ended });

/** OpenAI's input includes what is cached. Some servers count reasoning only in the total. */
function toBill({ model, service_tier, usage }: Billed, more: PricedCounts): Bill {
  const { input_tokens: input, output_tokens: output, total_tokens: total } = usage;
  const given = usage.input_tokens_details;
  const [cached, written] = [given?.cached_tokens ?? 0, given?.cache_write_tokens ?? 0];
  const longWrites = given?.cache_write_tokens_details?.ttl_12h_tokens;
  return {
    model,
    tokens: {
      inputTokens: Math.max(input, cached + written),
      cachedInputTokens: cached,
      cacheWriteTokens: written,
      outputTokens: Math.max(output ?? 0, total - input || 0),
    },
    details: { longWrites, audioInput: given?.audio_tokens, ...more },
    statesOutput: typeof output === "number" || total > 0,
    tier: service_tier,
    statedCost: readStatedCost(usage),
  };
}

function countToolCalls({ output = [], tool_usage: stated }: z.infer<typeof billed>): PricedCounts {
  // To open or search a page that a search has found costs nothing.
  const calls = output.filter(({ action }) => !/page/.test(action?.type ?? ""));
  const countCalls = (...types: string[]): number =>
    calls.filter(({ type }) => types.includes(type ?? "")).length;
  return {
    webSearches: stated?.web_search.num_requests ?? countCalls("web_search_call"),
    fileSearches: countCalls("file_search_call"),
    unpricedCalls: countCalls("code_interpreter_call", "image_generation_call"),
  };
}

/** A message with the text, then the call. */
function buildItems({ id, text, call }: ModelTurn): WireEvent[] {
  const items: WireEvent[] = [];
  const status = "completed";
  if (text !== undefined) {
    const parts = [{ type: "output_text", text, annotations: [] }];
    items.push({ type: "message", id: `msg_${id}`, role: "assistant", status, content: parts });
  }
  if (call) {
    const { input, ...names } = call;
    const called = { call_id: `call_${id}`, ...names, arguments: JSON.stringify(input) };
    items.push({ type: "function_call", id: `fc_${id}`, ...called, status });
  }
  return items;
}

function buildResponse(turn: ModelTurn): object {
  const { input, output } = turn.tokens;
  return {
    id: `resp_${turn.id}`,
    object: "response",
    model: turn.model,
    status: "completed",
    output: buildItems(turn),
    usage: { input_tokens: input, output_tokens: output, total_tokens: input + output },
  };
}

function streamItem(item: WireEvent, output_index: number, text: string | undefined): WireEvent[] {
  const added = { type: "response.output_item.added", output_index, item };
  const done = { ...added, type: "response.output_item.done" };
  if (item.type !== "message") return [added, done];
  const where = { item_id: item.id, output_index, content_index: 0 };
  return [
    { ...added, item: { ...item, content: [] } },
    { type: "response.content_part.added", ...where, part: { type: "output_text", text: "" } },
    { type: "response.output_text.delta", ...where, delta: text },
    done,
  ];
}

export const openaiResponses: Wire = {
  path: /\/responses(\/compact)?$/,
  // Some gateways say `done`, which OMP accepts.
  ending: /"response\.(completed|incomplete|done)"/,

  readBill(value) {
    const response = responseEvent.safeParse(value).data?.response ?? billed.safeParse(value).data;
    return response && toBill(response, countToolCalls(response));
  },

  readStop(value) {
    const response = endEvent.safeParse(value).data?.response ?? ended.safeParse(value).data;
    const parts = response?.output.flatMap((item) => item.content ?? []);
    if (parts?.some(({ type }) => type === "refusal")) return "refusal";
    return response?.incomplete_details?.reason ?? response?.status;
  },

  read(body) {
    const { model, instructions, input, tools } = request.parse(body);
    const items: z.infer<typeof item>[] =
      typeof input === "string" ? [{ role: "user", content: input }] : input;
    const messages = items.map((one) =>
      one.type?.endsWith("_call_output") ? { role: "tool", content: one.output } : one,
    );
    const names = tools.map(({ type, name }) => name ?? type);
    return describeRequest(model, names, [{ role: "system", content: instructions }, ...messages]);
  },

  stream(turn) {
    const response = buildResponse(turn);
    const started = { ...response, status: "in_progress", output: [], usage: null };
    return [
      { type: "response.created", response: started },
      ...buildItems(turn).flatMap((item, index) => streamItem(item, index, turn.text)),
      { type: "response.completed", response },
    ];
  },

  respond: buildResponse,
};

const CHUNK = "chat.completion.chunk";

const chatRequest = z.object({
  model: z.string(),
  messages: z.array(z.object({ role: z.string(), content })),
  tools: z._default(z.array(z.object({ function: z.object({ name: z.string() }) })), []),
});

const chatBilled = z.object({
  model: label,
  service_tier: label,
  usage: z.looseObject({
    prompt_tokens: count,
    completion_tokens: neededCount,
    total_tokens: count,
    prompt_tokens_details: inputDetails,
    completion_tokens_details: orAbsent(z.object({ audio_tokens: count })),
  }),
});

const chatEnded = z.object({ choices: z.array(z.object({ finish_reason: label })) });

function buildToolCalls({ id, call }: ModelTurn): object {
  if (!call) return {};
  const called = { name: call.name, arguments: JSON.stringify(call.input) };
  return { tool_calls: [{ index: 0, id: `call_${id}`, type: "function", function: called }] };
}

function buildCompletion({ id, model }: ModelTurn, object: string, choice: object): WireEvent {
  return { id: `chatcmpl-${id}`, object, model, choices: [{ index: 0, ...choice }] };
}

/** A whole reply, or the last chunk of one: these say why the model stopped, and what it used. */
function buildEnding(turn: ModelTurn, object: string, choice: object): WireEvent {
  const { input, output } = turn.tokens;
  const finish_reason = turn.call ? "tool_calls" : "stop";
  const usage = { prompt_tokens: input, completion_tokens: output, total_tokens: input + output };
  return { ...buildCompletion(turn, object, { ...choice, finish_reason }), usage };
}

export const openaiChat: Wire = {
  path: /\/chat\/completions$/,
  ending: /^\[DONE\]|"finish_reason":\s*"/,

  readBill(value) {
    const completion = chatBilled.safeParse(value).data;
    if (!completion) return undefined;
    const { prompt_tokens, prompt_tokens_details, completion_tokens } = completion.usage;
    const usage = {
      ...completion.usage,
      input_tokens: prompt_tokens,
      input_tokens_details: prompt_tokens_details,
      output_tokens: completion_tokens,
    };
    const audioOutput = usage.completion_tokens_details?.audio_tokens;
    return toBill({ ...completion, usage }, { audioOutput });
  },

  readStop: (value) => chatEnded.safeParse(value).data?.choices[0]?.finish_reason,

  read(body) {
    const { model, messages, tools } = chatRequest.parse(body);
    const names = tools.map((tool) => tool.function.name);
    return describeRequest(model, names, messages);
  },

  stream: (turn) => [
    buildCompletion(turn, CHUNK, { delta: { role: "assistant", content: turn.text } }),
    buildCompletion(turn, CHUNK, { delta: buildToolCalls(turn) }),
    buildEnding(turn, CHUNK, { delta: {} }),
  ],

  respond(turn) {
    const message = { role: "assistant", content: turn.text ?? null, ...buildToolCalls(turn) };
    return buildEnding(turn, "chat.completion", { message });
  },

  trailer: "data: [DONE]\n\n",
};
