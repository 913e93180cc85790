// Turns the records of Claude's stream-json output into events.
import { problem } from "../../contract/errors.ts";
import type {
  HarnessEvent,
  HarnessRecord,
  Session,
  SessionEnd,
  Step,
  TurnEnding,
} from "../adapter.ts";
import type { AuthProfile } from "../auth/profile.ts";
import { classifyStop } from "../reading/failures.ts";
import {
  ANSWER_TOOL,
  joinTexts,
  messageEvents,
  modelEvents,
  parseRecord,
  sendAndClose,
  summarize,
  ToolCalls,
  updateEvent,
  warningEvent,
} from "../reading/steps.ts";
import { type ClaudeAccess, hasOwnSandbox } from "./access.ts";
import { ClaudeDenials } from "./denials.ts";
import { classifyFailure, type EarlierErrors, readRetry } from "./failure.ts";
import { findRefusedHosts, findSandboxFault, removeStagingDirectories } from "./own-sandbox.ts";
import * as records from "./records.ts";
import { ClaudeUsage, ReplyText } from "./replies.ts";

interface ClaudeSetup {
  input: string;
  access: ClaudeAccess;
  /** The MCP servers that Claude must connect to. */
  servers?: readonly string[];
  profileKind: AuthProfile["kind"];
  /** The run fails unless Claude says that its key came from ANTHROPIC_API_KEY. */
  mustUseKey: boolean;
}

/** Claude exits 1 with this result once the model has missed the schema five times. */
const SCHEMA_MISSED = "error_max_structured_output_retries";

/** Lines on stderr under `workspace`, about what we chose for the sandbox and the user cannot act on. */
const ABOUT_OUR_SETUP =
  /^(CLAUDE_CODE_EVEN_MORE_DANGEROUSLY_SKIP_PERMISSIONS is set|⚠ Sandboxed commands can’t read|$)/;

/** After a tool call that the output limit has cut, Claude would ask again without end. */
function readReplyEnd(stopReason: string | null | undefined): Step[] {
  if (stopReason === "max_tokens")
    return [{ kind: "reply.ended", fault: classifyStop(stopReason) }];
  return stopReason === "tool_use" ? [{ kind: "reply.ended" }] : [];
}

function readFallback(record: records.System): Step {
  const { original_model, fallback_model, trigger } = record;
  const change = `${fallback_model ?? "another model"} in place of ${original_model ?? "its own"}`;
  const cause = trigger ? ` (${trigger})` : "";
  return warningEvent("MODEL_CHANGED", `Claude went on with ${change}${cause}.`);
}

/** Whether Claude has started with the mode and the MCP servers that it was given. */
function checkStart(record: records.System, { access, servers = [] }: ClaudeSetup): Step[] {
  const { permissionMode: actual, mcp_servers: listed } = record;
  // Claude drops a mode that it cannot offer, as 2.1.243 drops `auto` on Haiku.
  const message = `Claude runs in the permission mode ${actual}, not ${access.mode}. Choose another mode or --model.`;
  const isOther = access.mode && actual && actual !== access.mode;
  const notices = isOther ? [warningEvent("HARNESS_NOTICE", message)] : [];
  // Our servers are running, so only something on Claude's side, such as a managed policy, keeps one out.
  const usable = listed.filter(({ status }) => status === "connected" || status === "pending");
  const missing = servers.filter((server) => !usable.some(({ name }) => name === server));
  if (missing.length === 0) return notices;
  const reason = `Claude did not connect to the MCP server ${missing.join(", ")}, although it is running.`;
  const action = "Check whether Claude's managed or user settings deny MCP servers.";
  return [
    ...notices,
    { kind: "run.failed", failure: problem("MCP_SERVER_FAILED", { reason, action }) },
  ];
}

export class ClaudeSession implements Session {
  readonly #tools = new ToolCalls();
  readonly #usage = new ClaudeUsage();
  readonly #denials: ClaudeDenials;
  readonly #text = new ReplyText();
  readonly #errors: EarlierErrors = {};
  /** What each command or subagent in the background does, by its id. The run waits for them. */
  readonly #tasks = new Map<string, string>();
  /** A task that the model itself stops, such as a server that it has done with, casts no doubt. */
  readonly #dismissedTasks = new Set<string>();
  #hasCommandRun = false;
  #hasShellMoved = false;
  #keySource: string | null | undefined;
  #lastEnding: HarnessEvent | undefined;
  /** The latest input of the tool that takes a structured answer. */
  #offeredAnswer: unknown;

