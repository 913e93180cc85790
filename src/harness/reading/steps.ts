// Builds the steps that every harness's session makes of its records: messages, usage and tool calls.

import type * as z from "zod/mini";
import { unlessThrown } from "../../contract/errors.ts";
import type { EventOf } from "../../contract/events.ts";
import type { ModelUsage } from "../../contract/usage.ts";
import type { WarningCode } from "../../contract/warning-table.ts";
import { isRecord, parseJson } from "../../platform/parse-json.ts";
import { shellWords } from "../../platform/shell-words.ts";
import type { HarnessEvent, HarnessRecord, Step } from "../adapter.ts";

export function warningEvent(code: WarningCode, message: string): HarnessEvent {
  return { kind: "diagnostic", level: "warning", code, message };
}

export function denialEvent(tool: string, message: string, remedy: string): HarnessEvent {
  return { kind: "permission.denied", tool, message, remedy };
}

/** The denial of a connection by a harness's own sandbox. */
export function denyHost(harness: string, host: string, remedy?: string): HarnessEvent {
  const message = `${harness}'s sandbox refused a connection to ${host}.`;
  const allow = `Allow it with ${shellWords(["--allow-host", host])}`;
  return denialEvent("network", message, remedy ?? allow);
}

export function messageEvents(text: string): HarnessEvent[] {
  return text.trim() === "" ? [] : [{ kind: "assistant.message", text }];
}

/** Sends the whole input and closes stdin, since a harness that reads stdin waits for its end. */
export function sendAndClose(text: string): Step[] {
  return [{ kind: "stdin.write", text }, { kind: "stdin.close" }];
}

/** Reads a record of a known type. One of an unexpected shape casts doubt on the job. */
export function parseRecord<Parsed>(
  schema: z.ZodMiniType<Parsed>,
  record: HarnessRecord,
  read: (parsed: Parsed) => Step[],
): Step[] {
  const parsed = schema.safeParse(record);
  if (parsed.success) return read(parsed.data);
  const field = parsed.error.issues[0]?.path.join(".");
  return [
    warningEvent("RECORD_IGNORED", `Ignored a ${record.type} record with an unexpected ${field}.`),
  ];
}

export function usageEvent(byModel: readonly ModelUsage[], isWhole: boolean): HarnessEvent {
  return { kind: "usage.reported", byModel, isWhole };
}

export function modelEvents(model: string | null | undefined): HarnessEvent[] {
  return model ? [{ kind: "model.observed", model }] : [];
}

/** The tool that takes the answer of `--answer-schema`. It is Claude's name, which we also give OMP's. */
export const ANSWER_TOOL = "StructuredOutput";

export interface StartedCall {
  id: string;
  tool: string;
  summary: string;
  /**
   * All its arguments. Without them the loop guard cannot tell two calls apart, and is not told.
   * The call's id may stand in for them, and is not published.
   */
  input?: unknown;
  /** The call that started the subagent which makes this one. */
  parent?: string | null;
  /** Tells that subagent from the others, if one call can start several. */
  agent?: string;
}

/** A command's `description` is for people, and a model words it anew each time. */
function withoutDescription(input: unknown): unknown {
  return isRecord(input) && "command" in input ? { ...input, description: undefined } : input;
}

/** A hash that is equal for calls with the same tool, arguments and `more`. */
export function digestCall(
  { tool, input }: Pick<StartedCall, "tool" | "input">,
  more = "",
): bigint {
  // Arguments that are nested too deep cannot be written.
  const written = unlessThrown(() => JSON.stringify(withoutDescription(input)));
  return Bun.hash.xxHash3(`${tool}\0${written}\0${more}`);
}

/** Each argument as text, so that an event is never nested deep. `input` may be JSON text, or a script. */
export function listArguments(input: unknown): Record<string, string> | undefined {
  if (input === undefined || input === null) return undefined;
  const parsed = typeof input === "string" ? parseJson(input) : input;
  const toText = (value: unknown): string =>
    typeof value === "string"
      ? value
      : (unlessThrown(() => JSON.stringify(value)) ?? "[NESTED TOO DEEP]");
  const named = Object.entries(isRecord(parsed) ? parsed : { input });
  return Object.fromEntries(named.map(([name, value]) => [name, toText(value)]));
}

/** What has become known of a call since it started, or of the subagent that it started. */
export function updateEvent(
  toolCallId: string,
  news: Omit<EventOf<"tool.updated">, "kind" | "toolCallId">,
): HarnessEvent {
  return { kind: "tool.updated", toolCallId, ...news };
}

/** Pairs tool events, so that a call starts once and only a started call completes. */
export class ToolCalls {
  readonly #open = new Map<string, StartedCall & { startedAt: number; digest?: bigint }>();

  /** `tellsLoopGuard` is false where the guard hears of the same calls from elsewhere. */
  constructor(private readonly tellsLoopGuard = true) {}

  start(call: StartedCall): HarnessEvent[] {
    if (this.#open.has(call.id)) return [];
    const isGuarded = this.tellsLoopGuard && call.input !== undefined;
    this.#open.set(call.id, {
      ...call,
      startedAt: performance.now(),
      digest: isGuarded ? digestCall(call, call.parent ?? "") : undefined,
    });
    const input = call.input === call.id ? undefined : listArguments(call.input);
    return [{ kind: "tool.started", ...identify(call), summary: call.summary, input }];
  }

  /** The call with this id, until it completes. */
  find(id: string | null | undefined): StartedCall | undefined {
    return this.#open.get(id ?? "");
  }

  complete(id: string, failed: boolean, output?: string): HarnessEvent[] {
    const call = this.#open.get(id);
    if (!call) return [];
    this.#open.delete(id);
    const completed: HarnessEvent = { kind: "tool.completed", ...identify(call), failed, output };
    const { tool, summary, input, parent, agent = parent ?? undefined, startedAt } = call;
    if (call.digest === undefined) return [completed];
    // Equal calls that run side by side, such as the samples of one task, count as one.
    if (this.#open.values().some(({ digest }) => digest === call.digest)) return [completed];
    const durationMs = performance.now() - startedAt;
    return [
      completed,
      { kind: "call.ended", id, agent, tool, summary, input, output, failed, durationMs },
    ];
  }
}

type CallIdentity = Omit<EventOf<"tool.started">, "kind" | "summary" | "input">;

function identify({ id, tool, parent, agent }: StartedCall): CallIdentity {
  return {
    toolCallId: id,
    tool,
    ...(parent && { parentToolCallId: parent }),
    ...(agent && { agent }),
  };
}

/** The text of a tool's result, which is a string or a list of parts. */
export function joinTexts(content: unknown): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content
    .map((part) => (typeof part?.text === "string" ? part.text : ""))
    .join("\n")
    .trim();
}

const TELLING_ARGUMENTS = [
  "command",
  "file_path",
  "filePath",
  "path",
  "pattern",
  "description",
  "code",
  "task",
  "url",
  "query",
];

/** The argument that best tells a reader what a tool call does. */
export function summarize(input: unknown): string {
  const values = isRecord(input) ? TELLING_ARGUMENTS.map((name) => input[name]) : [];
  return values.find((value) => typeof value === "string") ?? "";
}
