import type { HarnessEvent } from "../adapter.ts";

/** Takes the answer of `--answer-schema`. It is Claude's name, which we also give OMP's. */
export const ANSWER_TOOL = "StructuredOutput";

/** Pairs tool events, so that a call starts once and only a started call completes. */
export class ToolCalls {
  readonly #open = new Map<string, { tool: string; parentToolCallId?: string }>();

  /** `parent` is the call that started the subagent which makes this one. */
  start(toolCallId: string, tool: string, summary: string, parent?: string | null): HarnessEvent[] {
    if (this.#open.has(toolCallId)) return [];
    const call = { tool, ...(parent && { parentToolCallId: parent }) };
    this.#open.set(toolCallId, call);
    return [{ kind: "tool.started", toolCallId, ...call, summary }];
  }

  complete(toolCallId: string, failed: boolean, output?: string): HarnessEvent[] {
    const call = this.#open.get(toolCallId);
    if (!call) return [];
    this.#open.delete(toolCallId);
    return [{ kind: "tool.completed", toolCallId, ...call, failed, output }];
  }
}

/** The text of a tool's result, which is a string or a list of parts. */
export function joinTexts(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content
    .map((part) => (typeof part?.text === "string" ? part.text : ""))
    .join("\n")
    .trim();
}

const TELLING_ARGUMENTS = [
  "command",
  "file_path",
  "filePath",
  "path",
  "pattern",
  "description",
  "code",
  "task",
  "url",
  "query",
];

/** The argument that best tells a reader what a tool call does. */
export function summarize(input: unknown): string {
  if (typeof input !== "object" || input === null) return "";
  const values: unknown[] = TELLING_ARGUMENTS.map((name) => Reflect.get(input, name));
  return values.find((value) => typeof value === "string") ?? "";
}
