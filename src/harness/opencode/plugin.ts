// Our plugin for OpenCode: the relay for its subagents, a question before each command, and its history.
import { RELAY_SOURCE } from "../acp/relay.ts";
import { HISTORY_SOURCE } from "./history.ts";

export interface PluginOptions {
  /** For the agent's commands, in place of ours. Null removes one. */
  variables: Record<string, string | null>;
  database: string;
  history?: { directory: string; file: string | undefined };
}

export const PLUGIN_SOURCE = `${RELAY_SOURCE}${HISTORY_SOURCE}
const STATUSES = { completed: "completed", error: "failed" };

export default async ({ client, project }, { variables, database, history }) => {
  if (history?.file) restore(database, history.file, project.id);
  const save = history ? keep(database, history) : () => {};
  /** By a subagent's session, the call that started it. */
  const parents = new Map();
  const open = new Set();
  const mark = (session, tool) => (parents.has(session) ? { prose: { tool, parent: parents.get(session) } } : undefined);

  function relayEnd({ sessionID, callID, tool, state: { status, output, error, metadata } }) {
    if (tool === "task" && metadata?.sessionId) parents.set(metadata.sessionId, callID);
    if (!STATUSES[status] || !open.delete(callID)) return;
    const content = [{ type: "content", content: { type: "text", text: output ?? error } }];
    const rawOutput = { metadata: { exit: metadata?.exit } };
    tell({ toolCallId: callID, status: STATUSES[status], rawOutput, content, _meta: mark(sessionID, tool) });
  }

  async function relayQuestion({ id, sessionID, permission, metadata, tool }) {
    const paths = metadata.files?.flatMap(({ filePath, movePath }) => [filePath, movePath]) ?? [metadata.filepath];
    const locations = paths.filter(Boolean).map((path) => ({ path }));
    const isAllowed = await ask({ toolCallId: tool?.callID ?? id, kind: permission, locations, _meta: mark(sessionID, permission) });
    const body = { response: isAllowed ? "once" : "reject" };
    await client.postSessionIdPermissionsPermissionId({ path: { id: sessionID, permissionID: id }, body });
  }

  return {
    event({ event: { type, properties } }) {
      if (type === "session.created" && properties.info.parentID) parents.set(properties.info.id, undefined);
      if (type === "message.part.updated" && properties.part.type === "tool") relayEnd(properties.part);
      if (type === "permission.asked" && parents.has(properties.sessionID)) relayQuestion(properties);
      if (type === "message.updated" || type === "session.status") save();
    },
    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      save();
      const call = { toolCallId: callID, title: tool, rawInput: args, _meta: mark(sessionID, tool) };
      if (call._meta) {
        open.add(callID);
        tell({ ...call, status: "in_progress" });
      }
      if (tool === "bash" && !(await ask(call))) throw new Error("The user rejected permission to run this command.");
    },
    // It would add any AGENTS.md that lies beside the file.
    "tool.execute.after"({ tool }, result) {
      if (tool === "read") result.output = result.output.split("\\n\\n<system-reminder>\\nInstructions from: ")[0];
    },
    "shell.env"(_, { env }) {
      for (const [name, value] of Object.entries(variables)) env[name] = value ?? undefined;
    },
  };
};
`;
