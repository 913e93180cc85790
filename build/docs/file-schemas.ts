// The schemas of the files that users write, with which an editor completes and checks them.
import { ARGV_KEY } from "../../src/contract/settings.ts";
import { prettyJson } from "../script.ts";
import { learnMatrixKeys, type MatrixKeys } from "./matrix-keys.ts";
import { describeKind, describeSettings, type JsonSchema } from "./setting-schemas.ts";

/** The draft that TOML editors know best. */
const DRAFT = "http://json-schema.org/draft-07/schema#";

/** The keys of a matrix file that are no settings. Its parser gives their places and their kinds. */
const MATRIX_HELP: Readonly<Record<string, string>> = {
  repeat: "The attempts for each case on each cell (1 otherwise)",
  defaults: "What every cell and case has, unless it says otherwise",
  cell: "A harness and its model",
  case: "A task, which runs on every cell",
  name: "Unique among the cells, or among the cases",
  models: "Makes a cell NAME-MODEL of each",
  key_env: "Another variable that holds this cell's key",
  vars: "This cell's texts for the placeholders of the cases",
  each: "Makes a case of every match, which fills {path} and {name}",
  dataset: "Makes a case of every row, whose columns fill the placeholders",
  argv: "The command for the model",
  workspace: "The directory that every attempt gets a copy of",
  files: "Files to write into the attempt's workspace",
  tags: "Groups the cases in reports",
  scored: "false allows a case with no check and no gate",
  setup: "A command before the agent",
  setup_timeout: "The deadline of setup (10m otherwise)",
  check: "A command that scores the attempt",
  check_timeout: "The deadline of check (1m otherwise)",
  check_files: "Hidden tests, which the check gets and the agent does not",
  check_env: "More variables for the check",
  check_hosts: "Hosts that a confined check may reach",
  min_score: "The least score that passes (1 otherwise)",
};

const PLACEHOLDER: JsonSchema = { type: "string", pattern: "\\{.+\\}" };

/** A value is checked only once its placeholders are filled. */
function allowPlaceholders({ description, ...schema }: JsonSchema): JsonSchema {
  if (schema.items)
    return { description, ...schema, items: allowPlaceholders(schema.items as JsonSchema) };
  const isNarrow = schema.enum || schema.pattern || schema.anyOf?.some((one) => one.pattern);
  return { description, ...(isNarrow ? { anyOf: [schema, PLACEHOLDER] } : schema) };
}

function describeMatrixKey(key: string, { kinds }: MatrixKeys): JsonSchema {
  const [help, kind] = [MATRIX_HELP[key], kinds.get(key)];
  if (!help) throw new Error(`Add the matrix key ${key} to MATRIX_HELP in ${import.meta.path}.`);
  if (!kind) throw new Error(`Make the sample of matrix-keys.ts lead the parser to read ${key}.`);
  return { description: `${help}: ${kind.expected}`, ...describeKind(kind) };
}

function describeMatrixFile(): JsonSchema {
  const keys = learnMatrixKeys();
  const { top, ...tables } = keys.allowed;
  const settings = describeSettings(() => true);
  const describeKey = (key: string): JsonSchema => settings[key] ?? describeMatrixKey(key, keys);
  const describeTable = (allowed: readonly string[]): JsonSchema => ({
    type: "object",
    properties: Object.fromEntries(allowed.map((key) => [key, { $ref: `#/definitions/${key}` }])),
    additionalProperties: false,
  });
  const within: Record<string, JsonSchema> = {
    defaults: describeTable(tables.defaults),
    cell: { items: { ...describeTable(tables.cell), required: ["name"] } },
    case: { items: describeTable(tables.case) },
  };
  const inTables = [...new Set(Object.values(tables).flat())];
  return {
    title: "prose matrix file",
    description: "A suite for `prose cli matrix run`.",
    type: "object",
    properties: Object.fromEntries(
      top.map((key) => [key, { ...describeKey(key), ...within[key] }]),
    ),
    required: ["cell", "case"],
    additionalProperties: false,
    definitions: Object.fromEntries(
      inTables.map((key) => [key, allowPlaceholders(describeKey(key))]),
    ),
  };
}

function describeConfigFile(): JsonSchema {
  const argv: JsonSchema = {
    description:
      'The command, such as ["run", "lint.prose.md"]. Only in a file that --config names',
    type: "array",
    items: { type: "string" },
    minItems: 1,
  };
  return {
    title: "prose config file",
    description: "A job for `prose --config`, a project's `.prose/cli.toml`, or your own cli.toml.",
    type: "object",
    properties: { [ARGV_KEY]: argv, ...describeSettings(({ row }) => !row.flagOnly) },
    additionalProperties: false,
  };
}

/** The text of each file, by its name. */
export function renderFileSchemas(): [string, string][] {
  const files = {
    "config-file.json": describeConfigFile(),
    "matrix-file.json": describeMatrixFile(),
  };
  return Object.entries(files).map(([name, schema]) => [
    name,
    prettyJson({ $schema: DRAFT, ...schema }),
  ]);
}
