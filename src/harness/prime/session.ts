// One turn of Prime. Its daemon drops records while its client is behind, so this also reads its session
// file, which has every message. At the end it shuts down the run's daemon.

import { closeSync, openSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Problem } from "../../contract/result.ts";
import { readPieces } from "../../platform/large-files.ts";
import { type Line, LineSplitter } from "../../process/lines.ts";
import type {
  HarnessEvent,
  HarnessRecord,
  Session,
  SessionEnd,
  Step,
  TurnEnding,
} from "../adapter.ts";
import { toFailure } from "../reading/failures.ts";
import { parseRecord, warningEvent } from "../reading/steps.ts";
import type { RpcSetup } from "../rpc/adapter.ts";
import { callsTool, INCOMPLETE } from "../rpc/failure.ts";
import {
  type AssistantMessage,
  type Message,
  type MessageUsage,
  usage,
  withMessage,
  withRole,
} from "../rpc/records.ts";
import { GET_STATE, RpcSession } from "../rpc/session.ts";
import { type Daemon, leaveDaemon, shutDown } from "./daemon.ts";

const MAX_ENTRY_BYTES = 64 * 1024 * 1024;

type SavedEntry =
  | Message
  /** Something that the model has yet to answer. */
  | { role: "input" }
  /** Prime's own word to the model, such as that a subagent is done. It may start a turn. */
  | { role: "notice"; endedChild?: string }
  | { role: "subagent"; usage: MessageUsage };

const otherEntry = z.union([
  z.object({ type: z.literal("child_usage_attributed"), childUsage: usage }),
  z.object({ type: z.literal("custom_message") }),
]);

const childEnd = z.object({
  customType: z.enum(["rlm_child_terminal_notice", "rlm_child_failure"]),
  details: z.object({ childId: z.string() }),
});

function parseEntry({ value: entry }: Line): SavedEntry[] {
  const message = withMessage.safeParse(entry).data?.message;
  if (message) return [message];
  if (withRole.safeParse(entry).data?.message.role === "user") return [{ role: "input" }];
  const other = otherEntry.safeParse(entry).data;
  if (!other) return [];
  if ("childUsage" in other) return [{ role: "subagent", usage: other.childUsage }];
  return [{ role: "notice", endedChild: childEnd.safeParse(entry).data?.details.childId }];
}

class SessionFile {
  readonly #lines = new LineSplitter(MAX_ENTRY_BYTES);

  /** Subagents save their sessions elsewhere, so the directory has this one file at most. */
  constructor(
    private readonly directory: string,
    /** The byte to read next. At first it is the end of the earlier turns. */
    private position: number,
  ) {}

  /** What was saved since the last call. */
  *read(): Generator<SavedEntry> {
    let descriptor: number | undefined;
    try {
      const name = readdirSync(this.directory).find((entry) => entry.endsWith(".jsonl"));
      if (!name) return;
      descriptor = openSync(join(this.directory, name), "r");
      for (const piece of readPieces(descriptor, this.position)) {
        this.position += piece.length;
        yield* this.#lines.push(piece).flatMap(parseEntry);
      }
    } catch {
      // The unread part may hold more input, so no earlier reply may count as the final one.
      yield { role: "input" };
    } finally {
      if (descriptor !== undefined) closeSync(descriptor);
    }
  }
}

/**
 * Prime takes an OpenAI stream for a whole reply however it closes, and does not read the event
 * `response.incomplete`. A whole reply ends with its usage, so the lack of that is our only sign.
 */
function lacksUsage({ stopReason, usage }: AssistantMessage): boolean {
  return stopReason === "stop" && !(usage?.input || usage?.output || usage?.cacheRead);
}

const UNSURE = warningEvent(
  "NO_FINAL_ANSWER",
  "The answer may have broken off: the provider sent no usage, and Prime gives no other sign that a reply is whole.",
);

/** Any of these shows the agent at work, even if its `agent_start` was dropped. */
const WORK = /^(agent_start|turn_start|message_(start|update)|(auto_retry|compaction)_start)$/;

/** After this many silent seconds with no sign of the agent, stdin is closed. */
const START_SILENCES = 3;

const childUpdate = z.object({ child: z.object({ id: z.string(), status: z.string() }) });

function isLastWord(message: SavedEntry | undefined): boolean {
  if (message?.role !== "assistant" || message.stopReason === "toolUse") return false;
  // Prime runs the calls of any reply that did not fail.
  return !callsTool(message) || ["error", "aborted"].includes(message.stopReason);
}

/**
 * At the end of its input Prime finishes its own work, retries included, but not its subagents'.
 * So the input stays open until the agent has had its last word and no subagent runs.
 */
export class PrimeSession extends RpcSession implements Session {
  readonly #file: SessionFile;
  readonly #earlierBytes: number;
  /** By id, whether each subagent still runs. */
  readonly #children = new Map<string, boolean>();
  #phase: "prompted" | "working" | "ended" = "prompted";
  #silences = 0;
  #lastSaved: SavedEntry | undefined;
  #unsettled: string | undefined = "prose was told not to wait for it";

