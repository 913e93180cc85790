// The schemas of the files that users write, with which an editor completes and checks them.
import { ARGV_KEY } from "../../src/contract/settings.ts";
import { prettyJson } from "../script.ts";
import { describeSettings, type JsonSchema } from "./setting-schemas.ts";

/** The draft that TOML editors know best. */
const DRAFT = "http://json-schema.org/draft-07/schema#";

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
  return [["config-file.json", prettyJson({ $schema: DRAFT, ...describeConfigFile() })]];
}
