import { anthropicMessages } from "./anthropic-messages.ts";
import { googleGemini } from "./google-gemini.ts";
import { openaiChat, openaiResponses } from "./openai.ts";
import type { Wire } from "./wire.ts";

const WIRES = [anthropicMessages, openaiResponses, openaiChat, googleGemini];

/** Undefined if no model answers at this path. */
export function findWire(path: string): Wire | undefined {
  return WIRES.find((wire) => wire.path.test(path));
}

/** An error in the shape that the clients of every protocol read. */
export function respondWithError(type: string, message: string, init: ResponseInit): Response {
  return Response.json({ type: "error", error: { type, message } }, init);
}
