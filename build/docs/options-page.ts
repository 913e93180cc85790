// docs/options.md, from the settings table and the command tree.
import { listPositionals } from "../../src/cli/arguments.ts";
import { type Located, listCommands } from "../../src/cli/command.ts";
import { createCompletionCommand } from "../../src/cli/commands/completion.ts";
import { root } from "../../src/cli/commands/tree.ts";
import { listOptionEntries, type OptionEntry } from "../../src/cli/option-reference.ts";
import { judgeProjectValue, type Setting } from "../../src/contract/setting.ts";
import { harnesses } from "../../src/harness/list.ts";
import { code, codeList, fenced, page, plain, table } from "./markdown.ts";

const INTRODUCTION = `Runner options come before the command: \`prose [OPTIONS] run FILE\`. A flag ranks above a
variable, and a variable above a config key; [Configuration](configuration.md) has the files and the full order.

- An option that does not apply to the chosen harness fails the run.
- A variable named for a harness is read only for that harness, and ranks above the general one.
- A repeatable flag is a list in a config file, and comma-separated where it has a variable.
- A switch takes no value; its variable and key take \`true\` or \`false\`.
- *Project file* says whether \`.prose/cli.toml\` may set the key. *Announced* means that it may, and that the run says
  so on stderr. A value that it may not set is \`CONFIG_INVALID\`.
- With no default, the option is off or the harness decides, unless its meaning says otherwise.`;

const COMMANDS = `\`prose cli COMMAND --help\` lists a command's own options. Each takes \`--json\`, whose output has a
[JSON Schema](schemas).`;

const COMPLETION = "Run the line for your shell once, and start a new shell:";

const COMPLETION_FILES = `Those lines generate the script as each shell starts, so it always matches the installed \`prose\`. You
can instead save the output as \`prose\` in bash-completion's directory, as \`_prose\` on zsh's \`$fpath\`, or as
\`prose.fish\` in \`~/.config/fish/completions\`; save it again after an upgrade.`;

const COLUMNS = ["Flag", "Meaning", "Values", "Default", "Variables", "Config key", "Project file"];
const TRUST = {
  refuse: "no",
  announce: "announced",
  allow: "yes",
  "announce-inside": "announced, and only inside the project",
  "allow-inside": "only inside the project",
};

function nameFamilies(row: Setting): string {
  const owners = harnesses.filter(({ settings }) => settings.includes(row));
  return [...new Set(owners.map(({ family }) => family))].join(", ");
}

function describeValues({ row, rows, choices }: OptionEntry): string {
  if (row.shape === "switch") return "switch";
  if (rows.length > 1) {
    return rows
      .map((one) => `${nameFamilies(one)}: ${codeList(one.kind.choices ?? [])}`)
      .join("; ");
  }
  const values = choices.length > 0 ? codeList(choices) : plain(row.kind.expected);
  return row.shape === "list" ? `${values}; repeatable` : values;
}

function describeDefault({ key, fallback }: Setting): string {
  const presets = harnesses.flatMap(({ id, defaults }) =>
    defaults?.[key] ? `${code(defaults[key])} for ${id}` : [],
  );
  return [...(typeof fallback === "string" ? [code(fallback)] : []), ...presets].join("; ");
}

/** Asks each row's own rule about each value that it can take. */
function describeTrust({ rows }: OptionEntry): string {
  const verdicts = rows.flatMap((row) =>
    (row.kind.choices ?? [row.kind.hint]).map((value) => ({
      value,
      trust: TRUST[judgeProjectValue(row, row.kind.schema().safeParse(value).data)],
    })),
  );
  const groups = Map.groupBy(verdicts, ({ trust }) => trust);
  const exceptions = [...groups]
    .filter(([trust]) => trust !== TRUST.allow)
    .map(([trust, all]) => `${trust} for ${codeList(all.map(({ value }) => value))}`);
  return (groups.size === 1 ? [...groups.keys()] : [TRUST.allow, ...exceptions]).join("; ");
}

function renderOptionRow(entry: OptionEntry): string[] {
  const { row, hint, variables } = entry;
  return [
    code(`--${row.flag} ${hint.includes("|") ? "VALUE" : hint}`.trimEnd()),
    plain(row.help),
    describeValues(entry),
    describeDefault(row),
    codeList(variables),
    row.flagOnly ? "" : code(row.key),
    describeTrust(entry),
  ];
}

function renderOptionSections(): string[] {
  const groups = Map.groupBy(listOptionEntries(), ({ families }) => families.join(", "));
  return [...groups].flatMap(([families, entries]) => [
    `## For ${families || "every harness"}`,
    table(COLUMNS, entries.map(renderOptionRow)),
  ]);
}

function renderCommandRow({ path, command }: Located): string[] {
  const positionals = listPositionals(command).map(([name, { required = true, multiple }]) => {
    const word = name.toUpperCase() + (multiple ? "..." : "");
    return required ? word : `[${word}]`;
  });
  return [code([...path, ...positionals].join(" ")), plain(command.meta.description)];
}

export async function renderOptionsPage(): Promise<string> {
  const presets = harnesses
    .filter(({ id, family }) => id !== family)
    .map(({ id, family }) => `- ${code(id)} takes the options of ${code(family)}.`);
  const commands = (await listCommands(root)).filter(({ command }) => command.run);
  return page("Options and commands", [
    [INTRODUCTION, ...presets].join("\n"),
    ...renderOptionSections(),
    "## Commands",
    COMMANDS,
    table(["`prose cli …`", "Does"], commands.map(renderCommandRow)),
    "## Shell completion",
    COMPLETION,
    fenced("sh", createCompletionCommand(root).examples ?? []),
    COMPLETION_FILES,
  ]);
}
