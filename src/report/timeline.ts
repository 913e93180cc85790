// Turns a run's events into the steps that a person reads. A call and its end are one step, and
// a subagent is a step that other steps have as their parent.

import type { EventOf, RunEvent } from "../contract/events.ts";
import { describeNextTry } from "../output/tries.ts";
import { HeadAndTail, shortenFields } from "../platform/clip.ts";

const MAX_STEPS_AT_EACH_END = 250;
const MAX_KEPT_SUBAGENTS = 250;
const MAX_REMEMBERED_CALLS = 1000;
/** A deeper subagent stands beside its parent. A browser nests only about 500 elements. */
const MAX_DEPTH = 50;
const MAX_NAME_CHARACTERS = 200;
/** More than a run keeps of any output, so that an output is not cut twice. */
const MAX_TEXT_CHARACTERS = 17_000;

/** The harnesses' names for the argument that holds a subagent's task. */
export const TASK_ARGUMENT = /^(prompt|message|task)$/;

const FAILED = { tone: "fail", status: "failed" } as const;

/** A class of the pages, which gives a part its colour. */
export type Tone = "pass" | "mixed" | "fail" | "open";

export interface TimelineStep {
  /** The subagent that took this step, or the call that started this subagent among several. */
  parent?: TimelineStep;
  depth: number;
  /** How many steps of the same parent came before it. */
  place: number;
  /** How many steps have it as their parent, kept or not. */
  children: number;
  /** The time since the run's first event. */
  atMs: number;
  /** The turn that the step is in, or 0 before the first. */
  turn: number;
  kind: "message" | "call" | "subagent" | "notice";
  label: string;
  text: string;
  /** A call is "open" until it ends. */
  tone?: Tone;
  /** How a call ended, if that needs saying. */
  status?: string;
  input?: Record<string, string>;
  output?: string;
  report?: string;
  tokens?: number;
  durationMs?: number;
}

export type CallEvent = EventOf<"tool.started" | "tool.completed">;

type Content = Omit<TimelineStep, "atMs" | "turn" | "depth" | "place" | "children">;
type Words = Omit<Content, "kind">;

/** The start and the end of a text, about `most` characters in all, and a note of what is cut. */
export function excerptText(text: string, most: number): string {
  if (text.length <= most) return text;
  // Copied through bytes, since a slice would keep the whole text in memory.
  return Buffer.from(new HeadAndTail(most).push(text).text).toString();
}

export function describeExit(exitCode: number | null): string {
  if (exitCode === null) return "stopped";
  return exitCode === 0 ? "passed" : `exit ${exitCode}`;
}

export function toNotice(event: RunEvent): Words | undefined {
  switch (event.kind) {
    case "permission.denied":
      return { label: "Denied", text: `${event.tool}: ${event.message}`, tone: "fail" };
    case "diagnostic":
      if (event.level === "info") return undefined;
      return { label: "Warning", text: event.message, tone: "mixed" };
    case "runner.cancelled":
      return { label: "Stopped", text: `The run was stopped (${event.reason}).`, tone: "fail" };
    case "harness.completed": {
      const how = event.signal ?? (event.exitCode ? `exit ${event.exitCode}` : undefined);
      return how ? { label: "Harness", text: `It ended with ${how}.` } : undefined;
    }
    case "fix.requested": {
      const label = `Fix ${event.fix} of ${event.maxFixes}`;
      return { label, text: event.reasons.join("\n"), tone: "mixed" };
    }
    case "retry.scheduled":
      return { label: "Retry", text: describeNextTry(event), tone: "mixed" };
    case "fallback.started":
      return { label: "Fallback", text: describeNextTry(event), tone: "mixed" };
    default:
      return undefined;
  }
}

/** Two subagents may number their calls alike. */
function nameCall(event: CallEvent): string {
  return `tool ${event.parentToolCallId} ${event.agent} ${event.toolCallId}`;
}

/** Notes that a subagent is still at work. If its call has ended, that result was only a receipt. */
function prolong(subagent: TimelineStep | undefined, atMs: number): void {
  if (!subagent) return;
  subagent.durationMs = Math.max(0, atMs - subagent.atMs);
  subagent.output = undefined;
}

/** Keeps the first and the last steps and the first subagents, each cut to size, so that a run of any length fits in memory. */
export class Timeline {
  /** How many steps have no parent, kept or not. */
  children = 0;
  readonly head: TimelineStep[] = [];
  readonly tail: TimelineStep[] = [];
  readonly #subagents = new Set<TimelineStep>();
  /** The calls that have not ended, by `nameCall`, and the verifications by their commands. */
  readonly #open = new Map<string, TimelineStep>();
  /** The latest calls by id, ended ones too, since a subagent may outlast its call. */
  readonly #recent = new Map<string, TimelineStep>();
  turns = 0;
  calls = 0;
  failedCalls = 0;
  mostRemembered = MAX_REMEMBERED_CALLS;

