// OpenCode keeps a conversation only in a database. This part of our plugin copies its rows to lines
// of JSON, which can be redacted and saved like any other history, and puts them back.

export const HISTORY_SOURCE = `
import { Database } from "bun:sqlite";
import { appendFileSync, readFileSync } from "node:fs";

const FORMAT = "openprose.opencode-history/1";
const TABLES = ["session", "message", "part", "todo"];

function restore(database, file, project) {
  using db = new Database(database);
  db.run("PRAGMA busy_timeout = 5000");
  db.transaction(() => {
    for (const line of readFileSync(file, "utf8").split("\\n").slice(0, -1)) {
      const { schema, table, row } = JSON.parse(line);
      if (schema !== FORMAT || !TABLES.includes(table)) throw new Error("This history is not " + FORMAT);
      if (row.data) row.data = JSON.stringify(row.data);
      // The id of a project changes with its first commit.
      if (row.project_id) row.project_id = project;
      const names = Object.keys(row);
      const [columns, marks] = [names.map((name) => JSON.stringify(name)), names.map(() => "?")];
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
        return JSON.stringify({ schema: FORMAT, table, row: { ...row, ...(row.data && { data: JSON.parse(row.data) }) } }) + "\\n";
      }),
    );
    if (lines.length > 0) appendFileSync(file, lines.join(""), { mode: 0o600 });
    since = began;
  };
}
`;
