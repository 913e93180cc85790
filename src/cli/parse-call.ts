// Checks the words of a `prose cli` command against its declaration, and makes a Call of them.
import { expandHome } from "../platform/paths.ts";
import { homeDirectory } from "../platform/user-directories.ts";
import { listOwnOptions, type Named, seeHelp } from "./arguments.ts";
import { Call, type Command } from "./command.ts";
import { refuseAbsentCommand } from "./commands/absent.ts";
import type { Context } from "./context.ts";
import {
  checkOption,
  invocationError,
  type Option,
  type OptionTypes,
  runnerOptionTypes,
  toFlags,
  tokenize,
} from "./options.ts";
import { rowsByFlag } from "./settings-table.ts";

/** Every option that a command takes. Its own shadow the runner's. */
export function collectOptionTypes(command: Command): OptionTypes {
  const { runnerOptions = [] } = command;
  const taken = Object.entries(runnerOptionTypes).filter(
    ([name]) =>
      name === "help" ||
      runnerOptions === "all" ||
      runnerOptions.includes(name) ||
      rowsByFlag.get(name)?.everyCommand,
  );
  const own = listOwnOptions(command).map(([name, { type }]) => [
    name,
    { type: type === "boolean" ? "boolean" : "string" },
  ]);
  return { json: { type: "boolean" }, ...Object.fromEntries([...taken, ...own]) };
}

function checkValues([name, argument]: Named, values: readonly string[], action: string): void {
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

export interface Invoked {
  command: Command;
  path: readonly string[];
  /** The runner options before `cli`. */
  leading: readonly Option[];
  /** The words after the command's name. */
  words: readonly string[];
}

export function parseCall({ command, path, leading, words }: Invoked, context: Context): Call {
  const name = `prose cli ${path.join(" ")}`;
  const action = seeHelp({ path });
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
