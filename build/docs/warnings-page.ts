// docs/warnings.md, from the warning table.
import { warningTable } from "../../src/contract/warning-table.ts";
import { code, page, plain, table } from "./markdown.ts";

const INTRODUCTION = `A warning goes to stderr, and is \`{code, message}\` in the \`warnings\` of a result or report and a
\`diagnostic\` event. Only under \`--strict\` does one change the exit code, and only if it casts doubt.
\`--dry-run\` and \`cli doctor\` show those that come before launch.`;

export function renderWarningsPage(): string {
  const rows = Object.entries(warningTable).map(([name, { when, meaning, castsDoubt }]) => [
    code(name),
    when,
    castsDoubt ? "yes" : "",
    plain(meaning),
  ]);
  return page("Warnings", [INTRODUCTION, table(["Code", "When", "Casts doubt", "Means"], rows)]);
}
