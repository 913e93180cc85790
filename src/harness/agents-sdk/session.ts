// Turns the records of prose-agents-sdk into events, and its last one into a verdict.
// Fields that the earlier runner's version lacks are optional.

import * as z from "zod/mini";
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { addUp, countTokens, Ledger } from "../../contract/usage.ts";
import type { HarnessRecord, Session, Step } from "../adapter.ts";
import { type BadEnding, sortProviderFailure, toFailure } from "../reading/failures.ts";
import { amount, httpStatus, tokenCount } from "../reading/numbers.ts";
import {
  messageEvents,
  modelEvents,
  parseRecord,
  summarize,
  ToolCalls,
  usageEvent,
  warningEvent,
} from "../reading/steps.ts";

const tokenTotals = z.object({
  input_tokens: tokenCount,
  output_tokens: tokenCount,
  cached_tokens: tokenCount,
});

/** The usage so far, which every record carries. */
const observation = z.object({
  usageObservation: z.object({ observedTokenTotals: tokenTotals }),
});

const callRecord = z.object({
  name: z.string(),
  call_id: z.optional(z.string()),
  arguments: z.optional(z.unknown()),
  usageObservation: z.optional(z.object({ completedResponseCount: z.optional(amount) })),
  /** What the model said as it made the call. */
  text: z._default(z.string(), ""),
});

const toolOutcome = z.object({
  exit_code: z.nullish(z.number()),
  error: z.optional(z.unknown()),
  stdout: z.optional(z.unknown()),
  stderr: z.optional(z.unknown()),
  output: z.optional(z.unknown()),
});

const commandFault = z.object({
  error: z.string(),
  timed_out: z.optional(z.boolean()),
  not_started: z.optional(z.boolean()),
});

const identity = z.object({ modelIdentity: z.object({ observed: z.array(z.string()) }) });

const retryRecord = z.object({ attempt: amount, delay_seconds: amount, message: z.string() });

const finalRecord = z.object({
  output: z.string(),
  /** What the last reply said that is no answer. */
  text: z._default(z.string(), ""),
  stopped_commands: z._default(z.array(z.string()), []),
  usage: z.catch(z.optional(tokenTotals), undefined),
});

const errorRecord = z.object({
  error_type: z.string(),
  message: z.optional(z.string()),
  setup_reason: z.optional(z.string()),
  http_status: httpStatus,
  stop_reason: z.optional(z.string()),
  retryable: z.optional(z.boolean()),
  elapsed_seconds: amount,
  limits: z.optional(z.record(z.string(), amount)),
});

type CallRecord = z.infer<typeof callRecord>;
type ErrorRecord = z.infer<typeof errorRecord>;

const KINDS = new Map([
  ["MaxTurnsExceeded", "max-turns"],
  ["TimeoutError", "timeout"],
  ["SetupError", "setup"],
]);

/** Next steps that are better than the error table's, by failure kind or setup reason. */
const ACTIONS = new Map([
  ["max-turns", "Raise --native-max-turns, or give the agent less to do."],
  ["timeout", "Raise --native-timeout, or give only --timeout, which it then follows."],
  ["max_output_tokens", "Raise --native-max-output-tokens, or ask for less in one reply."],
  ["model-unavailable", "Check --model, and that the provider serves OpenAI's Responses API."],
]);

/** Only a provider's error is sorted by its words: a refusal, or a path of ours, may hold any. */
function sortFailure(record: ErrorRecord, reason: string): BadEnding {
  const { error_type, setup_reason, http_status, stop_reason, retryable } = record;
  if (stop_reason) return retryable ? "unfinished" : "final";
  const isProviders = http_status || error_type === "ExecutionError";
  const sorted = isProviders ? sortProviderFailure(http_status, reason) : undefined;
  if (sorted) return sorted;
  if (setup_reason === "credential-or-permission") return "needs-credential";
  return retryable ? "retryable" : "final";
}

function classifyFailure(record: ErrorRecord, hasRunDeadline: boolean): Problem {
  const { error_type, message = error_type, setup_reason: setupReason } = record;
  const reason = hasRunDeadline ? message.replace("--native-timeout", "--timeout") : message;
  // The run's own timer nearly always fires first.
  if (hasRunDeadline && error_type === "TimeoutError") return problem("RUN_TIMEOUT", { reason });
  const elapsedSeconds = record.elapsed_seconds;
  const kind = KINDS.get(error_type) ?? "execution";
  return toFailure(sortFailure(record, reason), {
    reason,
    httpStatus: record.http_status,
    stopReason: record.stop_reason,
    action: ACTIONS.get(setupReason ?? record.stop_reason ?? kind),
    nativeFailure: { kind, setupReason, elapsedSeconds, limits: record.limits },
  });
}

function warnOfCommand(result: unknown): Step[] {
  const fault = commandFault.safeParse(result).data;
  if (fault?.timed_out) return [warningEvent("COMMAND_TIMED_OUT", fault.error)];
  return fault?.not_started ? [warningEvent("COMMAND_LOST", fault.error)] : [];
}

