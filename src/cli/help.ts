// The text of `--help`, and the entry for each flag that completions and the manual show too.

import { renderUsage } from "citty";
import { listRows, type Setting } from "../contract/setting.ts";
import { general } from "../contract/settings.ts";
import { harnesses } from "../harness/list.ts";
import type { Argument, Command } from "./command.ts";
import { settingsTable } from "./options.ts";

/** One flag of the settings table. */
export interface OptionEntry {
  row: Setting;
  /** Every row with this flag: several, where harnesses give it different values. */
  rows: readonly Setting[];
  /** The values that it takes, where they can be listed. */
  choices: readonly string[];
  /** Stands for the value; empty for a switch. */
  hint: string;
  variables: string[];
  /** The harness families that take the flag; empty if all do. */
  families: string[];
}

function listChoices(rows: readonly Setting[]): readonly string[] {
  if (rows.includes(general.harness)) return [...settingsTable.scopes.keys()];
  if (rows.includes(general.authProfile)) {
    return [...new Set(harnesses.flatMap(({ authProfiles }) => authProfiles.map(({ id }) => id)))];
  }
  const valued = rows.filter(({ shape }) => shape !== "switch");
  return [...new Set(valued.flatMap(({ kind }) => kind.choices ?? []))];
}

function buildEntry(row: Setting, rows: readonly Setting[]): OptionEntry {
  const aliases = harnesses.flatMap(({ variables = {} }) =>
    Object.entries(variables).flatMap(([name, target]) => (rows.includes(target) ? name : [])),
  );
  const owners = harnesses.filter(({ settings }) => settings.some((own) => rows.includes(own)));
  return {
    row,
    rows,
    choices: listChoices(rows),
    hint: row.shape === "switch" ? "" : rows.map(({ kind }) => kind.hint).join("|"),
    variables: [...new Set([...(row.variable ? [row.variable] : []), ...aliases])],
    families: [...new Set(owners.map(({ family }) => family))],
  };
}

/** Such as `--timeout DUR`. A list of choices belongs in the text beside it, where it can wrap. */
export function showUsage({ row, hint }: OptionEntry): string {
  return `--${row.flag} ${hint.includes("|") ? "VALUE" : hint}`.trimEnd();
}

export function listOptionEntries(): OptionEntry[] {
  const byFlag = Map.groupBy(listRows(settingsTable), ({ flag }) => flag);
  return [...byFlag.values()].flatMap((rows) => (rows[0] ? buildEntry(rows[0], rows) : []));
}

export const JSON_OPTION: Argument = { type: "boolean", description: "Print one JSON object" };

const HELP_COLUMN = 26;
const WIDTH = 80;

const INTRODUCTION = `prose runs a program on an agent harness, and reports a result you can trust.

USAGE
  prose [OPTIONS] run FILE [ARGS...]   run a program
  prose [OPTIONS] [--] WORDS...        hand any other command to the kernel
  prose [OPTIONS] --config FILE        run the job in a file
  prose cli COMMAND                    set-up, reports, matrices, hosted runs

EXAMPLES
  prose --harness claude-sdk --access workspace run hello.prose.md
  prose cli harness use codex --access workspace
  prose --expect 'report.md::Verdict: PASS' run audit.prose.md`;

const TO_THE_REST = `
\`prose --help --verbose\` lists every option; \`prose cli --help\`, the commands.`;

const CLOSING = `
Options come before the command. Most are also a PROSE_* variable, and a key in
.prose/cli.toml or your own cli.toml. \`prose cli config explain\` shows what is
in effect, and \`prose cli --help\` lists the commands.`;

function describeOption(entry: OptionEntry): string[] {
  const { row, choices } = entry;
  const listed = choices.length > 0 ? `: ${choices.join(", ")}` : "";
  const usage = `  ${showUsage(entry)}`;
  const fallback = typeof row.fallback === "string" ? ` (default: ${row.fallback})` : "";
  const help = `${row.help}${listed}${row.shape === "list" ? " (repeatable)" : fallback}`;
  const lines = Bun.wrapAnsi(help, WIDTH - HELP_COLUMN).split("\n");
  const [first = "", ...more] = lines.map((line) => " ".repeat(HELP_COLUMN) + line);
  if (usage.length >= HELP_COLUMN) return [usage, first, ...more];
  return [usage + first.slice(usage.length), ...more];
}

/** The common options, on one screen. */
export function renderShortHelp(): string[] {
  const common = listOptionEntries().filter(({ row }) => row.common);
  return [INTRODUCTION, "\nCOMMON OPTIONS", ...common.flatMap(describeOption), TO_THE_REST];
}

export function renderFullHelp(): string[] {
  const groups = Map.groupBy(listOptionEntries(), ({ families }) => families.join(", "));
  return [
    INTRODUCTION,
    ...[...groups].flatMap(([families, entries]) => [
      families ? `\nOPTIONS for ${families}` : "\nOPTIONS",
      ...entries.flatMap(describeOption),
    ]),
    CLOSING,
  ];
}

export async function renderCommandHelp(
  command: Command,
  path: readonly string[],
): Promise<string[]> {
  const { meta, examples = [], runnerOptions = [] } = command;
  const args = { ...command.args };
  for (const { row, hint, choices } of listOptionEntries()) {
    if (runnerOptions === "all" || !runnerOptions.includes(row.flag)) continue;
    args[row.flag] = hint.includes("|")
      ? { valueHint: "NAME", description: choices.join(", ") }
      : { valueHint: hint, description: row.help };
  }
  if (command.run) args.json = JSON_OPTION;
  // citty loads the commands below, and reads only their descriptions.
  const subCommands: Record<string, () => Promise<Pick<Command, "meta">>> | undefined =
    command.subCommands;
  const name = ["prose cli", ...path].join(" ");
  const usage = await renderUsage({ meta: { ...meta, name }, args, subCommands });
  const lines = [Bun.stripANSI(usage).replace(/ +$/gm, "").trimEnd()];
  if (runnerOptions === "all")
    lines.push("", "It also takes the runner's options (prose --help --verbose).");
  if (examples.length > 0) lines.push("", "EXAMPLES", "", ...examples.map((line) => `  ${line}`));
  return lines;
}
