import { renderUsage } from "citty";
import type { Command } from "./command.ts";
import { listOptionEntries, type OptionEntry, showUsage } from "./option-reference.ts";

const HELP_COLUMN = 26;
const WIDTH = 80;

const INTRODUCTION = `prose runs a program on an agent harness, and reports a result you can trust.

USAGE
  prose [OPTIONS] run FILE [ARGS...]   run a program
  prose [OPTIONS] [--] WORDS...        hand any other command to the kernel
  prose cli COMMAND                    set-up, reports, matrices, hosted runs

EXAMPLES
  prose --harness claude-sdk --permission-mode acceptEdits run hello.prose.md
  prose cli harness use codex --permission-mode workspace-write
  prose --expect 'report.md::Verdict: PASS' run audit.prose.md`;

const TO_THE_REST = `
\`prose --help --verbose\` lists every option; \`prose cli --help\`, the commands.`;

const CLOSING = `
Options come before the command. Most are also a PROSE_* variable, and a key in
.prose/cli.toml or your own cli.toml. \`prose cli config explain\` shows what is
in effect, and \`prose cli --help\` lists the commands.`;

function wrap(text: string, indent: number): string[] {
  const lines = Bun.wrapAnsi(text, WIDTH - indent).split("\n");
  return lines.map((line) => " ".repeat(indent) + line);
}

function describeOption(entry: OptionEntry): string[] {
  const { row, choices } = entry;
  const listed = choices.length > 0 ? `: ${choices.join(", ")}` : "";
  const usage = `  ${showUsage(entry)}`;
  const fallback = typeof row.fallback === "string" ? ` (default: ${row.fallback})` : "";
  const help = `${row.help}${listed}${row.shape === "list" ? " (repeatable)" : fallback}`;
  const [first = "", ...more] = wrap(help, HELP_COLUMN);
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
  const { meta, examples = [], runnerOptions = [], subCommands = {} } = command;
  const taken = listOptionEntries().filter(
    ({ row }) => runnerOptions !== "all" && runnerOptions.includes(row.flag),
  );
  const args = {
    ...command.args,
    ...Object.fromEntries(
      taken.map(({ row, hint, choices }) => [
        row.flag,
        {
          description: hint.includes("|") ? choices.join(", ") : row.help,
          valueHint: hint.includes("|") ? "NAME" : hint,
        },
      ]),
    ),
    ...(command.run && {
      json: { type: "boolean", description: "Print one JSON object" } as const,
    }),
  };
  const children = Object.entries(subCommands).map(([name, load]) => [
    name,
    async () => ({ meta: (await load()).meta }),
  ]);
  const usage = await renderUsage({
    meta: { ...meta, name: ["prose cli", ...path].join(" ") },
    args,
    subCommands: children.length > 0 ? Object.fromEntries(children) : undefined,
  });
  return [
    Bun.stripANSI(usage).replace(/ +$/gm, "").trimEnd(),
    ...(runnerOptions === "all"
      ? ["", "It also takes the runner's options (prose --help --verbose)."]
      : []),
    ...(examples.length > 0 ? ["", "EXAMPLES", "", ...examples.map((line) => `  ${line}`)] : []),
  ];
}
