// One turn of OMP: what its records mean beyond the exchange that it shares with Prime.
import * as z from "zod/mini";
import type { VendorSchema } from "../../contract/attachments.ts";
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type {
  HarnessRecord,
  McpEndpoint,
  Session,
  SessionEnd,
  Step,
  TurnEnding,
} from "../adapter.ts";
import { classifyStop } from "../reading/failures.ts";
import { ANSWER_TOOL, messageEvents, parseRecord, warningEvent } from "../reading/steps.ts";
import { callsTool } from "../rpc/failure.ts";
import type { AssistantMessage, State } from "../rpc/records.ts";
import { withMessage } from "../rpc/records.ts";
import { failRun, GET_STATE, RpcSession, sendCommand } from "../rpc/session.ts";
import { isSubagentPartial, SUBSCRIBE, Subagents } from "./subagents.ts";

const ENDED_STATES = ["stopping", "exited", "failed"];

/** A process that OMP keeps in the background. OMP 19's daemon calls its name a key. */
const snapshot = z.union([
  z.object({ name: z.string(), state: z.string() }),
  z.object({ key: z.string(), state: z.string() }),
]);

const snapshots = z.object({
  daemon: z.optional(snapshot),
  daemons: z.optional(z.array(snapshot)),
  service: z.optional(snapshot),
});

/** Results and notices tell of those processes: `hub`'s in OMP 18, `bash`'s and `proc://`'s in OMP 19. */
const withSnapshots = z.object({
  message: z.object({ details: z.extend(snapshots, { proc: z.optional(snapshots) }) }),
});

/** One of these among OMP's tools shows that our options or the overlay had no effect. */
const UNWANTED_TOOL = /^(lsp$|mcp_)/;

/** The seconds to wait for the MCP servers' tools. Those servers are running already, so OMP needs far fewer. */
const MAX_SERVER_SILENCES = 30;

/** What OMP puts in place of the rest of a text, in a record that would pass 1 MiB. */
const ELISION = /\[\d+ chars elided for RPC frame\]$/;

/** What watcher.mjs tells from inside OMP: a request's error, or a stop reason that OMP hides. */
const watcherStatus = z.object({
  statusKey: z.enum(["prose.retry", "prose.stop"]),
  statusText: z.string(),
});

export type StatusKey = z.infer<typeof watcherStatus>["statusKey"];

const answerCall = z.object({ id: z.string(), arguments: z.unknown() });

const PAUSED = problem("HARNESS_FAILED", {
  reason: "unsupported_nonterminal_settlement",
  action:
    "OMP paused without finishing, and did not go on. Run it again, or give the agent less to do at once.",
});

const SHORTENED = warningEvent(
  "MESSAGE_SHORTENED",
  "OMP passed on only the start of a reply of over 1 MiB.",
);

function checkTools({ dumpTools }: State, hasServers: boolean): Step[] | undefined {
  const names = dumpTools?.map(({ name }) => name) ?? [];
  if (names.length === 0) return failRun("OMP lists no tools.", "PROTOCOL_MALFORMED");
  if (new Set(names).size < names.length)
    return failRun("OMP lists a tool twice.", "PROTOCOL_MALFORMED");
  const unwanted = names.filter(
    (name) => UNWANTED_TOOL.test(name) && !(hasServers && name.startsWith("mcp__")),
  );
  if (unwanted.length === 0) return undefined;
  return failRun(
    `OMP loaded tools that prose turns off (${unwanted.join(", ")}), so it was sent no task.`,
  );
}

/** How the names of a server's tools begin. OMP 18 keeps only letters and `_`, and OMP 19 digits too. */
export function toPrefix({ name }: McpEndpoint, word = /[a-z]+/g): string {
  const words = name.toLowerCase().match(word) ?? ["server"];
  return `mcp__${words.join("_")}_`;
}

/** The servers whose tools OMP has yet to offer. It lists them in its prompt, and not among its tools. */
function listAwaited(
  endpoints: readonly McpEndpoint[],
  { systemPrompt, dumpTools }: State,
): string[] {
  const offered = endpoints.length > 0 ? JSON.stringify([systemPrompt, dumpTools]) : "";
  const isOffered = (one: McpEndpoint): boolean =>
    offered.includes(toPrefix(one)) || offered.includes(toPrefix(one, /[a-z\d]+/g));
  return endpoints.flatMap((one) => (one.tools.length > 0 && !isOffered(one) ? one.name : []));
}

/** OMP's way to a structured answer is a tool of ours, whose arguments it holds to the schema. */
function offerAnswerTool(vendor: VendorSchema | undefined): Step[] {
  // OMP takes an argument named `i` for the call's intent, and removes it.
  if (!vendor || Object.hasOwn(vendor.schema.properties ?? {}, "i")) return [];
  const description = "Gives your final answer. Call it once, when the work is done.";
  const tool = { name: ANSWER_TOOL, description, parameters: vendor.schema, loadMode: "essential" };
  return [sendCommand({ id: "prose.tools", type: "set_host_tools", tools: [tool] })];
}

/** OMP 19 pauses for as long as a subagent or a slow command runs, and does not say how many do. */
function countPending(isWaiting: unknown): Step {
  return { kind: "tasks.pending", count: isWaiting ? 1 : 0 };
}

export class OmpSession extends RpcSession implements Session {
  /** The names of the background processes that have not ended. */
  readonly #processes = new Set<string>();
  readonly #subagents = new Subagents(this.replies);
  /** The JSON of the call of our answer tool, unless another call of any tool came after it. */
  #toolAnswer: string | undefined;
  /** The servers for whose tools the task is held back. */
  #awaited: string[] = [];
  #silences = 0;
  #aborted = false;
  /** How the latest reply really ended, if OMP does not know that stop reason. */
  #hiddenStop: Problem | undefined;

