// Shows a run on stdout and stderr as it happens: messages, tool calls, warnings and the answer.
import type { EventOf, Reporter, RunEvent } from "../contract/events.ts";
import type { RunResult } from "../contract/result.ts";
import type { OutputMode } from "../contract/settings.ts";
import { createNotices, type NoticeOptions, type Notices } from "./notices.ts";
import { printStatus } from "./print.ts";
import { type Sink, stderr, stdout } from "./sink.ts";
import { escapeControls, formatDollars, formatSeconds, pluralize } from "./text.ts";
import { describeNextTry } from "./tries.ts";

const REDRAW_INTERVAL_MS = 250;
const ENDS_WORK = ["harness.started", "harness.completed", "verification.completed"];

/** The last line of a terminal while a run is silent: the time, the tool at work and the tokens. */
class StatusLine implements Disposable {
  /** What each open tool call does, by its id. */
  readonly #tools = new Map<string, string>();
  readonly #timer = setInterval(() => this.#draw(), REDRAW_INTERVAL_MS);
  #retries = 0;
  #tokens = 0;
  #isSilent = true;
  #isDrawn = false;
  #isMidLine = false;

  constructor(private readonly startedAt: number) {}

  observe(event: RunEvent): void {
    const { kind } = event;
    if (kind === "diagnostic" && event.code === "HARNESS_RETRY") this.#retries++;
    if (kind === "tool.started" || kind === "assistant.message") this.#retries = 0;
    if (kind === "tool.started")
      this.#tools.set(event.toolCallId, `${event.tool} ${event.summary}`);
    if (kind === "tool.completed") this.#tools.delete(event.toolCallId);
    if (kind === "verification.started") this.#tools.set("", `verify ${event.command}`);
    if (kind === "retry.scheduled") this.#tools.set("", `waiting until ${event.until}`);
    if (ENDS_WORK.includes(kind)) this.#tools.clear();
    if (kind === "usage.observed") this.#tokens = event.usage.totalTokens;
  }