  /** Returns the step that the event began, ended or changed, if any. */
  add(event: RunEvent, atMs: number): TimelineStep | undefined {
    switch (event.kind) {
      case "harness.started":
        this.turns++;
        // A harness may number its calls afresh in each turn.
        this.#open.clear();
        this.#recent.clear();
        return undefined;
      case "assistant.message":
        return this.#push({ kind: "message", label: "Agent", text: event.text }, atMs);
      case "tool.started":
        return this.#beginCall(event, atMs);
      case "tool.updated":
        return this.#update(event, atMs);
      case "tool.completed": {
        if (event.failed) this.failedCalls++;
        const content = { label: event.tool, text: "", parent: this.#findParent(event, atMs) };
        const step = this.#end(nameCall(event), content, event.output, atMs);
        if (step.tone === "open") step.tone = step.status = undefined;
        return event.failed ? Object.assign(step, FAILED) : step;
      }
      case "verification.started":
        return this.#begin(event.command, { label: "Verify", text: event.command }, atMs);
      case "verification.completed": {
        const { command, output, exitCode } = event;
        const step = this.#end(command, { label: "Verify", text: command }, output, atMs);
        step.tone = exitCode === 0 ? "pass" : "fail";
        step.status = describeExit(exitCode);
        return step;
      }
      default: {
        const notice = toNotice(event);
        return notice && this.#push({ kind: "notice", ...notice }, atMs);
      }
    }
  }

  /** The steps that are kept, with all that lie above them. */
  listKept(): TimelineStep[] {
    const kept = new Set([...this.head, ...this.#subagents, ...this.tail]);
    for (const { parent } of kept) if (parent) kept.add(parent);
    return [...kept];
  }

  /** Sets an entry as the newest, and forgets the oldest one past the limit. */
  #remember(steps: Map<string, TimelineStep>, key: string, step: TimelineStep): void {
    steps.delete(key);
    if (steps.set(key, step).size > this.mostRemembered)
      steps.delete(steps.keys().next().value ?? key);
  }

  #beginCall(event: EventOf<"tool.started">, atMs: number): TimelineStep {
    this.calls++;
    const { toolCallId: id, tool: label, summary: text } = event;
    const input = event.input && shortenFields(event.input, MAX_TEXT_CHARACTERS);
    const parent = this.#findParent(event, atMs);
    prolong(parent, atMs);
    const step = this.#begin(nameCall(event), { label, text, input, parent }, atMs);
    // A model server that gives every call one id must not make a subagent's calls hide their parent.
    if (id !== event.parentToolCallId) this.#remember(this.#recent, id, step);
    return step;
  }

  #update(event: EventOf<"tool.updated">, atMs: number): TimelineStep | undefined {
    const { toolCallId: id, agent, input, report, tokens, failed } = event;
    const isOfSubagent = (agent ?? report ?? tokens ?? failed) !== undefined;
    const step = isOfSubagent ? this.#findSubagent(id, agent, atMs) : this.#recent.get(id);
    if (!step) return undefined;
    if (input) step.input = shortenFields(input, MAX_TEXT_CHARACTERS);
    if (report) step.report = excerptText(report, MAX_TEXT_CHARACTERS);
    if (failed) Object.assign(step, FAILED);
    // Tokens are told as they are used, but a report may be told long after.
    if (tokens !== undefined) prolong(Object.assign(step, { tokens }), atMs);
    return step;
  }

  #findParent({ parentToolCallId: id, agent }: CallEvent, atMs: number): TimelineStep | undefined {
    return id === undefined ? undefined : this.#findSubagent(id, agent, atMs);
  }

  /** The step of the call `id`. A subagent among several gets one of its own, as does one whose call is lost. */
  #findSubagent(id: string, agent: string | undefined, atMs: number): TimelineStep {
    const [key, parent] = [agent === undefined ? id : `${id} ${agent}`, this.#recent.get(id)];
    const step =
      this.#recent.get(key) ??
      this.#create({ kind: "subagent", label: "", text: agent ?? "", parent }, atMs);
    this.#remember(this.#recent, key, step);
    if (this.#subagents.size < MAX_KEPT_SUBAGENTS) this.#subagents.add(step);
    step.kind = "subagent";
    return step;
  }

  #create(content: Content, atMs: number): TimelineStep {
    const label = excerptText(content.label, MAX_NAME_CHARACTERS);
    const text = excerptText(content.text, MAX_TEXT_CHARACTERS);
    const parent = content.parent?.depth === MAX_DEPTH ? content.parent.parent : content.parent;
    const [depth, place] = [(parent?.depth ?? 0) + 1, (parent ?? this).children++];
    return { ...content, parent, depth, place, label, text, atMs, turn: this.turns, children: 0 };
  }

  #push(content: Content, atMs: number): TimelineStep {
    const step = this.#create(content, atMs);
    (this.head.length < MAX_STEPS_AT_EACH_END ? this.head : this.tail).push(step);
    if (this.tail.length > MAX_STEPS_AT_EACH_END) this.tail.shift();
    return step;
  }

  #begin(key: string, content: Words, atMs: number): TimelineStep {
    const step = this.#push({ ...content, kind: "call", tone: "open", status: "unfinished" }, atMs);
    this.#remember(this.#open, key, step);
    return step;
  }

  /** The step that `key` began. An end whose beginning is lost becomes a step of its own. */
  #end(key: string, content: Words, output: string | undefined, atMs: number): TimelineStep {
    const step = this.#open.get(key) ?? this.#push({ ...content, kind: "call" }, atMs);
    this.#open.delete(key);
    step.durationMs = Math.max(0, atMs - step.atMs);
    step.output = output && excerptText(output, MAX_TEXT_CHARACTERS);
    return step;
  }
}
