// Reads the log of one run, as any release wrote it, or says why the file is not such a log.

import { createReadStream, statSync } from "node:fs";
import * as z from "zod/mini";
import { eventLineSchema, type RunEvent } from "../contract/events.ts";
import type { LogReport } from "../contract/reports.ts";
import { type Problem, problemSchema, resultSchema, usageSchema } from "../contract/result.ts";
import { decodeText, InputError } from "../platform/bounded-input.ts";
import { clip } from "../platform/clip.ts";
import { orAbsent } from "../platform/lenient-fields.ts";
import { shellWords } from "../platform/shell-words.ts";
import { type Line, LineSplitter, LineTooLong } from "../process/lines.ts";
import type { Diff } from "./diff-html.ts";
import { Timeline, type TimelineStep } from "./timeline.ts";

/** A result may hold the longest answer that a run accepts twice: as text and as JSON. */
const MAX_LINE_BYTES = 160 * 1024 * 1024;
/** A stream that was saved with `2>&1` may have warnings before its first event. */
const MAX_LINES_BEFORE_EVENTS = 100;
const MAX_COMMAND_CHARACTERS = 300;
const BOM = Buffer.from("\ufeff");

const NO_EVENTS = "is not a run's log: no line of it is an event";
export const NAME_A_LOG = "Name a log from --log-dir, or the saved lines of --output jsonl.";

// Usage and results gain fields from release to release. So a report takes only those that it shows,
// and does without any that a log lacks. Every other event is as the contract has it.
const figures = z.pick(usageSchema, {
  totalTokens: true,
  outputTokens: true,
  cachedInputTokens: true,
  cost: true,
});
const usage = z.extend(z.partial(figures), { status: z.string() });
const shownFields = z.pick(resultSchema, {
  timing: true,
  output: true,
  model: true,
  session: true,
  denials: true,
  expectations: true,
  verifications: true,
  changes: true,
  warnings: true,
});
const result = z.extend(z.partial(shownFields), {
  runnerExitCode: z.int(),
  usage: z.optional(usage),
});
const cause = z.partial(z.object({ reason: z.string(), source: z.string() }));
const currentEvent = eventLineSchema.shape.payload;
const eventSchema = z.union([
  z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("usage.observed"), usage }),
    z.object({ kind: z.literal("runner.completed"), result }),
    z.object({
      kind: z.literal("runner.failed"),
      error: z.extend(problemSchema, { details: orAbsent(cause) }),
      result: z.optional(result),
    }),
  ]),
  currentEvent,
]);

const KNOWN_KINDS: ReadonlySet<string> = new Set(
  currentEvent.def.options.flatMap(({ shape }) => shape.kind.def.values),
);

/** A line with an event of any kind, which a later release may have added. */
const envelopeSchema = z.extend(eventLineSchema, {
  timestamp: z.iso.datetime({ offset: true }),
  payload: z.looseObject({ kind: z.string() }),
});

export type LogResult = Partial<z.infer<typeof result>>;

/** Gets each event but those of usage and the last, which are in the `LoggedRun`. */
type Listener = (event: RunEvent, timestamp: string, step: TimelineStep | undefined) => void;

/** What a log tells of its run. Without a listener, it does not grow with the length of the log. */
export class LoggedRun {
  readonly timeline = new Timeline();
  command?: string;
  cwd?: string;
  harness?: string;
  lastMessage?: string;
  usage?: LogResult["usage"];
  result: LogResult = {};
  error?: Problem;
  /** What the run changed, which no log has, so the caller sets it. */
  diff?: Diff;
  /** Undefined unless the log has its last line. */
  exitCode?: number;
  durationMs = 0;
  unreadableLines = 0;

  constructor(
    readonly invocationId: string,
    readonly startedAt: Date,
    private readonly listener?: Listener,
  ) {
    // A listener keeps every step anyway, and a forgotten call would part a subagent from its task.
    if (listener) this.timeline.mostRemembered = Infinity;
  }

  get verdict(): LogReport["verdict"] {
    if (this.exitCode === undefined) return "unfinished";
    return this.exitCode === 0 && !this.error ? "succeeded" : "failed";
  }

  add(event: z.infer<typeof eventSchema>, at: Date): void {
    this.durationMs = Math.max(0, at.getTime() - this.startedAt.getTime());
    if (event.kind === "runner.started") {
      this.command = clip(shellWords(event.invocation.task.argv), MAX_COMMAND_CHARACTERS);
      this.cwd = event.invocation.cwd;
    }
    if (event.kind === "harness.started")
      this.harness = `${event.harness} ${event.harnessVersion ?? ""}`.trim();
    if (event.kind === "assistant.message") this.lastMessage = event.text;
    if (event.kind === "runner.failed") this.error = event.error;
    // The timeline has no step for these three.
    if (event.kind === "usage.observed") this.usage = event.usage;
    else if (event.kind === "runner.completed")
      this.#end(event.result.runnerExitCode, event.result);
    else if (event.kind === "runner.failed") this.#end(event.error.exitCode, event.result);
    else {
      const step = this.timeline.add(event, this.durationMs);
      this.listener?.(event, at.toISOString(), step);
    }
  }

  #end(exitCode: number, result: LogResult = {}): void {
    this.exitCode = exitCode;
    this.result = result;
    this.usage = result.usage ?? this.usage;
    this.durationMs = result.timing?.durationMs ?? this.durationMs;
  }
}

function refuse(complaint: string, fix = NAME_A_LOG): InputError {
  return new InputError("unreadable", complaint, fix);
}

/** Throws an InputError, or the error of a system call. */
export async function readLog(path: string, listener?: Listener): Promise<LoggedRun> {
  if (statSync(path).isDirectory()) throw refuse("is a directory", "Name one log in it.");
  const splitter = new LineSplitter(MAX_LINE_BYTES);
  let run: LoggedRun | undefined;
  let [lines, unreadableLines] = [0, 0];

  function take({ text, value }: Line): void {
    lines++;
    const envelope = envelopeSchema.safeParse(value).data;
    if (!envelope && text.trim() !== "") unreadableLines++;
    if (!envelope) return;
    const { invocationId, sequence, timestamp, payload } = envelope;
    if (run && (invocationId !== run.invocationId || sequence === 0)) {
      const fix = "Split it there. --log-dir keeps each run in a file of its own.";
      throw refuse(`holds more than one run: the second begins at line ${lines}`, fix);
    }
    const at = new Date(timestamp);
    run ??= new LoggedRun(invocationId, at, listener);
    if (!KNOWN_KINDS.has(payload.kind)) return;
    const event = eventSchema.safeParse(payload).data;
    if (event) run.add(event, at);
    else unreadableLines++;
  }

  try {
    for await (const chunk of createReadStream(path)) {
      const hasBom = lines === 0 && chunk.subarray(0, BOM.length).equals(BOM);
      splitter.push(chunk.subarray(hasBom ? BOM.length : 0)).forEach(take);
      // For a NUL, as in UTF-16 or a binary file, `decodeText` throws the error.
      if (!run && chunk.includes(0)) decodeText(chunk);
      if (!run && lines > MAX_LINES_BEFORE_EVENTS) throw refuse(NO_EVENTS);
    }
  } catch (error) {
    if (!(error instanceof LineTooLong)) throw error;
    throw refuse(`is not a run's log: it has a line of more than ${MAX_LINE_BYTES} bytes`);
  }
  take(splitter.end());
  if (!run) throw refuse(NO_EVENTS);
  return Object.assign(run, { unreadableLines });
}
