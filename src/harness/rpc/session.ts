// The exchange that Prime and OMP share: ask for the state, check it, send the task, listen.

import type { ErrorCode } from "../../contract/error-table.ts";
import { problem } from "../../contract/errors.ts";
import type { Exchange } from "../../contract/exchange.ts";
import type { Problem } from "../../contract/result.ts";
import { askForPrice } from "../../contract/setting-kinds.ts";
import { general } from "../../contract/settings.ts";
import { fillsOutputLimit } from "../../contract/usage.ts";
import type { HarnessEvent, HarnessRecord, Step } from "../adapter.ts";
import { withoutV1 } from "../auth/profile.ts";
import { classifyEnd, endsInCall } from "../reading/failures.ts";
import { parseRecord, warningEvent } from "../reading/steps.ts";
import { type RpcSetup, THINKING_LEVEL } from "./adapter.ts";
import { classifyError, classifyReply, trimError } from "./failure.ts";
import * as records from "./records.ts";
import { ReplyTracker } from "./reply-tracker.ts";

const STATE_ID = "prose.state";
const PROMPT_ID = "prose.prompt";

/** The longest reply that Prime asks for, and that OMP does over OpenAI's protocols. */
const OWN_OUTPUT_LIMITS_TOKENS = [32_000, 64_000];

/** UI requests that only display something. Every other one waits for a person. */
const DISPLAY_METHODS = ["setWidget", "notify", "setStatus", "setTitle", "set_editor_text"];

/** Asks for the state, whose answer leads to the task. */
export const GET_STATE = sendCommand({ id: STATE_ID, type: "get_state" });

export function sendCommand(fields: object): Step {
  return { kind: "stdin.write", text: `${JSON.stringify(fields)}\n` };
}

export function failRun(
  reason: string,
  code: ErrorCode = "HARNESS_FAILED",
  action?: string,
): Step[] {
  return [{ kind: "run.failed", failure: problem(code, { reason, action }) }];
}

/** Both harnesses begin anew, and say nothing, if they cannot read the file to resume. */
function checkHistory({ messageCount }: records.State, { history }: RpcSetup): Step[] | undefined {
  if (Boolean(messageCount) === Boolean(history?.file)) return undefined;
  if (messageCount)
    return failRun("The harness's state has an unexpected messageCount.", "PROTOCOL_MALFORMED");
  return failRun(
    "The harness could not read the conversation that it was to continue, so it was sent no task.",
  );
}

/** Checks the model and URL that the harness chose: it matches loosely, and falls back silently. */
function checkSelection(
  { model: selected }: records.State,
  { model, route }: RpcSetup,
): Step[] | undefined {
  const name = `${selected.provider}/${selected.id}`;
  if (name !== model.name && name !== model.name.replace(THINKING_LEVEL, "")) {
    const reason = `The harness selected ${name}, not ${model.name}, so it was sent no task.`;
    return failRun(
      reason,
      "HARNESS_FAILED",
      `Name the model in full; --model ${name} accepts that one.`,
    );
  }
  const [used, wanted] = [selected.baseUrl, route.providerUrl];
  if (!used || !wanted || withoutV1(used) === withoutV1(wanted)) return undefined;
  return failRun(`The harness would call ${used}, not ${wanted}, so it was sent no task.`);
}

function hasPrices({ model: { cost } }: records.State): boolean {
  return Boolean(cost?.input || cost?.output);
}

function checkPrices(state: records.State, { config, keepsCaps }: RpcSetup): Step[] | undefined {
  if (!keepsCaps.includes("cost") || hasPrices(state)) return undefined;
  const { provider, id } = state.model;
  const reason = `The harness knows no prices for ${provider}/${id}, so --max-cost could never stop it.`;
  const action = config.payer.profile.provider ? askForPrice(id) : "Use --max-tokens instead.";
  return [
    {
      kind: "run.failed",
      failure: config.settings.reject(general.maxCost, reason, action).problem,
    },
  ];
}

export abstract class RpcSession {
  protected readonly replies = new ReplyTracker();
  /** The harness's answer to `get_state`. Set once it is checked and the task is sent. */
  protected state: records.State | undefined;
  /** What the meter saw wrong with the latest reply to any request. */
  #latestFault: Problem | undefined;
  /** The same when the agent last replied, since a compaction or a subagent may ask after that. */
  #heard: { timestamp: unknown; fault: Problem | undefined } | undefined;

  constructor(protected readonly setup: RpcSetup) {}

  /** The fault of a reply that the harness takes to be sound. */
  protected abstract findHiddenFault(reply: records.AssistantMessage): Problem | undefined;

  /** The steps to take in place of sending the task, if it must not go yet. */
  protected holdTask?(state: records.State): Step[] | undefined;

  /** Whether the record is a message in progress, which may be cut anywhere and is repeated later. */
  isPartial({ type }: HarnessRecord): boolean {
    return type === "message_start" || (typeof type === "string" && type.endsWith("_update"));
  }

