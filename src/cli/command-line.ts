// The grammar: runner options, then a command. Only `cli` is ours; the rest goes to the model.
import {
  findLateOptions,
  handToProgram,
  type LateOption,
  separateOptions,
  warnOfForwardedOptions,
} from "../config/late-options.ts";
import { invocationError } from "../contract/errors.ts";
import type { Warning } from "../contract/result.ts";
import type { Environment } from "../contract/runner.ts";
import { general, type OutputMode } from "../contract/settings.ts";
import { proseCommand } from "../platform/shell-words.ts";
import { checkOption, type Option, rowsByFlag, runnerOptionTypes, tokenize } from "./options.ts";

export interface CommandLine {
  options: Option[];
  /** The words after `cli`, or the argv for the model. */
  words: string[];
  /** `verbatim` words came after a `--`, and go to the model whatever they are. */
  target: "cli" | "model" | "verbatim";
  warnings: Warning[];
}

/** Forwarding a gate, a cap or a confinement would run the job without it. */
function refuseLateOptions(before: readonly string[], words: string[], late: LateOption[]): void {
  const refused = late.filter(({ isRefused }) => isRefused);
  if (!refused[0]) return;
  const suggestedArgv = [...before, ...separateOptions(words, late).flat()];
  const forProgram = [...before, ...handToProgram(words, refused)];
  throw invocationError(
    `--${refused[0].flag} comes after the command, where it would go to the model and not take effect.`,
    `Run: ${proseCommand(suggestedArgv)}  # or, if it is for the program: ${proseCommand(forProgram)}`,
    { suggestedArgv },
  );
}

function parseModelCommand(before: string[], options: Option[], words: string[]): CommandLine {
  const [command, operand = ""] = words;
  if (command === "help" && operand === "cli")
    return { options, words: ["help", ...words.slice(2)], target: "cli", warnings: [] };
  if ((command === "run" || command === "help") && /^(?:-h|--help)$/.test(operand)) {
    const asked = [{ name: "help" }, ...(words.includes("--verbose") ? [{ name: "verbose" }] : [])];
    return { options: [...options, ...asked], words: [], target: "model", warnings: [] };
  }
  const late = findLateOptions(words, rowsByFlag);
  refuseLateOptions(before, words, late);
  const adopted = late.filter(
    ({ flag, row }) => row?.policy.late === "take" && !options.some(({ name }) => name === flag),
  );
  const [taken, rest] = separateOptions(words, adopted);
  const ours = tokenize(taken, runnerOptionTypes).flatMap((token) =>
    token.kind === "option" ? checkOption(token, runnerOptionTypes) : [],
  );
  const forwarded = late.filter((one) => !adopted.includes(one));
  const advice = "Put it before the command, or after a -- if it is for the program.";
  const warnings = warnOfForwardedOptions(forwarded, advice);
  return { options: [...options, ...ours], words: rest, target: "model", warnings };
}

export function parseCommandLine(argv: readonly string[]): CommandLine {
  const options: Option[] = [];
  for (const token of tokenize(argv, runnerOptionTypes)) {
    if (token.kind === "option") {
      options.push(checkOption(token, runnerOptionTypes));
    } else if (token.kind === "option-terminator" || token.value === "cli") {
      const target = token.kind === "positional" ? "cli" : "verbatim";
      return { options, words: argv.slice(token.index + 1), target, warnings: [] };
    } else {
      return parseModelCommand(argv.slice(0, token.index), options, argv.slice(token.index));
    }
  }
  return { options, words: [], target: "model", warnings: [] };
}

/** The output mode from argv and PROSE_OUTPUT. It never throws: a bad argv is reported in it. */
export function readRequestedMode(argv: readonly string[], env: Environment): OutputMode {
  const parse = (value: string | undefined): OutputMode | undefined =>
    general.output.kind.schema().safeParse(value).data as OutputMode | undefined;
  let requested = parse(env.PROSE_OUTPUT);
  let inCli = false;
  let afterUnknownOption = false;
  for (const token of tokenize(argv, runnerOptionTypes)) {
    if (token.kind === "option") {
      if (token.name === "output") requested = parse(token.value) ?? requested;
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
  return requested ?? "human";
}
