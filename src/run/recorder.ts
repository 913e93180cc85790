import type { TerminalContract } from "../contract/kernel.ts";
import { clipped } from "../platform/clipped.ts";
import type { Redactor } from "../platform/redaction.ts";
import { withoutEnvelope } from "./envelope-line.ts";
import type { EventLog } from "./event-log.ts";
import { fold, initialState, type Observation, type RunState } from "./run-state.ts";

const MAX_SUMMARY_CHARACTERS = 200;
const MAX_NOTICE_CHARACTERS = 2000;

/** Only after redaction: a secret that is cut in two can no longer be found. */
function shorten(event: Observation): Observation {
  if (event.kind === "tool.started") {
    return { ...event, summary: clipped(event.summary, MAX_SUMMARY_CHARACTERS) };
  }
  if (event.kind === "diagnostic" || event.kind === "permission.denied") {
    return { ...event, message: clipped(event.message, MAX_NOTICE_CHARACTERS) };
  }
  return event;
}

/** The one way in for all that happens in a run: redacted, folded, and published if public. */
export class Recorder {
  state: RunState = initialState;

  constructor(
    readonly log: EventLog,
    readonly redactor: Redactor,
    private readonly contract: TerminalContract | null,
  ) {}

  record(observed: Observation): void {
    const redacted = this.redactor.value(observed);
    redacted.kind = observed.kind;
    const event = shorten(redacted);
    this.state = fold(this.state, event);
    switch (event.kind) {
      case "assistant.message": {
        const text = withoutEnvelope(event.text, this.contract);
        if (text !== "") this.log.emit({ kind: event.kind, text });
        break;
      }
      case "tool.started":
      case "tool.completed":
      case "permission.denied":
      case "usage.observed":
      case "diagnostic":
        this.log.emit(event);
    }
  }
}
