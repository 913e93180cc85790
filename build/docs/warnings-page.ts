// docs/warnings.md, from the warning table.
import { type WarningKind, warningTable } from "../../src/contract/warning-table.ts";
import { code, page, plain } from "./markdown.ts";

const INTRODUCTION = `A warning goes to stderr. It is also a \`diagnostic\` event, and \`{code, message}\` in the
\`warnings\` of a result or report. [\`--strict\`](supervision.md#strict-runs) fails on those that cast doubt on the job.
A dry run and \`cli doctor\` also show those that come before launch.`;

const HEADINGS: Record<WarningKind["when"], string> = {
  "before launch": "Before launch",
  "during the run": "During the run",
  "dry run and doctor": "From `--dry-run` and `cli doctor`",
  "cli doctor": "From `cli doctor`",
  "cli matrix": "From `cli matrix`",
};

function renderWarning([name, { meaning, castsDoubt }]: [string, WarningKind]): string {
  return `- ${code(name)}${castsDoubt ? " **(casts doubt)**" : ""}: ${plain(meaning)}`;
}

export function renderWarningsPage(): string {
  const groups = Map.groupBy(Object.entries(warningTable), ([, { when }]) => when);
  const sections = [...groups].flatMap(([when, warnings]) => [
    `## ${HEADINGS[when]}`,
    warnings.map(renderWarning).join("\n"),
  ]);
  return page("Warnings", [INTRODUCTION, ...sections]);
}