  constructor(private readonly setup: ClaudeSetup) {
    this.#denials = new ClaudeDenials(setup.access);
  }

  readStderr(line: string): { quiet: boolean; events: HarnessEvent[] } {
    const quiet = this.setup.access.level === "workspace" && ABOUT_OUR_SETUP.test(line);
    return { quiet, events: [] };
  }

  open(): Step[] {
    // Claude inlines the file named after an "@". The JSON escape means the same to the model.
    return sendAndClose(this.setup.input.replaceAll("@", "\\u0040"));
  }

  isPartial({ type }: HarnessRecord): boolean {
    return type === "stream_event" || type === "transcript_mirror";
  }

  read(record: HarnessRecord): Step[] {
    switch (record.type) {
      case "stream_event": {
        // A later record repeats it, so one of an unknown shape loses nothing.
        const parsed = records.streamEvent.safeParse(record).data;
        return parsed ? this.#streamEvent(parsed) : [];
      }
      case "transcript_mirror":
        return (records.mirror.safeParse(record).data?.entries ?? []).flatMap(({ message }) =>
          this.#usage.restate(message ?? {}),
        );
      case "assistant":
        return parseRecord(records.message, record, (parsed) => this.#assistant(parsed));
      case "user":
        return parseRecord(records.message, record, (parsed) => this.#toolResults(parsed));
      case "system":
        return this.#system(records.system.safeParse(record).data);
      case "rate_limit_event": {
        const resetsAt = records.rateLimit.safeParse(record.rate_limit_info).data?.resetsAt;
        if (resetsAt) this.#errors.resetsAt = new Date(resetsAt * 1000).toJSON();
        return [];
      }
      case "result":
        return parseRecord(records.result, record, (parsed) => this.#result(parsed));
      default:
        return [];
    }
  }

  finish({ guardian }: TurnEnding): SessionEnd {
    const { access } = this.setup;
    if (this.#hasShellMoved && hasOwnSandbox(access)) removeStagingDirectories(access);
    guardian.removePlaceholders();
    return { events: this.#text.drain() };
  }

  #streamEvent({ event, parent_tool_use_id: parent }: records.StreamEvent): Step[] {
    return [
      ...(parent ? [] : this.#text.readStream(event)),
      ...this.#usage.observe(parent, event.message ?? { usage: event.usage }),
      ...(parent ? [] : readReplyEnd(event.delta?.stop_reason)),
    ];
  }

  #assistant(record: records.MessageRecord): Step[] {
    const { message: reply, error, parent_tool_use_id: parent } = record;
    if (!parent) this.#errors.apiError = error ?? undefined;
    if (error || record.is_api_error_message) return [];
    return [
      ...(parent ? [] : [{ kind: "agent.started" } as const, ...modelEvents(reply.model)]),
      ...reply.content.flatMap((block) => [
        ...(parent ? [] : this.#text.readBlock(block, reply)),
        ...this.#toolCall(block, parent),
      ]),
      ...this.#usage.observe(parent, reply),
    ];
  }

  #toolCall({ type, id, name, input }: records.Block, parent: string | null): Step[] {
    if (type !== "tool_use" || !id || !name) return [];
    const stopped = name === "TaskStop" && records.taskStopInput.safeParse(input).data;
    if (stopped) this.#dismissedTasks.add(stopped.task_id ?? stopped.shell_id ?? "");
    if (name === ANSWER_TOOL && !parent) this.#offeredAnswer = input;
    const summary = summarize(input);
    if (name === "Bash" && /\b(cd|pushd)\b/.test(summary)) this.#hasShellMoved = true;
    return this.#tools.start({ id, tool: name, summary, input, parent });
  }

  #toolResults({ message, parent_tool_use_id: parent }: records.MessageRecord): Step[] {
    if (!parent) this.#text.readPrompt(message.content[0]?.text ?? "");
    return message.content.flatMap(({ tool_use_id: id, is_error, content }) => {
      const call = this.#tools.find(id);
      if (!call) return [];
      const output = joinTexts(content);
      return [
        ...this.#denials.readToolResult(call, content),
        ...this.#tools.complete(call.id, is_error === true, output),
        ...(call.tool === "Bash" ? this.#commandEnded(is_error === true, output) : []),
      ];
    });
  }

  /** Only a command's output tells what Claude's own sandbox did. */
  #commandEnded(failed: boolean, output: string): Step[] {
    if (!hasOwnSandbox(this.setup.access)) return [];
    if (!failed) this.#hasCommandRun = true;
    // After a command has worked, such words are those of a program that the agent ran.
    const failure = this.#hasCommandRun ? undefined : findSandboxFault(output);
    if (failure) return [{ kind: "run.failed", failure }];
    return failed ? findRefusedHosts(output) : [];
  }

  #system(record: records.System | undefined): Step[] {
    switch (record?.subtype) {
      case "init":
        return this.#init(record);
      case "api_retry":
        return [readRetry(record, this.setup.profileKind === "key")];
      case "permission_denied":
        return this.#denials.readRecord(record, this.#tools.find(record.tool_use_id)?.summary);
      case "task_started":
        return this.#taskStarted(record);
      case "task_notification":
        return [...this.#subagentEnded(record), ...this.#taskEnded(record)];
      case "model_fallback":
      case "model_consent_fallback":
      case "model_refusal_fallback":
        return [readFallback(record)];
      default:
        return [];
    }
  }

  #taskStarted(record: records.System): Step[] {
    // Housekeeping and watchers are no part of the job, and may never end.
    if (record.ambient || record.skip_transcript) return [];
    const subject = this.#tools.find(record.tool_use_id)?.summary || record.description;
    this.#tasks.set(record.task_id ?? "", subject ?? "");
    return [{ kind: "tasks.pending", count: this.#tasks.size }];
  }

  #taskEnded({ task_id, status }: records.System): Step[] {
    const id = task_id ?? "";
    const subject = this.#tasks.get(id);
    if (!this.#tasks.delete(id)) return [];
    const pending: Step = { kind: "tasks.pending", count: this.#tasks.size };
    // Claude answers every finished task with another turn, so any result so far was interim.
    if (status !== "stopped" && status !== "killed") return [{ kind: "agent.started" }, pending];
    if (this.#dismissedTasks.delete(id)) return [pending];
    // 2.1.243 stops a command soon after its answer:
    // https://github.com/anthropics/claude-code-action/issues/1531
    const words = `A background task was stopped before it finished${subject ? `: ${subject}` : "."}`;
    return [warningEvent("TASK_STOPPED", words), pending];
  }

  /** A background subagent ends long after its call. A command's notification has no `usage`. */
  #subagentEnded({ tool_use_id: id, summary, usage, status }: records.System): Step[] {
    if (!id || !usage) return [];
    // Claude's own figure is of the last request alone, but is all there is for a subagent's subagent.
    const tokens = Math.max(this.#usage.byAgent.get(id) ?? 0, usage.total_tokens ?? 0);
    return [updateEvent(id, { report: summary, tokens, failed: status !== "completed" })];
  }

  #init(record: records.System): Step[] {
    const { tools = [], apiKeySource = null } = record;
    const notices = this.#keySource === undefined ? checkStart(record, this.setup) : [];
    this.#keySource = apiKeySource;
    const started = this.#wrongKeySource() ?? { kind: "agent.started" };
    return [{ kind: "session.observed", session: { tools, apiKeySource } }, ...notices, started];
  }

  #wrongKeySource(): HarnessEvent | undefined {
    if (!this.setup.mustUseKey || this.#keySource === "ANTHROPIC_API_KEY") return undefined;
    const reason = `Claude reports its key source as ${this.#keySource ?? "unknown"}, not ANTHROPIC_API_KEY.`;
    return { kind: "run.failed", failure: problem("HARNESS_NEEDS_AUTH", { reason }) };
  }

  #result(result: records.Result): Step[] {
    // An answer that misses the schema is for our own gate to refuse, as on every harness.
    const isMissed = result.subtype === SCHEMA_MISSED;
    const structured = isMissed ? (this.#offeredAnswer ?? null) : result.structured_output;
    const json = structured === undefined ? undefined : JSON.stringify(structured);
    // The call that gives a structured answer is the model's last word.
    const ending = json ? { ...result, stop_reason: undefined } : this.#text.correctStop(result);
    const failure = isMissed ? undefined : classifyFailure(ending, this.#errors);
    const denials = this.#denials.readResult(result);
    const said = this.#text.conclude(result);
    const answer = failure ? undefined : (json ?? said.answer);
    if (json && !failure) said.events.push(...messageEvents(json));
    const unconfirmed = failure ? undefined : this.#wrongKeySource();
    // Of several tasks that end together, all but one get a result for which no model was asked.
    const unchanged = result.num_turns === 0 && !result.is_error ? this.#lastEnding : undefined;
    this.#lastEnding = unchanged ??
      unconfirmed ?? { kind: "agent.ended", failure, answer, exitCode: isMissed ? 1 : undefined };
    return [...said.events, ...denials, this.#usage.conclude(result), this.#lastEnding];
  }
}
