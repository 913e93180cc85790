import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { removeIfEmpty } from "../../process/remove-directory.ts";
import type { Ending, Finish, HarnessEvent, HarnessRecord, Session, Step } from "../adapter.ts";
import type { AuthProfile } from "../harness.ts";
import {
  message,
  providerFailure,
  reading,
  sendAndClose,
  ToolCalls,
  usage,
  warning,
} from "../steps.ts";
import { Denials } from "./denials.ts";
import { wasCommandCutShort } from "./mount-points.ts";
import * as records from "./records.ts";
import type { Policy } from "./remedy.ts";
import { isNoise, refusalIn } from "./stderr.ts";

const TOOL_ITEMS = [
  "command_execution",
  "file_change",
  "collab_tool_call",
  "mcp_tool_call",
  "web_search",
];
const MISSING_KEY = /Missing environment variable/;
/** A server error is worded as one of these, with no status. */
const TRANSIENT = /high demand|stream disconnected|connection failed|error sending request/i;

interface Setup {
  task: string;
  /** The harness's TMPDIR. */
  temporary: string;
  policy: Policy;
  /** Directories that were made for this run, to remove if they are empty. */
  scaffolding: readonly string[];
  route: AuthProfile["route"];
}

/** Codex gives the HTTP status only inside its messages. */
function statusIn(words: string): number | undefined {
  const status = /\bstatus:? (\d{3})\b/.exec(words)?.[1];
  return status ? Number(status) : undefined;
}

function failureOf(reason: string): Problem {
  if (MISSING_KEY.test(reason)) return problem("HARNESS_NEEDS_AUTH", { reason });
  return providerFailure(
    statusIn(reason),
    reason,
    TRANSIENT.test(reason) ? { retryable: true } : {},
  );
}

function usageOf({ usage: counts }: records.TurnCompleted): Step[] {
  if (!counts) return [];
  const { input_tokens: inputTokens, output_tokens: outputTokens } = counts;
  const cachedInputTokens = counts.cached_input_tokens;
  const totalTokens = inputTokens + outputTokens;
  return [usage({ inputTokens, outputTokens, cachedInputTokens, totalTokens }, null)];
}

export class CodexSession implements Session {
  readonly #tools = new ToolCalls();
  readonly #denials: Denials;

  constructor(private readonly setup: Setup) {
    this.#denials = new Denials(setup.policy);
  }

  open(): Step[] {
    // Codex inlines the skill named after a "$". The JSON escape means the same to the model.
    return sendAndClose(this.setup.task.replace(/\$(?=[\w-])/g, "\\u0024"));
  }

  read(record: HarnessRecord): Step[] {
    switch (record.type) {
      case "turn.started":
        return [{ kind: "turn.started" }];
      case "item.started":
        return reading(records.item, record, ({ item }) => this.#itemStarted(item));
      case "item.completed": {
        const reply = records.agentMessage.safeParse(record);
        if (reply.success) return message(reply.data.item.text);
        return reading(records.item, record, ({ item }) => this.#itemCompleted(item));
      }
      case "error":
        return reading(records.notice, record, (notice) => [this.#retryNotice(notice.message)]);
      case "turn.completed":
        return reading(records.turnCompleted, record, (turn) => [
          ...usageOf(turn),
          { kind: "turn.ended" },
        ]);
      case "turn.failed":
        return reading(records.turnFailed, record, ({ error }) => [
          { kind: "turn.ended", failure: failureOf(error.message) },
        ]);
      default:
        return [];
    }
  }

  readStderr(line: string): { quiet: boolean; events: HarnessEvent[] } {
    const refusal = refusalIn(line);
    const events = refusal ? this.#denials.readRefusal(refusal.tool, refusal.words) : [];
    return { quiet: isNoise(line), events };
  }

  silent(): Step[] {
    return this.#denials.flush();
  }

  finish({ stopped, guardian }: Ending): Finish {
    // Otherwise any that exist are a parallel run's, whose command would fail without them.
    if (stopped || wasCommandCutShort(this.setup.temporary)) guardian.removeLitter();
    for (const path of this.setup.scaffolding) removeIfEmpty(path);
    return { events: this.#denials.flush() };
  }

  #itemStarted({ id, type, command, changes, tool, query }: records.Item): Step[] {
    if (!TOOL_ITEMS.includes(type)) return [];
    const summary = command ?? changes?.map(({ path }) => path).join(" ") ?? tool ?? query ?? "";
    return this.#tools.start(id, type, summary);
  }

  #itemCompleted(item: records.Item): Step[] {
    const { id, type, status } = item;
    if (type === "error") return [warning("HARNESS_NOTICE", item.message ?? "")];
    const failed = status === "declined" || status === "failed";
    return [
      ...this.#itemStarted(item),
      ...(failed ? this.#explainFailure(item) : []),
      ...this.#tools.complete(id, failed || Boolean(item.exit_code)),
    ];
  }

  #explainFailure({ type, status, command, changes }: records.Item): HarnessEvent[] {
    if (changes) return this.#denials.readFailedPatch(changes.map(({ path }) => path));
    if (status !== "declined") return [];
    return this.#denials.readRefusal(type, `Codex declined ${command ?? type}.`);
  }

  /** A top-level error only announces a retry, but no retry mends a rejected key. */
  #retryNotice(words: string): Step {
    return statusIn(words) === 401 && this.setup.route === "key"
      ? { kind: "run.failed", failure: failureOf(words) }
      : warning("HARNESS_RETRY", words);
  }
}
