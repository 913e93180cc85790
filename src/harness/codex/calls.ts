// Makes events of Codex's tool calls. The loop guard hears of every call from the log. A call that
// also has a record is published from that, since only the records say when a call starts.
import { resolve } from "node:path";
import * as z from "zod/mini";
import { orAbsent } from "../../platform/lenient-fields.ts";
import { parseJson } from "../../platform/parse-json.ts";
import type { HarnessEvent } from "../adapter.ts";
import type { CommandOutput } from "../reading/blocked-write.ts";
import { joinTexts, type StartedCall, summarize, ToolCalls } from "../reading/steps.ts";
import type { FailedCalls, LoggedCall } from "./failed-calls.ts";
import { remember, type ToolResult } from "./tool-log.ts";

const TOOL_ITEMS = ["command_execution", "file_change", "mcp_tool_call", "web_search"];
const QUOTED = /'([^']*)'|"((?:\\.|[^"\\])*)"/gs;
const PROCESS =
  /^Process (?:exited with code (-?\d+)|running with session ID (\d+))\n.*?^Output:\n?(.*)/ms;
const PATCHED_PATH = /(?<=^\*{3} (?:(?:Add|Update|Delete) File|Move to): ).+/gm;
const FIRST_DIRECTORY = /^\s*cd +['"]?(.+?)['"]? *(?:&&|;)/;
/** The parts of a result that differ each time, also where a script prints that result. */
const VARYING = /^(Chunk ID:|Wall time).*\n|"(chunk_id|wall_time_seconds)": ?[^,]*,/gm;
const CUT = "[... telemetry preview truncated ...]";
const COLLABORATES = /_agents?$|^(send_input|send_message|followup_task)$/;
/** Code mode's tools, which run a script and wait for it. */
const SCRIPT_TOOLS = ["exec", "wait"];
/** The failures that come after Codex has begun a record. 0.149 words a failed spawn otherwise, and has none. */
const LATE_FAILURE =
  /^(Exit code: |approval request failed|resources\/\S+ failed|exec_command failed: .*(approval request failed|Failed to create unified))/;

const maybeText = z.nullish(z.string());

const commandInput = z.catch(
  z.object({
    cmd: maybeText,
    workdir: maybeText,
    session_id: z.nullish(z.number()),
    chars: maybeText,
  }),
  {},
);

export const itemRecord = z.object({
  item: z.object({
    id: z._default(z.string(), ""),
    type: z.string(),
    status: maybeText,
    message: maybeText,
    command: maybeText,
    aggregated_output: maybeText,
    exit_code: z.nullish(z.number()),
    tool: maybeText,
    query: maybeText,
    /** Set for a call to an MCP server. */
    server: maybeText,
    arguments: z.optional(z.unknown()),
    result: orAbsent(z.object({ content: z.unknown() })),
    error: orAbsent(z.object({ message: z.string() })),
    changes: z.nullish(z.array(z.looseObject({ path: z.string() }))),
  }),
});

export type Item = z.infer<typeof itemRecord>["item"];

/** The command as the agent wrote it. A record has it quoted, after the shell that runs it. */
function unwrapCommand(recorded: string): string {
  const quoted = /^\S+ -l?c (.*)/s.exec(recorded)?.[1];
  const unquote = (_: string, single?: string, double = ""): string =>
    single ?? double.replace(/\\(.)/gs, "$1");
  return quoted?.replace(QUOTED, unquote) ?? recorded;
}

/** Where a command works, as far as its first words show. */
function findDirectory(start: string, command: string): string {
  return resolve(start, FIRST_DIRECTORY.exec(command)?.[1] ?? "");
}

/** Whether Codex's stdout has a record of this call, if the main agent made it. */
function hasRecord(call: LoggedCall): boolean {
  const { tool, type, input, output, success, isMcp, blamesSandbox } = call;
  if (isMcp) return input.trim() === "" || parseJson(input) !== undefined;
  // The web tool, which 0.149 names with its namespace.
  if (/^(web)?run$/.test(tool)) return !/^(unsupported call|failed to parse)/.test(output);
  if (!success) return LATE_FAILURE.test(output);
  if (tool === "exec_command") return type === "file_change" || !blamesSandbox;
  // What write_stdin reads belongs to the record of its command.
  return /^(apply_patch|write_stdin|wait_agent)$|_mcp_resource/.test(tool);
}

/** With as much of its arguments as the record has. Of a patch, that is only the files. */
function describeItem(item: Item): StartedCall {
  const { id, type, command, changes, server, tool, query } = item;
  const call = { id, tool: type, input: item.arguments };
  if (server) return { ...call, summary: `${server} ${tool}` };
  if (command) return { ...call, summary: command, input: { command: unwrapCommand(command) } };
  if (changes)
    return { ...call, summary: changes.map(({ path }) => path).join(" "), input: { changes } };
  return { ...call, summary: tool ?? query ?? "", ...(query && { input: { query } }) };
}

export class CodexCalls {
  /** The main agent's commands that are still running, by item. */
  readonly commands = new Map<string, string>();
  readonly #tools = new ToolCalls(false);
  /** The latest output in a record. It stands in for the end of an output that the log has cut. */
  #recordedOutput = "";
  /** Each agent's last error, unless a script's end came after it. */
  readonly #errors = new Map<string, string>();
  /** The commands that write_stdin can reach, by session. */
  readonly #sessions = new Map<string, CommandOutput>();

  constructor(
    private readonly workspace: string,
    private readonly failures: FailedCalls,
  ) {}

  /** No events for an item that is no call, or that has started already. */
  startItem(item: Item): HarnessEvent[] {
    const { id, type, tool, command } = item;
    // Codex's versions record different calls about subagents, so all but a wait come from its log.
    if (!TOOL_ITEMS.includes(type) && !(type === "collab_tool_call" && tool === "wait")) return [];
    if (command) this.commands.set(id, command);
    return this.#tools.start(describeItem(item));
  }

  completeItem(item: Item): HarnessEvent[] {
    const { id, status, server, error, result, exit_code: exitCode } = item;
    this.commands.delete(id);
    const output = server ? (error?.message ?? joinTexts(result?.content)) : item.aggregated_output;
    if (output) this.#recordedOutput = output;
    const denials = this.#checkCommand(item);
    const failed = status === "declined" || status === "failed" || Boolean(exitCode || denials);
    return [...(denials ?? []), ...this.#tools.complete(id, failed, output ?? undefined)];
  }

  /** `agent` is undefined for the main one. */
  readResult(result: ToolResult, agent: string | undefined): HarnessEvent[] {
    const call = this.#describe(result);
    const { id, type: tool, summary, input, success, durationMs, command } = call;
    const denials = this.failures.readCall(call);
    const failed = !success || Boolean(command?.exitCode) || denials.length > 0;

    let output = call.output.replace(VARYING, "");
    // No record has the rest of a subagent's output, so only a failure counts as the same again.
    if (output.endsWith(CUT)) output += agent ? (failed ? "" : id) : this.#recordedOutput;
    // The loop guard excuses a repeated wait, which it knows by the name "poll".
    const name = call.tool === "write_stdin" && summary === "poll" ? summary : tool;
    const ended = { id, agent, tool: name, summary, input, output, failed, durationMs };
    const events = this.#isShownElsewhere(call, agent)
      ? denials
      : [
          ...this.#tools.start({ id, tool, summary, input, parent: agent }),
          ...denials,
          ...this.#tools.complete(id, failed, command?.output ?? call.output),
        ];
    return [...events, { kind: "call.ended", ...ended }];
  }

  /** Returns the denials, if the sandbox blocked a write. */
  #checkCommand(item: Item): HarnessEvent[] | undefined {
    const { exit_code: exitCode, aggregated_output: output } = item;
    // Only the log tells why a command did not start, or why it failed if a busy machine lost its output.
    if (!item.command || typeof exitCode !== "number" || exitCode < 0 || (exitCode > 0 && !output))
      return undefined;
    const text = unwrapCommand(item.command);
    const directory = findDirectory(this.workspace, text);
    return this.failures.readCommand({ text, directory, exitCode, output: output ?? "" }, "record");
  }

  #describe(result: ToolResult): LoggedCall {
    const { tool, input, output, success, isMcp } = result;
    const json = parseJson(input);
    const { cmd, workdir, session_id: polled, chars } = commandInput.parse(json);
    const directory = findDirectory(resolve(this.workspace, workdir ?? ""), cmd ?? "");
    const call = { ...result, type: tool, summary: summarize(json) || input, directory, paths: [] };
    if (isMcp) return { ...call, type: "mcp_tool_call", summary: tool };
    if (COLLABORATES.test(tool)) return { ...call, type: "collab_tool_call", summary: tool };
    if (!/^(exec_command|write_stdin|apply_patch)$/.test(tool)) return call;

    const [, exitCode, session, printed] = PROCESS.exec(output) ?? [];
    const files = (cmd ?? input).match(PATCHED_PATH);
    // Codex applies a command that is a lone patch itself, and starts no process.
    if (files && printed === undefined && !output.startsWith("exec_command failed")) {
      const paths = files.map((path) => resolve(directory, path));
      return { ...call, type: "file_change", summary: paths.join(" "), paths };
    }
    const summary = cmd ?? (chars?.trim() || (success ? "poll" : input));
    const named = { ...call, type: tool === "exec_command" ? "command_execution" : tool, summary };
    if (!success || printed === undefined) return named;
    const earlier = this.#sessions.get(`${polled}`);
    const command: CommandOutput = {
      text: cmd ?? [earlier?.text, chars].filter(Boolean).join("\n"),
      directory: earlier?.directory ?? directory,
      exitCode: exitCode ? Number(exitCode) : undefined,
      output: printed,
      hidesError: result.sawReadOnly && printed.endsWith(CUT),
    };
    if (session && !earlier) remember(this.#sessions, session, { ...command, output: "" });
    return { ...named, command };
  }

  /** Whether other events show this call. A script is shown by the calls that it makes, unless it has an error of its own. */
  #isShownElsewhere(call: LoggedCall, agent: string | undefined): boolean {
    const { thread, type, success, output } = call;
    if (!SCRIPT_TOOLS.includes(type)) {
      if (!success) remember(this.#errors, thread, output);
      return agent === undefined && hasRecord(call);
    }
    const error = this.#errors.get(thread);
    this.#errors.delete(thread);
    return success || (error !== undefined && (output.includes(error) || output.endsWith(CUT)));
  }
}
