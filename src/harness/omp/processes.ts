// The processes that OMP's `hub` tool keeps in the background. Its results and notices list them.
import * as z from "zod/mini";
import type { HarnessEvent, HarnessRecord } from "../adapter.ts";
import { warningEvent } from "../reading/steps.ts";

const ENDED_STATES = ["stopping", "exited", "failed"];

const snapshot = z.object({ name: z.string(), state: z.string() });

const withSnapshots = z.object({
  message: z.object({
    details: z.object({ daemon: z.optional(snapshot), daemons: z.optional(z.array(snapshot)) }),
  }),
});

export class Processes {
  readonly #running = new Set<string>();

  /** Takes a `message_end` record. */
  read(record: HarnessRecord): void {
    const { daemon, daemons } = withSnapshots.safeParse(record).data?.message.details ?? {};
    for (const { name, state } of daemon ? [daemon] : (daemons ?? [])) {
      if (ENDED_STATES.includes(state)) this.#running.delete(name);
      else this.#running.add(name);
    }
  }

  warnOfRunning(): HarnessEvent[] {
    return [...this.#running].map((name) =>
      warningEvent("TASK_STOPPED", `OMP ended, and its background process ${name} was stopped.`),
    );
  }
}
