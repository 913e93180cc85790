// Google's generateContent API: reads what a reply cost, and writes the scripted model's replies.
import * as z from "zod/mini";
import { orAbsent } from "../platform/lenient-fields.ts";
import type { ModelTurn, Wire, WireEvent } from "./wire.ts";
import { count, describeRequest, label, readStatedCost } from "./wire.ts";

const PATH = /\/models\/(.+):(?:streamG|g)enerateContent$/;

const part = z.object({
  text: z.optional(z.string()),
  functionResponse: z.optional(z.object({ response: z.record(z.string(), z.unknown()) })),
});

const turn = z.object({ role: z.optional(z.string()), parts: z.array(part) });

const toolGroup = z.object({
  functionDeclarations: z._default(z.array(z.object({ name: z.string() })), []),
});

const request = z.object({
  systemInstruction: z.optional(turn),
  contents: z.array(turn),
  tools: z._default(z.array(toolGroup), []),
});

const modalities = orAbsent(z.array(z.object({ modality: label, tokenCount: count })));

const grounded = z.object({
  groundingMetadata: orAbsent(z.object({ webSearchQueries: z.array(z.unknown()) })),
});

const billed = z.object({
  modelVersion: label,
  candidates: orAbsent(z.array(grounded)),
  usageMetadata: z.looseObject({
    promptTokenCount: count,
    cachedContentTokenCount: count,
    toolUsePromptTokenCount: count,
    candidatesTokenCount: count,
    thoughtsTokenCount: count,
    totalTokenCount: count,
    promptTokensDetails: modalities,
    cacheTokensDetails: modalities,
    candidatesTokensDetails: modalities,
    serviceTier: label,
    trafficType: label,
  }),
});

const ended = z.object({
  candidates: z.optional(z.array(z.object({ finishReason: label }))),
  promptFeedback: z.optional(z.object({ blockReason: label })),
});

function findModel(path: string): string | undefined {
  return PATH.exec(path)?.[1];
}

function countModality(counts: z.infer<typeof modalities>, name: string): number | undefined {
  return counts?.find(({ modality }) => modality === name)?.tokenCount;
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
  const { input: promptTokenCount, output: candidatesTokenCount } = reply.tokens;
  const totalTokenCount = promptTokenCount + candidatesTokenCount;
  const usageMetadata = { promptTokenCount, candidatesTokenCount, totalTokenCount };
  return { ...buildChunk(reply, parts, { finishReason: "STOP" }), usageMetadata };
}

export const googleGemini: Wire = {
  path: PATH,
  ending: /"(finish|block)Reason":\s*"/,
  findModel,

  readBill(value) {
    const { modelVersion, candidates, usageMetadata: usage } = billed.safeParse(value).data ?? {};
    if (!usage) return undefined;
    return {
      model: modelVersion,
      tokens: {
        inputTokens: usage.promptTokenCount + usage.toolUsePromptTokenCount,
        cachedInputTokens: usage.cachedContentTokenCount,
        cacheWriteTokens: 0,
        outputTokens: usage.candidatesTokenCount + usage.thoughtsTokenCount,
      },
      details: {
        audioInput: countModality(usage.promptTokensDetails, "AUDIO"),
        cachedAudio: countModality(usage.cacheTokensDetails, "AUDIO"),
        audioOutput: countModality(usage.candidatesTokensDetails, "AUDIO"),
        imageOutput: countModality(usage.candidatesTokensDetails, "IMAGE"),
        googleSearches: candidates?.[0]?.groundingMetadata?.webSearchQueries.length,
      },
      statesOutput: usage.totalTokenCount > 0 || usage.candidatesTokenCount > 0,
      tier: (usage.serviceTier ?? usage.trafficType)?.toLowerCase().replace("on_demand_", ""),
      statedCost: readStatedCost(usage),
    };
  },

  readStop(value) {
    const { candidates, promptFeedback } = ended.safeParse(value).data ?? {};
    return promptFeedback?.blockReason ?? candidates?.[0]?.finishReason;
  },

  read(body, path) {
    const { systemInstruction, contents, tools } = request.parse(body);
    const parts = contents.flatMap((said) => (said.role === "model" ? [] : said.parts));
    const results = parts.flatMap(({ functionResponse }) => functionResponse ?? []);
    const names = tools.flatMap((group) => group.functionDeclarations.map(({ name }) => name));
    return describeRequest(findModel(path) ?? "", names, [
      { role: "system", content: systemInstruction?.parts },
      { role: "user", content: parts },
      ...results.map((one) => ({ role: "tool", content: Object.values(one.response).join("\n") })),
    ]);
  },

  stream: (reply) => [
    buildChunk(reply, buildTextParts(reply)),
    buildLastChunk(reply, buildCallParts(reply)),
  ],

  respond: (reply) => buildLastChunk(reply, [...buildTextParts(reply), ...buildCallParts(reply)]),
};
