// A run's events as a trajectory in ATIF, the format of Harbor. The timeline pairs its calls
// and finds its subagents, but the texts come from the events, so that nothing is left out.
// https://github.com/harbor-framework/harbor/blob/main/rfcs/0001-trajectory-format.md
import type { EventOf, RunEvent } from "../contract/events.ts";
import { shellWords } from "../platform/shell-words.ts";
import type { LoggedRun } from "./read-log.ts";
import {
  type CallEvent,
  describeExit,
  TASK_ARGUMENT,
  type TimelineStep,
  toNotice,
} from "./timeline.ts";
import { describeDamage, explainVerdict } from "./wording.ts";

const VERSION = "ATIF-v1.8";
const NOTES =
  "From the events of prose, which are redacted, cut long arguments and results, and hold no system prompt, reasoning or usage by step.";
const UNKNOWN_AGENT = { name: "unknown", version: "unknown" };

type Extra = Record<string, unknown>;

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
  tool_calls?: Call["call"][];
  observation?: { results: Result[] };
  extra?: Extra;
}

interface Call {
  step: Step;
  call: { tool_call_id: string; arguments: Record<string, string> } & Extra;
  result?: Result;
}

/** The main agent, or a subagent. */
interface Actor {
  id: string;
  agent: { name: string; version: string };
  steps: Step[];
  subagents: Actor[];
  /** The call that started a subagent, and what `tool.updated` has told of it. */
  origin?: Call;
  news?: Partial<EventOf<"tool.updated">>;
}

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
  // One of a call's several subagents has a task of its own.
  const given = Object.entries(news.input ?? origin?.call.arguments ?? {});
  const message = given.find(([name]) => TASK_ARGUMENT.test(name))?.[1] ?? "";
  const report: Step[] = news.report ? [{ source: "agent", message: news.report }] : [];
  return [{ timestamp: origin?.step.timestamp, source: "user", message }, ...steps, ...report];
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
  readonly #main: Actor = { id: "main", agent: UNKNOWN_AGENT, steps: [], subagents: [] };
  readonly #calls = new Map<TimelineStep, Call>();
  readonly #subagents = new Map<TimelineStep, Actor>();

  /** `place` is the event's step in the timeline. */
  add(event: RunEvent, timestamp: string, place: TimelineStep | undefined): void {
    const [source, message = ""] = toMessage(event) ?? [];
    const extra = source === "system" ? { event: event.kind } : undefined;
    if (source) this.#main.steps.push({ timestamp, source, message, extra });
    if (event.kind === "harness.started")
      this.#main.agent = { name: event.harness, version: event.harnessVersion ?? "unknown" };
    if (!place) return;
    const own = this.#calls.get(place);
    if (event.kind === "tool.started") this.#begin(event, timestamp, place);
    if (event.kind === "tool.completed") {
      const result = ensureResult(own ?? this.#begin(event, timestamp, place));
      Object.assign(result, { content: event.output, extra: { is_error: event.failed } });
    }
    if (event.kind !== "tool.updated") return;
    if (own && event.input) own.call.arguments = event.input;
    if (place.kind === "subagent") Object.assign(this.#findActor(place).news ?? {}, event);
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
  #begin(event: CallEvent, timestamp: string, place: TimelineStep): Call {
    const { toolCallId: id, tool } = event;
    const { steps } = this.#findActor(place.parent);
    let step = steps.at(-1);
    const isTaken = step?.tool_calls?.some(({ tool_call_id }) => tool_call_id === id);
    if (step?.source !== "agent" || step.observation || isTaken) {
      step = { timestamp, source: "agent", message: "" };
      steps.push(step);
    }
    const { input = {}, summary } = event.kind === "tool.started" ? event : {};
    const call = { tool_call_id: id, function_name: tool, arguments: input, extra: { summary } };
    step.tool_calls ??= [];
    step.tool_calls.push(call);
    return this.#calls.getOrInsert(place, { step, call });
  }

  /** A subagent's place is its call, or else lies below the call that started several. */
  #findActor(place: TimelineStep | undefined): Actor {
    if (!place) return this.#main;
    const call = this.#calls.has(place) ? place : place.parent;
    const parent = this.#findActor(call?.parent);
    return this.#subagents.getOrInsertComputed(place, () => {
      const [id, origin] = [`subagent-${this.#subagents.size + 1}`, call && this.#calls.get(call)];
      const news = { agent: (call !== place && place.text) || undefined };
      const actor = { id, agent: parent.agent, steps: [], subagents: [], origin, news };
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
