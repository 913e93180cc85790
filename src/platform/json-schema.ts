// Checks values against a user's JSON Schema. ajv is slow to load: reach this only by `import()`.
import { Ajv, type Options } from "ajv";
import { Ajv2019 } from "ajv/dist/2019.js";
import { Ajv2020 } from "ajv/dist/2020.js";

export interface Violation {
  /** The keys from the top of the value to the fault; empty for the value itself. */
  path: string[];
  message: string;
}

/** Undefined if the value fits. */
export type Validator = (value: unknown) => Violation | undefined;

/** Schemas often escape as in `\-` or `\_`, which a Unicode pattern forbids. */
function compilePattern(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

const OPTIONS: Options = {
  // As the specification says, unknown keywords and `format` only annotate.
  strict: false,
  validateFormats: false,
  // 1e999 parses as Infinity, which JSON would print as null.
  strictNumbers: true,
  ownProperties: true,
  // In floating point, 0.07 is no exact multiple of 0.01.
  multipleOfPrecision: 9,
  logger: false,
  code: { optimize: false, regExp: Object.assign(compilePattern, { code: "new RegExp" }) },
};

const HOLDS_DATA = /^(const|enum|default|examples|dependentRequired)$/;
const HOLDS_NAMED_SCHEMAS = /^((patternP|p)roperties|\$defs|definitions|dependen(cies|tSchemas))$/;

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

/** Restates draft 4's bounds, which ajv lacks, and drops keywords that ajv reads its own way. */
function adaptInPlace(schema: unknown): void {
  if (!isObject(schema)) return;
  // With `$async`, ajv would answer every value with a promise.
  for (const keyword of ["$async", "$schema", "id", "nullable"]) delete schema[keyword];
  for (const end of ["inimum", "aximum"]) {
    const exclusive = schema[`exclusiveM${end}`];
    if (typeof exclusive !== "boolean") continue;
    schema[`exclusiveM${end}`] = exclusive ? schema[`m${end}`] : undefined;
  }
  for (const [keyword, value] of Object.entries(schema)) {
    if (HOLDS_DATA.test(keyword) || !isObject(value)) continue;
    const children = HOLDS_NAMED_SCHEMAS.test(keyword) ? Object.values(value) : [value];
    children.forEach(adaptInPlace);
  }
}

function createAjv(draft: string, options: Options): Ajv {
  if (/draft-0\d/.test(draft)) return new Ajv(options);
  return draft.includes("2019-09") ? new Ajv2019(options) : new Ajv2020(options);
}

/**
 * Reads the draft from `$schema`, or takes 2020-12. Throws unless the schema is valid and needs no
 * other file. `verified` skips the slow check of its validity, for a schema that passed it before.
 */
export function compileJsonSchema(text: string, { verified = false } = {}): Validator {
  const schema: unknown = JSON.parse(text);
  if (!isObject(schema) && typeof schema !== "boolean") {
    throw new Error("a schema must be an object or a boolean");
  }
  const draft = isObject(schema) ? String(schema.$schema) : "";
  adaptInPlace(schema);
  const validate = createAjv(draft, { ...OPTIONS, validateSchema: !verified }).compile(schema);
  return (value) => {
    if (validate(value)) return undefined;
    // The last error is the outermost: that of an `anyOf`, and not of one of its branches.
    const { instancePath = "", params = {}, message = "" } = validate.errors?.at(-1) ?? {};
    const keys = instancePath.split("/").slice(1);
    const path = keys.map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
    const named = params.missingProperty ?? params.additionalProperty ?? [];
    const choices = params.allowedValues ? `: ${JSON.stringify(params.allowedValues)}` : "";
    return { path: path.concat(named), message: message + choices };
  };
}

const ASSERTION =
  /^(type|enum|const|\$ref|\$dynamicRef|not|if|(all|any|one)Of|required|dependen\w+|contains|pattern|multipleOf|propertyNames|m(in|ax)\w+|exclusiveM\w+|\w*([pP]roperties|[iI]tems))$/;

/** False for an object that is a valid schema only because unknown keywords are ignored. */
export function constrainsAnything(schema: unknown): boolean {
  const keywords = isObject(schema) ? Object.keys(schema).filter((name) => name !== "$schema") : [];
  return keywords.length === 0 || keywords.some((keyword) => ASSERTION.test(keyword));
}
