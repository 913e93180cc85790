// A run's events as a trajectory in ATIF, the format of Harbor. Unlike a timeline, it leaves nothing out.
// https://github.com/harbor-framework/harbor/blob/main/rfcs/0001-trajectory-format.md
import type { EventOf, RunEvent } from "../contract/events.ts";
import { shellWords } from "../platform/shell-words.ts";
import type { LoggedRun } from "./read-log.ts";
import { describeExit, MAX_DEPTH, nameCall, TASK_ARGUMENT, toNotice } from "./timeline.ts";
import { describeDamage, explainVerdict } from "./wording.ts";

const VERSION = "ATIF-v1.8";
const NOTES =
  "From the events of prose, which are redacted, cut long arguments and results, and hold no system prompt, reasoning or usage by step.";

type Extra = Record<string, unknown>;

interface ToolCall {
  tool_call_id: string;
  function_name: string;
  arguments: Record<string, string>;
  extra: Extra;
}

interface Result {
  source_call_id: string;
  content?: string;
  subagent_trajectory_ref?: { trajectory_id: string }[];
  extra?: Extra;
}

interface Step {
  timestamp?: string;
  source: "system" | "user" | "agent";
  message: string;
  tool_calls?: ToolCall[];
  observation?: { results: Result[] };
  extra?: Extra;
}

/** The main agent, or a subagent. */
interface Actor {
  id: string;
  depth: number;
  agent: { name: string; version: string };
  steps: Step[];
  subagents: Actor[];
  /** The call that started a subagent, and what `tool.updated` has told of it. */
  origin?: Call;
  news?: Omit<EventOf<"tool.updated">, "input">;
}

interface Call {
  actor: Actor;
  step: Step;
  call: ToolCall;
  result?: Result;
}

type CallEvent = EventOf<"tool.started" | "tool.completed">;

/** Who speaks in an event that is no part of a call, and what is said. */
function toMessage(event: RunEvent): [Step["source"], string] | undefined {
  switch (event.kind) {
    case "runner.started": {
      const { argv, stdin } = event.invocation.task;
      return ["user", [shellWords(argv), stdin].filter(Boolean).join("\n\n")];
    }
    case "harness.started":
      return ["system", `Started ${event.harness} ${event.harnessVersion ?? ""}`.trim()];
    case "assistant.message":
      return ["agent", event.text];
    case "fix.requested":
      return ["user", event.reasons.join("\n")];
    case "verification.completed":
      return ["system", `$ ${event.command}: ${describeExit(event.exitCode)}\n${event.output}`];
    default: {
      const notice = toNotice(event);
      return notice && ["system", `${notice.label}: ${notice.text}`];
    }
  }
}

/** A call has no result until it ends, or starts a subagent. */
function ensureResult(own: Call): Result {
  if (own.result) return own.result;
  own.result = { source_call_id: own.call.tool_call_id };
  own.step.observation ??= { results: [] };
  own.step.observation.results.push(own.result);
  return own.result;
}

/** A subagent's steps begin with its task, and end with its report. */
function listSteps({ origin, steps, news }: Actor): Step[] {
  if (!news) return steps;
  const given = Object.entries(origin?.call.arguments ?? {});
  const task = given.find(([name]) => TASK_ARGUMENT.test(name))?.[1] ?? "";
  const report: Step[] = news.report ? [{ source: "agent", message: news.report }] : [];
  return [
    { timestamp: origin?.step.timestamp, source: "user", message: task },
    ...steps,
    ...report,
  ];
}

function describeActor(actor: Actor): Extra {
  const { id, agent, subagents, news } = actor;
  return {
    schema_version: VERSION,
    trajectory_id: id,
    agent,
    steps: listSteps(actor).map((step, index) => ({ step_id: index + 1, ...step })),
    subagent_trajectories: subagents.length > 0 ? subagents.map(describeActor) : undefined,
    extra: news && { name: news.agent, total_tokens: news.tokens, failed: news.failed },
  };
}

function describeMetrics({ usage }: LoggedRun): Extra {
  const { totalTokens, outputTokens = 0, cachedInputTokens, cost, status } = usage ?? {};
  return {
    // In the logs of earlier releases, `inputTokens` may leave out the cache.
    total_prompt_tokens: totalTokens && totalTokens - outputTokens,
    total_completion_tokens: usage?.outputTokens,
    total_cached_tokens: cachedInputTokens,
    total_cost_usd: cost ?? undefined,
    extra: { status: status ?? "unavailable" },
  };
}

