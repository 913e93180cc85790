// @ts-check
// Our add-on for OpenCode, which loads it as a plugin. It asks prose before each call, tells of the
// subagents' calls, copies the history between OpenCode's database and our file, and keeps the prompts
// the same in every run, so that the provider's cache can serve them.

import { Database } from "bun:sqlite";
import { appendFileSync, readFileSync } from "node:fs";
import { ask, send, tell } from "../acp/add-on.mjs";

/** @import { PluginOptions } from "./settings.ts" */

/**
 * The parts of OpenCode's types that we read.
 * @typedef {{ tool: string, sessionID: string, callID: string }} Call
 * @typedef {{ sessionId?: string, exit?: number | null }} Metadata
 * @typedef {Call & { type: string, state: { status: string, output?: string, error?: string, metadata?: Metadata } }} ToolPart
 * @typedef {{ sessionID: string, tokens?: { total?: number } }} StepPart
 * @typedef {{ id: string, parentID?: string, sessionID: string, summary?: unknown, finish?: string }} Info
 * @typedef {{ text: string, metadata?: { compaction_continue?: boolean } }} TextPart
 */

const HISTORY_FORMAT = "openprose.opencode-history/1";
const HISTORY_TABLES = ["session", "message", "part", "todo"];
const OWN_TOOLS = ["bash", "read", "glob", "grep", "edit", "write", "apply_patch"];
const PATCHED_PATH = /(?<=^\*\*\* (?:(?:Add|Update|Delete) File|Move to):)[^\n]*/gm;

/**
 * What to ask before a call, if anything. OpenCode's own questions follow no link, miss commands such
 * as `> file`, and one refusal ends them all.
 * @type {(tool: string, args: Record<string, unknown>) => object | undefined}
 */
function describeQuestion(tool, { filePath, path, patchText }) {
  /** @type {(kind: string, paths?: unknown[]) => object} */
  const locate = (kind, paths) => {
    if (!paths?.every((path) => typeof path === "string"))
      throw new Error(`The arguments of ${tool} name no file.`);
    return { kind, locations: paths.map((path) => ({ path })) };
  };
  if (tool === "bash") return { kind: "execute" };
  if (tool === "read") return locate("read", [filePath]);
  if (tool === "glob" || tool === "grep") return locate("read", [path ?? "."]);
  if (tool === "edit" || tool === "write") return locate("edit", [filePath]);
  if (tool !== "apply_patch") return undefined;
  const patched = String(patchText).match(PATCHED_PATH);
  const paths = patched?.map((path) => path.trim());
  return locate("edit", paths);
}

/**
 * The prompt calls the run's temporary directory $TMPDIR, which only a shell would understand.
 * @type {(args: Record<string, unknown>) => void}
 */
function expandPaths(args) {
  /** @type {(path: string) => string} */
  const expand = (path) => path.replace(/(?<=^ *)\$TMPDIR(?=\/|$)/, () => `${process.env.TMPDIR}`);
  for (const name of ["filePath", "path", "workdir"])
    if (typeof args[name] === "string") args[name] = expand(args[name]);
  if (typeof args.patchText === "string")
    args.patchText = args.patchText.replace(PATCHED_PATH, expand);
}

/**
 * Puts the rows of a saved history back into the database.
 * @type {(database: string, file: string, project: string) => void}
 */
function restoreHistory(database, file, project) {
  using db = new Database(database);
  db.run("PRAGMA busy_timeout = 5000");
  db.transaction(() => {
    for (const line of readFileSync(file, "utf8").split("\n").slice(0, -1)) {
      const { schema, table, row } = JSON.parse(line);
      if (schema !== HISTORY_FORMAT || !HISTORY_TABLES.includes(table))
        throw new Error(`This history is not ${HISTORY_FORMAT}`);
      if (row.data) row.data = JSON.stringify(row.data);
      // The id of a project changes with its first commit.
      if (row.project_id) row.project_id = project;
      const columns = Object.keys(row).map((name) => JSON.stringify(name));
      const sql = `INSERT OR REPLACE INTO ${table} (${columns}) VALUES (${columns.map(() => "?")})`;
      db.query(sql).run(...Object.values(row));
    }
  })();
}

/**
 * OpenCode keeps a conversation only in a database. This copies its rows to a file of JSON lines,
 * which can be redacted and saved like any other history.
 * Each call of the result appends the rows that have changed since the last.
 * @type {(database: string, history: { directory: string, file?: string }) => () => void}
 */
function openHistory(database, { directory, file }) {
  const db = new Database(database, { readonly: true });
  db.run("PRAGMA busy_timeout = 5000");
  let since = Date.now();
  return () => {
    const began = Date.now();
    const lines = HISTORY_TABLES.flatMap((table) => {
      /** @type {import("bun:sqlite").Statement<{ id: string, data?: string }>} */
      const changed = db.query(`SELECT * FROM ${table} WHERE time_updated >= ?`);
      return changed.all(since).map((stored) => {
        file ??= `${directory}/${stored.id}.jsonl`;
        const row = stored.data ? { ...stored, data: JSON.parse(stored.data) } : stored;
        return `${JSON.stringify({ schema: HISTORY_FORMAT, table, row })}\n`;
      });
    });
    if (file && lines.length > 0) appendFileSync(file, lines.join(""), { mode: 0o600 });
    since = began;
  };
}