  /** Unknown records are ignored, and so is `agent_end`, which each harness means differently. */
  read(record: HarnessRecord): Step[] {
    const { replies } = this;
    switch (record.type) {
      case "response":
        return parseRecord(records.response, record, (response) => this.#readResponse(response));
      case "agent_start":
        if (this.state) return [{ kind: "agent.started" }];
        return failRun("The agent started before it was sent a task.", "PROTOCOL_MALFORMED");
      case "message_end":
        return this.#readMessageEnd(record);
      case "tool_execution_start":
        return parseRecord(records.toolStart, record, (start) => replies.startTool(start));
      case "tool_execution_end":
        return parseRecord(records.toolEnd, record, (end) => replies.endTool(end));
      case "compaction_start":
      case "auto_compaction_start":
        return replies.doubtUsage();
      case "auto_retry_start":
        return parseRecord(records.retry, record, ({ errorMessage }) => [
          warningEvent("HARNESS_RETRY", trimError(errorMessage)),
        ]);
      case "extension_ui_request":
        return parseRecord(records.uiRequest, record, ({ method, title }) => {
          if (DISPLAY_METHODS.includes(method)) return [];
          return failRun(
            `The harness waits for a person (${title ?? method}), and nobody is there.`,
          );
        });
      default:
        return [];
    }
  }

  /** Both harnesses tell of errors and tool calls themselves, and need no stop reason in a whole reply. */
  readExchange(exchange: Exchange): Step[] {
    if (exchange.kind !== "answered") return [];
    const isSound = endsInCall(exchange) || (exchange.isComplete && !exchange.stopReason);
    this.#latestFault = isSound ? undefined : classifyEnd(exchange);
    return [];
  }

  /** The verdict, if the agent were to do nothing more. `otherwise` applies to a sound last reply. */
  protected judgeEnd(otherwise?: Problem): HarnessEvent {
    const { lastReply: reply, answer } = this.replies;
    const fault =
      reply && (this.#findCut(reply) ?? classifyReply(reply) ?? this.#findMetered(reply));
    return { kind: "agent.ended", failure: fault ?? otherwise, answer };
  }

  /** Prime may have dropped the record of its last reply. */
  #findMetered({ timestamp }: records.AssistantMessage): Problem | undefined {
    const heard = this.#heard;
    return heard && heard.timestamp === timestamp ? heard.fault : this.#latestFault;
  }

  #findCut(reply: records.AssistantMessage): Problem | undefined {
    const limits = [this.state?.model.maxTokens, ...OWN_OUTPUT_LIMITS_TOKENS];
    const isCut = fillsOutputLimit(reply.usage?.output, ...limits) || reply.stopReason === "length";
    const cut = isCut ? classifyReply({ ...reply, stopReason: "length" }) : undefined;
    return this.findHiddenFault(reply) ?? cut;
  }

  #readResponse({ id, command: name, success, error, data }: records.Response): Step[] {
    // A command that the harness cannot parse is refused without an id.
    if (id && id !== STATE_ID && id !== PROMPT_ID) return [];
    if (success) return id === STATE_ID && !this.state ? this.#sendTask(data) : [];
    return [
      { kind: "run.failed", failure: classifyError(error ?? `The harness refused ${name}.`) },
    ];
  }

  #sendTask(data: unknown): Step[] {
    const { setup } = this;
    const { data: state, error } = records.state.safeParse(data);
    if (!state) {
      const field = error.issues[0]?.path.join(".") || "form";
      return failRun(`The harness's state has an unexpected ${field}.`, "PROTOCOL_MALFORMED");
    }
    const instead =
      checkHistory(state, setup) ??
      checkSelection(state, setup) ??
      checkPrices(state, setup) ??
      this.holdTask?.(state);
    if (instead) return instead;
    this.state = state;
    this.replies.model = `${state.model.provider}/${state.model.id}`;
    this.replies.priced = hasPrices(state);
    if (setup.input === "") return [{ kind: "agent.ended" }, { kind: "stdin.close" }];
    return [sendCommand({ id: PROMPT_ID, type: "prompt", message: setup.input })];
  }

  #readMessageEnd(record: HarnessRecord): Step[] {
    const role = records.withRole.safeParse(record).data?.message.role;
    if (role !== "assistant" && role !== "toolResult") return [];
    return parseRecord(records.withMessage, record, ({ message }) => [
      ...this.replies.readLive(message),
      ...(message.role === "assistant" ? this.#judgeReply(message) : []),
    ]);
  }

  #judgeReply(reply: records.AssistantMessage): Step[] {
    this.#heard = { timestamp: reply.timestamp, fault: this.#latestFault };
    const fault = this.#findCut(reply);
    const failure = fault ?? classifyReply(reply);
    // A retry may refresh a login, but cannot mend a key.
    const isKey = this.setup.config.payer.profile.kind === "key";
    if (failure && isKey && failure.details?.httpStatus === 401)
      return [{ kind: "run.failed", failure }];
    // Both harnesses bound their retries after an error, and each of many subagents may wake Prime for an answer.
    return failure && reply.stopReason !== "error" ? [{ kind: "reply.ended", fault }] : [];
  }
}