export class Trajectory {
  readonly #main: Actor = {
    id: "main",
    depth: 0,
    agent: { name: "unknown", version: "unknown" },
    steps: [],
    subagents: [],
  };
  /** This turn's calls, by `nameCall` until they end, and by id. */
  readonly #open = new Map<string, Call>();
  readonly #byId = new Map<string, Call>();
  /** This turn's subagents, by the call that started them and then by name. */
  readonly #subagents = new Map<Call | string, Map<string | undefined, Actor>>();
  #subagentCount = 0;

  add(event: RunEvent, timestamp: string): void {
    const said = toMessage(event);
    if (said) {
      const [source, message] = said;
      const extra = source === "system" ? { event: event.kind } : undefined;
      this.#main.steps.push({ timestamp, source, message, extra });
    }
    if (event.kind === "harness.started") {
      // A harness may number its calls afresh in each turn.
      for (const map of [this.#open, this.#byId, this.#subagents]) map.clear();
      this.#main.agent = { name: event.harness, version: event.harnessVersion ?? "unknown" };
    }
    if (event.kind === "tool.started")
      this.#open.set(nameCall(event), this.#begin(event, timestamp));
    if (event.kind === "tool.updated") this.#update(event);
    if (event.kind === "tool.completed") {
      const own = this.#open.get(nameCall(event)) ?? this.#begin(event, timestamp);
      this.#open.delete(nameCall(event));
      Object.assign(ensureResult(own), {
        content: event.output,
        extra: { is_error: event.failed },
      });
    }
  }

  /** The whole file, once every event of `run` is added. */
  render(run: LoggedRun): string {
    const { invocationId, verdict, exitCode, error, result } = run;
    const why = explainVerdict(run);
    const ending: Step = { source: "system", message: `${why?.heading}\n${why?.reason}` };
    const steps = [...this.#main.steps, ...(why ? [ending] : [])];
    // ATIF wants one step at least.
    if (steps.length === 0) steps.push({ source: "system", message: "The log has no steps." });
    const trajectory = {
      ...describeActor({ ...this.#main, id: invocationId, steps }),
      session_id: invocationId,
      agent: { ...this.#main.agent, model_name: result.model ?? undefined },
      notes: `${NOTES} ${describeDamage(run)}`.trim(),
      final_metrics: { ...describeMetrics(run), total_steps: steps.length },
      extra: { verdict, exit_code: exitCode, error_code: error?.code, changes: result.changes },
    };
    // Harbor's parser refuses half of a surrogate pair.
    const mend = (_: string, value: unknown): unknown =>
      typeof value === "string" ? value.toWellFormed() : value;
    return `${JSON.stringify(trajectory, mend, 2)}\n`;
  }

  /** A call joins the agent's last step, unless a result has come since: the model was then asked again. */
  #begin(event: CallEvent, timestamp: string): Call {
    const { toolCallId: id, parentToolCallId: parent, tool } = event;
    const actor = parent === undefined ? this.#main : this.#findSubagent(parent, event.agent);
    let step = actor.steps.at(-1);
    const isTaken = step === this.#byId.get(id)?.step;
    if (step?.source !== "agent" || step.observation || isTaken) {
      step = { timestamp, source: "agent", message: "" };
      actor.steps.push(step);
    }
    const { input = {}, summary } = event.kind === "tool.started" ? event : {};
    const call = { tool_call_id: id, function_name: tool, arguments: input, extra: { summary } };
    step.tool_calls ??= [];
    step.tool_calls.push(call);
    const own = { actor, step, call };
    if (id !== parent) this.#byId.set(id, own);
    return own;
  }

  #update({ input, ...news }: EventOf<"tool.updated">): void {
    const { toolCallId: id, agent, report, tokens, failed } = news;
    const own = this.#byId.get(id);
    if (own && input && agent === undefined) own.call.arguments = input;
    if ((agent ?? report ?? tokens ?? failed) === undefined) return;
    const subagent = this.#findSubagent(id, agent);
    subagent.news = { ...subagent.news, ...news };
    // One of a call's several subagents has a task of its own.
    if (own && input && agent !== undefined)
      subagent.origin = { ...own, call: { ...own.call, arguments: input } };
  }

  #findSubagent(toolCallId: string, name: string | undefined): Actor {
    const origin = this.#byId.get(toolCallId);
    const siblings = this.#subagents.getOrInsert(origin ?? toolCallId, new Map());
    return siblings.getOrInsertComputed(name, () => {
      const parent = origin && origin.actor.depth < MAX_DEPTH ? origin.actor : this.#main;
      const id = `subagent-${++this.#subagentCount}`;
      const news = { kind: "tool.updated", toolCallId, agent: name } as const;
      const { agent, depth } = parent;
      const actor = { id, depth: depth + 1, agent, steps: [], subagents: [], origin, news };
      parent.subagents.push(actor);
      if (origin) {
        const result = ensureResult(origin);
        result.subagent_trajectory_ref ??= [];
        result.subagent_trajectory_ref.push({ trajectory_id: id });
      }
      return actor;
    });
  }
}
