import { renderUsage } from "citty";
import type { Command } from "./command.ts";
import { listOptionEntries, type OptionEntry } from "./option-reference.ts";
import { settingsTable } from "./settings-table.ts";

const HELP_COLUMN = 32;
const WIDTH = 100;

const INTRODUCTION = `prose runs a program through an installed agent harness, and reports a result you can trust.

USAGE
  prose [OPTIONS] run FILE [ARGS...]   run a program
  prose [OPTIONS] [--] WORDS...        hand any other command to the kernel
  prose cli COMMAND                    set-up, matrices and the hosted service (prose cli --help)

EXAMPLES
  prose cli harness use claude --native-profile claude-workspace-tools --permission-mode acceptEdits
  prose run hello.prose.md
  prose --harness codex --permission-mode workspace-write --output json run hello.prose.md
  prose --timeout 5m --strict --expect 'report.md::Verdict: PASS' run audit.prose.md
  prose --dry-run run hello.prose.md`;

const CLOSING = `
Options come before the command. Most are also a PROSE_* variable, and a key in .prose/cli.toml or
your own cli.toml; \`prose cli config explain\` shows what is in effect.`;

function describeOption({ row, hint }: OptionEntry): string[] {
  const usage = `  --${row.flag} ${hint}`.trimEnd();
  const fallback = typeof row.fallback === "string" ? ` (default: ${row.fallback})` : "";
  const help = `${row.help}${row.shape === "list" ? " (repeatable)" : fallback}`;
  const [first, ...more] = Bun.wrapAnsi(help, WIDTH - HELP_COLUMN).split("\n");
  const indent = (line = ""): string => " ".repeat(HELP_COLUMN) + line;
  const head =
    usage.length < HELP_COLUMN ? [usage.padEnd(HELP_COLUMN) + first] : [usage, indent(first)];
  return [...head, ...more.map(indent)];
}

export function renderRunnerHelp(): string[] {
  const groups = Map.groupBy(listOptionEntries(), ({ families }) => families.join(", "));
  return [
    INTRODUCTION,
    `\nHARNESSES\n  ${[...settingsTable.scopes.keys()].join(", ")}`,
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
    ...(runnerOptions === "all" ? ["", "It also takes the runner's options (prose --help)."] : []),
    ...(examples.length > 0 ? ["", "EXAMPLES", "", ...examples.map((line) => `  ${line}`)] : []),
  ];
}
