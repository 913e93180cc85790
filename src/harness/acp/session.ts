// One turn over the Agent Client Protocol: the handshake, one prompt, and its end.

import { problem } from "../../contract/errors.ts";
import type { Exchange, ReplyEnd } from "../../contract/exchange.ts";
import type { Problem } from "../../contract/result.ts";
import { runner } from "../../contract/runner.ts";
import type { HarnessEvent, HarnessRecord, LaunchRequest, Session, Step } from "../adapter.ts";
import {
  classifyEnd,
  classifyProviderFailure,
  endsInCall,
  toFailure,
} from "../reading/failures.ts";
import { modelEvents, parseRecord, warningEvent } from "../reading/steps.ts";
import { findRefusal, type Permissions, type RefusedCall } from "./permissions.ts";
import * as records from "./records.ts";
import { type CallReader, summarizeCall, Transcript } from "./transcript.ts";

const METHOD_NOT_FOUND = { code: -32601, message: "Method not found" };
const NO_ADD_ON =
  "It did not load the code through which prose decides on its calls. A wrapper may turn plugins off, or TMPDIR may have a ? in it.";
/** The agent's own reader gets our answers to the add-on too, and complains. */
const ADD_ON_NOISE = /^Got response to unknown request prose\./;
const CLOSE: Step = { kind: "stdin.close" };

/** Why a turn ended, if not with `end_turn`. */
const STOP_REASONS = new Map([
  ["max_tokens", "The conversation no longer fits the model's context window."],
  ["max_turn_requests", "The harness stopped the agent, which it took to be in a loop."],
  ["refusal", "The model refused, or a content filter stopped it."],
]);

export interface AcpSetup extends Pick<LaunchRequest, "input" | "mcpEndpoints">, CallReader {
  permissions: Permissions;
  /** The model that requests should name, if the user chose one. */
  model: string | undefined;
  /** The conversation to continue. */
  resumedId: string | undefined;
  /** The lines of stderr that tell a user nothing. */
  noise?: RegExp;
}

function send(message: object): Step {
  return { kind: "stdin.write", text: `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n` };
}

/** We send each method once, so its name serves as the id. */
function request(method: string, params: object): Step {
  return send({ id: method, method, params });
}

function failHandshake(code: "HARNESS_FAILED" | "PROTOCOL_MALFORMED", words: string): Step[] {
  const reason = `The harness was sent no task. ${words}`;
  return [{ kind: "run.failed", failure: problem(code, { reason }) }];
}

export class AcpSession implements Session {
  readonly #transcript: Transcript;
  /** What is wrong with the model's latest reply, if the turn should end with it. */
  #failure: Problem | undefined;
  /** The latest reply failed, and no request has followed it. */
  #awaitsRetry = false;
  #model: { asked: string; answered: string } | undefined;
  /** Set once the prompt is sent. The updates before it replay an earlier turn. */
  #sessionId: string | undefined;
  #hasAddOn = false;
  #aborted = false;

  constructor(private readonly setup: AcpSetup) {
    this.#transcript = new Transcript(setup);
  }

  open(): Step[] {
    const clientInfo = { name: "prose", version: runner.version };
    const protocolVersion = records.PROTOCOL_VERSION;
    return [request("initialize", { protocolVersion, clientCapabilities: {}, clientInfo })];
  }

