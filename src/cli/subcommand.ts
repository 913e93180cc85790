// `prose cli …`: finds the command in the tree, checks its words against its declaration, and runs it.
// citty's `runCommand` would drop a subcommand's exit code, and parse its options loosely.
import { checkValue } from "../config/resolve-settings.ts";
import { invocationError, toProblem } from "../contract/errors.ts";
import { general } from "../contract/settings.ts";
import { printLines } from "../output/print.ts";
import { didYouMean } from "../platform/did-you-mean.ts";
import { homeDirectory } from "../platform/environment.ts";
import { expandHome } from "../platform/paths.ts";
import { type Argument, Call, collectOptionTypes, listOwnOptions, seeHelp } from "./command.ts";
import type { CommandLine } from "./command-line.ts";
import { type Invoked, locate, refuseAbsentCommand } from "./commands/tree.ts";
import type { Context } from "./context.ts";
import { checkOption, type Option, toFlags, tokenize } from "./options.ts";

function findComplaint(argument: Argument, values: readonly string[]): string | undefined {
  const { type, required = type === "positional", multiple, options: choices } = argument;
  if (values.length === 0 && required)
    return choices ? `is required: one of ${choices.join(", ")}` : "is required";
  if (values.length > 1 && !multiple && type !== "boolean") return "is given more than once";
  const isUnlisted = choices && values.some((value) => !choices.includes(value));
  return isUnlisted ? `must be one of: ${choices.join(", ")}` : undefined;
}

/** `leading` are the runner options before `cli`. */
function parseCall({ command, path, words }: Invoked, leading: Option[], context: Context): Call {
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
  for (const [own, argument] of Object.entries(command.args ?? {})) {
    const { type, multiple, path: isPath } = argument;
    const values =
      type === "positional"
        ? positionals.splice(0, multiple ? positionals.length : 1)
        : options.filter((option) => option.name === own).map(({ value }) => value ?? "true");
    const complaint = findComplaint(argument, values);
    const label = type === "positional" ? own.toUpperCase() : `--${own}`;
    if (complaint) throw invocationError(`${label} ${complaint}.`, action);
    const expand = (value: string): string => expandHome(value, homeDirectory(context.env));
    if (values.length > 0) given.set(own, isPath ? values.map(expand) : values);
  }
  if (positionals.length > 0) {
    refuseAbsentCommand([...path, "FILE"]);
    throw invocationError(`\`${name}\` was given too many words.`, action);
  }
  const ownOptions = new Set(listOwnOptions(command).map(([own]) => own));
  const flags = toFlags(options.filter(({ name }) => !ownOptions.has(name)));
  const output = flags.find(({ key }) => key === general.output.key);
  if (output) checkValue(output, general.output);
  return new Call(context, path, flags, given);
}

async function invoke(invoked: Invoked, leading: Option[], context: Context): Promise<number> {
  const { command, path, words } = invoked;
  const guess = didYouMean(words[0] ?? "", Object.keys(command.subCommands ?? {}));
  // At the top, an absent command is a whole word, such as `repo`, and so is no typo for `report`.
  if (!command.run && (!guess || path.length === 0)) refuseAbsentCommand([...path, ...words]);
  const trailing = tokenize(words, collectOptionTypes(command));
  const wantsHelp = [...leading, ...trailing].some((one) => "name" in one && one.name === "help");
  if (wantsHelp || (!command.run && words.length === 0)) {
    printLines(await (await import("./help.ts")).renderCommandHelp(command, path));
    return 0;
  }
  if (command.run) return command.run(parseCall(invoked, leading, context));
  const group = ["prose cli", ...path].join(" ");
  const action = `${guess}\`${group} --help\` lists them all.`;
  throw invocationError(`\`${group}\` has no command ${words[0]}.`, action);
}

export async function runSubcommand(line: CommandLine, context: Context): Promise<number> {
  let invoked = await locate(line.words);
  // `cli help run` and `cli run help` both mean `cli run --help`.
  if (!invoked.command.run && invoked.words[0] === "help")
    invoked = await locate([...invoked.path, ...invoked.words.slice(1), "--help"]);
  try {
    return await invoke(invoked, line.options, context);
  } catch (error) {
    const problem = toProblem(error);
    if (invoked.command.fail) invoked.command.fail(problem, invoked.path, context);
    else context.fail(problem);
    return problem.exitCode;
  }
}
