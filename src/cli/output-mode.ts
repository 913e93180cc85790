import type { Environment } from "../contract/runner.ts";
import { general, type OutputMode } from "../contract/settings.ts";
import { runnerOptionTypes, tokenize } from "./options.ts";

/** The output mode from argv and PROSE_OUTPUT. It never throws: a bad argv is reported in it. */
export function readRequestedMode(argv: readonly string[], env: Environment): OutputMode {
  let requested = env.PROSE_OUTPUT;
  let inCli = false;
  let afterUnknownOption = false;
  for (const token of tokenize(argv, runnerOptionTypes)) {
    if (token.kind === "option") {
      if (token.name === "output") requested = token.value;
      if (token.name === "json" && inCli) requested = "json";
      afterUnknownOption = !Object.hasOwn(runnerOptionTypes, token.name);
      continue;
    }
    if (token.kind === "option-terminator") break;
    inCli ||= token.value === "cli";
    // A mistyped option may have been meant to take this word as its value.
    if (!inCli && !afterUnknownOption) break;
    afterUnknownOption = false;
  }
  return general.output.kind.schema().safeParse(requested).success
    ? (requested as OutputMode)
    : "human";
}
