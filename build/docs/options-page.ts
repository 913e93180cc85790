// docs/options.md, from the settings table and the command tree.
import { type Command, listPositionals } from "../../src/cli/command.ts";
import { completion } from "../../src/cli/commands/completion.ts";
import { root } from "../../src/cli/commands/tree.ts";
import { listOptionEntries, type OptionEntry, showUsage } from "../../src/cli/help.ts";
import { judgeProjectValue, type Setting, type Trust } from "../../src/contract/setting.ts";
import { general } from "../../src/contract/settings.ts";
import { harnesses } from "../../src/harness/list.ts";
import { code, codeList, fenced, page, plain } from "./markdown.ts";

const INTRODUCTION = `Options come before the command. Unless its line says otherwise, \`--some-name\` is also the [config key](configuration.md)
\`some_name\` and the variable \`PROSE_SOME_NAME\`. A switch is \`true\` or \`false\` in both, so \`--no-meter\` is \`meter = false\`.
A repeatable flag is a list in a file, and has no variable; where a line names one, commas separate its items.
\`DUR\` is a whole number of \`ms\`, \`s\`, \`m\` or \`h\`, up to 24h.`;

const PROJECT_FILE = `\`.prose/cli.toml\` may come from [a repository that you cloned](security.md#a-cloned-repository), so
some keys and values are restricted there.`;

const COMMANDS = `Each follows \`prose cli\`, lists its own options with \`--help\`, and takes \`--json\`, whose output has a
[JSON Schema](schemas).`;

const COMPLETION =
  "Run the line for your shell once, and start a new shell. Each Tab then asks the `prose` on PATH.";

const RESTRICTIONS: Record<string, readonly Trust[]> = {
  "Refused with `CONFIG_INVALID`": ["refuse"],
  "Allowed, and named on stderr": ["announce", "announce-inside"],
  "Must stay inside the project, links included": ["allow-inside", "announce-inside"],
  "Added to your own list": ["add"],
};

const FAMILY_COUNT = new Set(harnesses.map(({ family }) => family)).size;

function nameFamilies(row: Setting): string {
  const owners = harnesses.filter(({ settings }) => settings.includes(row));
  return [...new Set(owners.map(({ family }) => family))].join(", ");
}

function describeChoices({ rows, choices }: OptionEntry): string[] {
  if (rows.includes(general.authProfile))
    return ["[Each harness has its own](harnesses.md#auth-profiles)"];
  if (rows.length === 1) return choices.length > 0 ? [`One of ${codeList(choices)}`] : [];
  return rows.map((row) => `On ${nameFamilies(row)}: ${codeList(row.kind.choices ?? [])}`);
}

function describeDefault({ key, fallback }: Setting): string[] {
  const presets = harnesses.flatMap(({ id, defaults }) =>
    defaults?.[key] ? `${code(defaults[key])} for ${id}` : [],
  );
  const all = [...(typeof fallback === "string" ? [code(fallback)] : []), ...presets];
  return all.length > 0 ? [`Default: ${all.join("; ")}`] : [];
}

/** Only the names that do not follow from the flag by the introduction's rule. */
function describeNames({ row, variables }: OptionEntry): string[] {
  if (row.flagOnly) return ["Only a flag"];
  const key = row.flag.replace(/^no-/, "").replaceAll("-", "_");
  const derived = row.shape === "list" ? [] : [`PROSE_${key.toUpperCase()}`];
  const others = variables.filter((name) => !derived.includes(name));
  return [
    ...(row.key === key ? [] : [`Key: ${code(row.key)}`]),
    ...(derived.every((name) => variables.includes(name)) ? [] : [`No ${codeList(derived)}`]),
    ...(others.length > 0 ? [`Also ${codeList(others)}`] : []),
  ];
}

function renderOption(entry: OptionEntry): string {
  const { row } = entry;
  const usage = code(showUsage(entry)) + (row.shape === "list" ? ", repeatable" : "");
  const details = [...describeChoices(entry), ...describeDefault(row), ...describeNames(entry)];
  return `- ${usage}: ${[plain(row.help), ...details].join(". ")}.`;
}

function nameTakers({ families }: OptionEntry): string {
  return [0, FAMILY_COUNT].includes(families.length) ? "every harness" : families.join(", ");
}

function renderOptionSections(): string[] {
  return [...Map.groupBy(listOptionEntries(), nameTakers)].flatMap(([takers, entries]) => [
    `## For ${takers}`,
    entries.map(renderOption).join("\n"),
  ]);
}

/** The key if all its values get one of these verdicts, and otherwise the values that do. */
function listRestricted({ row, rows }: OptionEntry, verdicts: readonly Trust[]): string[] {
  const values = rows.flatMap((one) =>
    (one.kind.choices ?? [one.kind.hint]).map((value) => ({
      value,
      trust: judgeProjectValue(one, one.kind.schema().safeParse(value).data),
    })),
  );
  const restricted = values.filter(({ trust }) => verdicts.includes(trust));
  if (restricted.length === values.length) return [row.key];
  return [...new Set(restricted.map(({ value }) => `${row.key}=${value}`))];
}

function renderRestrictions(): string {
  const entries = listOptionEntries().filter(({ row }) => !row.flagOnly);
  return Object.entries(RESTRICTIONS)
    .map(([rule, verdicts]) => {
      const keys = entries.flatMap((entry) => listRestricted(entry, verdicts));
      return `- **${rule}:** ${codeList(keys)}.`;
    })
    .join("\n");
}

interface Located {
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

function renderCommand({ path, command }: Located): string {
  const positionals = listPositionals(command).map(([name, { required = true, multiple }]) => {
    const word = name.toUpperCase() + (multiple ? "..." : "");
    return required ? word : `[${word}]`;
  });
  return `- ${code([...path, ...positionals].join(" "))}: ${plain(command.meta.description)}.`;
}

export async function renderOptionsPage(): Promise<string> {
  const presets = harnesses
    .filter(({ id, family }) => id !== family)
    .map(({ id, family }) => `${code(id)} takes the options of ${code(family)}.`);
  const refused = listOptionEntries().flatMap(({ row }) =>
    row.policy.late === "refuse" ? `--${row.flag}` : [],
  );
  const commands = (await listCommands(root)).filter(({ command }) => command.run);
  return page("Options and commands", [
    [INTRODUCTION, ...presets].join("\n"),
    ...renderOptionSections(),
    "## After the command",
    `These [exit 2 after the command](configuration.md#the-command-line), where they would not take effect: ${codeList(refused)}.`,
    "## In a project file",
    PROJECT_FILE,
    renderRestrictions(),
    "## Commands",
    COMMANDS,
    commands.map(renderCommand).join("\n"),
    "## Shell completion",
    COMPLETION,
    fenced("sh", completion.examples ?? []),
  ]);
}
