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
/** Lookaround, named groups, backreferences, word boundaries, and what only JavaScript spells so. */
const UNCOMMON_PATTERN = /\(\?[^:]|\\[\dbBckpP]|\\u\{|\[\^?\]/;
/** The limits of OpenAI's strict mode. */
const MAX_STRICT_LEVELS = 10;
const MAX_STRICT_CHOICES = 1000;
const MAX_STRICT_CHOICE_CHARACTERS = 15_000;

function isSchema(value: unknown): value is Schema {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isCommonPattern(pattern: string): boolean {
  try {
    return (
      new RegExp(pattern, "u").unicode && !UNCOMMON_PATTERN.test(pattern.replaceAll("\\\\", "_"))
    );
  } catch {
    return false;
  }
}

/** The schemas in a keyword's value. Undefined for a keyword that a vendor may not know. */
function listChildren([keyword, value]: [string, unknown]): unknown[] | undefined {
  if (HOLDS_NAMED_SCHEMAS.test(keyword) || keyword === "anyOf") return Object.values(value ?? {});
  if (keyword === "pattern") return isCommonPattern(String(value)) ? [] : undefined;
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

/** Strict mode also refuses a choice that is no plain value, and a quote or line break in a choice or name. */
function hasStrictWords(all: readonly Schema[]): boolean {
  const choices = all.flatMap((one) => one.enum ?? ("const" in one ? [one.const] : []));
  const names = all.flatMap(({ properties }) => Object.keys(properties ?? {}));
  const isPlain = (word: unknown): boolean => word !== Object(word) && !/["\n]/.test(String(word));
  return (
    [...choices, ...names].every(isPlain) &&
    choices.length <= MAX_STRICT_CHOICES &&
    choices.join("").length <= MAX_STRICT_CHOICE_CHARACTERS
  );
}

/** `text` is a valid schema. Undefined unless it describes an object, in words that every vendor knows. */
export function fitToVendors(text: string): VendorSchema | undefined {
  const schema: unknown = text.length <= MAX_SCHEMA_CHARACTERS && JSON.parse(text);
  if (!isSchema(schema) || schema.type !== "object" || schema.anyOf) return undefined;
  delete schema.$id;
  const levels = new Map([[schema, 0]]);
  for (const [one, level] of levels) {
    for (const keyword in one) if (ANNOTATION.test(keyword)) delete one[keyword];
    for (const children of Object.entries(one).map(listChildren)) {
      if (!children?.every(isSchema)) return undefined;
      for (const child of children) levels.set(child, level + (one.anyOf ? 0 : 1));
    }
  }
  const all = [...levels.keys()];
  const isShallow = Math.max(...levels.values()) <= MAX_STRICT_LEVELS;
  return { schema, isClosed: isShallow && all.every(isClosed) && hasStrictWords(all) };
}
