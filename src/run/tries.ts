// What the tries of one run share: the events, the deadline, the native log, and what they have spent.
import type { Try } from "../contract/result.ts";
import { general } from "../contract/settings.ts";
import { Deadline } from "./deadline.ts";
import { concludeUsage } from "./judge/verdict.ts";
import type { Target } from "./landing/target.ts";
import { describePayer, type RunInfo } from "./plan/plan.ts";
import type { EventLog } from "./record/event-log.ts";
import { initialState, type RunState } from "./record/run-state.ts";
import { subtractUsage } from "./record/usage.ts";
import type { RunRequest } from "./request.ts";
import type { NativeLog } from "./supervise/native-log.ts";

export class Tries implements Disposable {
  /** Those that have ended. */
  readonly list: Try[] = [];
  readonly deadline: Deadline;
  /** What the next model starts from. */
  state = initialState;
  hasFallback = false;
  nativeLog: NativeLog | undefined;
  /** Found before the first try, which may move HEAD. */
  target: Target | undefined;
  #counted: RunState["usage"];

  constructor(
    private readonly request: RunRequest,
    readonly log: EventLog,
  ) {
    this.deadline = new Deadline(request);
  }

  /** For the result, if the run was allowed more than one. */
  get shown(): Try[] | undefined {
    const { settings } = this.request;
    const more = settings.get(general.retries) + settings.get(general.fallback).length;
    return more > 0 ? this.list : undefined;
  }

  /** Notes the try that has just ended in `state`. */
  add(info: RunInfo, state: RunState, ending: Pick<Try, "error" | "changes">): void {
    const total = concludeUsage(state);
    this.list.push({
      harness: info.harness.id,
      model: info.model ?? state.model ?? null,
      payer: describePayer(info),
      retry: state.retries,
      usage: subtractUsage(total, this.#counted) ?? { status: "unavailable" },
      error: ending.error,
      changes: ending.changes,
    });
    this.#counted = total;
  }

  [Symbol.dispose](): void {
    this.nativeLog?.[Symbol.dispose]();
  }
}
