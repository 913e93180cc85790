import type { EventOf } from "../../contract/events.ts";
import type { TerminalContract } from "../../contract/kernel.ts";
import type { Problem } from "../../contract/result.ts";
import type { Progress } from "../../harness/adapter.ts";
import { extractCause } from "../../harness/reading/failures.ts";
import { clip, HeadAndTail, shortenFields } from "../../platform/clip.ts";
import { type Redactor, redactEvent } from "../../secrets/redaction.ts";
import { withoutEnvelope } from "../judge/last-words.ts";
import type { EventLog } from "./event-log.ts";
import { findBreach, type RunLimits } from "./limits.ts";
import { LoopGuard } from "./loop-guard.ts";
import { OutageWatch } from "./outage.ts";
import { fold, initialState, type Observation, type RunState } from "./run-state.ts";
import { explainTimeout } from "./timeout-cause.ts";

const MAX_SUMMARY_CHARACTERS = 200;
const MAX_TOOL_OUTPUT_CHARACTERS = 4000;
const MAX_NOTICE_CHARACTERS = 2000;
const MAX_REASON_CHARACTERS = 1000;

type Reword = (text: string) => string;

function shortenCause(words: string, reword: Reword): string {
  return clip(extractCause(reword(words)), MAX_REASON_CHARACTERS);
}

function shortenOutput(text: string): string {
  return new HeadAndTail(MAX_TOOL_OUTPUT_CHARACTERS).push(text).text;
}

function shortenInput<Event extends EventOf<"tool.started" | "tool.updated">>(event: Event): Event {
  if (!event.input) return event;
  return { ...event, input: shortenFields(event.input, MAX_TOOL_OUTPUT_CHARACTERS) };
}

/** Only after redaction: a secret that is cut in two can no longer be found. */
function shorten(event: Observation, reword: Reword): Observation {
  const { kind } = event;
  if (kind === "tool.started")
    return { ...shortenInput(event), summary: clip(event.summary, MAX_SUMMARY_CHARACTERS) };
  if (kind === "tool.completed" && event.output)
    return { ...event, output: shortenOutput(event.output) };
  if (kind === "diagnostic" && event.code === "HARNESS_RETRY")
    return { ...event, message: shortenCause(event.message, reword) };
  if (kind === "diagnostic" || kind === "permission.denied")
    return { ...event, message: clip(event.message, MAX_NOTICE_CHARACTERS) };
  if (kind === "provider.stalled") return { ...event, notice: shortenCause(event.notice, reword) };
  if ((kind === "agent.ended" || kind === "run.failed") && event.failure) {
    const { details } = event.failure;
    if (typeof details?.reason !== "string") return event;
    const reason = shortenCause(details.reason, reword);
    return { ...event, failure: { ...event.failure, details: { ...details, reason } } };
  }
  return event;
}

/** The one way in for all that happens in a run: redacted, folded, published, held to the caps. */
export class Recorder {
  state: RunState = initialState;
  /** Applied to the cause of each failure and retry. */
  reword: Reword = (text) => text;
  firstEventAt: Date | undefined;
  cancellationAt: Date | undefined;
  #loops = new LoopGuard();
  #stop = new AbortController();

  constructor(
    readonly log: EventLog,
    readonly redactor: Redactor,
    public contract: TerminalContract | null,
    readonly limits: RunLimits,
    private readonly keepsToolOutput = false,
    readonly outages = new OutageWatch(),
  ) {}

  /** Aborts once the try has failed, whatever the source of the event that failed it. */
  get stopped(): AbortSignal {
    return this.#stop.signal;
  }

  /** Stops the run from outside, unless it has failed already. */
  cancel(reason: "caller" | "timeout", failure: Problem): void {
    if (this.state.stopped) return;
    this.cancellationAt = new Date();
    this.log.emit({ kind: "runner.cancelled", reason });
    this.record({ kind: "run.failed", failure });
  }

  record(observed: Observation | Progress): void {
    const failure = this.#take(observed);
    if (failure && !this.state.stopped) this.#add({ kind: "run.failed", failure });
    if (this.state.stopped) this.#stop.abort();
  }

  /** Returns the loop, the passed cap or the outage that this event shows. */
  #take(observed: Observation | Progress): Problem | undefined {
    const { tools, pendingTasks } = this.state;
    if (observed.kind === "call.ended") return this.#loops.readCall(observed);
    if (observed.kind === "reply.ended")
      return this.#loops.readReply(observed.fault, Math.max(1, tools.open + pendingTasks));
    if (observed.kind === "turn.opened") this.#loops = new LoopGuard();
    if (observed.kind === "tool.updated") return void this.#publishUpdate(observed);
    this.#add(observed);
    const outage = this.outages.read(observed);
    return findBreach(this.state, this.limits) ?? outage;
  }

  #publishUpdate(update: EventOf<"tool.updated">): void {
    if (!this.keepsToolOutput) return;
    const event = shortenInput(redactEvent(update, this.redactor));
    this.log.emit({ ...event, report: event.report && shortenOutput(event.report) });
  }

  #add(observed: Observation): void {
    if (observed.kind === "tool.started" && !this.keepsToolOutput) delete observed.input;
    if (observed.kind === "tool.completed" && !this.keepsToolOutput) delete observed.output;
    if ((observed.kind === "agent.ended" || observed.kind === "run.failed") && observed.failure)
      observed.failure = this.outages.complete(observed.failure);
    const event = shorten(redactEvent(observed, this.redactor), this.reword);
    if (event.kind === "run.failed") event.failure = explainTimeout(event.failure, this.state);
    const before = this.state.usage;
    this.state = fold(this.state, event);
    switch (event.kind) {
      case "assistant.message": {
        const text = withoutEnvelope(event.text, this.contract);
        if (text !== "") this.log.emit({ kind: event.kind, text });
        break;
      }
      case "usage.metered":
      case "usage.reported": {
        const { usage } = this.state;
        if (usage && !Bun.deepEquals(usage, before))
          this.log.emit({ kind: "usage.observed", usage });
        break;
      }
      case "retry.scheduled":
        this.#stop = new AbortController();
        this.cancellationAt = undefined;
        this.log.emit(event);
        break;
      case "tool.started":
      case "tool.completed":
      case "permission.denied":
      case "diagnostic":
      case "verification.started":
      case "verification.completed":
      case "fix.requested":
        this.log.emit(event);
    }
  }
}
