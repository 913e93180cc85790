// The commands and subagents that Claude runs beside the conversation, which the run waits for.
import type { HarnessEvent } from "../adapter.ts";
import { warningEvent } from "../reading/steps.ts";
import { type System, taskStopInput } from "./records.ts";

export class BackgroundTasks {
  /** What each pending task does, by its id. */
  readonly #pending = new Map<string, string>();
  readonly #dismissed = new Set<string>();

  /** `subject` is that of the tool call which started the task, such as its command. */
  start(record: System, subject: string | undefined): HarnessEvent[] {
    // Housekeeping and watchers are no part of the job, and may never end.
    if (record.ambient || record.skip_transcript) return [];
    this.#pending.set(record.task_id ?? "", subject || (record.description ?? ""));
    return [this.#count()];
  }

  /** A task that the model itself stops, such as a server that it has done with, casts no doubt. */
  readCall(tool: string, input: unknown): void {
    if (tool !== "TaskStop") return;
    const { task_id, shell_id } = taskStopInput.safeParse(input).data ?? {};
    this.#dismissed.add(task_id ?? shell_id ?? "");
  }

  end({ task_id, status }: System): HarnessEvent[] {
    const id = task_id ?? "";
    const subject = this.#pending.get(id);
    if (subject === undefined) return [];
    this.#pending.delete(id);
    // Claude answers every finished task with another turn, so any result so far was interim.
    if (status !== "stopped" && status !== "killed")
      return [{ kind: "agent.started" }, this.#count()];
    if (this.#dismissed.delete(id)) return [this.#count()];
    // 2.1.243 stops a command soon after its answer:
    // https://github.com/anthropics/claude-code-action/issues/1531
    const words = `A background task was stopped before it finished${subject ? `: ${subject}` : "."}`;
    return [warningEvent("TASK_STOPPED", words), this.#count()];
  }

  #count(): HarnessEvent {
    return { kind: "tasks.pending", count: this.#pending.size };
  }
}
