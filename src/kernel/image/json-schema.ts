// An image's JSON Schema as a zod schema. zod passes over some rules in silence, which would turn
// a wrong envelope into exit 0, so those are restated in a form that it applies, or refused.
import { fromJSONSchema, type ZodType } from "zod";
import * as z from "zod/mini";

const EVERY_TYPE = ["object", "array", "string", "number", "boolean", "null"];
const TYPED_KEYWORD =
  /^(required|pattern|multipleOf|contains|propertyNames)$|^(min|max|exclusive)|(properties|items)$/i;
const ONE_SCHEMA = /^(items|contains|propertyNames|additionalProperties|not)$/;
const SCHEMA_LIST = /^(prefixItems|anyOf|oneOf)$/;
const SCHEMA_BY_NAME = /^(properties|patternProperties|\$defs)$/;
/** zod asserts `format` and fills in `default`; in JSON Schema both only annotate. */
const ANNOTATION = /^(default|format)$/;
const UNSUPPORTED = /^(allOf|\$dynamicRef)$/;

const object = z.record(z.string(), z.unknown());

function restateValue(keyword: string, value: unknown): unknown {
  if (UNSUPPORTED.test(keyword)) throw new Error(`${keyword} is not supported`);
  if (ONE_SCHEMA.test(keyword)) return restate(value);
  if (SCHEMA_LIST.test(keyword)) return z.array(z.unknown()).parse(value).map(restate);
  if (!SCHEMA_BY_NAME.test(keyword)) return value;
  const members = Object.entries(object.parse(value));
  return Object.fromEntries(members.map(([name, member]) => [name, restate(member)]));
}

function restate(given: unknown): boolean | Record<string, unknown> {
  if (typeof given === "boolean") return given;
  const { data } = object.safeParse(given);
  if (!data) throw new Error("a schema must be an object or a boolean");
  const keywords = Object.keys(data).filter((keyword) => !ANNOTATION.test(keyword));
  const schema = Object.fromEntries(keywords.map((key) => [key, restateValue(key, data[key])]));
  if (!keywords.some((keyword) => TYPED_KEYWORD.test(keyword))) return schema;
  if (keywords.some((keyword) => ["$ref", "anyOf", "oneOf"].includes(keyword))) {
    throw new Error("$ref, anyOf and oneOf cannot stand beside other rules");
  }
  // zod applies a rule only under a `type`, and only to items and names that have a schema.
  const required = z.array(z.string()).parse(schema.required ?? []);
  const unlisted = required.map((name) => [name, schema.additionalProperties ?? {}]);
  const properties = { ...Object.fromEntries(unlisted), ...object.parse(schema.properties ?? {}) };
  return { type: EVERY_TYPE, items: {}, ...schema, properties };
}

export function compileJsonSchema(text: string): ZodType {
  return fromJSONSchema(restate(JSON.parse(text)));
}
