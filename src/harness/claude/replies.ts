// Puts Claude's replies together from their pieces: the main agent's text, and every agent's usage.
import {
  addUp,
  countTokens,
  fillsOutputLimit,
  joinInput,
  Ledger,
  type ModelUsage,
  NO_TOKENS,
  restate,
  type Tokens,
} from "../../contract/usage.ts";
import type { HarnessEvent } from "../adapter.ts";
import { messageEvents, usageEvent } from "../reading/steps.ts";
import type { Block, Counted, MessageRecord, Result, StreamEvent } from "./records.ts";
import { OWN_MODELS, withoutContextSuffix } from "./settings.ts";

const CUT_OFF = ["max_tokens", "model_context_window_exceeded"];
/** How Claude asks for the rest of a reply whose stream broke. */
const RESUME = /cut off mid-stream\. Resume directly/;
/** More than any model writes in one reply. */
const MAX_ARRIVING_CHARACTERS = 1024 * 1024;

/**
 * When a reply is cut off, Claude asks the model for the rest, and gives only that last piece as its
 * result. So a text is held until it is known to be whole.
 */
export class ReplyText {
  /** How the latest reply stands, while the stream has sent no stop reason for it. */
  #unnamedStop: "broken" | "whole" | undefined;
  #held = "";
  /** The next text goes on from the held one. */
  #isCutOff = false;
  /** Text that has streamed in, but has not yet come as a whole block. */
  #arriving = "";
  #streamedId: string | undefined;
  #outputTokens: number | undefined;
  /** The released texts of the latest reply, since its last tool call. */
  #said: string[] = [];