  constructor(
    setup: RpcSetup,
    private readonly daemon: Daemon,
    private readonly sessions: string,
  ) {
    super(setup);
    this.#earlierBytes = setup.history?.file ? statSync(setup.history.file).size : 0;
    this.#file = new SessionFile(sessions, this.#earlierBytes);
  }

  open(): Step[] {
    return [GET_STATE];
  }

  override read(record: HarnessRecord): Step[] {
    const steps = super.read(record);
    return this.state ? [...steps, ...this.#trackProgress(record)] : steps;
  }

  /** Closes stdin once the agent is at rest, in case Prime dropped its `agent_end` record. */
  silent(): Step[] {
    if (!this.state) return [];
    const steps = this.#catchUp();
    return this.#isAtRest() ? [...steps, { kind: "stdin.close" }] : steps;
  }

  async settle(): Promise<void> {
    this.#unsettled = await shutDown(this.daemon, this.setup.config.access.isSandboxed);
  }

  async finish(ending: TurnEnding): Promise<SessionEnd> {
    const events = this.#recoverDropped(ending.stopped);
    const { lastReply: reply, answer } = this.replies;
    if (reply && answer?.trim() && lacksUsage(reply) && !this.findHiddenFault(reply))
      events.push(UNSURE);
    return { events, cleanupFailure: await leaveDaemon(this.daemon, this.#unsettled, ending) };
  }

  protected findHiddenFault(reply: AssistantMessage): Problem | undefined {
    if (!lacksUsage(reply)) return undefined;
    const isResponses = reply.api?.endsWith("responses");
    // A server of Chat Completions need not send usage at all.
    if (!isResponses && !this.replies.hasUsage) return undefined;
    // A text gets its signature when the provider closes it.
    if (isResponses && reply.content.at(-1)?.textSignature)
      return toFailure("final", { reason: INCOMPLETE });
    const reason = "The provider's stream ended before the model's reply was complete.";
    return toFailure("retryable", { reason });
  }

  #trackProgress(record: HarnessRecord): Step[] {
    const { type } = record;
    if (type === "rlm_child_update") {
      return parseRecord(childUpdate, record, ({ child: { id, status } }) => [
        ...this.#catchUp(),
        this.#trackChild(id, status === "queued" || status === "running"),
      ]);
    }
    if (type === "agent_end") return this.#readAgentEnd();
    // Prime compacts after its `agent_end`, and sends no other unless it then asks the model again.
    if (type === "compaction_end" && !record.willRetry && isLastWord(this.replies.lastReply)) {
      return this.#readAgentEnd();
    }
    if (typeof type !== "string" || !WORK.test(type)) return [];
    const isRetry = type === "auto_retry_start";
    const steps: Step[] = isRetry ? this.#catchUp() : [];
    // The error that Prime saved before a retry must not count as its final reply.
    if (isRetry) this.#lastSaved = { role: "input" };
    if (this.#phase !== "working") steps.push({ kind: "agent.started" });
    this.#phase = "working";
    return steps;
  }

  #readAgentEnd(): Step[] {
    this.#phase = "ended";
    // If the stream dropped the final reply, the verdict has to wait for the session file.
    if (!isLastWord(this.replies.lastReply)) return [];
    // A retry may follow an error, and a subagent may wake the agent: then a silence decides.
    const final = this.replies.lastReply?.stopReason !== "error" && this.#children.size === 0;
    const verdict = this.judgeEnd();
    return final ? [verdict, { kind: "stdin.close" }] : [verdict];
  }

  #isAtRest(): boolean {
    if (this.#children.values().some(Boolean)) return false;
    if (this.#phase === "ended") return true;
    if (isLastWord(this.#lastSaved ?? this.replies.lastReply)) return true;
    return this.#phase === "prompted" && ++this.#silences >= START_SILENCES;
  }

  /** Reads new entries of the session file, for subagents' usage and any end that was dropped. */
  #catchUp(): HarnessEvent[] {
    const events: HarnessEvent[] = [];
    for (const saved of this.#file.read()) {
      if (saved.role === "subagent") events.push(...this.replies.addUsage(saved.usage));
      else this.#lastSaved = saved;
      if (saved.role === "notice" && saved.endedChild)
        events.push(this.#trackChild(saved.endedChild, false));
    }
    return events;
  }

  #trackChild(id: string, running: boolean): HarnessEvent {
    // The stream may lag the session file, and must not revive a subagent that has ended.
    this.#children.set(id, running && this.#children.get(id) !== false);
    return { kind: "tasks.pending", count: [...this.#children.values()].filter(Boolean).length };
  }

  /** Gives the events that the stream left out, and the verdict of the last saved message. */
  #recoverDropped(stopped: boolean): HarnessEvent[] {
    const events = this.#catchUp();
    let last: SavedEntry | undefined;
    for (const saved of new SessionFile(this.sessions, this.#earlierBytes).read()) {
      if (saved.role === "assistant" || saved.role === "toolResult")
        events.push(...this.replies.readSaved(saved));
      if (saved.role !== "subagent") last = saved;
    }
    // A notice may or may not have started a turn, so what the stream said stands.
    if (stopped || !last || last.role === "notice") return events;
    events.push(isLastWord(last) ? this.judgeEnd() : { kind: "agent.started" });
    return events;
  }
}