  open(): Step[] {
    return [];
  }

  override read(record: HarnessRecord): Step[] {
    const steps = super.read(record);
    return [...steps, ...steps.flatMap((step) => this.#noteStep(step)), ...this.#readOwn(record)];
  }

  silent(): Step[] {
    if (this.#awaited.length === 0) return [];
    if (++this.#silences < MAX_SERVER_SILENCES) return [GET_STATE];
    const reason = `OMP did not load the tools of ${this.#awaited.join(", ")}, so it was sent no task.`;
    return failRun(reason, "MCP_SERVER_FAILED");
  }

  /** After an abort, the closing records repeat the reply as far as it had come. */
  override isPartial(record: HarnessRecord): boolean {
    return this.#aborted || super.isPartial(record) || isSubagentPartial(record);
  }

  /** Asks over RPC, because on a signal OMP leaves its running command behind. */
  abort(): Step[] {
    this.#aborted = true;
    return [sendCommand({ id: "prose.abort", type: "abort" }), { kind: "stdin.close" }];
  }

  finish({ stopped }: TurnEnding): SessionEnd {
    const events = [...this.#processes].map((name) =>
      warningEvent("TASK_STOPPED", `OMP ended, and its background process ${name} was stopped.`),
    );
    return { events: stopped ? [] : events };
  }

  protected findHiddenFault(reply: AssistantMessage): Problem | undefined {
    return reply.stopReason === "stop" && !callsTool(reply) ? this.#hiddenStop : undefined;
  }

  protected override holdTask(state: State): Step[] | undefined {
    const { mcpEndpoints } = this.setup;
    const failure = checkTools(state, mcpEndpoints.length > 0);
    if (failure) return failure;
    this.#awaited = listAwaited(mcpEndpoints, state);
    return this.#awaited.length > 0 ? [] : undefined;
  }

  #noteStep(step: Step): Step[] {
    if (step.kind === "assistant.message" && ELISION.test(step.text)) return [SHORTENED];
    if (step.kind !== "tool.started") return [];
    this.#subagents.mainCall = step.toolCallId;
    // OMP searches by asking a model, and does not tell what that used.
    return step.tool === "web_search" ? this.replies.doubtUsage() : [];
  }

  #noteProcesses(record: HarnessRecord): void {
    const details = withSnapshots.safeParse(record).data?.message.details;
    const { service, daemon = service, daemons = [] } = details?.proc ?? details ?? {};
    for (const { state, ...named } of daemon ? [daemon] : daemons) {
      const name = "name" in named ? named.name : named.key;
      if (ENDED_STATES.includes(state)) this.#processes.delete(name);
      else this.#processes.add(name);
    }
  }

  #takeAnswer({ id, arguments: answer }: z.infer<typeof answerCall>): Step[] {
    this.#toolAnswer = JSON.stringify(answer);
    const text = "The answer is recorded. End your turn with one short sentence.";
    const result = { content: [{ type: "text", text }] };
    return [sendCommand({ type: "host_tool_result", id, result })];
  }

  /** An agent that calls another tool may yet come to another answer. */
  #dropStaleAnswer(record: HarnessRecord): void {
    if (this.#toolAnswer === undefined) return;
    const message = withMessage.safeParse(record).data?.message;
    if (message?.role === "assistant" && callsTool(message)) this.#toolAnswer = undefined;
  }

  #readWatcher(record: HarnessRecord): Step[] {
    const { statusKey, statusText } = watcherStatus.safeParse(record).data ?? {};
    if (!statusText) return [];
    if (statusKey === "prose.stop") this.#hiddenStop = classifyStop(statusText);
    else if (!this.#aborted) return [warningEvent("HARNESS_RETRY", statusText)];
    return [];
  }

  #readOwn(record: HarnessRecord): Step[] {
    switch (record.type) {
      case "ready":
        return [SUBSCRIBE, ...offerAnswerTool(this.setup.answerSchema), GET_STATE];
      // A notice comes when tools are mounted.
      case "notice":
        return this.#awaited.length > 0 ? [GET_STATE] : [];
      case "host_tool_call":
        return parseRecord(answerCall, record, (call) => this.#takeAnswer(call));
      case "subagent_lifecycle":
        return this.#subagents.readLifecycle(record);
      case "subagent_event":
        return this.#subagents.readEvent(record);
      case "agent_start":
        return [countPending(false)];
      case "turn_start":
        this.#hiddenStop = undefined;
        return [];
      case "message_end":
        this.#noteProcesses(record);
        this.#dropStaleAnswer(record);
        return [];
      case "extension_ui_request":
        return this.#readWatcher(record);
      case "auto_compaction_start":
        return [{ kind: "agent.started" }];
      case "agent_end":
        return this.#readAgentEnd(record);
      default:
        return [];
    }
  }

  #readAgentEnd({ isTerminal, awaitingAsyncWork }: HarnessRecord): Step[] {
    if (!this.state)
      return failRun("The agent ended before it was sent a task.", "PROTOCOL_MALFORMED");
    // OMP means to go on, as after an empty reply or a compaction. If it does not, this verdict stands.
    if (isTerminal === false) return [countPending(awaitingAsyncWork), this.judgeEnd(PAUSED)];
    // The last message is the answer if it may hold JSON of its own.
    const answer = /^\s*\{|```/.test(this.replies.answer ?? "") ? undefined : this.#toolAnswer;
    const ending = { ...this.judgeEnd(), ...(answer && { answer }) };
    // Stdin closes only now: at the end of its input OMP drops whatever it is doing, and exits 0.
    return [...messageEvents(answer ?? ""), countPending(false), ending, { kind: "stdin.close" }];
  }
}
