// OMP's way to a structured answer: a tool of ours, whose arguments it holds to the schema.
import * as z from "zod/mini";
import type { VendorSchema } from "../../contract/attachments.ts";
import type { HarnessRecord, Step } from "../adapter.ts";
import { parseRecord } from "../reading/steps.ts";
import { ANSWER_TOOL } from "../reading/tool-calls.ts";
import { sendCommand } from "../rpc/conversation.ts";

const DESCRIPTION = "Gives your final answer. Call it once, when the work is done.";

export class AnswerTool {
  /** The JSON of the latest call. */
  answer: string | undefined;

  offer(vendor: VendorSchema | undefined): Step[] {
    if (!vendor) return [];
    const tool = {
      name: ANSWER_TOOL,
      description: DESCRIPTION,
      parameters: vendor.schema,
      loadMode: "essential",
    };
    return [sendCommand({ id: "prose.tools", type: "set_host_tools", tools: [tool] })];
  }

  /** Takes a `host_tool_call` record. */
  read(record: HarnessRecord): Step[] {
    return parseRecord(z.object({ id: z.string(), arguments: z.unknown() }), record, (call) => {
      this.answer = JSON.stringify(call.arguments);
      const content = [
        { type: "text", text: "The answer is recorded. End your turn with one short sentence." },
      ];
      return [sendCommand({ type: "host_tool_result", id: call.id, result: { content } })];
    });
  }
}
