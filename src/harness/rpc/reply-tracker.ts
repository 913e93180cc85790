// What the model said, called and used, from the live stream and from a saved session alike.
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { HarnessEvent } from "../adapter.ts";
import { classifyProviderFailure } from "../reading/provider-failure.ts";
import { messageEvents } from "../reading/steps.ts";
import { summarize, ToolCalls } from "../reading/tool-calls.ts";
import { addTokens, NO_TOKENS, usageEvent } from "../reading/usage.ts";
import type {
  AssistantMessage,
  Message,
  MessageUsage,
  ToolEnd,
  ToolOutcome,
  ToolStart,
} from "./records.ts";

const MISSING_KEY = /^No API key/;
/** How OMP, and Prime's HTTP clients, word a provider that gave no answer. */
const UNREACHED = /^(ECONN|ETIMEDOUT|Unable to connect|Connection error|Request timed out)/;

/** Prime gives the HTTP status only as the first word of its message. */
export function findStatus({ errorStatus, errorMessage }: AssistantMessage): number | undefined {
  const status = errorStatus ?? /^[45]\d\d\b/.exec(errorMessage ?? "")?.[0];
  return status === undefined ? undefined : Number(status);
}

export function classifyRequestFailure(reason: string, status?: number): Problem {
  if (MISSING_KEY.test(reason)) return problem("HARNESS_NEEDS_AUTH", { reason });
  return classifyProviderFailure(status, reason, UNREACHED.test(reason) ? { retryable: true } : {});
}

/** Both harnesses exit 0 whatever happened, so only the last reply shows a failure. */
export function classifyReply(reply: AssistantMessage): Problem | undefined {
  const { stopReason, errorMessage } = reply;
  if (stopReason === "stop") return undefined;
  if (errorMessage) return classifyRequestFailure(errorMessage, findStatus(reply));
  const reason =
    stopReason === "length"
      ? "The model's reply was cut off at its output limit."
      : `The model's last reply ended with ${stopReason}, not with an answer.`;
  return problem("HARNESS_FAILED", { reason, stopReason });
}

/** A reply that broke off is left out: it could end in the middle of a secret. */
function readText({ content, stopReason }: AssistantMessage): string {
  if (stopReason === "aborted" || stopReason === "error") return "";
  return content.map((part) => (part.type === "text" && part.text) || "").join("");
}

function hasFailed({ isError, details }: ToolOutcome): boolean {
  return isError === true || details?.status === "error";
}

/** Local servers reuse call ids, so a key can stand for several messages. */
function identifyMessage(message: Message | ToolOutcome): string {
  return "toolCallId" in message ? `call ${message.toolCallId}` : `reply ${message.timestamp}`;
}

export class ReplyTracker {
  /** Whether the harness knows the model's prices. If not, its cost of 0 means unknown. */
  priced = false;
  lastReply: AssistantMessage | undefined;
  readonly #tools = new ToolCalls();
  readonly #timesHeard = new Map<string, number>();
  #tokens = NO_TOKENS;
  #cost = 0;

  startTool({ toolCallId, toolName, args }: ToolStart): HarnessEvent[] {
    return this.#tools.start(toolCallId, toolName, summarize(args));
  }

  endTool({ result, ...call }: ToolEnd): HarnessEvent[] {
    const details = result?.details;
    return [
      ...this.startTool(call),
      ...this.#complete({ ...call, details }),
      ...this.addUsage(details?.usage),
    ];
  }

  readLive(message: Message): HarnessEvent[] {
    if (message.role === "toolResult") return this.#complete(message);
    this.#count(message, 1);
    return this.#readReply(message);
  }

  /** A message of the saved session. It gives events only if the stream left it out. */
  readSaved(message: Message): HarnessEvent[] {
    if (message.role === "assistant") this.lastReply = message;
    if (this.#count(message, -1) >= 0) return [];
    if (message.role === "assistant") return this.#readReply(message);
    const started = this.startTool(message);
    return [...started, ...this.#tools.complete(message.toolCallId, hasFailed(message))];
  }

  /** The verdict, if the agent were to do nothing more. */
  judgeEnd(): HarnessEvent {
    const reply = this.lastReply;
    const answer = (reply && readText(reply)) || undefined;
    return { kind: "agent.ended", failure: reply && classifyReply(reply), answer };
  }

  /** Changes how often a message was seen: +1 for the live stream, -1 for the saved session. */
  #count(message: Message | ToolOutcome, change: number): number {
    const times = (this.#timesHeard.get(identifyMessage(message)) ?? 0) + change;
    this.#timesHeard.set(identifyMessage(message), times);
    return times;
  }

  #complete(end: ToolOutcome): HarnessEvent[] {
    const events = this.#tools.complete(end.toolCallId, hasFailed(end));
    this.#count(end, events.length);
    return events;
  }

  #readReply(reply: AssistantMessage): HarnessEvent[] {
    this.lastReply = reply;
    return [...messageEvents(readText(reply)), ...this.addUsage(reply.usage)];
  }

  addUsage(used: MessageUsage | null | undefined): HarnessEvent[] {
    if (!used) return [];
    // Their `input` leaves out the cached tokens; ours includes them.
    const inputTokens = used.input + used.cacheRead + used.cacheWrite;
    const totalTokens = inputTokens + used.output;
    if (totalTokens === 0) return [];
    this.#tokens = addTokens(this.#tokens, {
      inputTokens,
      outputTokens: used.output,
      cachedInputTokens: used.cacheRead,
      totalTokens,
    });
    this.#cost += used.cost?.total ?? 0;
    return [usageEvent(this.#tokens, this.priced || this.#cost > 0 ? this.#cost : null)];
  }
}
