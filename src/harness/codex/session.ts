// Turns the records of `codex exec --json`, and its stderr, into events.
import { problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { removeIfEmpty } from "../../platform/remove-tree.ts";
import type { PrivateDirectory } from "../../process/private-directory.ts";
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
import type { Access } from "./access.ts";
import { Denials } from "./denials.ts";
import { wasCommandCutShort } from "./mount-points.ts";
import * as records from "./records.ts";

const TOOL_ITEMS = [
  "command_execution",
  "file_change",
  "collab_tool_call",
  "mcp_tool_call",
  "web_search",
];
const MISSING_KEY = /Missing environment variable/;
/** How Codex words a server or network error, for which it gives no status. */
const TRANSIENT = /high demand|stream disconnected|connection failed|error sending request/i;
/** Printed on stderr in every run, about things that we chose and the user cannot act on. */
const NOISE = [
  /^WARNING: proceeding, even though we could not \w+ PATH/,
  /^WARNING: This thread is configured to ask a human for approval/,
  /^- To (review requests yourself|change the thread's saved reviewer|disable approval prompts)/,
];

interface CodexSetup {
  input: string;
  directory: PrivateDirectory;
  access: Access;
  /** Directories that were made for this run, to remove if they are empty. */
  scaffolding: readonly string[];
  profileKind: AuthProfile["kind"];
}

/** Codex gives the HTTP status only inside its messages. */
function findStatus(words: string): number | undefined {
  return Number(/\bstatus:? (\d{3})\b/.exec(words)?.[1]) || undefined;
}

function classifyFailure(reason: string): Problem {
  if (MISSING_KEY.test(reason)) return problem("HARNESS_NEEDS_AUTH", { reason });
  const details = TRANSIENT.test(reason) ? { retryable: true } : {};
  return classifyProviderFailure(findStatus(reason), reason, details);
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
    this.#denials = new Denials(setup.access);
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
    const quiet = NOISE.some((pattern) => pattern.test(line));
    return { quiet, events: this.#denials.readStderr(line) };
  }

  silent(): Step[] {
    return this.#denials.flush();
  }

  finish({ stopped, guardian }: TurnEnding): SessionEnd {
    // After a clean end, any mount points left are a parallel run's, whose command needs them.
    if (stopped || wasCommandCutShort(this.setup.directory.temporary)) guardian.removeLitter();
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
    const message = `Codex declined ${command ?? type}.`;
    return status === "declined" ? [this.#denials.deny(type, message)] : [];
  }

  /** A top-level error only announces a retry, but no retry mends a rejected key. */
  #retryNotice(words: string): Step {
    return findStatus(words) === 401 && this.setup.profileKind === "key"
      ? { kind: "run.failed", failure: classifyFailure(words) }
      : warningEvent("HARNESS_RETRY", words);
  }
}
