// `prose cli …`: finds the command in the tree, checks its words against its declaration, and runs it.
// citty's `runCommand` would drop a subcommand's exit code, and parse its options loosely.

import { checkValue } from "../config/resolve-settings.ts";
import { invocationError, toProblem } from "../contract/errors.ts";
import { general } from "../contract/settings.ts";
import { printLines } from "../output/print.ts";
import { didYouMean } from "../platform/did-you-mean.ts";
import { homeDirectory } from "../platform/environment.ts";
import { expandHome } from "../platform/paths.ts";
import {
  Call,
  type Command,
  collectOptionTypes,
  listOwnOptions,
  type NamedArgument,
  seeHelp,
} from "./command.ts";
import type { CommandLine } from "./command-line.ts";
import { refuseAbsentCommand, root } from "./commands/tree.ts";
import type { Context } from "./context.ts";
import { checkOption, type Option, toFlags, tokenize } from "./options.ts";

export interface Invoked {
  command: Command;
  path: readonly string[];
  /** The runner options before `cli`. */
  leading: readonly Option[];
  /** The words after the command's name. */
  words: readonly string[];
}

/** The command that the words after `cli` name. */
export async function locate(
  words: readonly string[],
  leading: readonly Option[],
): Promise<Invoked> {
  const path: string[] = [];
  let command = root;
  for (const word of words) {
    const { subCommands = {} } = command;
    const load = Object.hasOwn(subCommands, word) ? subCommands[word] : undefined;
    if (!load) break;
    command = await load();
    path.push(word);
  }
  return { command, path, leading, words: words.slice(path.length) };
}

function checkValues(
  [name, argument]: NamedArgument,
  values: readonly string[],
  action: string,
): void {
  const positional = argument.type === "positional";
  const label = positional ? name.toUpperCase() : `--${name}`;
  const fail = (complaint: string): Error => invocationError(`${label} ${complaint}.`, action);
  const choices = argument.options;
  if (values.length === 0 && (argument.required ?? positional)) {
    throw fail(choices ? `is required: one of ${choices.join(", ")}` : "is required");
  }
  if (values.length > 1 && !argument.multiple && argument.type !== "boolean") {
    throw fail("is given more than once");
  }
  if (choices && values.some((value) => !choices.includes(value))) {
    throw fail(`must be one of: ${choices.join(", ")}`);
  }
}

function parseCall({ command, path, leading, words }: Invoked, context: Context): Call {
  const name = `prose cli ${path.join(" ")}`;
  const action = seeHelp(path);
  const types = collectOptionTypes(command);
  const stray = leading.find((option) => !Object.hasOwn(types, option.name));
  if (stray) throw invocationError(`--${stray.name} does not apply to \`${name}\`.`, action);

  const options = [...leading];
  const positionals: string[] = [];
  for (const token of tokenize(words, types)) {
    if (token.kind === "positional") positionals.push(token.value);
    if (token.kind !== "option") continue;
    refuseAbsentCommand([...path, token.rawName]);
    const option = checkOption(token, types);
    options.push(option.name === "json" ? { name: "output", value: "json" } : option);
  }

  const given = new Map<string, string[]>();
  for (const named of Object.entries(command.args ?? {})) {
    const [own, { type, multiple, path: isPath }] = named;
    const values =
      type === "positional"
        ? positionals.splice(0, multiple ? positionals.length : 1)
        : options.filter((option) => option.name === own).map(({ value }) => value ?? "true");
    checkValues(named, values, action);
    const expand = (value: string): string => expandHome(value, homeDirectory(context.env));
    if (values.length > 0) given.set(own, isPath ? values.map(expand) : values);
  }
  if (positionals.length > 0) {
    refuseAbsentCommand([...path, "FILE"]);
    throw invocationError(`\`${name}\` was given too many words.`, action);
  }
  const ownOptions = new Set(listOwnOptions(command).map(([own]) => own));
  const flags = toFlags(options.filter(({ name }) => !ownOptions.has(name)));
  return new Call(context, path, flags, given);
}

function wantsHelp({ command, leading, words }: Invoked): boolean {
  const trailing = tokenize(words, collectOptionTypes(command)).filter(
    (token) => token.kind === "option",
  );
  const asked = [...leading, ...trailing].some(({ name }) => name === "help");
  return asked || (!command.run && words.length === 0);
}

async function invoke(invoked: Invoked, context: Context): Promise<number> {
  const { command, path, words } = invoked;
  const guess = didYouMean(words[0] ?? "", Object.keys(command.subCommands ?? {}));
  // At the top, an absent command is a whole word, such as `repo`, and so is no typo for `report`.
  if (!command.run && (!guess || path.length === 0)) refuseAbsentCommand([...path, ...words]);
  if (wantsHelp(invoked)) {
    printLines(await (await import("./help.ts")).renderCommandHelp(command, path));
    return 0;
  }
  if (!command.run) {
    const group = ["prose cli", ...path].join(" ");
    throw invocationError(
      `\`${group}\` has no command ${words[0]}.`,
      `${guess}\`${group} --help\` lists them all.`,
    );
  }
  const call = parseCall(invoked, context);
  const output = call.flags.find(({ key }) => key === general.output.key);
  if (output) checkValue(output, general.output);
  return command.run(call);
}

export async function runSubcommand(
  { options, words }: CommandLine,
  context: Context,
): Promise<number> {
  const named = await locate(words, options);
  // `cli help run` and `cli run help` both mean `cli run --help`.
  const asksForHelp = !named.command.run && named.words[0] === "help";
  const invoked = asksForHelp
    ? await locate([...named.path, ...named.words.slice(1), "--help"], options)
    : named;
  const { command, path } = invoked;
  try {
    return await invoke(invoked, context);
  } catch (error) {
    const problem = toProblem(error);
    if (command.fail) command.fail(problem, path, context);
    else context.fail(problem);
    return problem.exitCode;
  }
}
