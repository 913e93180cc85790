// The parts of `codex exec --json` records that we read. Other fields are ignored.
import * as z from "zod/mini";
import { tokenCount as count } from "../reading/numbers.ts";

const text = z.string();
const maybeText = z.nullish(text);

export const threadStarted = z.object({ thread_id: text });

export const agentMessage = z.object({
  item: z.object({ type: z.literal("agent_message"), text }),
});

export const item = z.object({
  item: z.object({
    id: z._default(text, ""),
    type: text,
    status: maybeText,
    message: maybeText,
    command: maybeText,
    aggregated_output: maybeText,
    exit_code: z.nullish(z.number()),
    tool: maybeText,
    query: maybeText,
    /** Of a call to an MCP server. */
    server: maybeText,
    result: z.optional(z.unknown()),
    error: z.optional(z.unknown()),
    changes: z.nullish(z.array(z.object({ path: text }))),
  }),
});

export const mcpOutcome = z.object({
  result: z.nullish(z.object({ content: z.unknown() })),
  error: z.nullish(z.object({ message: text })),
});

export const tokens = z.object({
  input_tokens: count,
  cached_input_tokens: count,
  output_tokens: count,
});

export const turnCompleted = z.object({ usage: z.nullish(tokens) });

export const notice = z.object({ message: z._default(text, "Codex gave no reason.") });

export const turnFailed = z.object({ error: z.prefault(notice, {}) });

export type Item = z.infer<typeof item>["item"];
export type Tokens = z.infer<typeof tokens>;
export type TurnCompleted = z.infer<typeof turnCompleted>;
