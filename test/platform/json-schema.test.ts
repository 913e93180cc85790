import { expect, test } from "bun:test";
import { compileJsonSchema } from "../../src/platform/json-schema.ts";

const DRAFT_4 = "http://json-schema.org/draft-04/schema#";
const DRAFT_7 = "http://json-schema.org/draft-07/schema#";
const DRAFT_2019 = "https://json-schema.org/draft/2019-09/schema";
const A = { $ref: "#/$defs/a" };
const N = { $dynamicRef: "#n" };

test.each([
  [{ type: "object", required: ["a"] }, { a: 1 }, {}],
  [{ properties: { a: { const: 1 } } }, { a: 1 }, { a: 2 }],
  [{ properties: { a: { default: 1 } }, required: ["a"] }, { a: 2 }, {}],
  [{ properties: { default: { minLength: 2 } } }, { default: 1 }, { default: "x" }],
  [{ items: { type: "string", format: "email" } }, ["x"], [1]],
  [{ type: "array", minItems: 1 }, [1], []],
  [{ prefixItems: [{ const: 1 }] }, [1, 2], [2]],
  [{ oneOf: [{ required: ["a"] }, { required: ["b"] }] }, { a: 1 }, { a: 1, b: 1 }],
  [{ $defs: { n: { minimum: 1 } }, items: { $ref: "#/$defs/n" } }, [1], [0]],
  [{ allOf: [{ minimum: 1 }, { maximum: 2 }] }, 2, 3],
  [{ if: { type: "string" }, else: { const: 1 } }, "x", 2],
  [{ uniqueItems: true }, [1, "1", { a: 1 }, { a: [1] }], [{ a: 1, b: 2 }, 1, { b: 2, a: 1 }]],
  [{ uniqueItems: false, maxItems: 2 }, [1, 1], [1, 1, 1]],
  [{ anyOf: [{ const: 1 }, { type: "array", items: { $ref: "#" } }] }, [[1]], [[2]]],
  [{ maxLength: 1, propertyNames: { $ref: "#" } }, { a: 1 }, { ab: 1 }],
  [{ allOf: [A, A], $defs: { a: { maxItems: 1, items: A } } }, [[1]], [[1, 2]]],
  [{ type: "string", $defs: { a: { not: A } } }, "x", 1],
  [
    { $dynamicAnchor: "n", type: "array", items: A, $defs: { a: { anyOf: [{ const: 1 }, N] } } },
    [[1]],
    [[2]],
  ],
  [{ not: { const: 1 } }, 2, 1],
  [{ properties: { a: true }, unevaluatedProperties: false }, { a: 1 }, { b: 1 }],
  [{ required: ["constructor"] }, { constructor: 1 }, {}],
  [{ multipleOf: 0.01 }, 0.07, 0.075],
  [{ pattern: "^a\\-b\\_$" }, "a-b_", "ab"],
  [{ pattern: "^\\p{L}$" }, "é", "1"],
  [{ type: "string", "x-note": 1, format: "unheard-of" }, "x", 1],
  [{ type: "string", nullable: true }, "x", null],
  [{ type: "string", $async: true }, "x", 1],
  [{ properties: { id: { const: { id: 1 } } } }, { id: { id: 1 } }, { id: {} }],
  [{ $schema: "https://example.org/own", type: "string" }, "x", 1],
  [{ $schema: DRAFT_2019, items: [{ const: 1 }], unevaluatedItems: false }, [1], [1, 2]],
  [
    { $schema: DRAFT_7, definitions: { n: { items: [{ const: 1 }] } }, $ref: "#/definitions/n" },
    [1],
    [2],
  ],
  [{ $schema: DRAFT_4, id: "n", items: { minimum: 1, exclusiveMinimum: true } }, [2], [1]],
  [{ $schema: DRAFT_4, anyOf: [{ maximum: 1, exclusiveMaximum: false }] }, 1, 2],
])("the schema %j accepts %j and refuses %j", (schema, good, bad) => {
  for (const verified of [false, true]) {
    const validate = compileJsonSchema(JSON.stringify(schema), { verified });
    expect([good, bad].map((value) => validate(value) === undefined)).toEqual([true, false]);
  }
});

test.each([
  "{",
  "[]",
  "null",
  '{"type":"text"}',
  '{"required":"a"}',
  '{"minLength":-1}',
  '{"pattern":"("}',
  '{"properties":{"a":1}}',
  '{"$ref":"#/$defs/absent"}',
  '{"$ref":"other.json"}',
  '{"$ref":"#/$defs/a","$defs":{"a":{"$ref":"#/$defs/a"}}}',
])("the schema %s is refused", (text) => {
  expect(() => compileJsonSchema(text)).toThrow();
});

test.each([
  [{ type: "string" }, 1, []],
  [{ required: ["a"] }, {}, ["a"]],
  [{ properties: { "a/b": { items: { const: 1 } } } }, { "a/b": [1, 2] }, ["a/b", "1"]],
  [{ anyOf: [{ required: ["a"] }, { required: ["b"] }] }, {}, []],
])("%j finds the fault in %j at %j", (schema, value, path) => {
  expect(compileJsonSchema(JSON.stringify(schema))(value)?.path).toEqual(path);
});

test.each([
  { type: "object", allOf: [{ $ref: "#" }] },
  { $ref: "#" },
  { anyOf: [{ type: "string" }, { $ref: "#" }] },
  { if: { required: ["a"] }, else: { not: { $ref: "#" } } },
  { dependentSchemas: { a: { $ref: "#" } } },
  { properties: { a: { oneOf: [{ const: 1 }, { $ref: "#/properties/a" }] } } },
  { items: A, $defs: { a: { not: { $ref: "#/$defs/b%20c" } }, "b c": { allOf: [A] } } },
  { items: A, allOf: [A], $defs: { a: { allOf: [{ $ref: "#" }] } } },
  { items: A, $defs: { a: { $anchor: "x", not: { $ref: "#x" } } } },
  { $id: "https://example.org/s", items: A, $defs: { a: { $id: "t", not: { $ref: "t" } } } },
  { $id: "https://example.org/s", not: { $ref: "https://example.org/s" } },
  { $dynamicAnchor: "n", allOf: [A], $defs: { a: { not: N } } },
  { items: { $dynamicAnchor: "n", not: N } },
  { $schema: DRAFT_2019, $recursiveAnchor: true, not: { $recursiveRef: "#" } },
  { $schema: DRAFT_7, dependencies: { a: { $ref: "#" } } },
])("the schema %j is refused as a circle", (schema) => {
  expect(() => compileJsonSchema(JSON.stringify(schema))).toThrow("leads back to itself");
});

test("a duplicate among 50,000 objects is named", () => {
  const validate = compileJsonSchema('{"uniqueItems":true}');
  const items = Array.from({ length: 50_000 }, (_, id) => ({ id }));
  expect(validate(items)).toBeUndefined();
  expect(validate([...items, { id: 7 }]).message).toContain("items 7 and 50000 are identical");
});
