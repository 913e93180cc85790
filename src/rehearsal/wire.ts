import * as z from "zod/mini";
import type { ModelRequest, ToolCall } from "./script.ts";

export type Conversation = Omit<ModelRequest, "path" | "headers" | "credentials" | "raw">;

export interface Turn {
  id: string;
  model: string;
  text: string | undefined;
  call: ToolCall | undefined;
}

export type WireEvent = { type?: string } & Record<string, unknown>;

/** One provider's protocol. */
export interface Wire {
  read(body: unknown): Conversation;
  /** The events up to and including the text, and those after it. */
  stream(turn: Turn): [WireEvent[], WireEvent[]];
  /** The reply to a request that does not ask for a stream. */
  whole(turn: Turn): object;
  /** Sent after the last event. */
  trailer?: string;
}

const part = z.object({ text: z.optional(z.string()) });

/** A string, or parts of which some have text. */
export const content = z.nullish(z.union([z.string(), z.array(part)]));

export function textsOf(value: z.infer<typeof content>): string[] {
  return typeof value === "string" ? [value] : (value ?? []).flatMap(({ text }) => text ?? []);
}

export function textsIn(
  messages: readonly { role?: string; content?: z.infer<typeof content> }[],
  role: string,
): string[] {
  return messages.flatMap((message) => (message.role === role ? textsOf(message.content) : []));
}
