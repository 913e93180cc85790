import * as z from "zod/mini";
import { AcpSession, type AcpSetup } from "../acp/session.ts";
import type { ToolHabits } from "../acp/transcript.ts";
import type { EndedCall, HarnessRecord, Step } from "../adapter.ts";
import { warningEvent } from "../reading/steps.ts";
import { digestCall } from "../reading/tool-calls.ts";
import { COMMAND_METHOD, RESULTS_METHOD } from "./preload.ts";

/** Its notes at every start, and the stack that it prints with an error that the result has too. */
const NOISE =
  /^(Skipping project \w+ due to untrusted|Ripgrep is not available|\[STARTUP\] |Error when talking to Gemini API|Model stream interrupted|\s|[\]}]?$)/;

const REFUSED = /^(Path not in workspace|Tool execution.* denied by policy)/;
const REMEDY =
  "No mode changes that. A command can reach other files, under --permission-mode bypassPermissions.";

const DELEGATING_TOOL = "invoke_agent";

const commandNews = z.object({ running: z.number(), exitCode: z._default(z.number(), 0) });

const results = z.array(
  z.object({ id: z.string(), input: z.optional(z.unknown()), output: z.string() }),
);

const STOPPED = warningEvent(
  "TASK_STOPPED",
  "Gemini ended, and its background command was stopped.",
);

export class GeminiSession extends AcpSession {
  /** The main agent's calls run one at a time, so the latest exit is that of its open command. */
  #exitCode = 0;
  #running = 0;
  /** The open subagent has handed in its result. */
  #isHandedIn = false;
  /** By id, the main agent's calls whose arguments and results are yet to be told. */
  readonly #held = new Map<string, EndedCall>();

  constructor(setup: Omit<AcpSetup, keyof ToolHabits>) {
    super({
      ...setup,
      noise: NOISE,
      explainRefusal: (output) => (REFUSED.test(output) ? REMEDY : undefined),
      nameTool: ({ toolCallId }) => toolCallId.replace(/__.*/s, ""),
      hasFailed: ({ toolCallId, kind, _meta }) =>
        toolCallId.startsWith(DELEGATING_TOOL)
          ? !this.#isHandedIn
          : kind === "execute" && !_meta?.prose && this.#exitCode !== 0,
    });
  }

  override isPartial(record: HarnessRecord): boolean {
    return record.method === RESULTS_METHOD || super.isPartial(record);
  }

  override read(record: HarnessRecord): Step[] {
    if (record.method === RESULTS_METHOD) return this.#release(record.params);
    const news = record.method === COMMAND_METHOD && commandNews.safeParse(record.params).data;
    if (news) [this.#running, this.#exitCode] = [news.running, news.exitCode];
    const steps = super.read(record).filter((step) => !this.#hold(step));
    for (const step of steps) {
      if (step.kind !== "tool.completed") continue;
      if (step.tool === "complete_task") this.#isHandedIn = !step.failed;
      if (step.tool === DELEGATING_TOOL) this.#isHandedIn = false;
    }
    const leavesCommand = this.#running > 0 && steps.some(({ kind }) => kind === "agent.ended");
    return leavesCommand ? [STOPPED, ...steps] : steps;
  }

  #hold(step: Step): boolean {
    if (step.kind !== "call.ended" || step.agent) return false;
    this.#held.set(step.id, step);
    return true;
  }

  /** Gemini runs the calls of one reply in turn, but equal ones among them are no repeats. */
  #release(params: unknown): Step[] {
    const calls = (results.safeParse(params).data ?? []).flatMap((result) => {
      const call = this.#held.get(result.id);
      this.#held.delete(result.id);
      return call ? { ...call, ...result } : [];
    });
    return [...new Map(calls.map((call) => [digestCall(call), call])).values()];
  }
}
