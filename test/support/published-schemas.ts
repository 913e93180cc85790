// The files in docs/schemas, read by a validator that shares no code with zod.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv/dist/2020";

const DIRECTORY = join(import.meta.dir, "../../docs/schemas");

// Each date-time has a pattern beside it, which does the checking.
const ajv = new Ajv({ strict: true, allowUnionTypes: true, formats: { "date-time": true } });

/** By the `schema` field of what they describe. */
export const publishedSchemas = new Map(
  readdirSync(DIRECTORY).map((name) => {
    const schema = JSON.parse(readFileSync(join(DIRECTORY, name), "utf8"));
    return [schema.title, schema];
  }),
);

/** Why `value` does not fit the published schema that it names. Empty if it does. */
export function violations(value: { schema: string }) {
  const schema = publishedSchemas.get(value.schema);
  if (!schema) return [`${value.schema} is not published`];
  ajv.validate(schema, value);
  return (ajv.errors ?? []).map(({ instancePath, message }) => `${instancePath} ${message}`.trim());
}
