// Codex's records leave out a subagent's calls, a call that it refuses, and any command whose output
// looks like a sandbox's refusal. Its log on stderr has them all, once RUST_LOG asks for them.

/** Codex's own default, and what we add to it: each agent's model, each tool's result, and each agent that is cut short. */
const DEFAULT_FILTER = "error,opentelemetry_sdk=off,opentelemetry_otlp=off";
const OUR_FILTER =
  "codex_otel.log_only[{provider_name}]=info,codex_otel.log_only[{output}]=info,codex_core::tasks[{task_kind}]=trace";

const RESULT_START = /^(\S+) +INFO .*?codex_otel\.log_only: event\.name="codex\.tool_result"/;
const AGENT_START =
  /^\S+ +INFO .*?codex_otel\.log_only: event\.name="codex\.conversation_starts".* model=(.*?) slug=/;
const RESULT_END = / event\.timestamp=(\S+) conversation\.id=/;
const TASK_EVENT = /^\S+ +TRACE .*?codex_core::tasks: (aborting running task)?/;
/** Nothing in an entry is escaped, and the versions order its fields differently. */
const FIELDS = / arguments=(.*|[\s\S]*?) output=([\s\S]*) mcp_server=/;

/** Codex cuts the output to about 2 KB, but not the arguments, which come before it. */
const KEPT_CHARACTERS = 8192;
/** An entry is stamped twice. An older stamp inside it is from a log that the agent printed. */
const MAX_STAMP_GAP_MS = 10_000;

export interface ToolResult {
  tool: string;
  /** False if Codex did not carry out the call. A command that exits 1 is a success. */
  success: boolean;
  input: string;
  output: string;
}

/** A line that we asked for. Most are only a part of a result. */
export interface LogLine {
  result?: ToolResult;
  stoppedAgent?: boolean;
  /** Of an agent that starts. The main one comes first. */
  model?: string;
}

export function composeLogFilter(own: string | undefined): string {
  return `${own || DEFAULT_FILTER},${OUR_FILTER}`;
}

function parseResult(entry: string): ToolResult {
  const [, input = "", output = ""] = FIELDS.exec(entry) ?? [];
  const tool = / tool_name=(\S+)/.exec(entry)?.[1] ?? "";
  const success = / duration_ms=\d+ success=(\w+)/.exec(entry)?.[1] !== "false";
  return { tool, success, input, output };
}

export class ToolLog {
  #open: { stampedAt: number; entry: string } | undefined;

  /** Undefined for a line that Codex would have printed anyway. */
  read(line: string): LogLine | undefined {
    if (!this.#open) {
      const task = TASK_EVENT.exec(line);
      if (task) return { stoppedAgent: task[1] !== undefined };
      const model = AGENT_START.exec(line)?.[1];
      if (model) return { model };
      const stamp = RESULT_START.exec(line)?.[1];
      if (!stamp) return undefined;
      this.#open = { stampedAt: Date.parse(stamp), entry: "" };
    }
    let entry = `${this.#open.entry}${line}\n`;
    if (entry.length > 4 * KEPT_CHARACTERS)
      entry = entry.slice(0, KEPT_CHARACTERS) + entry.slice(-KEPT_CHARACTERS);
    this.#open.entry = entry;
    const stamp = RESULT_END.exec(line)?.[1];
    if (!stamp || this.#open.stampedAt - Date.parse(stamp) > MAX_STAMP_GAP_MS) return {};
    this.#open = undefined;
    return { result: parseResult(entry) };
  }
}
