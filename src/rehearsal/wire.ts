// What the scripted model needs of a provider's HTTP protocol, and helpers to read its requests.
import * as z from "zod/mini";
import type { ModelRequest, ToolCall } from "./script.ts";

export type WireRequest = Omit<ModelRequest, "path" | "query" | "headers" | "credentials" | "raw">;

export interface ModelTurn {
  id: string;
  model: string;
  text: string | undefined;
  call: ToolCall | undefined;
}

export type WireEvent = { type?: string } & Record<string, unknown>;

/** One provider's protocol. */
export interface Wire {
  read(body: unknown): WireRequest;
  /** The events up to and including the text, and those after it. */
  stream(turn: ModelTurn): [WireEvent[], WireEvent[]];
  /** The reply to a request that does not ask for a stream. */
  respond(turn: ModelTurn): object;
  /** Sent after the last event. */
  trailer?: string;
}

const part = z.object({ text: z.optional(z.string()) });

/** A string, or parts of which some have text. */
export const content = z.nullish(z.union([z.string(), z.array(part)]));

export function listTexts(value: z.infer<typeof content>): string[] {
  return typeof value === "string" ? [value] : (value ?? []).flatMap(({ text }) => text ?? []);
}

export function listRoleTexts(
  messages: readonly { role?: string; content?: z.infer<typeof content> }[],
  role: string,
): string[] {
  return messages.flatMap((message) => (message.role === role ? listTexts(message.content) : []));
}
