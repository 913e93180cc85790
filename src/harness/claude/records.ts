// The parts of Claude's stream-json records that we read. Other fields are ignored.
import * as z from "zod/mini";
import { orAbsent } from "../../platform/lenient-fields.ts";
import { amount, epochSeconds, httpStatus, tokenCount } from "../reading/numbers.ts";

const text = z.string();
const maybeText = z.nullish(text);
const flag = z.nullish(z.boolean());
const maybeTokens = z.optional(tokenCount);
/** The call that started the subagent, or null for the main agent. */
const parent = z._default(z.nullable(text), null);

const apiUsage = z.object({
  input_tokens: maybeTokens,
  output_tokens: maybeTokens,
  cache_read_input_tokens: maybeTokens,
  cache_creation_input_tokens: maybeTokens,
});

/** What a message has used so far. */
const counted = z.object({
  id: maybeText,
  model: z.catch(maybeText, undefined),
  usage: z.nullish(apiUsage),
});

/** New entries of any agent's history. */
export const mirror = z.object({
  entries: z.array(z.object({ message: orAbsent(counted) })),
});

/** Text, a tool call or a tool result; other types of block have none of these fields. */
const block = z.object({
  type: text,
  text: maybeText,
  id: maybeText,
  name: maybeText,
  input: z.optional(z.unknown()),
  tool_use_id: maybeText,
  is_error: flag,
  content: z.optional(z.unknown()),
});

const plainText = z.pipe(
  text,
  z.transform((text): Block[] => [{ type: "text", text }]),
);

export const message = z.object({
  parent_tool_use_id: parent,
  /** Either is set when the "message" is Claude Code's own account of an API failure. */
  error: maybeText,
  is_api_error_message: flag,
  message: z.object({
    ...counted.shape,
    content: z.union([z.array(block), plainText]),
    stop_reason: maybeText,
  }),
});

export const streamEvent = z.object({
  parent_tool_use_id: parent,
  event: z.object({
    type: maybeText,
    content_block: z.optional(z.object({ type: text })),
    delta: z.optional(z.object({ text: maybeText, stop_reason: maybeText })),
    message: z.optional(z.extend(counted, { id: text })),
    usage: z.optional(apiUsage),
  }),
});

export const system = z.object({
  subtype: text,
  tools: z.optional(z.array(text)),
  mcp_servers: z.catch(z.array(z.object({ name: text, status: text })), []),
  apiKeySource: maybeText,
  permissionMode: maybeText,
  error: maybeText,
  error_status: httpStatus,
  attempt: amount,
  retry_delay_ms: amount,
  task_id: maybeText,
  description: maybeText,
  summary: orAbsent(text),
  usage: orAbsent(z.object({ total_tokens: maybeTokens })),
  ambient: flag,
  skip_transcript: flag,
  status: maybeText,
  original_model: maybeText,
  fallback_model: maybeText,
  trigger: maybeText,
  tool_name: maybeText,
  tool_use_id: maybeText,
  message: maybeText,
  decision_reason_type: maybeText,
});

export const taskStopInput = z.object({ task_id: maybeText, shell_id: maybeText });

/** A limit that was hit. */
export const rateLimit = z.object({ status: z.literal("rejected"), resetsAt: epochSeconds });

export const result = z.object({
  is_error: z.boolean(),
  subtype: maybeText,
  result: maybeText,
  structured_output: z.optional(z.unknown()),
  /** Null is a reply that broke off. Absent, the record does not say. */
  stop_reason: maybeText,
  terminal_reason: maybeText,
  startup_failure_reason: maybeText,
  num_turns: z.nullish(z.number()),
  errors: z.nullish(z.array(text)),
  api_error_status: httpStatus,
  total_cost_usd: amount,
  usage: z.nullish(apiUsage),
  modelUsage: z.nullish(
    z.record(
      text,
      z.object({
        inputTokens: maybeTokens,
        outputTokens: maybeTokens,
        cacheReadInputTokens: maybeTokens,
        cacheCreationInputTokens: maybeTokens,
        maxOutputTokens: maybeTokens,
        costUSD: amount,
        costBasis: maybeText,
        canonicalModel: maybeText,
      }),
    ),
  ),
  permission_denials: z.nullish(
    z.array(
      z.object({ tool_name: text, tool_use_id: maybeText, tool_input: z.optional(z.unknown()) }),
    ),
  ),
});

export type Counted = z.infer<typeof counted>;
export type Block = z.infer<typeof block>;
export type MessageRecord = z.infer<typeof message>;
export type StreamEvent = z.infer<typeof streamEvent>;
export type System = z.infer<typeof system>;
export type Result = z.infer<typeof result>;