  /** Call this before `text` is written to `sink`. */
  makeWay(sink: Sink, text: string): void {
    if (sink === stderr) this.#isMidLine = !text.endsWith("\n");
    this.#isSilent = false;
    if (this.#isDrawn) printStatus();
    this.#isDrawn = false;
  }

  [Symbol.dispose](): void {
    clearInterval(this.#timer);
    this.makeWay(stderr, "\n");
  }

  #draw(): void {
    const wasSilent = this.#isSilent;
    this.#isSilent = true;
    if (!wasSilent || this.#isMidLine || stderr.backlog() || stdout.backlog()) return;
    const parts = [
      formatSeconds(performance.now() - this.startedAt),
      ...(this.#tokens > 0 ? [pluralize(this.#tokens, "token")] : []),
      ...(this.#retries > 0 ? [`retry ${this.#retries}`] : []),
      [...this.#tools.values()].at(-1) ?? "waiting for the model",
    ];
    printStatus(parts.join(", "));
    this.#isDrawn = true;
  }
}

function summarizeRun(result: RunResult, retries: number): string {
  const { timing, tools, turns, tries = [], usage, error, diagnosticRefs } = result;
  const parts = [
    `${error ? "Failed after" : "Finished in"} ${formatSeconds(timing.durationMs)}`,
    ...(tries.length > 1 ? [`${tries.length} tries`] : []),
    ...(turns > Math.max(1, tries.length) ? [pluralize(turns, "turn")] : []),
    pluralize(tools.calls, "tool call"),
    ...(retries > 0 ? [pluralize(retries, "retried request")] : []),
  ];
  if (usage.status !== "unavailable") {
    parts.push(`${usage.status === "partial" ? "at least " : ""}${usage.totalTokens} tokens`);
    if (usage.cost !== null) parts.push(formatDollars(usage.cost));
  }
  return [...parts, ...diagnosticRefs.map((path) => `logged in ${path}`)].join(", ");
}

/** After any of these events, the latest message was no final answer. */
const ENDS_NARRATION: readonly RunEvent["kind"][] = [
  "assistant.message",
  "tool.started",
  "fix.requested",
  "retry.scheduled",
  "fallback.started",
];

/** Empty if the run has no final answer, as after a timeout or a cut reply. */
function findFinalAnswer({ terminal, warnings, output }: RunResult): string {
  const isMissing = warnings.some(({ code }) => code === "NO_FINAL_ANSWER");
  return terminal.transportCompleted && !isMissing ? output.text : "";
}

interface ReporterOptions extends NoticeOptions {
  /** Keep a status line on the terminal. */
  isLive?: boolean;
  /** Stdout is a terminal. Any other stdout gets the answer alone, and stderr the narration. */
  narratesOnStdout?: boolean;
}

/** In json mode it prints no result: the caller does that afterwards. */
export class RunReporter implements Reporter {
  readonly #startedAt = performance.now();
  readonly #notices: Notices;
  #status: StatusLine | undefined;
  #retries = 0;
  /** The latest message, until what follows tells whether it was narration or the answer. */
  #held = "";

  constructor(
    private readonly mode: OutputMode,
    private readonly options: ReporterOptions = {},
  ) {
    this.#notices = createNotices({ ...options, write: (line) => this.#write(stderr, line) });
  }

  event(event: RunEvent): void {
    this.#status?.observe(event);
    if (ENDS_NARRATION.includes(event.kind)) this.#narrate();
    switch (event.kind) {
      case "runner.started":
        if (this.options.isLive) this.#status = new StatusLine(this.#startedAt);
        break;
      case "harness.started":
        this.#notices.debug(`${this.#elapsed} started ${event.harness}: ${event.harnessVersion}`);
        break;
      case "assistant.message":
        if (this.mode !== "human") break;
        if (this.options.narratesOnStdout) this.#showMessage(stdout, event.text);
        else this.#held = event.text;
        break;
      case "tool.started":
        this.#showTool(event, event.summary);
        break;
      case "tool.completed":
        if (event.failed) this.#showTool(event, "failed");
        break;
      case "permission.denied":
        this.#notices.warn(
          `${event.tool} was denied: ${event.message.replace(/\.?$/, ".")} ${event.remedy}`,
        );
        break;
      case "verification.started":
        this.#notices.info(`${this.#elapsed} verify ${event.command}`);
        break;
      case "fix.requested":
        this.#notices.warn(
          `${event.reasons.join(" ")} Asking for fix ${event.fix} of ${event.maxFixes}.`,
        );
        break;
      case "retry.scheduled":
      case "fallback.started":
        this.#notices.warn(describeNextTry(event));
        break;
      case "diagnostic":
        this.#showDiagnostic(event);
        break;
      case "runner.completed":
      case "runner.failed":
        this.#status?.[Symbol.dispose]();
        if (this.mode === "human" && !this.options.narratesOnStdout) this.#showAnswer(event.result);
        if (event.result) this.#notices.info(summarizeRun(event.result, this.#retries));
    }
  }

  jsonl(lines: Uint8Array): void {
    if (this.mode === "jsonl") stdout.write(lines);
  }

  readonly harnessStderr = (text: string): void => this.#write(stderr, escapeControls(text));

  backlog(): Promise<void> | undefined {
    return stdout.backlog() ?? stderr.backlog();
  }

  get #elapsed(): string {
    return `[${formatSeconds(performance.now() - this.#startedAt)}]`;
  }

  #write(sink: Sink, text: string): void {
    this.#status?.makeWay(sink, text);
    sink.write(text);
  }

  #showMessage(sink: Sink, text: string): void {
    if (text === "") return;
    this.#status?.makeWay(sink, "\n");
    sink.write(escapeControls(text));
    if (!text.endsWith("\n")) sink.write("\n");
  }

  #narrate(): void {
    this.#showMessage(stderr, this.#held);
    this.#held = "";
  }

  #showAnswer(result: RunResult | undefined): void {
    const answer = result ? findFinalAnswer(result) : "";
    if (!answer.includes(this.#held.trim())) this.#narrate();
    this.#showMessage(stdout, answer);
  }

  #showTool(call: EventOf<"tool.started" | "tool.completed">, words: string): void {
    const indent = call.parentToolCallId ? "  " : "";
    this.#notices.info(`${this.#elapsed} ${indent}${call.tool} ${words}`);
  }

  /** Only the first retry is a warning: the status line and the closing line count the rest. */
  #showDiagnostic({ level, code, message }: EventOf<"diagnostic">): void {
    const isRepeat = code === "HARNESS_RETRY" && this.#retries++ > 0;
    this.#notices[level === "warning" && !isRepeat ? "warn" : "debug"](message);
  }
}
