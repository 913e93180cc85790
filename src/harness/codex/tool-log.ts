// Codex's records leave out a subagent's calls and usage, a call that it rejects, and any command whose output
// looks like a sandbox's refusal. Its log on stderr has them all, once RUST_LOG asks for them.
import type { ModelUsage } from "../../contract/usage.ts";
import { tokenCount } from "../reading/numbers.ts";

/** Codex's own default for RUST_LOG. */
const DEFAULT_FILTER = "error,opentelemetry_sdk=off,opentelemetry_otlp=off";
/** Each agent's model, each reply's usage, each tool's result, what Codex blames on its sandbox, and each agent that is cut short. */
const OUR_FILTER = [
  ...["provider_name", "input_token_count", "output", "outcome"].map(
    (field) => `codex_otel.log_only[{${field}}]=info`,
  ),
  "codex_sandboxing::violation=warn",
  "codex_core::tasks[{task_kind}]=trace",
].join();

const EVENT = /^(\S+) +INFO .*?codex_otel\.log_only: .*?event\.name="codex\.(\w+)"/;
const VIOLATION = /^\S+ +WARN .*?codex_sandboxing::violation: (.*)/;
const TASK_EVENT = /^\S+ +TRACE .*?codex_core::tasks: (aborting running task)?/;
const EVENT_END = / event\.timestamp=(\S+) conversation\.id=(\S+) /;
/** Nothing in an entry is escaped, and the versions order its fields differently. */
const FIELDS =
  / arguments=(\*{3} Begin Patch[\s\S]*?\n\*{3} End Patch\s*?.*?|.*|[\s\S]*?) output=([\s\S]*) mcp_server=(\S*)/;
const OUTCOME = / duration_ms=(\d+) success=(\w+)/;

/** Above the 1 MiB that Codex keeps of a command's output. 0.149 ignores it, and logs 2 KB or 64 lines. */
export const LOGGED_OUTPUT_BYTES = 1_200_000;
const MAX_ENTRY_CHARACTERS = 4_000_000;
/** The runner hands on a longer line in pieces. */
const WHOLE_LINE_CHARACTERS = 4096;
/** An entry is stamped twice. An older stamp inside it is from a log that the agent printed. */
const MAX_STAMP_GAP_MS = 10_000;
const MAX_REMEMBERED = 1000;

export interface ToolResult {
  id: string;
  /** The agent that made the call. */
  thread: string;
  tool: string;
  /** False if Codex did not carry out the call. A command that exits 1 is a success. */
  success: boolean;
  input: string;
  output: string;
  durationMs: number;
  isMcp: boolean;
  /** The command failed at once, with words that Codex takes for its sandbox's. They may be any program's. */
  blamesSandbox: boolean;
  /** Codex saw "Read-only file system" in the output, perhaps in a part that the log lacks. */
  sawReadOnly: boolean;
}

/** What a line that our filter asked for tells. Most lines are only a part of a result, and tell nothing yet. */
export interface LogLine {
  result?: ToolResult;
  stoppedAgent?: boolean;
  /** What one reply has used, whichever agent it was for. */
  used?: ModelUsage;
  /** The model of an agent that has started. The main agent comes first. */
  startedModel?: string;
  /** The agent that has started, or has `used` that. */
  thread?: string;
}

export function composeLogFilter(own: string | undefined): string {
  return `${own || DEFAULT_FILTER},${OUR_FILTER}`;
}

/** Sets an entry, and forgets the oldest one past the limit. */
export function remember<Value>(map: Map<string, Value>, key: string, value: Value): void {
  map.set(key, value);
  if (map.size > MAX_REMEMBERED) for (const oldest of map.keys().take(1)) map.delete(oldest);
}

function readField(entry: string, name: string): string {
  return new RegExp(` ${name}=(\\S+)`).exec(entry)?.[1] ?? "";
}

function readModel(line: string): string {
  return /.* model=(.*?) slug=/.exec(line)?.[1] ?? "";
}

function readUsage(line: string): ModelUsage {
  const read = (name: string): number => tokenCount.parse(readField(line, `${name}_token_count`));
  return {
    model: readModel(line) || null,
    inputTokens: read("input"),
    cachedInputTokens: read("cached"),
    cacheWriteTokens: read("cache_write"),
    outputTokens: read("output"),
    cost: null,
  };
}

export class ToolLog {
  #open: { stampedAt: number; entry: string; unendedLine: string } | undefined;
  /** The calls that Codex has blamed on its sandbox, until their results come. */
  readonly #blamed = new Set<string>();
  /** Codex logs a read-only file system just before the result that met it, and names no call. */
  #sawReadOnly = false;

  /** Undefined for a line that Codex would have printed anyway. */
  read(line: string): LogLine | undefined {
    if (!this.#open) {
      const [, stamp = "", event] = EVENT.exec(line) ?? [];
      if (event !== "tool_result") return this.#readShortEntry(line, event);
      this.#open = { stampedAt: Date.parse(stamp), entry: "", unendedLine: "" };
    }
    const open = this.#open;
    const [, stamp, thread = ""] = EVENT_END.exec(open.unendedLine + line) ?? [];
    const mayGoOn = line.length > WHOLE_LINE_CHARACTERS;
    open.unendedLine = mayGoOn ? line.slice(-WHOLE_LINE_CHARACTERS) : "";
    open.entry += mayGoOn ? line : `${line}\n`;
    if (open.entry.length > MAX_ENTRY_CHARACTERS) {
      const kept = MAX_ENTRY_CHARACTERS / 4;
      open.entry = open.entry.slice(0, kept) + open.entry.slice(-kept);
    }
    if (!stamp || open.stampedAt - Date.parse(stamp) > MAX_STAMP_GAP_MS) return {};
    this.#open = undefined;
    return { result: this.#parseResult(open.entry, thread) };
  }

  #readShortEntry(line: string, event: string | undefined): LogLine | undefined {
    const task = TASK_EVENT.exec(line);
    if (task) return { stoppedAgent: task[1] !== undefined };
    const thread = event && EVENT_END.exec(line)?.[2];
    if (event === "conversation_starts") return { thread, startedModel: readModel(line) };
    if (event === "sse_event") return { thread, used: readUsage(line) };
    if (event === "sandbox_outcome") this.#blamed.add(readField(line, "call_id"));
    const violation = VIOLATION.exec(line)?.[1];
    if (violation?.includes("reason=read_only_file_system")) this.#sawReadOnly = true;
    return event || violation ? {} : undefined;
  }

  #parseResult(entry: string, thread: string): ToolResult {
    const fields = entry.slice(entry.indexOf('"codex.tool_result"'));
    const [, input = "", output = "", server] = FIELDS.exec(fields) ?? [];
    const [outcome = "", duration, success] = OUTCOME.exec(fields) ?? [];
    const [id, sawReadOnly] = [readField(fields, "call_id"), this.#sawReadOnly];
    this.#sawReadOnly = false;
    return {
      id,
      thread,
      // 0.149 joins a tool's namespace to its name.
      tool: readField(fields, "tool_name").replace(/^(collaboration|multi_agent_v1)/, ""),
      success: success !== "false",
      input: input.replace(outcome, ""),
      output,
      durationMs: Number(duration ?? 0),
      isMcp: Boolean(server),
      blamesSandbox: this.#blamed.delete(id),
      sawReadOnly,
    };
  }
}
