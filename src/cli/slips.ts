// Refuses words that were meant for the runner, before a model is paid to puzzle over them.
import { statSync } from "node:fs";
import { resolve } from "node:path";
import { RunnerError } from "../contract/errors.ts";
import { proseCommand } from "../platform/shell-words.ts";
import type { CommandLine } from "./command-line.ts";
import { findAbsentCommand } from "./commands/absent.ts";
import type { Context } from "./context.ts";
import { locate } from "./operation.ts";
import { type Option, toWords } from "./options.ts";
import { collectOptionTypes, type Invoked, parseCall } from "./parse-call.ts";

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
/** These tell `job list` from a sentence, such as `package this for npm`. */
const SERVICE_VERB =
  /\b(?:list|show|get|create|save|update|delete|publish|share|topup|redeem|usage|events|triage)$/;
/** A kernel also finds a program by its name alone. */
const EXTENSIONS = ["", ".md", ".prose", ".prose.md"];

function refuse(reason: string, action: string, suggestedArgv: string[]): RunnerError {
  return new RunnerError("INVOCATION_INVALID", { reason, action, suggestedArgv });
}

function namesProgram({ words: [command = "", operand = ""], options }: CommandLine): boolean {
  const cwd = options.findLast(({ name }) => name === "cwd")?.value ?? ".";
  return EXTENSIONS.some((extension) => {
    const path = resolve(cwd, (command === "run" ? operand : command) + extension);
    try {
      // Runs leave a directory named `runs`.
      return statSync(path).isFile() || command === "run";
    } catch {
      return false;
    }
  });
}

/** Whether the words would work after `cli`, or would at least get help or a precise error there. */
function fitsCli(invoked: Invoked, context: Context): boolean {
  const { command, path, words } = invoked;
  const isOver = (rest: readonly string[]): boolean => rest[0]?.startsWith("-") ?? true;
  const all = [...path, ...words];
  const absent = findAbsentCommand(all)?.split(" ");
  if (absent) return isOver(all.slice(absent.length)) || SERVICE_VERB.test(`${all[0]} ${all[1]}`);
  if (path.length === 0 || path.join() === "run") return false;
  if (isOver(words)) return true;
  try {
    return command.run !== undefined && parseCall(invoked, context) !== undefined;
  } catch {
    return false;
  }
}

function refuseEmptyRun({ words: [command, program], options }: CommandLine): void {
  if (command !== "run" || program?.trim() || options.some(({ name }) => name === "stdin")) return;
  throw refuse("`run` names no program.", "Name one: prose run FILE", ["--help"]);
}

export async function refuseSlip(line: CommandLine, context: Context): Promise<void> {
  refuseEmptyRun(line);
  if (namesProgram(line)) return;
  const [first = "", ...rest] = line.words;
  const mistake = (argv: string[], advice = `Run \`${proseCommand(argv)}\``): RunnerError =>
    refuse(
      `\`${proseCommand(line.words)}\` would go to the model, but looks like a command of the runner's.`,
      `${advice}, or put -- before the words to send them to the model.`,
      argv,
    );
  if (first === "version" && rest.every((word) => word.startsWith("-")))
    throw mistake(["--version"]);
  const words = [...(NICKNAMES.get(first) ?? [first]), ...rest];
  const invoked = await locate(words, []);
  if (!fitsCli(invoked, context)) return;
  const types = collectOptionTypes(invoked.command);
  const applies = ({ name }: Option): boolean => Object.hasOwn(types, name);
  const absent = findAbsentCommand(words);
  throw mistake(
    [...line.options.filter(applies).flatMap(toWords), "cli", ...words],
    absent && `Only the earlier runner has \`prose cli ${absent}\`: see docs/migration.md`,
  );
}
