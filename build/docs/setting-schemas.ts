// The JSON Schema of each setting's value, for the schemas of files and for the library's types.
import * as z from "zod/mini";
import { listOptionEntries, type OptionEntry } from "../../src/cli/help.ts";
import { boolean, type Kind } from "../../src/contract/setting-kinds.ts";

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** A schema's pattern has no flags, and Taplo refuses a whole schema in which one has `\0`. */
const UNPORTABLE = /\/\w+$|\\0/;

/** What a kind's parser takes, as far as a schema can say it. */
export function describeKind(kind: Pick<Kind<unknown>, "schema" | "json">): JsonSchema {
  if (kind === boolean) return { type: "boolean" };
  const { $schema: _, ...schema } = z.toJSONSchema(kind.schema(), {
    target: "draft-7",
    io: "input",
    override({ zodSchema, jsonSchema }) {
      const checks = (zodSchema._zod.def.checks ?? []).map(({ _zod }) => _zod.def);
      if (checks.some((one) => "pattern" in one && UNPORTABLE.test(String(one.pattern))))
        delete jsonSchema.pattern;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
  return { ...schema, ...kind.json };
}

export function describeSetting({ row, choices, families }: OptionEntry): JsonSchema {
  const isChoice = choices.length > 0 && row.kind !== boolean;
  const value = isChoice ? { type: "string" as const, enum: [...choices] } : describeKind(row.kind);
  const isOff = row.flag === `no-${row.key}`;
  const help = isOff ? `If false: ${row.help}` : row.help;
  return {
    description: families.length > 0 ? `${help}. For ${families.join(", ")}` : help,
    ...(row.shape === "list" ? { type: "array", items: value } : value),
    ...(["string", "number"].includes(typeof row.fallback) && { default: row.fallback }),
  };
}

/** By key, the settings that pass `test`. */
export function describeSettings(
  test: (entry: OptionEntry) => boolean,
): Record<string, JsonSchema> {
  const entries = listOptionEntries().filter(test);
  return Object.fromEntries(entries.map((entry) => [entry.row.key, describeSetting(entry)]));
}
