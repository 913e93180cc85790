// What the agent set going and did not see through. Codex ends it with the turn, and says nothing.
import * as z from "zod/mini";
import { parseJson } from "../../platform/parse-json.ts";
import type { HarnessEvent } from "../adapter.ts";
import { warningEvent } from "../reading/steps.ts";
import type { LogLine, ToolResult } from "./tool-log.ts";

const STOPS_AN_AGENT = /(close|interrupt)_agent$/;
const INTERRUPTS = /"interrupt":\s*true/;

const spawnInput = z.catch(
  z.object({ task_name: z.optional(z.string()), message: z.optional(z.string()) }),
  {},
);

type Spawn = z.infer<typeof spawnInput>;

function isSameTask(a: Spawn, b: Spawn): boolean {
  return a.message === b.message || (a.task_name !== undefined && a.task_name === b.task_name);
}

export class UnfinishedWork {
  /** The main agent's running commands, by item. */
  readonly commands = new Map<string, string>();
  /** A refusal, as at the limit of agents, does no harm if the task is given out again. */
  #refused: { spawn: Spawn; cause: string }[] = [];
  /** The agents that were cut short, less those that another agent stopped on purpose. */
  #stoppedAgents = 0;

  readLog({ result, stoppedAgent }: LogLine): void {
    if (stoppedAgent) this.#stoppedAgents++;
    if (result?.tool === "spawn_agent") this.#readSpawn(result);
    else if (result?.success && (STOPS_AN_AGENT.test(result.tool) || INTERRUPTS.test(result.input)))
      this.#stoppedAgents--;
  }

  /** For a turn that ended by itself. */
  listWarnings(): HarnessEvent[] {
    const running = [...this.commands.values()].map((command) => `this command: ${command}`);
    if (this.#stoppedAgents > 0) running.push("a subagent that was still at work.");
    return [
      ...running.map((what) => warningEvent("TASK_STOPPED", `Codex ended, and stopped ${what}`)),
      ...this.#refused.map(({ cause }) =>
        warningEvent("COMMAND_LOST", `Codex could not start a subagent: ${cause}`),
      ),
    ];
  }

  #readSpawn({ success, input, output }: ToolResult): void {
    const spawn = spawnInput.parse(parseJson(input));
    this.#refused = this.#refused.filter((earlier) => !isSameTask(earlier.spawn, spawn));
    // Arguments that do not parse name no task, so no second try could be matched with them.
    if (!success && spawn.message) this.#refused.push({ spawn, cause: output });
  }
}
