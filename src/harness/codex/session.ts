// Turns the records of `codex exec --json`, and its stderr, into events.
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { blameHostByWords, problem } from "../../contract/errors.ts";
import type { Problem } from "../../contract/result.ts";
import { removeIfEmpty } from "../../platform/remove-tree.ts";
import type {
  HarnessEvent,
  HarnessRecord,
  LaunchRequest,
  Session,
  SessionEnd,
  Step,
  TurnEnding,
} from "../adapter.ts";
import type { AuthProfile } from "../auth/profile.ts";
import type { Probe } from "../install/versions.ts";
import {
  type BadEnding,
  findHttpStatus,
  sortProviderFailure,
  toFailure,
} from "../reading/failures.ts";
import { tokenCount as count } from "../reading/numbers.ts";
import {
  messageEvents,
  modelEvents,
  parseRecord,
  sendAndClose,
  warningEvent,
} from "../reading/steps.ts";
import type { CodexAccess } from "./access.ts";
import { CodexCalls, type Item, itemRecord } from "./calls.ts";
import { FailedCalls } from "./failed-calls.ts";
import { confirmSandboxFault, planSandboxProbe, wasCommandCutShort } from "./own-sandbox.ts";
import { endsWithoutAnswer, Threads } from "./threads.ts";
import { ToolLog } from "./tool-log.ts";

const agentMessage = z.object({ type: z.literal("agent_message"), text: z.string() });
const notice = z.object({ message: z._default(z.string(), "Codex gave no reason.") });
const turnFailed = z.object({ error: z.prefault(notice, {}) });
const turnCompleted = z.object({
  usage: z.nullish(
    z.object({ input_tokens: count, cached_input_tokens: count, output_tokens: count }),
  ),
});

