// The threads of a turn, which are the main agent and its subagents: what each has used, and how it
// ended. Codex's log tells of every reply, and its records only of the main agent's total after a
// success. How a thread ended is only in its history, in Codex's home.

import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { countTokens, Ledger, type Tokens } from "../../contract/usage.ts";
import { parseJson } from "../../platform/parse-json.ts";
import type { HarnessEvent } from "../adapter.ts";
import { updateEvent, usageEvent, warningEvent } from "../reading/steps.ts";
import { type LogLine, remember, type ToolResult } from "./tool-log.ts";

const STOPS_AN_AGENT = /(close|interrupt)_agent$/;
const INTERRUPTS = /"interrupt":\s*true/;
const TAIL_BYTES = 256 * 1024;

const spawnInput = z.catch(
  z.object({ task_name: z.optional(z.string()), message: z.optional(z.string()) }),
  {},
);

type Spawn = z.infer<typeof spawnInput>;

const historyEntry = z.object({
  type: z.literal("response_item"),
  payload: z.object({
    type: z.string(),
    role: z.nullish(z.string()),
    phase: z.nullish(z.string()),
    content: z.catch(z.array(z.object({ text: z._default(z.string(), "") })), []),
  }),
});

const taskEntry = z.object({
  payload: z.object({
    type: z.enum(["task_started", "task_complete"]),
    last_agent_message: z.nullish(z.string()),
  }),
});

/** The last lines of a thread's history, newest first. None if it cannot be read: the records then decide. */
async function readLastLines(home: string, thread: string): Promise<string[]> {
  const sessions = join(home, "sessions");
  try {
    const names = readdirSync(sessions, { recursive: true, encoding: "utf8" });
    const name = names.find((path) => path.endsWith(`${thread}.jsonl`));
    if (!name) return [];
    const file = Bun.file(join(sessions, name));
    const tail = await file.slice(Math.max(0, file.size - TAIL_BYTES)).text();
    return tail.split("\n").reverse();
  } catch {
    return [];
  }
}

/**
 * Whether the last thing that the model did was to call a tool, or to say what it would do next.
 * Only the history tells: Codex's records do not mark narration, and leave out some calls.
 */
export async function endsWithoutAnswer(home: string, thread: string): Promise<boolean> {
  for (const line of await readLastLines(home, thread)) {
    const item = historyEntry.safeParse(parseJson(line)).data?.payload;
    const hasText = item?.content.some(({ text }) => text.trim() !== "");
    if (item?.role === "assistant" && hasText) return item.phase === "commentary";
    if (item?.type.endsWith("_call_output")) return true;
  }
  return false;
}

export class Threads {
  /** The main agent's model. */
  model: string | undefined;
  /** The total in the last record, which stands in for a version that logs no usage. */
  recorded: Tokens | null | undefined;
  readonly #ledger = new Ledger();
  readonly #tokens = new Map<string, number>();
  #main: string | undefined;
  /** Subagents whose spawn_agent has not returned yet. */
  readonly #newAgents: string[] = [];
  /** The call that started each subagent. */
  readonly #parents = new Map<string, string>();
  /** Subagents that did not start, as at the limit of agents. That does no harm if the task is given out again. */
  #refused: (Spawn & { cause: string })[] = [];
  /** How many agents were cut short, and how many of them another agent stopped on purpose. */
  readonly #stopped = { all: 0, onPurpose: 0 };

  /** What tells a subagent from the others. Undefined for the main agent. */
  identify(thread: string): string | undefined {
    return thread === this.#main ? undefined : (this.#parents.get(thread) ?? thread);
  }

  readLog({ thread = "", startedModel, stoppedAgent, result, used }: LogLine): HarnessEvent[] {
    if (startedModel !== undefined) {
      this.model ??= startedModel;
      if (this.#main === undefined) this.#main = thread;
      else this.#newAgents.push(thread);
    }
    if (stoppedAgent) this.#stopped.all++;
    if (result?.tool === "spawn_agent") this.#readSpawn(result);
    else if (result?.success && (STOPS_AN_AGENT.test(result.tool) || INTERRUPTS.test(result.input)))
      this.#stopped.onPurpose++;
    // On a login Codex first warms up its connection, with a request that asks for no reply.
    if (!used?.outputTokens) return [];
    this.#ledger.add(used);
    const tokens = (this.#tokens.get(thread) ?? 0) + countTokens(used);
    remember(this.#tokens, thread, tokens);
    const parent = this.#parents.get(thread);
    return [...this.reportUsage(), ...(parent ? [updateEvent(parent, { tokens })] : [])];
  }

  /** The turn's total so far. */
  reportUsage(isResumed = false): HarnessEvent[] {
    const { recorded, model = null } = this;
    const logged = this.#ledger.byModel;
    if (logged.length > 0) return [usageEvent(logged, this.#stopped.all === 0)];
    if (!recorded) return [];
    // A resumed thread's record counts the earlier turns too, so this turn's share is not known.
    if (isResumed) return [usageEvent([], false)];
    const isAlone = this.#newAgents.length + this.#parents.size === 0;
    return [usageEvent([{ model, ...recorded, cost: null }], isAlone && recorded.inputTokens > 0)];
  }

  /** The last words of each subagent that finished its latest task. */
  async listReports(home: string): Promise<HarnessEvent[]> {
    const events: HarnessEvent[] = [];
    for (const [thread, parent] of this.#parents) {
      const lines = await readLastLines(home, thread);
      const [latest] = lines.flatMap((line) => taskEntry.safeParse(parseJson(line)).data ?? []);
      const report = latest?.payload.last_agent_message;
      if (report) events.push(updateEvent(parent, { report }));
    }
    return events;
  }

  /** For a turn that ended by itself. Codex stops what is unfinished with the turn, and says nothing. */
  warnOfUnfinished(commands: readonly string[]): HarnessEvent[] {
    const running = commands.map((command) => `this command: ${command}`);
    if (this.#stopped.all > this.#stopped.onPurpose)
      running.push("a subagent that was still at work.");
    return [
      ...running.map((what) => warningEvent("TASK_STOPPED", `Codex ended, and stopped ${what}`)),
      ...this.#refused.map(({ cause }) =>
        warningEvent("COMMAND_LOST", `Codex could not start a subagent: ${cause}`),
      ),
    ];
  }

  #readSpawn({ id, success, input, output }: ToolResult): void {
    const spawned = success && this.#newAgents.pop();
    if (spawned) remember(this.#parents, spawned, id);
    const spawn = spawnInput.parse(parseJson(input));
    const isSameTask = ({ message, task_name: name }: Spawn): boolean =>
      message === spawn.message || (name !== undefined && name === spawn.task_name);
    this.#refused = this.#refused.filter((earlier) => !isSameTask(earlier));
    // Arguments that do not parse name no task, so no second try could be matched with them.
    if (!success && spawn.message) this.#refused.push({ ...spawn, cause: output });
  }
}
