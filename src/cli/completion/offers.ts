// `prose --complete WORDS...`: what a shell should offer for the last word, which is unfinished.
// The scripts beside this file call it at each Tab. It reads no file and runs no command.
import {
  type Argument,
  type Command,
  collectOptionTypes,
  listOwnOptions,
  listPositionals,
} from "../command.ts";
import { locate, root } from "../commands/tree.ts";
import { JSON_OPTION, listOptionEntries } from "../help.ts";
import { runnerOptionTypes, type Token, tokenize } from "../options.ts";

/** Its kind, and then each word, with any description after a tab. A shell finds paths by itself. */
type Offer = ["words", ...string[]] | ["files" | "directories"];
type Flags = Readonly<Record<string, Argument>>;

const NOTHING: Offer = ["words"];
const FIRST_WORDS: Offer = ["words", "run\tRun a program", `cli\t${root.meta.description}`];
const help: Argument = { type: "boolean", description: "Show help" };
const version: Argument = { type: "boolean", description: "Show the version" };

function offerValues({ path, options, suggestions = [] }: Argument): Offer {
  if (!path) return ["words", ...(options ?? suggestions)];
  // Every shell offers directories among the files, so those also serve a path of either kind.
  return [path === "dir" ? "directories" : "files"];
}

function listRunnerFlags(): [string, Argument][] {
  return listOptionEntries().map(({ row, choices }) => {
    const type = row.shape === "switch" ? "boolean" : "string";
    return [row.flag, { type, description: row.help, path: row.policy.path, suggestions: choices }];
  });
}

function listFlags(command: Command): Flags {
  if (!command.run) return { help };
  const [taken, args] = [collectOptionTypes(command), command.args ?? {}];
  const borrowed = listRunnerFlags().filter(([name]) => name in taken && !(name in args));
  return {
    ...Object.fromEntries([...listOwnOptions(command), ...borrowed]),
    json: JSON_OPTION,
    help,
  };
}

/** The values of the command's positional at `index`, or a group's commands. */
async function offerPositional(command: Command, index: number): Promise<Offer | undefined> {
  if (command.subCommands && index === 0) {
    const words = Object.entries(command.subCommands).map(
      async ([name, load]) => `${name}\t${(await load()).meta.description}`,
    );
    return ["words", ...(await Promise.all(words))];
  }
  const found = listPositionals(command).find(([, { multiple }], at) => multiple || at === index);
  return found && offerValues(found[1]);
}

/** After `tokens` comes the value of one of `flags`, or else a positional, or else a flag. */
function offerNext(tokens: Token[], unfinished: string, flags: Flags, positional?: Offer): Offer {
  if (tokens.some(({ kind }) => kind === "option-terminator")) return positional ?? NOTHING;
  const named = Object.entries(flags);
  const findValues = (flag?: string): Offer | undefined => {
    const found = named.find(([name, { type }]) => name === flag && type !== "boolean");
    return found && offerValues(found[1]);
  };
  const last = tokens.at(-1);
  const awaited = last?.kind === "option" && last.value === undefined && findValues(last.name);
  if (awaited) return awaited;
  const inline = /^--([^=]*)=/.exec(unfinished);
  if (inline) return findValues(inline[1]) ?? NOTHING;
  if (positional && !unfinished.startsWith("-")) return positional;
  return ["words", ...named.map(([name, { description }]) => `--${name}\t${description}`)];
}

async function findOffer(finished: readonly string[], unfinished: string): Promise<Offer> {
  const leading = tokenize(finished, runnerOptionTypes);
  const first = leading.find(({ kind }) => kind !== "option");
  if (!first) {
    const flags = { ...Object.fromEntries(listRunnerFlags()), help, version };
    return offerNext(leading, unfinished, flags, FIRST_WORDS);
  }
  // Any other command goes to the model, and no option after it is ours.
  if (finished[first.index] !== "cli") return unfinished.startsWith("-") ? NOTHING : ["files"];
  const { command, words } = await locate(finished.slice(first.index + 1));
  const tokens = tokenize(words, collectOptionTypes(command));
  const index = tokens.filter(({ kind }) => kind === "positional").length;
  return offerNext(tokens, unfinished, listFlags(command), await offerPositional(command, index));
}

export async function renderOffer(argv: readonly string[]): Promise<string> {
  return (await findOffer(argv.slice(0, -1), argv.at(-1) ?? "")).join("\n");
}
