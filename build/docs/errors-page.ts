// docs/errors.md, from the error table.
import { errorTable, SEMANTIC_FAILURE_EXIT_CODE } from "../../src/contract/error-table.ts";
import { problem } from "../../src/contract/errors.ts";
import { describeProblem } from "../../src/output/print.ts";
import { prettyJson } from "../script.ts";
import { code, fenced, page, plain } from "./markdown.ts";

const EXAMPLE = problem("CONFIG_INVALID", {
  reason: "--on-denial must be one of: warn, fail.",
  source: "--on-denial",
  action: "Correct or remove --on-denial; `prose --help --verbose` describes it.",
});

const INTRODUCTION = `Every error says what went wrong and what to do next. Match on its code, since the sentences
may change.`;

const FIELDS = `This is [the same error](schemas/runner-error.json) in JSON. \`boundary\` is the part of \`prose\` that failed,
and \`retryable\` says whether trying again unchanged may work. \`details\` is optional: its \`reason\` is the cause, in the
harness's own words where it gave any, and its \`source\` is the flag, variable or \`path:line\` at fault.`;

const PLACES = `The object is \`error\` in a [result](results.md) or a \`runner.failed\` event, and the whole output if a
command fails before it has a result or a report. A dry run has it in \`blockingError\`, \`cli doctor\` in \`problems\`, and a
[hosted-service command](hosted-service.md#output) in \`problem\`.`;

const CODES = "A single error's `retryable` can differ from what this list says.";

const WITHOUT_AN_ERROR = `- Exit ${SEMANTIC_FAILURE_EXIT_CODE}: the program reported failure in the
  [terminal envelope](images.md#the-terminal-envelope) of an image.
- Exit 1: an attempt of a matrix failed. Its outcome's \`failureCode\` is a code from this page, or one of the
  [matrix's own](matrix-results.md#errors-are-not-failures).`;

function renderCodes(): string[] {
  const groups = Map.groupBy(Object.entries(errorTable), ([, { exitCode }]) => exitCode);
  return [...groups].flatMap(([exitCode, errors]) => [
    `### Exit ${exitCode}`,
    errors
      .map(
        ([name, { message, retryable }]) =>
          `- ${code(name)}: ${plain(message)}${retryable ? " Retryable." : ""}`,
      )
      .join("\n"),
  ]);
}

export function renderErrorsPage(): string {
  return page("Errors", [
    INTRODUCTION,
    fenced("text", [`prose: error: ${describeProblem(EXAMPLE).join("\n")}`]),
    "## The error object",
    fenced("json", [prettyJson(EXAMPLE).trimEnd()]),
    FIELDS,
    PLACES,
    "## Codes",
    CODES,
    ...renderCodes(),
    "## Failures with no error object",
    WITHOUT_AN_ERROR,
  ]);
}
