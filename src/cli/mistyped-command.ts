// Refuses words that were meant for the runner, before a model is paid to puzzle over them.

import { statSync } from "node:fs";
import { resolve } from "node:path";
import { invocationError, type RunnerError, unlessThrown } from "../contract/errors.ts";
import { proseCommand } from "../platform/shell-words.ts";
import { PROGRAM_EXTENSIONS } from "../run/plan/workspace-warnings.ts";
import { collectOptionTypes, listPositionals } from "./command.ts";
import type { CommandLine } from "./command-line.ts";
import { findAbsentCommand, type Invoked, locate } from "./commands/tree.ts";
import { type Option, runnerOptionTypes, toWords } from "./options.ts";

/** What people type for a `cli` command. */
const NICKNAMES = new Map([
  ["login", ["auth", "login"]],
  ["logout", ["auth", "logout"]],
  ["whoami", ["auth", "status"]],
  ["runs", ["run", "list"]],
  ["models", ["model", "list"]],
  ["balance", ["wallet", "balance"]],
  ["harnesses", ["harness", "list"]],
  ["jobs", ["job", "list"]],
]);
/** The verbs that tell `job list` from a sentence, such as `package this for npm`. */
const SERVICE_VERB =
  /\b(?:list|show|get|create|save|update|delete|publish|share|topup|redeem|usage|events|triage|unset)$/;

function namesProgram({ words: [command = "", operand = ""], options }: CommandLine): boolean {
  const cwd = options.findLast(({ name }) => name === "cwd")?.value ?? ".";
  return PROGRAM_EXTENSIONS.some((extension) => {
    const path = resolve(cwd, (command === "run" ? operand : command) + extension);
    const stats = unlessThrown(() => statSync(path));
    // A directory counts only after `run`: the `runs/` that a run leaves must not excuse `prose runs`.
    return stats && (stats.isFile() || command === "run");
  });
}

/** Whether the words are a `cli` command, and not a sentence that starts like one. */
function fitsCli({ command, path, words }: Invoked): boolean {
  const all = [...path, ...words];
  const endsBy = (count: number): boolean =>
    all.length <= count || all.slice(0, count + 1).some((word) => word.startsWith("-"));
  const absent = findAbsentCommand(all)?.split(" ");
  if (absent) return endsBy(absent.length) || SERVICE_VERB.test(`${all[0]} ${all[1]}`);
  if (path.length === 0 || path.join() === "run") return false;
  // `report` is also an everyday command for a kernel.
  if (path.join() === "report") return words.some((word) => word.endsWith(".jsonl"));
  // So are these, unless they stand alone or name a run.
  if (["diff", "undo", "history"].includes(path.join()))
    return words.every((word, at) => /^(-|[\da-f]{8}$)/.test(word) || words[at - 1] === "--since");
  const operands = listPositionals(command);
  return operands.some(([, { multiple }]) => multiple) || endsBy(path.length + operands.length);
}

function refuseEmptyRun({ words: [command, ...rest], options }: CommandLine): void {
  const hasProgram = rest.some((word) => word.trim() !== "" && word !== "--");
  if (command !== "run" || hasProgram || options.some(({ name }) => name === "stdin")) return;
  throw invocationError("`run` names no program.", "Name one: prose run FILE", {
    suggestedArgv: ["--help"],
  });
}

/** Word processors and chat turn `--` into one long dash, which makes the option the command. */
function refusePastedOption(first: string, argv: readonly string[]): void {
  const retype = (word: string): string =>
    word.replace(/^-?[\u2010-\u2015\u2212]+-?([a-z-]+)/, (typed, name: string) =>
      Object.hasOwn(runnerOptionTypes, name) ? `--${name}` : typed,
    );
  if (retype(first) === first) return;
  const retyped = argv.map(retype);
  const reason = `${first} starts with a typographic dash, and so would go to the model.`;
  throw invocationError(reason, `Run: ${proseCommand(retyped)}`, { suggestedArgv: retyped });
}

export async function refuseMistypedCommand(
  line: CommandLine,
  argv: readonly string[],
): Promise<void> {
  const [first = "", ...rest] = line.words;
  refuseEmptyRun(line);
  refusePastedOption(first, argv);
  if (namesProgram(line)) return;
  const mistake = (meant: string[], advice = `Run \`${proseCommand(meant)}\``): RunnerError =>
    invocationError(
      `\`${proseCommand(line.words)}\` would go to the model, but looks like a command of the runner's.`,
      `${advice}, or put -- before the words to send them to the model.`,
      { suggestedArgv: meant },
    );
  if (first === "version" && rest.every((word) => word.startsWith("-")))
    throw mistake(["--version"]);
  const words = [...(NICKNAMES.get(first) ?? [first]), ...rest];
  const invoked = await locate(words);
  if (!fitsCli(invoked)) return;
  const types = collectOptionTypes(invoked.command);
  const applies = ({ name }: Option): boolean => Object.hasOwn(types, name);
  const absent = findAbsentCommand(words);
  throw mistake(
    [...line.options.filter(applies).flatMap(toWords), "cli", ...words],
    absent && `Only the earlier runner has \`prose cli ${absent}\`: see docs/migration.md`,
  );
}
