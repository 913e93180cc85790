// The scripts that the scripted model follows, so that real harnesses run with no account or cost.

import type { ToolCall, WireRequest } from "../wire/wire.ts";

/** One request from a harness. */
export interface ModelRequest extends WireRequest {
  path: string;
  query: string;
  headers: Record<string, string>;
  /** Every key or token that was sent. */
  credentials: string[];
  /** The whole body, as sent. */
  raw: string;
}

export interface Reply {
  text?: string;
  call?: ToolCall;
  /** Runs this through whichever shell tool the harness has. */
  shell?: string;
  /** Sends the text, and then nothing more while the connection stays open. */
  stall?: boolean;
  /** Answers with this HTTP error; `text` is its message. */
  status?: number;
  /** Sent with that error, such as `retry-after`. */
  headers?: Record<string, string>;
  /** Turns the well-formed response into another. Tests use it to make a reply end badly. */
  spoil?(response: Response, request: ModelRequest): Response | Promise<Response>;
}

export type Script = (request: ModelRequest) => Reply | Promise<Reply>;

/** The usage that every reply reports. */
export const REPLY_TOKENS = { input: 1000, output: 50 } as const;

/** Picks the reply by the tool results so far, so retries and side requests change nothing. */
export function inOrder(...replies: Reply[]): Script {
  return ({ toolResults }) => replies[Math.min(toolResults.length, replies.length - 1)] ?? {};
}
