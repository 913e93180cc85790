// Our plugin for OpenCode: the relay for its subagents, a question before each command, and the
// conversation as lines of JSON, since OpenCode keeps it only in a database.
import { RELAY_SOURCE } from "../acp/relay.ts";

export interface PluginOptions {
  /** For the agent's commands, in place of ours. Null removes one. */
  variables: Record<string, string | null>;
  database: string;
  history?: { directory: string; file: string | undefined };
}

const HISTORY_SOURCE = `
import { Database } from "bun:sqlite";
import { appendFileSync, readFileSync } from "node:fs";

const TABLES = ["session", "message", "part", "todo"];

function restore(database, file, project) {
  using db = new Database(database);
  db.run("PRAGMA busy_timeout = 5000");
  db.transaction(() => {
    for (const line of readFileSync(file, "utf8").split("\\n").slice(0, -1)) {
      const { table, row } = JSON.parse(line);
      if (row.data) row.data = JSON.stringify(row.data);
      // The id of a project changes with its first commit.
      if (row.project_id) row.project_id = project;
      const names = Object.keys(row);
      const [columns, marks] = [names.map((name) => JSON.stringify(name)), names.map(() => "?")];
      if (TABLES.includes(table))
        db.query("INSERT OR REPLACE INTO " + table + " (" + columns + ") VALUES (" + marks + ")").run(...Object.values(row));
    }
  })();
}

/** Each call of the result appends the rows that have changed since the last. */
function keep(database, { directory, file }) {
  const db = new Database(database, { readonly: true });
  db.run("PRAGMA busy_timeout = 5000");
  let since = Date.now();
  return () => {
    const began = Date.now();
    const lines = TABLES.flatMap((table) =>
      db.query("SELECT * FROM " + table + " WHERE time_updated >= ?").all(since).map((row) => {
        file ??= directory + "/" + row.id + ".jsonl";
        return JSON.stringify({ table, row: { ...row, ...(row.data && { data: JSON.parse(row.data) }) } }) + "\\n";
      }),
    );
    if (lines.length > 0) appendFileSync(file, lines.join(""), { mode: 0o600 });
    since = began;
  };
}
`;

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
