// A vendor's structured output takes only part of JSON Schema, and fails the request on the rest.
import type { VendorSchema } from "../../contract/attachments.ts";

type Schema = Record<string, unknown>;

/** Claude takes the schema as one argument. */
const MAX_SCHEMA_CHARACTERS = 30_000;
/** They decide nothing, and the task has the whole schema. */
const ANNOTATION = /^(\$schema|\$comment|default|examples|format|deprecated|readOnly|writeOnly)$/;
const PLAIN = /^(type|required|enum|const|title|description|m(in|ax)(imum|Items|Length))$/;
const HOLDS_NAMED_SCHEMAS = /^(properties|\$defs|definitions)$/;
const LOCAL_REFERENCE = /^#\/(\$defs|definitions)\/[\w-]+$/;

function isSchema(value: unknown): value is Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isUnicodePattern(pattern: string): boolean {
  try {
    return new RegExp(pattern, "u").unicode;
  } catch {
    return false;
  }
}

/** The schemas in a keyword's value. Undefined for a keyword that a vendor may not know. */
function listChildren([keyword, value]: [string, unknown]): unknown[] | undefined {
  if (HOLDS_NAMED_SCHEMAS.test(keyword) || keyword === "anyOf") return Object.values(value ?? {});
  if (keyword === "pattern") return isUnicodePattern(String(value)) ? [] : undefined;
  if (keyword === "items") return [value];
  if (keyword === "additionalProperties") return typeof value === "boolean" ? [] : [value];
  if (keyword === "$ref") return LOCAL_REFERENCE.test(String(value)) ? [] : undefined;
  return PLAIN.test(keyword) ? [] : undefined;
}

function isClosed(schema: Schema): boolean {
  const { type, properties, required, additionalProperties, items, anyOf, $ref } = schema;
  if ($ref) return Object.keys(schema).length === 1;
  const types = [type].flat();
  if (!types.includes("object"))
    return types.includes("array") ? Boolean(items) : Boolean(type ?? anyOf);
  const listed = (names: unknown): string => JSON.stringify([names ?? []].flat().sort());
  return (
    additionalProperties === false &&
    isSchema(properties) &&
    listed(Object.keys(properties)) === listed(required)
  );
}

/** `text` is a valid schema. Undefined unless it describes an object, in words that every vendor knows. */
export function fitToVendors(text: string): VendorSchema | undefined {
  const schema: unknown = text.length <= MAX_SCHEMA_CHARACTERS && JSON.parse(text);
  if (!isSchema(schema) || schema.type !== "object" || schema.anyOf) return undefined;
  delete schema.$id;
  const all = [schema];
  for (const one of all) {
    for (const keyword in one) if (ANNOTATION.test(keyword)) delete one[keyword];
    for (const children of Object.entries(one).map(listChildren)) {
      if (!children?.every(isSchema)) return undefined;
      all.push(...children);
    }
  }
  return { schema, isClosed: all.every(isClosed) };
}
