// docs/errors.md, from the error table.
import { errorTable, SEMANTIC_FAILURE_EXIT_CODE } from "../../src/contract/error-table.ts";
import { problem } from "../../src/contract/errors.ts";
import type { Problem } from "../../src/contract/result.ts";
import { describeProblem } from "../../src/output/print.ts";
import { prettyJson } from "../script.ts";
import { code, fenced, page, plain, table } from "./markdown.ts";

const EXAMPLE = problem("CONFIG_INVALID", {
  reason: "--on-denial must be one of: warn, fail.",
  source: "--on-denial",
  action: "Correct or remove --on-denial; `prose --help` describes it.",
});

const INTRODUCTION = `Every error has a stable code, an exit code and a next step. Match on the code, since the
sentences may change. In human mode it goes to stderr: what went wrong, what to do, and then a line that starts
with the code.`;

const FIELDS: Record<keyof Problem, string> = {
  schema: `Always ${code(EXAMPLE.schema)}; see its [JSON Schema](schemas/runner-error.json)`,
  code: "One of the [codes](#codes) below",
  boundary: "The part of `prose` that failed",
  message: "What the code means",
  action: "The next step, often more exact than the one below",
  exitCode: "The exit code that goes with it",
  retryable: "Whether trying again unchanged may work. One failure can differ from its code's row",
  details:
    "Optional. `reason` is the cause, in the harness's own words where it gave any; `source` is the flag, variable or `path:line` at fault. Other fields depend on the code",
};

const PLACES = [
  ["`--output json`, before a run has a result", "The whole output"],
  ["`--output json`, once it has one", "`error` of the [result](results.md)"],
  ["`--output jsonl`", "`payload.error` of the `runner.failed` event"],
  ["`--dry-run`", "`blockingError` of the report, if one could be made"],
  ["`cli doctor`", "`problems` of the report"],
  ["[Hosted-service commands](hosted-service.md#output)", "`problem` of the envelope"],
  ["Other `cli` commands", "The whole output, or `error` of the report"],
];

const WITHOUT_AN_ERROR = `- Exit ${SEMANTIC_FAILURE_EXIT_CODE}: the program itself reported failure, in the
  [terminal envelope](images.md#the-terminal-envelope) of an image.
- Exit 1: an attempt of a matrix failed. Its outcome's \`failureCode\` is a code from this page, or one of the
  [matrix's own](matrix-results.md#errors-are-not-failures).`;

function tabulateCodes(): string[][] {
  return Object.entries(errorTable).map(([name, kind]) => [
    code(name),
    String(kind.exitCode),
    kind.retryable ? "yes" : "no",
    kind.boundary,
    plain(kind.message),
    plain(kind.action),
  ]);
}

export function renderErrorsPage(): string {
  return page("Errors", [
    INTRODUCTION,
    fenced("text", [`prose: error: ${describeProblem(EXAMPLE).join("\n")}`]),
    "## The error object",
    fenced("json", [prettyJson(EXAMPLE).trimEnd()]),
    table(
      ["Field", "Holds"],
      Object.entries(FIELDS).map(([name, meaning]) => [code(name), meaning]),
    ),
    table(["With", "The object is"], PLACES),
    "## Codes",
    table(["Code", "Exit", "Retryable", "Boundary", "Meaning", "Next step"], tabulateCodes()),
    "## Failures with no error object",
    WITHOUT_AN_ERROR,
  ]);
}