  readStream(event: StreamEvent["event"]): HarnessEvent[] {
    const { type, message, delta, content_block: block, usage } = event;
    if (this.#arriving.length < MAX_ARRIVING_CHARACTERS) this.#arriving += delta?.text ?? "";
    this.#outputTokens = usage?.output_tokens ?? this.#outputTokens;
    if (type === "message_delta") return this.#stop(delta?.stop_reason);
    // A gateway may name no stop reason, and yet close the reply properly after its text.
    if (type === "message_stop" && this.#unnamedStop && this.#said.length > 0)
      this.#unnamedStop = "whole";
    if (block?.type === "tool_use") return this.#startOver();
    if (message) {
      this.#unnamedStop = "broken";
      this.#streamedId = message.id;
      this.#arriving = "";
    }
    if (this.#isCutOff) return [];
    if (message) return this.#startOver();
    // Blocks of text that follow each other are one text, as around a citation.
    return block && block.type !== "text" ? this.#release() : [];
  }

  readBlock({ type, text }: Block, { id, stop_reason }: MessageRecord["message"]): HarnessEvent[] {
    if (stop_reason) this.#unnamedStop = undefined;
    if (type !== "text") return type === "tool_use" ? this.#startOver() : [];
    const isStreamed = id && id === this.#streamedId;
    const earlier = isStreamed || this.#isCutOff ? [] : this.#startOver();
    this.#held += text ?? "";
    this.#arriving = "";
    this.#isCutOff = false;
    // A streamed block comes before its stop reason.
    return isStreamed ? [] : [...earlier, ...this.#stop(stop_reason)];
  }

  /** Reads what Claude Code itself says to the model. */
  readPrompt(text: string): void {
    this.#isCutOff ||= RESUME.test(text);
  }

  /** When the stream sent no stop reason, Claude reports null, or that of the reply before. */
  correctStop(result: Result): Result {
    const limits = Object.values(result.modelUsage ?? {}).map((used) => used.maxOutputTokens);
    if (fillsOutputLimit(this.#outputTokens, ...limits))
      return { ...result, stop_reason: "max_tokens" };
    if (!this.#unnamedStop || result.stop_reason === undefined) return result;
    return { ...result, stop_reason: this.#unnamedStop === "whole" ? "end_turn" : null };
  }

  /** The text still held, and the whole answer. 2.1.243 reports only the last block, even if empty. */
  conclude({ result }: Result): { events: HarnessEvent[]; answer: string | undefined } {
    // A reply that was cut off, and that the model did not continue, is no answer.
    const isWhole = !this.#isCutOff;
    const events = this.#release();
    const whole = this.#said.join("\n\n");
    const isFuller = isWhole && typeof result === "string" && whole.endsWith(result);
    return { events, answer: isFuller ? whole : (result ?? undefined) };
  }

  /** All that is left when the harness has gone. */
  drain(): HarnessEvent[] {
    return messageEvents(this.#held + this.#arriving);
  }

  #release(): HarnessEvent[] {
    const text = this.#held;
    this.#held = "";
    this.#isCutOff = false;
    if (text) this.#said.push(text);
    return messageEvents(text);
  }

  /** Starts the answer anew: what was said so far is no part of it. */
  #startOver(): HarnessEvent[] {
    const events = this.#release();
    this.#said = [];
    return events;
  }

  #stop(reason: string | null | undefined): HarnessEvent[] {
    if (reason) this.#unnamedStop = undefined;
    this.#isCutOff ||= CUT_OFF.includes(reason ?? "");
    return this.#isCutOff ? [] : this.#release();
  }
}

function readTokens(counts: Counted["usage"]): Tokens {
  const { cache_read_input_tokens: cached, cache_creation_input_tokens: written } = counts ?? {};
  return joinInput(counts?.input_tokens, cached, written, counts?.output_tokens);
}

/** `modelUsage` is cumulative and counts subagents; `usage` is neither. */
function readModels({ modelUsage }: Result): ModelUsage[] {
  return Object.entries(modelUsage ?? {}).map(([name, used]) => {
    const { cacheReadInputTokens: cached, cacheCreationInputTokens: written, costBasis } = used;
    // Claude makes up a price for a model that it does not know. Older versions do not say when.
    const isPriced = costBasis
      ? costBasis !== "unknown"
      : OWN_MODELS.test(used.canonicalModel ?? name);
    return {
      model: withoutContextSuffix(name),
      ...joinInput(used.inputTokens, cached, written, used.outputTokens),
      cost: isPriced ? (used.costUSD ?? null) : null,
    };
  });
}

/** Claude states its totals only in a result, but caps and failed runs need them earlier. */
export class ClaudeUsage {
  /** Each subagent's tokens, by its messages on stdout. These lack most of its output, and may lack its last reply. */
  readonly byAgent = new Map<string, number>();
  readonly #ledger = new Ledger();
  /** The id of each agent's latest message. */
  readonly #latest = new Map<string | null, string>();

  /** A null `agent` is the main one. Without an `id`, the counts are of its latest message. */
  observe(agent: string | null, message: Counted): HarnessEvent[] {
    if (agent && message.id && message.id !== this.#latest.get(agent)) {
      const tokens = countTokens(readTokens(message.usage));
      this.byAgent.set(agent, (this.byAgent.get(agent) ?? 0) + tokens);
    }
    if (message.id) this.#latest.set(agent, message.id);
    return this.restate({ ...message, id: this.#latest.get(agent) });
  }

  /** Several records state the counts of one message, each as far as it knows them. */
  restate({ id, model, usage }: Counted): HarnessEvent[] {
    if (!id || !usage) return [];
    const [earlier] = this.#ledger.find(id);
    const tokens = restate(earlier ?? NO_TOKENS, readTokens(usage));
    if (earlier && countTokens(earlier) === countTokens(tokens)) return [];
    this.#ledger.update(id, [{ model: earlier?.model ?? model ?? null, ...tokens, cost: null }]);
    return [usageEvent(this.#ledger.byModel, false)];
  }

  conclude(result: Result): HarnessEvent {
    const [stated, seen] = [readModels(result), this.#ledger.byModel];
    const { total_cost_usd: cost = null } = result;
    const lastTurn = { model: seen[0]?.model ?? null, ...readTokens(result.usage), cost };
    const total = stated.length > 0 ? stated : [lastTurn];
    const isWhole = countTokens(addUp(total)) >= countTokens(addUp(seen));
    // Claude's totals are nonsense if a gateway sends its counts as strings.
    if (isWhole) this.#ledger.restart(total);
    return usageEvent(this.#ledger.byModel, isWhole && countTokens(addUp(total)) > 0);
  }
}
