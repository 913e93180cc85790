import { expect, test } from "bun:test";
import { compileJsonSchema } from "../../../src/platform/json-schema.ts";
import { checkAnswer } from "../../../src/run/gates/answer.ts";
import { fitToVendors } from "../../../src/run/plan/vendor-schema.ts";

const anything = compileJsonSchema("true");

test.each([
  [' {"a": "```"}\r\n', { a: "```" }],
  ["null", null],
  ['Here:\r\n```json\r\n{"a": "x ``` y"}\r\n```\r\nBye.', { a: "x ``` y" }],
  ["```\n1\n```\nor rather\n~~~json\n2\n~~~\n```sh\nnpm test\n```", 2],
  ['```json {"a": 1}```', { a: 1 }],
])("the answer %j holds %j", (answer, json) => {
  expect(checkAnswer(answer, anything)).toEqual({ json });
});

test.each([
  ['The score is {"a": 1}.', true, "is not valid JSON"],
  ["", true, "is not valid JSON"],
  ['```\n{"a": 1}\n```\nNo:\n```\n{"a": 2,}\n```', true, "is not valid JSON"],
  ["1e999", { type: "number" }, "must be number"],
  [`${"[".repeat(5000)}${"]".repeat(5000)}`, true, "nested deeper"],
  [
    '{"a": ["c"]}',
    { properties: { a: { items: { enum: ["b"] } } } },
    'at /a/0, must be equal to one of the allowed values: ["b"]',
  ],
  ['{"b": 1}', { additionalProperties: false }, "at /b, must NOT have"],
])("a bad answer %# is refused with its cause", (answer, schema, cause) => {
  const { failure } = checkAnswer(answer, compileJsonSchema(JSON.stringify(schema)));
  expect(failure.details.reason).toContain(cause);
});

const closed = (properties: object) => ({
  type: "object",
  properties,
  required: Object.keys(properties),
  additionalProperties: false,
});

test.each([
  [
    closed({
      format: { type: "string", format: "uri" },
      all: { type: "array", items: closed({}) },
    }),
    true,
  ],
  [{ ...closed({ a: { $ref: "#/$defs/a" } }), $defs: { a: { type: ["string", "null"] } } }, true],
  [{ ...closed({ a: { type: "string" } }), required: [] }, false],
  [closed({ a: { type: "object" } }), false],
  [closed({ a: {} }), false],
  [closed({ a: { type: "array", prefixItems: [] } }), undefined],
  [closed({ a: { oneOf: [{ type: "string" }] } }), undefined],
  [closed({ a: { type: "string", pattern: "a\\_b" } }), undefined],
  [{ type: "array" }, undefined],
  [true, undefined],
])("for a vendor, %j is closed: %p", (schema, isClosed) => {
  expect(fitToVendors(JSON.stringify(schema))?.isClosed).toBe(isClosed);
});

test("a vendor gets no annotations, but a property may be named like one", () => {
  const schema = { $schema: "x", ...closed({ format: { type: "string", format: "uri" } }) };
  expect(fitToVendors(JSON.stringify(schema)).schema).toEqual(
    closed({ format: { type: "string" } }),
  );
});
