// The shape of a `prose cli …` command: citty's, with strict parsing and typed calls.
import type { ArgDef } from "citty";
import type { Problem } from "../contract/result.ts";
import type { RawSetting } from "../contract/setting.ts";
import type { Context } from "./context.ts";

export type Argument = ArgDef & {
  /** Lets an option repeat, or the last positional take the remaining words. */
  multiple?: boolean;
  /** The only values that the parser accepts. */
  options?: string[];
  /** For completion, where the command checks the value itself. */
  suggestions?: readonly string[];
  /** What the value names on this machine, for completion. `~/` works in it. */
  path?: "file" | "dir";
};

export interface Command {
  meta: { description: string };
  args?: Readonly<Record<string, Argument>>;
  /** Runner options that it takes besides those of every command. */
  runnerOptions?: "all" | readonly string[];
  examples?: readonly string[];
  subCommands?: Readonly<Record<string, () => Promise<Command>>>;
  /** Returns the exit code. Absent on a group. */
  run?(call: Call): Promise<number>;
  /** Reports failures of this command and those below it, if not as a bare error. */
  fail?(problem: Problem, path: readonly string[], context: Context): void;
}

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
}

export interface Located {
  /** The words after `cli`. */
  path: readonly string[];
  command: Command;
}

/** Loads `command` and all below it, in the order of help. */
export async function listCommands(
  command: Command,
  path: readonly string[] = [],
): Promise<Located[]> {
  const below = Object.entries(command.subCommands ?? {}).map(async ([name, load]) =>
    listCommands(await load(), [...path, name]),
  );
  return [{ path, command }, ...(await Promise.all(below)).flat()];
}
