// Puts the main agent's text together. When a reply is cut off, Claude asks the model for the rest,
// and gives only that last piece as its result. So a text is held until it is known to be whole.
import type { HarnessEvent } from "../adapter.ts";
import { messageEvents } from "../reading/steps.ts";
import type { Block, Message, StreamEvent } from "./records.ts";

const CUT_OFF = ["max_tokens", "model_context_window_exceeded"];
/** How Claude asks for the rest of a reply whose stream broke. */
const RESUME = /cut off mid-stream\. Resume directly/;

export class ReplyText {
  /** The latest reply has begun, and no stop reason has come. */
  isOpen = false;
  #held = "";
  /** The next text goes on from the held one. */
  #isCutOff = false;
  /** Text that has streamed in, but has not yet come as a whole block. */
  #arriving = "";
  #streamedId: string | undefined;
  #released = "";

  readStream({ type, message, delta, content_block: block }: StreamEvent["event"]): HarnessEvent[] {
    this.#arriving += delta?.text ?? "";
    if (type === "message_delta") return this.#stop(delta?.stop_reason);
    if (block?.type === "tool_use") return this.release();
    if (message) {
      this.isOpen = true;
      this.#streamedId = message.id;
      this.#arriving = "";
    }
    // Blocks of text that follow each other are one text, as around a citation.
    const isBreak = message || (block && block.type !== "text");
    return isBreak && !this.#isCutOff ? this.release() : [];
  }

  readBlock({ type, text }: Block, { id, stop_reason }: Message["message"]): HarnessEvent[] {
    if (stop_reason) this.isOpen = false;
    if (type !== "text") return type === "tool_use" ? this.release() : [];
    const isStreamed = id && id === this.#streamedId;
    const earlier = isStreamed || this.#isCutOff ? [] : this.release();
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

  release(): HarnessEvent[] {
    const text = this.#held;
    this.#held = "";
    this.#isCutOff = false;
    this.#released = text || this.#released;
    return messageEvents(text);
  }

  /** The whole of the answer whose last piece is `result`. Call it after `release`. */
  complete(result: string | null | undefined): string | undefined {
    if (!result?.trim()) return result ?? undefined;
    return this.#released.endsWith(result) ? this.#released : result;
  }

  /** All that is left when the harness has gone. */
  drain(): HarnessEvent[] {
    return messageEvents(this.#held + this.#arriving);
  }

  #stop(reason: string | null | undefined): HarnessEvent[] {
    if (reason) this.isOpen = false;
    this.#isCutOff ||= CUT_OFF.includes(reason ?? "");
    return this.#isCutOff ? [] : this.release();
  }
}
