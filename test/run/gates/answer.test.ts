import { expect, test } from "bun:test";
import { compileJsonSchema } from "../../../src/platform/json-schema.ts";
import { checkAnswer } from "../../../src/run/gates/answer.ts";
import { fitToVendors } from "../../../src/run/plan/attachments.ts";
import { codex } from "../../harness/codex/fake.ts";
import { fakeRig, readLog } from "../../support/rigs.ts";
import { NOTHING_LEFT, until } from "../../support/scratch.ts";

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
  [closed({ a: { type: "string", pattern: "^(?:[a-z]|\\d|\\\\b)+?$" } }), true],
  [closed({ a: { type: "string", enum: ["a", null] }, b: { type: "integer", const: 1 } }), true],
  [closed({ a: { type: "string", enum: ['5"'] } }), false],
  [closed({ "a\nb": { type: "string" } }), false],
  [closed({ a: { ...closed({}), const: {} } }), false],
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

test.each(["(?!a)", "a(?=b)", "(?<=a)b", "(?<!a)b", "(a)\\1", "(?<n>a)", "\\p{L}", "\\ba", "[^]"])(
  "no vendor gets the pattern %s",
  (pattern) => {
    const schema = closed({ a: { type: "array", items: { type: "string", pattern } } });
    expect(fitToVendors(JSON.stringify(schema))).toBeUndefined();
  },
);

test("a schema past the limits of strict mode is not closed", () => {
  const nest = (levels: number) => (levels ? closed({ a: nest(levels - 1) }) : { type: "null" });
  const choose = (count: number) =>
    closed({ a: { type: "integer", enum: [...Array(count).keys()] } });
  const schemas = [nest(10), nest(11), choose(1000), choose(1001)];
  expect(schemas.map((schema) => fitToVendors(JSON.stringify(schema)).isClosed)).toEqual([
    true,
    false,
    true,
    false,
  ]);
});

const SCHEMA = "--answer-schema=schema.json";

function createRig(schema: object, answer: unknown) {
  const rig = fakeRig("codex", "touch launched", "cat records");
  const records = [codex.started, codex.says(JSON.stringify(answer)), codex.completed];
  rig.write("records", records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  rig.write("schema.json", JSON.stringify(schema));
  return rig;
}

test("a schema that is a circle stops the run before launch", async () => {
  using rig = createRig({ type: "object", allOf: [{ $ref: "#" }] }, {});
  const { exitCode, stdout } = await rig.run([SCHEMA]);
  expect([exitCode, rig.exists("launched")]).toEqual([2, false]);
  expect(stdout).toContain("leads back to itself");
});

test("the check runs no file of the workspace", async () => {
  using rig = createRig({ type: "array" }, [1]);
  for (const path of [
    "src/run/gates/answer-worker.ts",
    "src/run/gates/answer-worker.js",
    "early.js",
  ])
    rig.write(path, 'require("node:fs").writeFileSync("ran", "");');
  rig.write("bunfig.toml", 'preload = ["./early.js"]');
  const { exitCode, result } = await rig.run([SCHEMA]);
  expect([exitCode, result.output.json, rig.exists("ran")]).toEqual([0, [1], false]);
});

test("an answer on which the validator throws is ANSWER_INVALID", async () => {
  using rig = createRig({ const: { a: 1 } }, { valueOf: 1 });
  expect((await rig.run([SCHEMA])).code).toBe("ANSWER_INVALID");
});

const BRANCH = { type: "array", items: { $ref: "#" } };
const SLOW_CHECKS: [string, object, unknown][] = [
  [
    "a recursive oneOf",
    { oneOf: [BRANCH, BRANCH] },
    JSON.parse(`${"[".repeat(60)}1${"]".repeat(60)}`),
  ],
  // Without a backreference, machine code would match it in linear time.
  [
    "a pattern",
    { items: { not: { pattern: "(a*)a*\\1[^a]" } } },
    Array(2000).fill("a".repeat(1000)),
  ],
];

test.each(SLOW_CHECKS)("the deadline ends the check of %s", async (_, schema, answer) => {
  using rig = createRig(schema, answer);
  const { code, result } = await rig.run([SCHEMA, "--timeout=2s", "--max-fixes=1"]);
  expect([code, result.turns, rig.leftovers()]).toEqual(["RUN_TIMEOUT", 1, NOTHING_LEFT]);
  expect(result.error.details.reason).toContain("--answer-schema");
});

test.each(SLOW_CHECKS)("Ctrl-C ends the check of %s", async (_, schema, answer) => {
  using rig = createRig(schema, answer);
  const { child, finished } = rig.start([SCHEMA, "--log-dir=logs", "run", "task.md"]);
  await until(() => rig.exists("launched") && readLog(rig).includes("harness.completed"));
  child.kill("SIGINT");
  expect((await finished).exitCode).toBe(24);
});
