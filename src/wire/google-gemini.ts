import * as z from "zod/mini";
import {
  count,
  label,
  listTexts,
  type ModelTurn,
  NO_USAGE,
  type Wire,
  type WireEvent,
} from "./wire.ts";

const PATH = /\/models\/(.+):(?:streamG|g)enerateContent$/;

const turn = z.object({
  role: z.optional(z.string()),
  parts: z.array(
    z.object({
      text: z.optional(z.string()),
      functionResponse: z.optional(z.object({ response: z.record(z.string(), z.unknown()) })),
    }),
  ),
});

const toolGroup = z.object({
  functionDeclarations: z._default(z.array(z.object({ name: z.string() })), []),
});

const request = z.object({
  systemInstruction: z.optional(turn),
  contents: z.array(turn),
  tools: z._default(z.array(toolGroup), []),
});

const billed = z.object({
  modelVersion: label,
  usageMetadata: z.object({
    promptTokenCount: count,
    cachedContentTokenCount: count,
    toolUsePromptTokenCount: count,
    candidatesTokenCount: count,
    thoughtsTokenCount: count,
  }),
});

const ended = z.object({
  candidates: z.optional(z.array(z.object({ finishReason: label }))),
  promptFeedback: z.optional(z.object({ blockReason: label })),
});

function findModel(path: string): string | undefined {
  return PATH.exec(path)?.[1];
}

function buildTextParts({ text }: ModelTurn): object[] {
  return text === undefined ? [] : [{ text }];
}

function buildCallParts({ call }: ModelTurn): object[] {
  return call ? [{ functionCall: { name: call.name, args: call.input } }] : [];
}

function buildChunk({ id, model }: ModelTurn, parts: object[], more: object = {}): WireEvent {
  const candidate = { content: { role: "model", parts }, index: 0, ...more };
  return { candidates: [candidate], modelVersion: model, responseId: id };
}

function buildLastChunk(reply: ModelTurn, parts: object[]): WireEvent {
  const { input, output } = reply.tokens;
  return {
    ...buildChunk(reply, parts, { finishReason: "STOP" }),
    usageMetadata: {
      promptTokenCount: input,
      candidatesTokenCount: output,
      totalTokenCount: input + output,
    },
  };
}

export const googleGemini: Wire = {
  path: PATH,
  ending: /"(finish|block)Reason":\s*"/,
  findModel,

  readBill(value) {
    const { modelVersion, usageMetadata: counts } = billed.safeParse(value).data ?? {};
    if (!counts) return undefined;
    const cacheRead = counts.cachedContentTokenCount;
    const usage = {
      ...NO_USAGE,
      freshInput: Math.max(0, counts.promptTokenCount - cacheRead) + counts.toolUsePromptTokenCount,
      cacheRead,
      output: counts.candidatesTokenCount + counts.thoughtsTokenCount,
    };
    return { model: modelVersion, usage };
  },

  readStop(value) {
    const { candidates, promptFeedback } = ended.safeParse(value).data ?? {};
    return promptFeedback?.blockReason ?? candidates?.[0]?.finishReason;
  },

  read(body, path) {
    const { systemInstruction, contents, tools } = request.parse(body);
    const parts = contents.flatMap((said) => (said.role === "model" ? [] : said.parts));
    return {
      model: findModel(path) ?? "",
      system: listTexts(systemInstruction?.parts),
      developer: [],
      user: listTexts(parts),
      tools: tools.flatMap((group) => group.functionDeclarations.map(({ name }) => name)),
      toolResults: parts.flatMap(({ functionResponse: result }) =>
        result ? Object.values(result.response).join("\n") : [],
      ),
    };
  },

  stream: (reply) => [
    [buildChunk(reply, buildTextParts(reply))],
    [buildLastChunk(reply, buildCallParts(reply))],
  ],

  respond: (reply) => buildLastChunk(reply, [...buildTextParts(reply), ...buildCallParts(reply)]),
};
