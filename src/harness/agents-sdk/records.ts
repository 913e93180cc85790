// The records of prose-agents-sdk. Fields that the earlier runner's version lacks are optional.
import * as z from "zod/mini";
import { amount, httpStatus, tokenCount } from "../reading/numbers.ts";

const tokens = z.object({
  input_tokens: tokenCount,
  output_tokens: tokenCount,
  cached_tokens: tokenCount,
});

/** The usage so far, which every record carries. */
export const observation = z.object({
  usageObservation: z.object({ observedTokenTotals: tokens }),
});

export const toolCall = z.object({
  name: z.string(),
  call_id: z.optional(z.string()),
  /** What the model said as it made the call. */
  text: z._default(z.string(), ""),
});

export const toolOutcome = z.object({
  exit_code: z.nullish(z.number()),
  error: z.optional(z.unknown()),
});

export const killedCommand = z.object({ timed_out: z.literal(true), error: z.string() });

export const retry = z.object({ attempt: amount, delay_seconds: amount, message: z.string() });

export const final = z.object({
  output: z.string(),
  usage: z.catch(z.optional(tokens), undefined),
});

export const error = z.object({
  error_type: z.string(),
  message: z.optional(z.string()),
  setup_reason: z.optional(z.string()),
  http_status: httpStatus,
  retryable: z.optional(z.boolean()),
  elapsed_seconds: amount,
  limits: z.optional(z.record(z.string(), amount)),
});

export type Tokens = z.infer<typeof tokens>;
export type ToolCall = z.infer<typeof toolCall>;
export type Retry = z.infer<typeof retry>;
export type ErrorRecord = z.infer<typeof error>;
