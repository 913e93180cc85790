import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { removeIfEmpty } from "../../process/remove-directory.ts";
import type {
  HarnessEvent,
  HarnessRecord,
  Session,
  SessionEnd,
  Step,
  TurnEnding,
} from "../adapter.ts";
import type { AuthProfile } from "../auth/profile.ts";
import { classifyProviderFailure } from "../reading/provider-failure.ts";
import { messageEvents, parseRecord, sendAndClose, warningEvent } from "../reading/steps.ts";
import { ToolCalls } from "../reading/tool-calls.ts";
import { usageEvent } from "../reading/usage.ts";
import { Denials } from "./denials.ts";
import { wasCommandCutShort } from "./mount-points.ts";
import * as records from "./records.ts";
import type { Policy } from "./remedy.ts";
import { findRefusal, isNoise } from "./stderr.ts";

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

interface CodexSetup {
  input: string;
  /** The harness's TMPDIR. */
  temporary: string;
  policy: Policy;
  /** Directories that were made for this run, to remove if they are empty. */
  scaffolding: readonly string[];
  profileKind: AuthProfile["kind"];
}

/** Codex gives the HTTP status only inside its messages. */
function findStatus(words: string): number | undefined {
  const status = /\bstatus:? (\d{3})\b/.exec(words)?.[1];
  return status ? Number(status) : undefined;
}

function classifyFailure(reason: string): Problem {
  if (MISSING_KEY.test(reason)) return problem("HARNESS_NEEDS_AUTH", { reason });
  return classifyProviderFailure(
    findStatus(reason),
    reason,
    TRANSIENT.test(reason) ? { retryable: true } : {},
  );
}

function readUsage({ usage: counts }: records.TurnCompleted): Step[] {
  if (!counts) return [];
  const { input_tokens: inputTokens, output_tokens: outputTokens } = counts;
  const cachedInputTokens = counts.cached_input_tokens;
  const totalTokens = inputTokens + outputTokens;
  return [usageEvent({ inputTokens, outputTokens, cachedInputTokens, totalTokens }, null)];
}

export class CodexSession implements Session {
  readonly #tools = new ToolCalls();
  readonly #denials: Denials;

  constructor(private readonly setup: CodexSetup) {
    this.#denials = new Denials(setup.policy);
  }

  open(): Step[] {
    // Codex inlines the skill named after a "$". The JSON escape means the same to the model.
    return sendAndClose(this.setup.input.replace(/\$(?=[\w-])/g, "\\u0024"));
  }

  read(record: HarnessRecord): Step[] {
    switch (record.type) {
      case "turn.started":
        return [{ kind: "agent.started" }];
      case "item.started":
        return parseRecord(records.item, record, ({ item }) => this.#itemStarted(item));
      case "item.completed": {
        const reply = records.agentMessage.safeParse(record);
        if (reply.success) return messageEvents(reply.data.item.text);
        return parseRecord(records.item, record, ({ item }) => this.#itemCompleted(item));
      }
      case "error":
        return parseRecord(records.notice, record, (notice) => [this.#retryNotice(notice.message)]);
      case "turn.completed":
        return parseRecord(records.turnCompleted, record, (turn) => [
          ...readUsage(turn),
          { kind: "agent.ended" },
        ]);
      case "turn.failed":
        return parseRecord(records.turnFailed, record, ({ error }) => [
          { kind: "agent.ended", failure: classifyFailure(error.message) },
        ]);
      default:
        return [];
    }
  }

  readStderr(line: string): { quiet: boolean; events: HarnessEvent[] } {
    const refusal = findRefusal(line);
    const events = refusal ? this.#denials.readRefusal(refusal.tool, refusal.words) : [];
    return { quiet: isNoise(line), events };
  }

  silent(): Step[] {
    return this.#denials.flush();
  }

  finish({ stopped, guardian }: TurnEnding): SessionEnd {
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
    if (type === "error") return [warningEvent("HARNESS_NOTICE", item.message ?? "")];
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
    return findStatus(words) === 401 && this.setup.profileKind === "key"
      ? { kind: "run.failed", failure: classifyFailure(words) }
      : warningEvent("HARNESS_RETRY", words);
  }
}
