import type { HarnessRecord, Session, Step } from "../adapter.ts";
import { message, reading, summarize, ToolCalls, usage, warning } from "../steps.ts";
import { failureOf } from "./failure.ts";
import * as records from "./records.ts";

function warnOfRetry({ attempt, delay_seconds, message: cause }: records.Retry): Step[] {
  const words = `prose-agents-sdk is retrying in ${delay_seconds} s (attempt ${attempt}): ${cause}`;
  return [warning("HARNESS_RETRY", words)];
}

function warnIfKilled(result: unknown): Step[] {
  const killed = records.killedCommand.safeParse(result).data;
  return killed ? [warning("COMMAND_TIMED_OUT", killed.error)] : [];
}

export class AgentsSdkSession implements Session {
  readonly #tools = new ToolCalls();
  /** Innermost last: calls run one at a time, but a delegate's own lie inside its call. */
  readonly #open: { id: string; call: records.ToolCall }[] = [];
  #calls = 0;
  #reportedTokens = 0;

  open(): Step[] {
    return [{ kind: "stdin.close" }];
  }

  read(record: HarnessRecord): Step[] {
    const observed = records.observation.safeParse(record).data?.usageObservation;
    return [...this.#usage(observed?.observedTokenTotals), ...this.#stepsOf(record)];
  }

  #stepsOf(record: HarnessRecord): Step[] {
    switch (record.type) {
      case "tool_call":
        return reading(records.toolCall, record, (call) => this.#started(call, summarize(record)));
      case "tool_result":
        return reading(records.toolCall, record, (call) => [
          ...this.#completed(call, record.result),
          ...warnIfKilled(record.result),
        ]);
      case "retry":
        return reading(records.retry, record, warnOfRetry);
      case "final":
        return reading(records.final, record, (final) => [
          ...this.#usage(final.usage),
          ...message(final.output),
          { kind: "turn.ended" },
        ]);
      case "error":
        return reading(records.error, record, (error) => [
          { kind: "turn.ended", failure: failureOf(error) },
        ]);
      default:
        return [];
    }
  }

  #usage(tokens: records.Tokens | undefined): Step[] {
    if (!tokens) return [];
    const { input_tokens: inputTokens, output_tokens: outputTokens } = tokens;
    const totalTokens = inputTokens + outputTokens;
    if (totalTokens <= this.#reportedTokens) return [];
    this.#reportedTokens = totalTokens;
    const cachedInputTokens = tokens.cached_tokens;
    return [usage({ inputTokens, outputTokens, cachedInputTokens, totalTokens }, null)];
  }

  /** The ids are ours: the recorded protocol has none, and a model server's may repeat. */
  #started(call: records.ToolCall, summary: string): Step[] {
    const id = `call-${++this.#calls}`;
    this.#open.push({ id, call });
    return [...message(call.text), ...this.#tools.start(id, call.name, summary)];
  }

  #completed({ name, call_id }: records.ToolCall, result: unknown): Step[] {
    const index = this.#open.findLastIndex(
      ({ call }) => call.name === name && call.call_id === call_id,
    );
    const [open] = index < 0 ? [] : this.#open.splice(index, 1);
    const outcome = records.toolOutcome.safeParse(result).data;
    return open ? this.#tools.complete(open.id, Boolean(outcome?.exit_code || outcome?.error)) : [];
  }
}