/** @type {(input: { project: { id: string } }, options: PluginOptions) => Promise<object>} */
export default async function plugin({ project }, options) {
  const { variables, database, history, kernel, cacheKey, contextTokens } = options;
  if (history?.file) restoreHistory(database, history.file, project.id);
  const save = history ? openHistory(database, history) : () => {};
  /** @type {Map<string, string | undefined>} By a subagent's session, the call that started it. */
  const parents = new Map();
  /** @type {Map<unknown, string>} By session, how the agent's latest reply ended. */
  const finishes = new Map();
  /** @type {Set<string>} The subagents' calls that have not ended. */
  const open = new Set();
  /** @type {Map<string, number>} By the call that started it, a subagent's tokens. */
  const used = new Map();

  /** @param {Call} call */
  const describeIfSubagents = ({ sessionID, tool }) =>
    parents.has(sessionID) ? { prose: { tool, parent: parents.get(sessionID) } } : undefined;

  /** @type {(part: ToolPart) => void} */
  function tellEnd({ state: { status, output, error, metadata }, ...call }) {
    if (call.tool === "task" && metadata?.sessionId) parents.set(metadata.sessionId, call.callID);
    if (!["completed", "error"].includes(status) || !open.delete(call.callID)) return;
    tell({
      toolCallId: call.callID,
      status: status === "error" ? "failed" : "completed",
      rawOutput: { metadata: { exit: metadata?.exit } },
      content: [{ type: "content", content: { type: "text", text: output ?? error } }],
      _meta: describeIfSubagents(call),
    });
  }

  /** @type {(part: StepPart) => void} */
  function tellTokens({ sessionID, tokens: step }) {
    const toolCallId = parents.get(sessionID);
    if (!toolCallId || !step?.total) return;
    const tokens = (used.get(toolCallId) ?? 0) + step.total;
    used.set(toolCallId, tokens);
    tell({ sessionUpdate: "_prose_tokens", toolCallId, tokens });
  }

  /** @type {(message: Info) => void} */
  function noteMessage({ id, sessionID, summary, finish }) {
    if (summary === true) tell({ sessionUpdate: "_prose_summary", messageId: id });
    else if (finish) finishes.set(sessionID, finish);
  }

  send({ method: "_prose/ready" });
  return {
    /** @param {{ event: { type: string, properties: { info: Info, part: ToolPart } } }} input */
    event({ event: { type, properties } }) {
      if (type === "session.created" && properties.info.parentID)
        parents.set(properties.info.id, undefined);
      if (type === "message.part.updated" && properties.part.type === "tool")
        tellEnd(properties.part);
      if (type === "message.part.updated") tellTokens(properties.part);
      if (type === "message.updated") noteMessage(properties.info);
      if (type === "message.updated" || type === "session.status") save();
    },
    /** @type {(call: Call, output: { args?: Record<string, unknown> }) => Promise<void>} */
    async "tool.execute.before"(call, { args }) {
      const { tool, callID: toolCallId } = call;
      save();
      if (OWN_TOOLS.includes(tool)) expandPaths(args ?? {});
      const update = { toolCallId, title: tool, rawInput: args, _meta: describeIfSubagents(call) };
      if (update._meta) {
        open.add(toolCallId);
        tell({ ...update, status: "in_progress" });
      }
      const question = describeQuestion(tool, args ?? {});
      if (question && !(await ask({ ...update, ...question })))
        throw new Error("The user rejected permission for this call.");
    },
    /** @type {(call: Call, result: { output: string, metadata?: Metadata }) => void} */
    "tool.execute.after"({ tool }, result) {
      // OpenCode would add any AGENTS.md that lies beside the file.
      if (tool === "read")
        result.output = result.output.split("\n\n<system-reminder>\nInstructions from: ")[0] ?? "";
      if (tool === "task" && finishes.get(result?.metadata?.sessionId) === "length")
        throw new Error(`The subagent's last reply was cut by the output limit.\n${result.output}`);
    },
    /** @type {(input: unknown, prompt: { system: [string] }) => void} */
    "experimental.chat.system.transform"(_, { system }) {
      system[0] = system[0].replace(`Instructions from: ${kernel}`, "Instructions from the user:");
    },
    /** @type {(input: { toolID: string }, tool: { description: string }) => void} */
    "tool.definition"({ toolID }, tool) {
      if (toolID === "bash")
        tool.description = tool.description.replace(`${process.env.TMPDIR}`, () => "$TMPDIR");
    },
    /** @type {(input: { model: { limit: Record<string, number> } }, request: { options: Record<string, unknown> }) => void} */
    "chat.params"({ model: { limit } }, request) {
      if (request.options.promptCacheKey) request.options.promptCacheKey = cacheKey;
      // With no limit, OpenCode never compacts. One in its configuration would replace the catalog's too.
      const { chosen, ifUnknown } = contextTokens;
      if (chosen || !limit.context) limit.context = limit.input = chosen ?? ifUnknown;
    },
    /** @type {(input: unknown, conversation: { messages: { parts: TextPart[] }[] }) => void} */
    "experimental.chat.messages.transform"(_, { messages }) {
      // OpenCode blames any prompt that was too long on attachments, and tells the model to answer with that.
      for (const part of messages.flatMap(({ parts }) => parts))
        if (part.metadata?.compaction_continue) part.text = part.text.split("\n\n").at(-1) ?? "";
    },
    /** @type {(input: { sessionID: string }, choice: { enabled: boolean }) => void} */
    "experimental.compaction.autocontinue"({ sessionID }, choice) {
      // After it has summed up a finished conversation, OpenCode would ask the model to go on.
      if (finishes.get(sessionID) === "stop") choice.enabled = false;
    },
    /** @type {(input: unknown, shell: { env: Record<string, string | undefined> }) => void} */
    "shell.env"(_, { env }) {
      for (const [name, value] of Object.entries(variables)) env[name] = value ?? undefined;
    },
  };
}
