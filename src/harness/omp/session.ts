import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { HarnessRecord, Session, Step } from "../adapter.ts";
import { warningEvent } from "../reading/steps.ts";
import {
  Conversation,
  failRun,
  isPartial,
  protocolProblem,
  type RpcSetup,
  sendCommand,
} from "../rpc/conversation.ts";
import type { State } from "../rpc/records.ts";

/** One of these in the inventory shows that our options or the overlay had no effect. */
const UNWANTED_TOOL = /^(lsp$|mcp_)/;

/** What OMP puts in place of the rest of a text, in a record that would pass 1 MiB. */
const ELISION = /\[\d+ chars elided for RPC frame\]$/;

function warnOfElision(step: Step): Step[] {
  if (step.kind !== "assistant.message" || !ELISION.test(step.text)) return [];
  return [
    warningEvent("MESSAGE_SHORTENED", "OMP passed on only the start of a reply of over 1 MiB."),
  ];
}

function checkTools({ dumpTools }: State): Problem | undefined {
  const names = dumpTools?.map(({ name }) => name) ?? [];
  if (names.length === 0) return protocolProblem("OMP lists no tools.");
  if (new Set(names).size < names.length) return protocolProblem("OMP lists a tool twice.");
  const unwanted = names.filter((name) => UNWANTED_TOOL.test(name));
  if (unwanted.length === 0) return undefined;
  const reason = `OMP loaded tools that prose turns off (${unwanted.join(", ")}), so it was sent no task.`;
  return problem("HARNESS_FAILED", { reason });
}

export class OmpSession implements Session {
  readonly #conversation: Conversation;
  #aborted = false;

  constructor(setup: RpcSetup) {
    this.#conversation = new Conversation(setup, checkTools);
  }

  open(): Step[] {
    return [];
  }

  read(record: HarnessRecord): Step[] {
    if (record.type === "ready") return this.#conversation.begin();
    if (record.type === "agent_end") return this.#readAgentEnd(record);
    const steps = this.#conversation.read(record);
    return [...steps, ...steps.flatMap(warnOfElision)];
  }

  /** After an abort, the closing records repeat the reply as far as it had come. */
  isPartial(record: HarnessRecord): boolean {
    return this.#aborted || isPartial(record);
  }

  /** Asks over RPC, because on a signal OMP leaves its running command behind. */
  abort(): Step[] {
    this.#aborted = true;
    return [sendCommand({ id: "prose.abort", type: "abort" }), { kind: "stdin.close" }];
  }

  #readAgentEnd({ isTerminal }: HarnessRecord): Step[] {
    const { state, replies } = this.#conversation;
    if (!state) return failRun(protocolProblem("The agent ended before it was sent a task."));
    // Stdin closes only now: at the end of its input OMP drops whatever it is doing, and exits 0.
    if (isTerminal !== false) return [replies.judgeEnd(), { kind: "stdin.close" }];
    return failRun(
      problem("HARNESS_FAILED", {
        reason: "unsupported_nonterminal_settlement",
        action:
          "OMP paused without finishing, and may never go on. Run it again, or give the agent less to do at once.",
      }),
    );
  }
}
