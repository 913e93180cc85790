import type { HarnessEvent } from "../adapter.ts";

/** Pairs tool events, so that a call starts once and only a started call completes. */
export class ToolCalls {
  readonly #open = new Map<string, string>();

  start(toolCallId: string, tool: string, summary: string): HarnessEvent[] {
    if (this.#open.has(toolCallId)) return [];
    this.#open.set(toolCallId, tool);
    return [{ kind: "tool.started", toolCallId, tool, summary }];
  }

  complete(toolCallId: string, failed: boolean): HarnessEvent[] {
    const tool = this.#open.get(toolCallId);
    if (tool === undefined) return [];
    this.#open.delete(toolCallId);
    return [{ kind: "tool.completed", toolCallId, tool, failed }];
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
