import { expect, test } from "bun:test";
import { readImage } from "../../src/kernel/image/directory.ts";
import { toEmbedding } from "../../src/kernel/image/embedding.ts";
import { compileJsonSchema } from "../../src/kernel/image/json-schema.ts";
import { createTerminalContract } from "../../src/kernel/image/terminal-contract.ts";
import { canonicalJson } from "../../src/platform/canonical-json.ts";
import { sha256 } from "../../src/platform/digest.ts";
import { ECHO } from "../build/scripts.ts";

const ARGV = ["prose", "run", "é x.md"];
const { kernel, terminalSchema } = toEmbedding(readImage(ECHO));
const contract = createTerminalContract(terminalSchema);
const line = kernel.text.trim().split("\n").at(-1).replace("ARGV", JSON.stringify(ARGV));
const changed = (fields) => JSON.stringify({ ...JSON.parse(line), ...fields });

test("the line that echo-v0 asks for is a valid envelope", () => {
  expect(contract.read(line, ARGV)).toEqual({
    semanticStatus: "not-applicable",
    sha256: sha256(canonicalJson(JSON.parse(line))),
  });
});

test.each([
  ["prose", "Done.", "is not an envelope"],
  ["an array", `[${line}]`, "is not an envelope"],
  ["another schema", changed({ schema: "other/1" }), "is not an envelope"],
  ["spaces", line.replace(",", ", "), "is not minified"],
  ["a repeated key", `{"placeholder":false,${line.slice(1)}`, "is not minified"],
  ["a wrong value", changed({ marker: "X" }), "at marker"],
  ["an extra field", changed({ extra: 1 }), "at its top level"],
  ["another argv", changed({ task: { argv: ["prose"] } }), "another task's argv"],
])("a last line with %s is malformed", (_, given, cause) => {
  expect(() => contract.read(given, ARGV)).toThrow(cause);
});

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
])("the schema %j accepts %j and refuses %j", (schema, good, bad) => {
  const compiled = compileJsonSchema(JSON.stringify(schema));
  expect([good, bad].map((value) => compiled.safeParse(value).success)).toEqual([true, false]);
});

test.each(['{"if":{}}', '{"allOf":[{}]}', '{"$ref":"other.json"}', "[]", "{"])(
  "the schema %s, which cannot be applied in full, is refused",
  (text) => {
    expect(() => createTerminalContract({ schemaId: "x", text })).toThrow("schema cannot be used");
  },
);