  read(record: HarnessRecord): Step[] {
    const { id, method, error } = records.message.safeParse(record).data ?? {};
    this.#hasAddOn ||= method === records.READY_METHOD;
    if (method === "session/update") return this.#readUpdate(record);
    if (id === undefined || id === null || this.#aborted) return [];
    if (method === "session/request_permission") return this.#answer(id, record);
    if (method) return [send({ id, error: METHOD_NOT_FOUND })];
    if (id === "session/prompt") return this.#end(this.#findFailure(record, error));
    if (error) return failHandshake("HARNESS_FAILED", `${id} failed: ${error}`);
    if (id === "initialize") return this.#openSession(record);
    return String(id).startsWith("session/") ? this.#prompt(record) : [];
  }

  /** A chunk may hold half a secret, and a running command's output is sent again at its end. */
  isPartial(record: HarnessRecord): boolean {
    const update = records.anyUpdate.safeParse(record).data?.params.update;
    if (update?.sessionUpdate !== "tool_call_update")
      return /_chunk$/.test(update?.sessionUpdate ?? "");
    return update.status === "in_progress" && update.content !== undefined;
  }

  /** Both agents report a reply that was cut, filtered or broken off as a normal end, and retry in silence. */
  readExchange(exchange: Exchange): Step[] {
    if (this.#aborted) return [];
    if (exchange.kind !== "asked") return this.#readReplyEnd(exchange);
    if (!this.#awaitsRetry) return [];
    this.#awaitsRetry = false;
    // The new reply begins anew, and OpenCode does not show where the failed one ended.
    this.#transcript.dropMessage();
    // After a final failure of a subagent, the next request is the main agent's.
    const reason = this.#failure?.retryable && this.#failure.details?.reason;
    return reason ? [warningEvent("HARNESS_RETRY", String(reason))] : [];
  }

  readStderr(line: string): { quiet: boolean; events: HarnessEvent[] } {
    return { quiet: ADD_ON_NOISE.test(line) || this.setup.noise?.test(line) === true, events: [] };
  }

  abort(): Step[] {
    this.#aborted = true;
    const sessionId = this.#sessionId;
    return sessionId ? [send({ method: "session/cancel", params: { sessionId } }), CLOSE] : [CLOSE];
  }

  #readReplyEnd(end: ReplyEnd): HarnessEvent[] {
    const failure = classifyEnd(end);
    this.#failure = failure;
    if (end.kind === "answered") this.#model = end.model;
    const fault = endsInCall(end) ? undefined : failure;
    this.#awaitsRetry = fault !== undefined;
    // The harness bounds these retries itself, and several subagents may be waiting at once.
    const isOutage = failure?.retryable && failure.details?.httpStatus;
    return isOutage ? [] : [{ kind: "reply.ended", fault }];
  }

  #readUpdate(record: HarnessRecord): Step[] {
    const update = records.anyUpdate.safeParse(record).data?.params.update;
    return update && this.#sessionId ? this.#transcript.read(update) : [];
  }

  #openSession(record: HarnessRecord): Step[] {
    const agent = records.initialized.safeParse(record).data?.result;
    if (agent?.protocolVersion !== records.PROTOCOL_VERSION)
      return failHandshake(
        "PROTOCOL_MALFORMED",
        `It does not speak version ${records.PROTOCOL_VERSION} of the Agent Client Protocol.`,
      );
    const { permissions, mcpEndpoints, resumedId: sessionId } = this.setup;
    const mcpServers = mcpEndpoints.map(({ name, url, token }) => {
      const headers = [{ name: "Authorization", value: `Bearer ${token}` }];
      return { type: "http", name, url, headers };
    });
    const params = { cwd: permissions.cwd, mcpServers };
    if (!sessionId) return [request("session/new", params)];
    const canResume = agent.agentCapabilities?.sessionCapabilities?.resume;
    return [request(canResume ? "session/resume" : "session/load", { ...params, sessionId })];
  }

  #prompt(record: HarnessRecord): Step[] {
    if (this.#sessionId) return [];
    const sessionId =
      this.setup.resumedId ?? records.opened.safeParse(record).data?.result.sessionId;
    if (!sessionId) return failHandshake("PROTOCOL_MALFORMED", "Its new session has no id.");
    if (!this.#hasAddOn) return failHandshake("HARNESS_FAILED", NO_ADD_ON);
    this.#sessionId = sessionId;
    const prompt = [{ type: "text", text: this.setup.input }];
    return [request("session/prompt", { sessionId, prompt })];
  }

  #answer(id: string | number, record: HarnessRecord): Step[] {
    let optionId: string | undefined;
    const typed = { ...record, type: record.method };
    const events = parseRecord(records.permissionRequest, typed, ({ params }) => {
      const refusal = findRefusal(params.toolCall, this.setup.permissions);
      const wanted = refusal ? "reject_once" : "allow_once";
      optionId = params.options.find(({ kind }) => kind === wanted)?.optionId;
      const started = this.#transcript.readQuestion(params.toolCall);
      return refusal ? [...started, this.#deny(params.toolCall, refusal)] : started;
    });
    const outcome = optionId ? { outcome: "selected", optionId } : { outcome: "cancelled" };
    return [...events, send({ id, result: { outcome } })];
  }

  #deny(call: records.AcpCall, { remedy, path }: RefusedCall): HarnessEvent {
    const tool = this.#transcript.nameTool(call);
    const message = `The agent's access does not allow this: ${path ?? summarizeCall(call)}`;
    return { kind: "permission.denied", tool, message, remedy: `${remedy}.` };
  }

  /** At the end of a turn, the latest reply is the main agent's. */
  #end(failure: Problem | undefined): Step[] {
    const { asked, answered } = this.#model ?? {};
    const { model: chosen } = this.setup;
    const events = [...this.#transcript.endMessage(), ...modelEvents(answered)];
    if (asked && chosen && asked !== chosen)
      events.push(
        warningEvent("MODEL_CHANGED", `The harness used ${asked} in place of ${chosen}.`),
      );
    return [...events, { kind: "agent.ended", failure }, CLOSE];
  }

  #findFailure(record: HarnessRecord, error: string | null | undefined): Problem | undefined {
    if (error) return this.#failure ?? classifyProviderFailure(undefined, error);
    const stopReason = records.prompted.safeParse(record).data?.result.stopReason;
    if (stopReason === "end_turn") return this.#failure;
    const known = STOP_REASONS.get(stopReason ?? "");
    const reason = known ?? `The harness ended its turn with ${stopReason ?? "no stop reason"}.`;
    return toFailure("final", { reason, stopReason });
  }
}
