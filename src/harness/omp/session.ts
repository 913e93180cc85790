import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import type { HarnessRecord, Session, Step } from "../adapter.ts";
import {
  Conversation,
  command,
  failed,
  isPartial,
  malformed,
  type Setup,
} from "../rpc/conversation.ts";
import type { State } from "../rpc/records.ts";
import { warning } from "../steps.ts";

/** One of these in the inventory shows that our options or the overlay had no effect. */
const UNWANTED_TOOL = /^(lsp$|mcp_)/;

/** What OMP puts in place of the rest of a text, in a record that would pass 1 MiB. */
const ELISION = /\[\d+ chars elided for RPC frame\]$/;

function elisionWarning(step: Step): Step[] {
  if (step.kind !== "assistant.message" || !ELISION.test(step.text)) return [];
  return [warning("MESSAGE_SHORTENED", "OMP passed on only the start of a reply of over 1 MiB.")];
}

function inventoryFailure({ dumpTools }: State): Problem | undefined {
  const names = dumpTools?.map(({ name }) => name) ?? [];
  if (names.length === 0) return malformed("OMP lists no tools.");
  if (new Set(names).size < names.length) return malformed("OMP lists a tool twice.");
  const unwanted = names.filter((name) => UNWANTED_TOOL.test(name));
  if (unwanted.length === 0) return undefined;
  const reason = `OMP loaded tools that prose turns off (${unwanted.join(", ")}), so it was sent no task.`;
  return problem("HARNESS_FAILED", { reason });
}

export class OmpSession implements Session {
  readonly #conversation: Conversation;
  #aborted = false;

  constructor(setup: Setup) {
    this.#conversation = new Conversation(setup, inventoryFailure);
  }

  open(): Step[] {
    return [];
  }

  read(record: HarnessRecord): Step[] {
    if (record.type === "ready") return this.#conversation.begin();
    if (record.type === "agent_end") return this.#agentEnd(record);
    const steps = this.#conversation.read(record);
    return [...steps, ...steps.flatMap(elisionWarning)];
  }

  /** After an abort, the closing records repeat the reply as far as it had come. */
  isPartial(record: HarnessRecord): boolean {
    return this.#aborted || isPartial(record);
  }

  /** A signal would leave the running command behind. */
  abort(): Step[] {
    this.#aborted = true;
    return [command({ id: "prose.abort", type: "abort" }), { kind: "stdin.close" }];
  }

  #agentEnd({ isTerminal }: HarnessRecord): Step[] {
    const { state, transcript } = this.#conversation;
    if (!state) return failed(malformed("The agent ended before it was sent a task."));
    // Only now: at the end of its input OMP drops whatever it is doing, and exits 0.
    if (isTerminal !== false) return [transcript.ended(), { kind: "stdin.close" }];
    return failed(
      problem("HARNESS_FAILED", {
        reason: "unsupported_nonterminal_settlement",
        action:
          "OMP paused without finishing, and may never go on. Run it again, or give the agent less to do at once.",
      }),
    );
  }
}
