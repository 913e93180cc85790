// Tool calls are reported as they pass to and from the model, so that calls which the SDK refuses
// (an unknown tool, bad arguments) give the same pair of records as those that run.
import type { AgentOutputItem, ModelRequest } from "@openai/agents";
import * as z from "zod/mini";
import { parseJson } from "../platform/parse-json.ts";
import type { RecordWriter } from "./record-writer.ts";
import { splitText } from "./reply.ts";

const toolInput = z.partial(z.object({ command: z.string(), task: z.string() }));
const toolOutput = z.union([z.string(), z.object({ text: z.string() })]);
const ownResult = z.record(z.string(), z.unknown());

/** Our tools answer with a JSON object, which images may follow. Anything else is the SDK's complaint. */
function parseToolResult(output: unknown): object {
  const given = toolOutput.safeParse([output].flat()[0]).data ?? "";
  const text = typeof given === "string" ? given : given.text;
  return ownResult.safeParse(parseJson(text)).data ?? { error: text };
}

export class ToolRecords {
  /** Calls that await a result. Ids may repeat, so a result goes to the last call with its id. */
  readonly #open: { call_id: string }[] = [];
  #children = 0;

  constructor(private readonly writer: RecordWriter) {}

  reportCalls(output: readonly AgentOutputItem[]): void {
    const calls = output.filter((item) => item.type === "function_call");
    const { aside, answer } = splitText(output);
    for (const [index, call] of calls.entries()) {
      const input = toolInput.safeParse(parseJson(call.arguments)).data;
      const child_id = input?.task === undefined ? undefined : `child-${++this.#children}`;
      const fields = { name: call.name, call_id: call.callId, ...input, child_id };
      this.#open.push(fields);
      const text = (index === 0 && aside + answer) || undefined;
      this.writer.write("tool_call", { ...fields, text, arguments: call.arguments });
    }
  }

  reportResults(input: ModelRequest["input"]): void {
    if (typeof input === "string") return;
    const newest = input.slice(input.findLastIndex(({ type }) => type === "function_call"));
    for (const item of newest) {
      if (item.type !== "function_call_result") continue;
      const index = this.#open.findLastIndex(({ call_id }) => call_id === item.callId);
      const [fields] = index < 0 ? [] : this.#open.splice(index, 1);
      if (fields)
        this.writer.write("tool_result", { ...fields, result: parseToolResult(item.output) });
    }
  }
}
