// How a `prose cli …` command declares itself, in citty's shape,
// and reads the values of its arguments.

import type { ArgDef } from "citty";
import { invocationError, type RunnerError } from "../contract/errors.ts";
import type { Problem } from "../contract/result.ts";
import type { Policy, RawSetting } from "../contract/setting.ts";
import type { Kind } from "../contract/setting-kinds.ts";
import type { Context } from "./context.ts";
import { type OptionTypes, rowsByFlag, runnerOptionTypes, toType } from "./options.ts";

interface Extras {
  /** Lets an option repeat, or the last positional take the remaining words. */
  multiple?: boolean;
  /** The only values that the parser accepts. */
  options?: string[];
  /** For completion, where the command checks the value itself. */
  suggestions?: readonly string[];
  /** What the value names on this machine, for completion. `~/` works in it. */
  path?: Policy["path"];
}

export type Argument = ArgDef & Extras;

export interface Command {
  meta: { description: string };
  args?: Readonly<Record<string, Argument>>;
  /** Runner options that it takes besides those of every command. */
  runnerOptions?: "all" | readonly string[];
  examples?: readonly string[];
  subCommands?: Readonly<Record<string, () => Promise<Command>>>;
  /** Returns the exit code. Absent on a group. */
  run?(call: Call): Promise<number>;
  /** Reports failures of this command, if not as a bare error. */
  fail?(problem: Problem, path: readonly string[], context: Context): void;
}

/** One use of a command, with its checked arguments. */
export class Call {
  constructor(
    readonly context: Context,
    /** The words that chose the command, after `cli`. */
    readonly path: readonly string[],
    /** The runner options, for `context.configure`. */
    readonly flags: readonly RawSetting[],
    private readonly given: ReadonlyMap<string, readonly string[]>,
  ) {}

  has(name: string): boolean {
    return this.given.has(name);
  }

  /** Every value of one of the command's own options or positionals. */
  all(name: string): readonly string[] {
    return this.given.get(name) ?? [];
  }

  optional(name: string): string | undefined {
    return this.all(name)[0];
  }

  /** For an argument that is declared as required. */
  required(name: string): string {
    const value = this.optional(name);
    if (value === undefined) throw new Error(`${name} is not a required argument`);
    return value;
  }

  /** Every value of an option, each checked to be of its kind. */
  readAll<Value>(name: string, kind: Kind<Value>): Value[] {
    return this.all(name).map((given) => {
      const parsed = kind.schema().safeParse(given);
      if (parsed.success) return parsed.data;
      throw this.reject(`--${name} must be ${kind.expected}.`);
    });
  }

  read<Value>(name: string, kind: Kind<Value>): Value | undefined {
    return this.readAll(name, kind)[0];
  }

  /** The error for arguments that the command cannot use. */
  reject(reason: string): RunnerError {
    return invocationError(reason, seeHelp(this.path));
  }

  /** For a command that prints a file. Only a flag asks for JSON, or an exported PROSE_OUTPUT would spoil that file. */
  get asksForJson(): boolean {
    return this.context.mode !== "human" && this.flags.some(({ key }) => key === "output");
  }
}

export function positional(description: string, more?: Extras & { required?: false }): Argument {
  return { type: "positional", description, ...more };
}

export function option(valueHint: string, description: string): Argument {
  return { type: "string", valueHint, description };
}

export function pathOption(path: "file" | "dir", description: string): Argument {
  return { ...option(path.toUpperCase(), description), path };
}

type NamedArgument = [name: string, argument: Argument];

export function listPositionals({ args = {} }: Command): NamedArgument[] {
  return Object.entries(args).filter(([, { type }]) => type === "positional");
}

export function listOwnOptions({ args = {} }: Command): NamedArgument[] {
  return Object.entries(args).filter(([, { type }]) => type !== "positional");
}

/** Every option that a command takes. Its own shadow the runner's. */
export function collectOptionTypes(command: Command): OptionTypes {
  const { runnerOptions = [] } = command;
  const isTaken = (name: string): boolean | undefined =>
    runnerOptions === "all" || runnerOptions.includes(name) || rowsByFlag.get(name)?.everyCommand;
  const taken = Object.entries(runnerOptionTypes).filter(
    ([name]) => name === "help" || isTaken(name),
  );
  const own = listOwnOptions(command).map(([name, { type }]) => [name, toType(type === "boolean")]);
  return { json: toType(true), ...Object.fromEntries([...taken, ...own]) };
}

export function seeHelp(path: readonly string[]): string {
  return `See \`prose cli ${path.join(" ")} --help\`.`;
}
