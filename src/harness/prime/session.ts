import * as z from "zod/mini";
import type { Ending, Finish, HarnessEvent, HarnessRecord, Session, Step } from "../adapter.ts";
import { Conversation, isPartial, type Setup } from "../rpc/conversation.ts";
import { reading } from "../steps.ts";
import { type Daemon, shutDown } from "./daemon.ts";
import { leaveDaemon } from "./leave-daemon.ts";
import { type Saved, SessionFile } from "./session-file.ts";

/** Any of these shows the agent at work, even if its `agent_start` was dropped. */
const WORK = /^(agent_start|turn_start|message_(start|update)|(auto_retry|compaction)_start)$/;

/** A task that starts no agent within these is waited for no longer. */
const START_SILENCES = 3;

const childUpdate = z.object({ child: z.object({ id: z.string(), status: z.string() }) });

function isLastWord(message: Saved | undefined): boolean {
  return message?.role === "assistant" && message.stopReason !== "toolUse";
}

/**
 * At the end of its input Prime finishes its own work, retries included, but not its subagents'.
 * So the input stays open until the agent has had its last word and no subagent runs.
 */
export class PrimeSession implements Session {
  readonly #conversation: Conversation;
  readonly #file: SessionFile;
  readonly #runningChildren = new Set<string>();
  #hadChildren = false;
  #phase: "prompted" | "working" | "ended" = "prompted";
  #silences = 0;
  #lastSaved: Saved | undefined;
  #unsettled: string | undefined = "prose was told not to wait for it";

  constructor(
    setup: Setup,
    private readonly daemon: Daemon,
    private readonly sessions: string,
  ) {
    this.#conversation = new Conversation(setup);
    this.#file = new SessionFile(sessions);
  }

  open(): Step[] {
    return this.#conversation.begin();
  }

  read(record: HarnessRecord): Step[] {
    const steps = this.#conversation.read(record);
    return this.#conversation.state ? [...steps, ...this.#progress(record)] : steps;
  }

  isPartial = isPartial;

  /** The `agent_end` that would have closed the input may have been dropped. */
  silent(): Step[] {
    const { state, transcript } = this.#conversation;
    if (!state || this.#runningChildren.size > 0) return [];
    for (const saved of this.#file.read()) this.#lastSaved = saved;
    const done = this.#phase === "ended" || isLastWord(this.#lastSaved ?? transcript.lastReply);
    const neverStarted = this.#phase === "prompted" && ++this.#silences >= START_SILENCES;
    return done || neverStarted ? [{ kind: "stdin.close" }] : [];
  }

  async settle(): Promise<void> {
    this.#unsettled = await shutDown(this.daemon);
  }

  async finish(ending: Ending): Promise<Finish> {
    return {
      events: this.#recover(ending.stopped),
      cleanupFailure: await leaveDaemon(this.daemon, this.#unsettled, ending),
    };
  }

  #progress(record: HarnessRecord): Step[] {
    const type = String(record.type);
    if (type === "rlm_child_update") {
      return reading(childUpdate, record, ({ child }) => this.#childUpdate(child));
    }
    if (type === "agent_end") return this.#agentEnd();
    if (!WORK.test(type) || this.#phase === "working") return [];
    this.#phase = "working";
    return [{ kind: "turn.started" }];
  }

  #agentEnd(): Step[] {
    const { transcript } = this.#conversation;
    // If the reply before it was dropped, the verdict has to wait for the session file.
    const verdict = isLastWord(transcript.lastReply) ? [transcript.ended()] : [];
    this.#phase = "ended";
    // A subagent that has just finished may yet wake the agent: then wait for a silence.
    return this.#hadChildren ? verdict : [...verdict, { kind: "stdin.close" }];
  }

  #childUpdate({ id, status }: z.infer<typeof childUpdate>["child"]): Step[] {
    this.#hadChildren = true;
    if (status === "queued" || status === "running") this.#runningChildren.add(id);
    else this.#runningChildren.delete(id);
    return [{ kind: "tasks.pending", count: this.#runningChildren.size }];
  }

  #recover(stopped: boolean): HarnessEvent[] {
    const { transcript } = this.#conversation;
    const events: HarnessEvent[] = [];
    let last: Saved | undefined;
    for (last of new SessionFile(this.sessions).read()) {
      if (last.role !== "input") events.push(...transcript.recalled(last));
    }
    if (stopped) return events;
    if (isLastWord(last) || (!last && isLastWord(transcript.lastReply))) {
      return [...events, transcript.ended()];
    }
    return last ? [...events, { kind: "turn.started" }] : events;
  }
}
