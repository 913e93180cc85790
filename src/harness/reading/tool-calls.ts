import type { HarnessEvent } from "../adapter.ts";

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

  complete(toolCallId: string, failed: boolean): HarnessEvent[] {
    const call = this.#open.get(toolCallId);
    if (!call) return [];
    this.#open.delete(toolCallId);
    return [{ kind: "tool.completed", toolCallId, ...call, failed }];
  }
}

const TELLING_ARGUMENTS = [
  "command",
  "file_path",
  "path",
  "pattern",
  "description",
  "code",
  "task",
];

/** The argument that best tells a reader what a tool call does. */
export function summarize(input: unknown): string {
  if (typeof input !== "object" || input === null) return "";
  const values: unknown[] = TELLING_ARGUMENTS.map((name) => Reflect.get(input, name));
  return values.find((value) => typeof value === "string") ?? "";
}
