// The parts of the Agent Client Protocol, version 1, that we read: https://agentclientprotocol.com
import * as z from "zod/mini";

export const PROTOCOL_VERSION = 1;

const optionalText = z.catch(z.nullish(z.string()), undefined);

/** A request has a method and an id, a notification only a method, and a response only an id. */
export const message = z.object({
  id: z.nullish(z.union([z.string(), z.number()])),
  method: z.optional(z.string()),
  error: z.nullish(
    z.object({ code: z.number(), message: z.string(), data: z.optional(z.unknown()) }),
  ),
});

export const initialized = z.object({
  result: z.object({
    protocolVersion: z.number(),
    agentCapabilities: z.nullish(
      z.object({ sessionCapabilities: z.nullish(z.object({ resume: z.optional(z.unknown()) })) }),
    ),
  }),
});

export const opened = z.object({ result: z.object({ sessionId: z.string() }) });

export const prompted = z.object({ result: z.object({ stopReason: z.string() }) });

export const anyUpdate = z.object({
  params: z.object({ update: z.looseObject({ sessionUpdate: z.string() }) }),
});

export const chunk = z.object({
  messageId: optionalText,
  content: z.object({ text: z._default(z.string(), "") }),
  /** Gemini's, on the first chunk of a reply that it has asked for again. */
  _meta: z.nullish(z.object({ reset: z.optional(z.unknown()) })),
});

/** An update leaves out what has not changed. */
export const toolCall = z.object({
  toolCallId: z.string(),
  title: optionalText,
  kind: optionalText,
  status: optionalText,
  content: z.nullish(z.array(z.object({ content: z.optional(z.unknown()) }))),
  locations: z.nullish(z.array(z.object({ path: z.string() }))),
  rawInput: z.optional(z.unknown()),
  rawOutput: z.optional(z.unknown()),
  /** Our relay's, on a subagent's call. */
  _meta: z.nullish(
    z.object({ prose: z.optional(z.object({ tool: z.string(), parent: optionalText })) }),
  ),
});

export const permissionRequest = z.object({
  params: z.object({
    toolCall,
    options: z.array(z.object({ optionId: z.string(), kind: z.string() })),
  }),
});

export type RpcError = NonNullable<z.infer<typeof message>["error"]>;
export type ToolCall = z.infer<typeof toolCall>;
