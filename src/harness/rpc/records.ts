// The parts of Prime's and OMP's RPC records that we read. Other fields are ignored.
import * as z from "zod/mini";
import { orAbsent } from "../../platform/lenient-fields.ts";
import { amount, httpStatus, tokenCount } from "../reading/numbers.ts";

const text = z.string();
const maybeText = z.nullish(text);

export const response = z.object({
  id: maybeText,
  command: maybeText,
  success: z.boolean(),
  error: maybeText,
  data: z.optional(z.unknown()),
});

/** The answer to `get_state` of a session that is at rest. */
export const state = z.object({
  model: z.object({
    provider: text,
    id: text,
    baseUrl: maybeText,
    maxTokens: tokenCount,
    cost: z.nullish(z.object({ input: amount, output: amount })),
  }),
  isStreaming: z.optional(z.literal(false)),
  messageCount: z.optional(z.number()),
  systemPrompt: z.optional(z.unknown()),
  dumpTools: z.nullish(z.array(z.object({ name: text }))),
});

export const usage = z.object({
  input: tokenCount,
  output: tokenCount,
  cacheRead: tokenCount,
  cacheWrite: tokenCount,
  cost: z.nullish(z.object({ total: amount })),
});

/** The reply as OpenAI's Responses sent it. */
const payload = z.object({
  items: z.array(z.object({ content: orAbsent(z.array(z.object({ refusal: maybeText }))) })),
});

export const assistantMessage = z.object({
  role: z.literal("assistant"),
  content: z.array(z.object({ type: text, text: maybeText, textSignature: orAbsent(text) })),
  api: orAbsent(text),
  provider: orAbsent(text),
  model: orAbsent(text),
  stopReason: text,
  stopDetails: orAbsent(z.object({ type: text })),
  providerPayload: orAbsent(payload),
  diagnostics: orAbsent(z.array(z.object({ details: orAbsent(z.object({ kind: text })) }))),
  errorId: orAbsent(z.int()),
  errorMessage: maybeText,
  errorStatus: httpStatus,
  timestamp: z.nullish(z.number()),
  usage: z.nullish(usage),
});

const toolOutcome = { toolCallId: text, toolName: text, isError: z.nullish(z.boolean()) };

const toolOutput = {
  /** Only here does Prime tell that a cell raised an exception. */
  details: orAbsent(z.object({ status: maybeText })),
  content: orAbsent(z.array(z.object({ text: maybeText }))),
};

const toolResult = z.object({ role: z.literal("toolResult"), ...toolOutcome, ...toolOutput });

export const withRole = z.object({ message: z.object({ role: text }) });

export const withMessage = z.object({
  message: z.discriminatedUnion("role", [assistantMessage, toolResult]),
});

export const toolStart = z.object({
  toolCallId: text,
  toolName: text,
  args: z.optional(z.unknown()),
});

export const toolEnd = z.object({ ...toolOutcome, result: orAbsent(z.object(toolOutput)) });

export const retry = z.object({ errorMessage: z._default(text, "The request failed.") });

export const uiRequest = z.object({ method: text, title: maybeText });

export type Response = z.infer<typeof response>;
export type State = z.infer<typeof state>;
export type MessageUsage = z.infer<typeof usage>;
export type AssistantMessage = z.infer<typeof assistantMessage>;
export type Message = z.infer<typeof withMessage>["message"];
export type ToolOutcome = Omit<z.infer<typeof toolResult>, "role">;
export type ToolStart = z.infer<typeof toolStart>;
export type ToolEnd = z.infer<typeof toolEnd>;