const REROUTED = /^model rerouted: (.+) -> (.+)/;
/** Lines that Codex prints on stderr in every run, about things that we chose and the user cannot act on. */
const NOISE = [
  /^WARNING: proceeding, even though we could not \w+ PATH/,
  /^WARNING: This thread is configured to ask a human for approval/,
  /^- To (review requests yourself|change the thread's saved reviewer|disable approval prompts)/,
];

/** If it cannot write its history, Codex goes on, and frees some space as it exits, which hides the cause. */
const LOST_HISTORY = /^\S+ ERROR codex_rollout::recorder: rollout writer failed/;

const DURING_COMPACTION = /^Error running remote compact task: /;
/** Codex also uses these words of a cut stream when the provider ends a stream with an error that Codex does not know. */
const CUT_STREAM =
  /^(stream disconnected before completion|Error while reading the server response|Connection failed): /;

/** Codex's own sentences. The first row that fits decides; any other text is the provider's. */
// biome-ignore format: a table reads best with one line to a row
const SENTENCES: readonly [BadEnding, RegExp][] = [
  ["needs-credential", /^(Missing environment variable|Not logged in|Token data is not available|Account credential)/],
  ["needs-credential", /^Your (access token|authentication session) could not be refreshed/],
  ["needs-money", /^(Quota exceeded\. Check your plan|To use Codex with your ChatGPT plan, upgrade)/],
  ["needs-money", /^(Your workspace is out of credits|You hit your spend cap|Your API \w+ has reached its spend limit)/],
  // A plan's allowance comes back by itself, although the sentence offers credits.
  ["rate-limited", /^(You.ve hit your usage limit|rate limit exceeded)/],
  ["retryable", /^(Selected model is at capacity|Flex capacity unavailable|Policy-restricted capacity is unavailable)/],
  ["retryable", /^(We.re currently experiencing high demand|request timed out|internal error; agent loop died)/],
  ["final", /^Incomplete response returned, reason: (content_filter|max_)/],
  ["unfinished", /^(Incomplete response returned|turn aborted|interrupted \(Ctrl-C\))/],
  ["final", /^(Codex ran out of room|budget reached|shared rollout token budget exhausted|agent thread limit reached)/],
  ["final", /^(This (request|content) (has been|was) (flagged|blocked)|Image poisoning|Automatic approval review rejected)/],
  // It has the status 403, but no other credential would help.
  ["final", /^Access blocked by Cloudflare/],
];

/** Sorts the sentence with which Codex fails a turn. `codex exec` passes on no error name. */
export function classifyFailure(reason: string): Problem {
  const whole = reason.replace(DURING_COMPACTION, "");
  const cause = whole.replace(CUT_STREAM, "");
  const ending =
    SENTENCES.find(([, sentence]) => sentence.test(cause))?.[0] ??
    sortProviderFailure(undefined, cause) ??
    (cause === whole ? "final" : "retryable");
  return toFailure(ending, { reason, httpStatus: findHttpStatus(reason) });
}

interface CodexSetup extends Pick<LaunchRequest, "input" | "directory" | "history"> {
  access: CodexAccess;
  /** Directories that were made for this run, to remove if they are empty. */
  madeDirectories: readonly string[];
  profileKind: AuthProfile["kind"];
  /** The thread that this turn continues. */
  resumedId: string | undefined;
}

export class CodexSession implements Session {
  readonly #log = new ToolLog();
  readonly #threads = new Threads();
  readonly #failures: FailedCalls;
  readonly #calls: CodexCalls;
  #thread: string | undefined;
  #completed = false;
  /** The last message, unless a record of a call follows it. Calls from the log keep no order with it. */
  #answer = "";
  #hasReplied = false;

  constructor(private readonly setup: CodexSetup) {
    this.#failures = new FailedCalls(setup.access);
    this.#calls = new CodexCalls(setup.access.workspace, this.#failures);
  }

  open(): Step[] {
    // Codex inlines the skill named after a "$". The JSON escape means the same to the model.
    return sendAndClose(this.setup.input.replace(/\$(?=[\w-])/g, "\\u0024"));
  }

  read(record: HarnessRecord): Step[] {
    switch (record.type) {
      case "thread.started":
        this.#thread = z.string().safeParse(record.thread_id).data;
        return this.#checkResumed();
      case "turn.started":
        return [{ kind: "agent.started" }];
      case "item.started":
        return parseRecord(itemRecord, record, ({ item }) => this.#itemStarted(item));
      case "item.completed": {
        const text = agentMessage.safeParse(record.item).data?.text;
        if (text === undefined)
          return parseRecord(itemRecord, record, ({ item }) => this.#itemCompleted(item));
        this.#hasReplied = true;
        if (text.trim()) this.#answer = text;
        return messageEvents(text);
      }
      case "error":
        return parseRecord(notice, record, ({ message }) => this.#readError(message));
      case "turn.completed":
        this.#completed = true;
        return parseRecord(turnCompleted, record, ({ usage }) => {
          this.#threads.recorded = usage && {
            inputTokens: usage.input_tokens,
            cachedInputTokens: usage.cached_input_tokens,
            cacheWriteTokens: 0,
            outputTokens: usage.output_tokens,
          };
          return [{ kind: "agent.ended", answer: this.#answer }];
        });
      case "turn.failed":
        this.#completed = false;
        return parseRecord(turnFailed, record, ({ error }) => [
          { kind: "agent.ended", failure: classifyFailure(error.message) },
        ]);
      default:
        return [];
    }
  }

  readStderr(coloured: string): { quiet: boolean; events: HarnessEvent[] } {
    // FORCE_COLOR reaches Codex's log too.
    const line = Bun.stripANSI(coloured);
    const logged = this.#log.read(line);
    if (!logged) {
      const failure =
        this.setup.history &&
        LOST_HISTORY.test(line) &&
        blameHostByWords(line, "Codex's history, below TMPDIR,");
      const quiet = NOISE.some((pattern) => pattern.test(line));
      return { quiet, events: failure ? [{ kind: "run.failed", failure }] : [] };
    }
    const { result } = logged;
    const events = this.#threads.readLog(logged);
    if (!result) return { quiet: true, events };
    const agent = this.#threads.identify(result.thread);
    return { quiet: true, events: this.#calls.readResult(result, agent) };
  }

  async finish({ stopped, guardian, probe }: TurnEnding): Promise<SessionEnd> {
    const { access, resumedId } = this.setup;
    const events = [
      ...(access.home ? await this.#threads.listReports(access.home) : []),
      ...this.#failures.listWarnings(),
      ...this.#threads.reportUsage(resumedId !== undefined),
      ...modelEvents(this.#hasReplied || this.#completed ? this.#threads.model : undefined),
    ];
    if (this.#completed) {
      events.push(...this.#threads.warnOfUnfinished([...this.#calls.commands.values()]));
      events.push(...(await this.#review(probe)));
    }
    // After a clean end, any mount points left are a parallel run's, whose command needs them.
    if (stopped || wasCommandCutShort(this.setup.directory.temporary))
      guardian.removePlaceholders();
    for (const path of this.setup.madeDirectories) removeIfEmpty(path);
    return { events };
  }

  /** What is wrong with a turn that Codex calls complete. Known only once stderr has ended too. */
  async #review(probe: Probe): Promise<HarnessEvent[]> {
    const { access, directory } = this.setup;
    if (this.#failures.doubtsSandbox) {
      // The probe reads its home's config, so it gets a new home, in which the agent wrote nothing.
      const plan = planSandboxProbe(access, mkdtempSync(join(directory.path, "probe-")));
      const failure = await confirmSandboxFault(this.#failures.lastingFault, plan, probe);
      if (failure) return [{ kind: "run.failed", failure }];
    }
    const hasNoAnswer =
      access.home && this.#thread && (await endsWithoutAnswer(access.home, this.#thread));
    return hasNoAnswer ? [{ kind: "agent.ended", answer: "" }] : [];
  }

  /** Codex begins a new thread, and says nothing, if it cannot make out the old one. */
  #checkResumed(): Step[] {
    const { resumedId } = this.setup;
    if (!resumedId || resumedId === this.#thread) return [];
    const reason = "Codex began a new conversation in place of the one that it was to continue.";
    return [{ kind: "run.failed", failure: problem("HARNESS_FAILED", { reason }) }];
  }

  #readNotice(words: string): HarnessEvent {
    const [, from, to] = REROUTED.exec(words) ?? [];
    if (!to) return warningEvent("HARNESS_NOTICE", words);
    this.#threads.model = to.replace(/ .*/, "");
    return warningEvent("MODEL_CHANGED", `The provider answered for ${from} with ${to}.`);
  }

  #itemStarted(item: Item): Step[] {
    const started = this.#calls.startItem(item);
    if (started.length === 0) return [];
    this.#hasReplied = true;
    this.#answer = "";
    return started;
  }

  #itemCompleted(item: Item): Step[] {
    if (item.type === "error") return [this.#readNotice(item.message ?? "")];
    return [...this.#itemStarted(item), ...this.#calls.completeItem(item)];
  }

  /** An error that announces no retry is repeated by `turn.failed`. No retry mends a rejected key. */
  #readError(words: string): Step[] {
    if (findHttpStatus(words) === 401 && this.setup.profileKind === "key")
      return [{ kind: "run.failed", failure: classifyFailure(words) }];
    return words.startsWith("Reconnecting") ? [warningEvent("HARNESS_RETRY", words)] : [];
  }
}