/** `models` are all that have answered. */
function readFinal(
  { text, output, stopped_commands }: z.infer<typeof finalRecord>,
  models: string[],
): Step[] {
  const changed = `The provider answered with ${models.join(", then ")}.`;
  return [
    ...(models.length > 1 ? [warningEvent("MODEL_CHANGED", changed)] : []),
    ...[text, output].flatMap(messageEvents),
    ...stopped_commands.map((command) =>
      warningEvent("TASK_STOPPED", `The run ended, and stopped what this command left: ${command}`),
    ),
    { kind: "agent.ended", answer: output },
  ];
}

export class AgentsSdkSession implements Session {
  readonly #tools = new ToolCalls();
  /** Unfinished calls, innermost last: a delegate's calls run inside the call that started it. */
  readonly #open: { id: string; call: CallRecord }[] = [];
  /** The delegates that have not answered, which run in this order, each with the reply that asked for it. */
  #delegates: { id: string; reply: number }[] = [];
  /** The number of the latest reply that made a call. */
  #reply = 0;
  #calls = 0;
  /** The models that have answered so far. */
  #models: string[] = [];
  readonly #ledger = new Ledger();

  /** `hasRunDeadline`: the agent's deadline is what was left of the run's --timeout. */
  constructor(private readonly hasRunDeadline: boolean) {}

  open(): Step[] {
    return [{ kind: "stdin.close" }];
  }

  read(record: HarnessRecord): Step[] {
    const observed = observation.safeParse(record).data?.usageObservation;
    this.#models = identity.safeParse(record).data?.modelIdentity.observed ?? [];
    return [
      ...modelEvents(this.#models.at(-1)),
      ...this.#reportUsage(observed?.observedTokenTotals),
      ...this.#readByType(record),
    ];
  }

  #readByType(record: HarnessRecord): Step[] {
    switch (record.type) {
      case "tool_call":
        return parseRecord(callRecord, record, (call) => this.#startCall(call, summarize(record)));
      case "tool_result":
        return parseRecord(callRecord, record, (call) => [
          ...this.#endCall(call, record.result),
          ...warnOfCommand(record.result),
        ]);
      case "retry":
        return parseRecord(retryRecord, record, ({ attempt, delay_seconds, message: cause }) => {
          const words = `prose-agents-sdk is retrying in ${delay_seconds} s (attempt ${attempt}): ${cause}`;
          return [warningEvent("HARNESS_RETRY", words)];
        });
      case "final":
        return parseRecord(finalRecord, record, (final) => [
          ...this.#reportUsage(final.usage),
          ...readFinal(final, this.#models),
        ]);
      case "error":
        return parseRecord(errorRecord, record, (error) => [
          { kind: "agent.ended", failure: classifyFailure(error, this.hasRunDeadline) },
        ]);
      default:
        return [];
    }
  }

  #reportUsage(tokens: z.infer<typeof tokenTotals> | undefined): Step[] {
    if (!tokens) return [];
    const before = addUp(this.#ledger.byModel);
    const added = {
      model: this.#models.at(-1) ?? null,
      inputTokens: Math.max(0, tokens.input_tokens - before.inputTokens),
      cachedInputTokens: Math.max(0, tokens.cached_tokens - before.cachedInputTokens),
      cacheWriteTokens: 0,
      outputTokens: Math.max(0, tokens.output_tokens - before.outputTokens),
      cost: null,
    };
    if (countTokens(added) === 0) return [];
    this.#ledger.add(added);
    return [usageEvent(this.#ledger.byModel, true)];
  }

  /** We make up the call's id: the record may have none, and a model server's ids may repeat. */
  #startCall(call: CallRecord, summary: string): Step[] {
    const id = `call-${++this.#calls}`;
    this.#open.push({ id, call });
    const reply = call.usageObservation?.completedResponseCount ?? this.#reply;
    // A reply that made no call was a delegate's answer.
    this.#delegates.splice(0, reply - this.#reply - 1);
    this.#reply = reply;
    const parent = this.#delegates.find((delegate) => delegate.reply < reply)?.id;
    if (call.name === "delegate" && !parent) this.#delegates.push({ id, reply });
    const input = call.arguments ?? (summary || id);
    return [
      ...messageEvents(call.text),
      ...this.#tools.start({ id, tool: call.name, summary, input, parent }),
    ];
  }

  #endCall({ name, call_id }: CallRecord, result: unknown): Step[] {
    const index = this.#open.findLastIndex(
      ({ call }) => call.name === name && call.call_id === call_id,
    );
    const [open] = index < 0 ? [] : this.#open.splice(index, 1);
    this.#delegates = this.#delegates.filter(({ id }) => id !== open?.id);
    const { exit_code, error, stdout, stderr, output } = toolOutcome.safeParse(result).data ?? {};
    const texts = [stdout, stderr, output, error].filter(
      (text) => text && typeof text === "string",
    );
    return open ? this.#tools.complete(open.id, Boolean(exit_code || error), texts.join("\n")) : [];
  }
}
