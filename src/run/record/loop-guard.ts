// Notices an agent that repeats itself and gets nowhere, on any harness.
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { EndedCall } from "../../harness/adapter.ts";

const MAX_REPEATS = 10;
/** A reply that was cut or refused is dear, and seldom mends itself. */
const MAX_FAULTY_REPLIES = 4;
/** The longest cycle of calls that is seen as one, and the most agents that are followed. */
const MAX_REMEMBERED = 200;
const WAITS = /\b(sleep|wait|watch|poll)/i;
/** A call that takes this long to succeed has waited, whatever its name. */
const WAIT_MS = 1000;
/** Harnesses and test runners say how long they took, which tells the agent nothing new. */
const DURATION = /(?<![\w.])\d+(\.\d+)? ?(ms|s|secs?|seconds)\b|duration_ms:? [\d.]+/g;
const TIMESTAMP = /\d{4}-\d\d-\d\d[T ][\d:_.]+/g;

interface Agent {
  /** The digests of its recent calls, each with its output. */
  known: Set<bigint>;
  /** How often it has made each of them since it last did or saw something new. */
  repeats: Map<bigint, number>;
  /** Of all its calls. A call that starts a subagent is new if the subagent's work is. */
  work: bigint;
}

function digest({ tool, input, output = "", failed }: EndedCall, delegated = 0n): bigint {
  const timeless = output.replace(DURATION, "");
  const seen = failed ? timeless.replace(TIMESTAMP, "") : timeless;
  return Bun.hash.xxHash3(`${tool}\0${JSON.stringify(input)}\0${seen}\0${delegated}`);
}

function forgetOldest<Key>(items: Set<Key> | Map<Key, unknown>): void {
  if (items.size > MAX_REMEMBERED) for (const key of items.keys().take(1)) items.delete(key);
}

function hasWaited({ tool, summary, failed, durationMs }: EndedCall): boolean {
  return WAITS.test(`${tool} ${summary}`) || (!failed && durationMs >= WAIT_MS);
}

/** Follows one turn. Each method returns the run's failure once there is a loop. */
export class LoopGuard {
  readonly #agents = new Map<string | undefined, Agent>();
  /** The model's replies since the last tool call that a sound reply made. */
  #replies = { all: 0, faulty: 0 };
  #isLastReplySound = true;

  readCall(call: EndedCall): Problem | undefined {
    if (this.#isLastReplySound) this.#replies = { all: 0, faulty: 0 };
    const step = digest(call, this.#agents.get(call.id)?.work);
    const agent = this.#findAgent(call.agent);
    agent.work = Bun.hash.xxHash3(`${agent.work} ${step}`);
    if (!agent.known.has(step) || hasWaited(call)) agent.repeats.clear();
    agent.known.add(step);
    forgetOldest(agent.known);

    const repeats = (agent.repeats.get(step) ?? 0) + 1;
    agent.repeats.set(step, repeats);
    if (repeats < MAX_REPEATS) return undefined;
    const who = call.agent ? "A subagent" : "The agent";
    const reason = `${who} made the same call ${repeats} times, with the same result and nothing new between them.\n${call.tool} ${call.summary}`;
    return problem("AGENT_LOOPING", { reason, tool: call.tool });
  }

  /** `agents` is how many may be at work, since each gets its own share of replies. */
  readReply(fault: Problem | undefined, agents: number): Problem | undefined {
    this.#isLastReplySound = !fault;
    if (fault && ++this.#replies.faulty >= MAX_FAULTY_REPLIES * agents) return fault;
    if (++this.#replies.all < MAX_REPEATS * agents) return undefined;
    return problem("AGENT_LOOPING", {
      reason: `The harness asked the model ${this.#replies.all} times, and no reply led to a tool call or ended the turn.`,
      action: "Check that the gateway or server streams its replies, and passes tool calls on.",
    });
  }

  #findAgent(id: string | undefined): Agent {
    const agent = this.#agents.get(id) ?? { known: new Set(), repeats: new Map(), work: 0n };
    this.#agents.delete(id);
    this.#agents.set(id, agent);
    forgetOldest(this.#agents);
    return agent;
  }
}
