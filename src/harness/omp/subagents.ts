// The tasks, tool calls, reports and usage of OMP's subagents, which it sends only to a client that subscribes.
import * as z from "zod/mini";
import { countTokens, joinInput } from "../../contract/usage.ts";
import type { HarnessEvent, HarnessRecord } from "../adapter.ts";
import { joinTexts, listArguments, summarize, ToolCalls, updateEvent } from "../reading/steps.ts";
import { callsTool } from "../rpc/failure.ts";
import { assistantMessage, toolEnd, toolStart } from "../rpc/records.ts";
import type { ReplyTracker } from "../rpc/reply-tracker.ts";
import { sendCommand } from "../rpc/session.ts";

export const SUBSCRIBE = sendCommand({
  id: "prose.subagents",
  type: "set_subagent_subscription",
  level: "events",
});

const lifecycle = z.object({
  payload: z.object({
    id: z.string(),
    status: z.string(),
    parentToolCallId: z.optional(z.string()),
    createdAt: z.optional(z.unknown()),
  }),
});

const call = z.discriminatedUnion("type", [
  z.extend(toolStart, { type: z.literal("tool_execution_start") }),
  z.extend(toolEnd, { type: z.literal("tool_execution_end") }),
]);

const prompt = z.object({ role: z.literal("user"), content: z.unknown() });
const message = z.discriminatedUnion("role", [assistantMessage, prompt]);
const said = z.object({ type: z.literal("message_end"), message });

const relayed = z.object({
  payload: z.object({ id: z.string(), event: z.discriminatedUnion("type", [call, said]) }),
});

/** Any record of a subagent but a tool call's may hold a message in progress, and so half a secret. */
export function isSubagentPartial(record: HarnessRecord): boolean {
  if (record.type !== "subagent_event") return record.type === "subagent_progress";
  return !relayed.safeParse(record).data?.payload.event.type.startsWith("tool_");
}

interface Subagent {
  parent: string | undefined;
  calls: ToolCalls;
  tokens: number;
  hasTask?: boolean;
}

export class Subagents {
  /** The main agent's latest call. OMP names no parent for a subagent that `eval` starts. */
  mainCall: string | undefined;
  readonly #byId = new Map<string, Subagent>();

  constructor(private readonly replies: ReplyTracker) {}

  readLifecycle(record: HarnessRecord): HarnessEvent[] {
    const news = lifecycle.safeParse(record).data?.payload;
    if (!news) return [];
    const { id, status, parentToolCallId: parent = this.mainCall, createdAt } = news;
    if (status !== "started") return this.#tell(id, { failed: status !== "completed" });
    this.#byId.set(id, { parent, calls: new ToolCalls(), tokens: 0 });
    // OMP 19, the first to tell that time, has a model label each subagent, and does not say what that used.
    return createdAt ? this.replies.doubtUsage() : [];
  }

  readEvent(record: HarnessRecord): HarnessEvent[] {
    const { id: agent = "", event } = relayed.safeParse(record).data?.payload ?? {};
    if (event?.type === "message_end") return this.#readMessage(agent, event);
    const { parent, calls } = this.#byId.get(agent) ?? {};
    if (!event || !calls) return [];
    const { toolCallId: id, toolName: tool } = event;
    if (event.type === "tool_execution_end")
      return calls.complete(id, event.isError === true, joinTexts(event.result?.content));
    const input = event.args;
    const started = calls.start({ id, tool, summary: summarize(input), input, parent, agent });
    const report = tool === "yield" && listArguments(input)?.data;
    return report ? [...started, ...this.#tell(agent, { report })] : started;
  }

  #readMessage(id: string, { message }: z.infer<typeof said>): HarnessEvent[] {
    const subagent = this.#byId.get(id);
    if (message.role === "user") {
      // Any later prompt is a reminder of OMP's.
      if (!subagent || subagent.hasTask) return [];
      subagent.hasTask = true;
      return this.#tell(id, { input: { task: joinTexts(message.content) } });
    }
    const { usage: used, model } = message;
    if (subagent && used)
      subagent.tokens += countTokens(
        joinInput(used.input, used.cacheRead, used.cacheWrite, used.output),
      );
    // OMP 19 takes a subagent's last message for its report, and OMP 18 a call of `yield`.
    const isLast = message.stopReason === "stop" && !callsTool(message);
    const report = (isLast && joinTexts(message.content)) || undefined;
    return [
      ...this.#tell(id, { tokens: subagent?.tokens, report }),
      ...this.replies.addUsage(used, model),
    ];
  }

  #tell(agent: string, news: Parameters<typeof updateEvent>[1]): HarnessEvent[] {
    const parent = this.#byId.get(agent)?.parent;
    return parent ? [updateEvent(parent, { agent, ...news })] : [];
  }
}
