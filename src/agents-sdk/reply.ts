// How a reply of the Responses API ended. The SDK drops the cause, and takes any status that it
// does not know for a success.
import type { AgentOutputItem } from "@openai/agents";
import * as z from "zod/mini";
import { Failure } from "./failure.ts";
import { TransientFailure } from "./request-failure.ts";

const text = z.catch(z.nullish(z.string()), undefined);
/** Gateways put an HTTP status here. */
const code = z.catch(z.optional(z.union([z.string(), z.int()])), undefined);
const count = z.catch(z.int().check(z.nonnegative()), 0);

const usage = z.object({
  input_tokens: count,
  output_tokens: count,
  total_tokens: count,
  input_tokens_details: z.catch(z.object({ cached_tokens: count }), { cached_tokens: 0 }),
});

const withRefusal = z.object({ content: z.array(z.object({ refusal: text })) });

const errorText = z.pipe(
  z.string(),
  z.transform((message) => ({ code: undefined, message })),
);

const reply = z.object({
  model: text,
  status: text,
  error: z.catch(z.nullish(z.union([z.object({ code, message: text }), errorText])), {}),
  incomplete_details: z.catch(z.optional(z.object({ reason: text })), undefined),
  usage: z.catch(z.optional(usage), undefined),
  output: z.catch(z.array(z.catch(withRefusal, { content: [] })), []),
});

export type Reply = z.infer<typeof reply>;

/** The codes of a failed reply that a retry may mend. The others are about the request itself. */
const PASSING_ERROR = /server_error|overloaded|slow_down|rate_limit|timeout|^(408|429|5\d\d)$/;

type Stop = [retryable: boolean, words: string];

/** By the reason of an incomplete reply. `$TOKENS` is the most that a reply can have. */
const STOPS = new Map<string, Stop>([
  ["max_output_tokens", [false, "The model's reply reached its output limit of $TOKENS tokens."]],
  ["max_messages", [false, "The model's reply reached the provider's limit of messages."]],
  ["content_filter", [false, "The provider's content filter stopped the model's reply."]],
  ["reasoning_deadline_exceeded", [true, "The model ran out of time for its reasoning."]],
]);

export function parseReply(body: unknown): Reply {
  return reply.safeParse(body).data ?? reply.parse({});
}

function explainError({ error }: Reply, tookMs: number): Failure {
  const { code, message } = error ?? {};
  const words = `The provider failed to reply${code ? ` (${code})` : ""}: ${message || "it gave no cause."}`;
  if (code && !PASSING_ERROR.test(`${code}`)) return new Failure("ExecutionError", words);
  return new TransientFailure(words, { retryable: true }, undefined, tookMs);
}

function explainStop(stop_reason: string, [retryable, words]: Stop): Failure {
  return new Failure("ExecutionError", words, { stop_reason, retryable });
}

/** Undefined for a complete reply. Some servers send that with no status. */
export function findFault(reply: Reply, maxTokens: number, tookMs: number): Failure | undefined {
  const status = reply.status ?? "completed";
  if (status === "failed" || reply.error?.message) return explainError(reply, tookMs);
  // llama.cpp calls a reply completed even when it has cut it at the limit.
  const isFull = status === "completed" && (reply.usage?.output_tokens ?? 0) >= maxTokens;
  if (isFull || status !== "completed") {
    const reason = isFull ? "max_output_tokens" : (reply.incomplete_details?.reason ?? status);
    const unfinished: Stop = [true, `The model's reply ended unfinished (${reason}).`];
    const [retryable, words] = STOPS.get(reason) ?? unfinished;
    return explainStop(reason, [retryable, words.replace("$TOKENS", String(maxTokens))]);
  }
  const refusal = reply.output.flatMap(({ content }) => content).find((part) => part.refusal);
  return refusal && explainStop("refusal", [false, `The model refused: ${refusal.refusal}`]);
}

export interface Said {
  answer: string;
  /** The messages of the phase `commentary`, which only tell what the model is about to do. */
  aside: string;
}

export function splitText(items: readonly AgentOutputItem[]): Said {
  const said = { answer: "", aside: "" };
  for (const item of items) {
    if (item.type !== "message" || item.role !== "assistant") continue;
    const words = item.content.map((part) => (part.type === "output_text" ? part.text : ""));
    said[item.phase === "commentary" ? "aside" : "answer"] += words.join("");
  }
  return said;
}
