// Our plugin for OpenCode: the relay for its subagents, a question before each call, its history,
// and prompts that are the same in every run, so that the provider's cache can serve them.
import { READY_METHOD, RELAY_SOURCE, SUMMARY_UPDATE } from "../acp/relay.ts";
import { HISTORY_SOURCE } from "./history.ts";
import { DEFAULT_CONTEXT_TOKENS } from "./settings.ts";

export interface PluginOptions {
  /** For the agent's commands, in place of ours. Null removes one. */
  variables: Record<string, string | null>;
  database: string;
  history?: { directory: string; file: string | undefined };
  /** The file of instructions. */
  kernel: string;
  /** OpenAI looks for a cached prompt under this key. OpenCode's own is new in each run. */
  cacheKey: string;
  contextTokens: number | undefined;
}

export const PLUGIN_SOURCE = `${RELAY_SOURCE}${HISTORY_SOURCE}
const STATUSES = { completed: "completed", error: "failed" };
const OWN_TOOLS = ["bash", "read", "glob", "grep", "edit", "write", "apply_patch"];
const PATCHED_PATH = /(?<=^\\*\\*\\* (?:(?:Add|Update|Delete) File|Move to):)[^\\n]*/gm;

// OpenCode's own questions follow no link, miss commands such as "> file", and one refusal ends them all.
function describeQuestion(tool, { filePath, path, patchText }) {
  const locate = (kind, paths) => {
    if (!paths?.every((path) => typeof path === "string")) throw new Error("The arguments of " + tool + " name no file.");
    return { kind, locations: paths.map((path) => ({ path })) };
  };
  if (tool === "bash") return { kind: "execute" };
  if (tool === "read") return locate("read", [filePath]);
  if (tool === "glob" || tool === "grep") return locate("read", [path ?? "."]);
  if (tool === "edit" || tool === "write") return locate("edit", [filePath]);
  if (tool === "apply_patch") return locate("edit", String(patchText).match(PATCHED_PATH)?.map((path) => path.trim()));
}

// The prompt calls the run's temporary directory $TMPDIR, which only a shell would understand.
function expandPaths(args) {
  const expand = (path) => path.replace(/(?<=^ *)\\$TMPDIR(?=\\/|$)/, () => process.env.TMPDIR);
  for (const name of ["filePath", "path", "workdir"]) if (typeof args[name] === "string") args[name] = expand(args[name]);
  if (typeof args.patchText === "string") args.patchText = args.patchText.replace(PATCHED_PATH, expand);
}

export default async ({ project }, { variables, database, history, kernel, cacheKey, contextTokens }) => {
  if (history?.file) restore(database, history.file, project.id);
  const save = history ? keep(database, history) : () => {};
  /** By a subagent's session, the call that started it. */
  const parents = new Map();
  /** By session, how the agent's latest reply ended. */
  const finishes = new Map();
  const open = new Set();
  const mark = (session, tool) => (parents.has(session) ? { prose: { tool, parent: parents.get(session) } } : undefined);

  function relayEnd({ sessionID, callID, tool, state: { status, output, error, metadata } }) {
    if (tool === "task" && metadata?.sessionId) parents.set(metadata.sessionId, callID);
    if (!STATUSES[status] || !open.delete(callID)) return;
    const content = [{ type: "content", content: { type: "text", text: output ?? error } }];
    const rawOutput = { metadata: { exit: metadata?.exit } };
    tell({ toolCallId: callID, status: STATUSES[status], rawOutput, content, _meta: mark(sessionID, tool) });
  }

  function noteMessage({ id, sessionID, summary, finish }) {
    if (summary === true) tell({ sessionUpdate: "${SUMMARY_UPDATE}", messageId: id });
    else if (finish) finishes.set(sessionID, finish);
  }

  send({ method: "${READY_METHOD}" });
  return {
    event({ event: { type, properties } }) {
      if (type === "session.created" && properties.info.parentID) parents.set(properties.info.id, undefined);
      if (type === "message.part.updated" && properties.part.type === "tool") relayEnd(properties.part);
      if (type === "message.updated") noteMessage(properties.info);
      if (type === "message.updated" || type === "session.status") save();
    },
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      save();
      if (OWN_TOOLS.includes(tool)) expandPaths(args ?? {});
      const call = { toolCallId: callID, title: tool, rawInput: args, _meta: mark(sessionID, tool) };
      if (call._meta) {
        open.add(callID);
        tell({ ...call, status: "in_progress" });
      }
      const question = describeQuestion(tool, args ?? {});
      if (question && !(await ask({ ...call, ...question }))) throw new Error("The user rejected permission for this call.");
    },
    "tool.execute.after"({ tool }, result) {
      // It would add any AGENTS.md that lies beside the file.
      if (tool === "read") result.output = result.output.split("\\n\\n<system-reminder>\\nInstructions from: ")[0];
      if (tool === "task" && finishes.get(result?.metadata?.sessionId) === "length")
        throw new Error("The subagent's last reply was cut by the output limit.\\n" + result.output);
    },
    "experimental.chat.system.transform"(_, { system }) {
      system[0] = system[0].replace("Instructions from: " + kernel, "Instructions from the user:");
    },
    "tool.definition"({ toolID }, tool) {
      if (toolID === "bash") tool.description = tool.description.replace(process.env.TMPDIR, () => "$TMPDIR");
    },
    "chat.params"({ model: { limit } }, { options }) {
      if (options.promptCacheKey) options.promptCacheKey = cacheKey;
      // With no limit, OpenCode never compacts. One in its configuration would replace the catalog's too.
      if (contextTokens || !limit.context) limit.context = limit.input = contextTokens ?? ${DEFAULT_CONTEXT_TOKENS};
    },
    // It blames any prompt that was too long on attachments, and tells the model to answer with that.
    "experimental.chat.messages.transform"(_, { messages }) {
      for (const part of messages.flatMap(({ parts }) => parts))
        if (part.metadata?.compaction_continue) part.text = part.text.split("\\n\\n").at(-1);
    },
    // After it has summed up a finished conversation, it would ask the model to go on.
    "experimental.compaction.autocontinue"({ sessionID }, choice) {
      if (finishes.get(sessionID) === "stop") choice.enabled = false;
    },
    "shell.env"(_, { env }) {
      for (const [name, value] of Object.entries(variables)) env[name] = value ?? undefined;
    },
  };
};
`;
