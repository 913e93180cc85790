// The schemas of config and matrix files, against every example and against mistakes.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Ajv from "ajv";
import { parse } from "smol-toml";
import { ROOT } from "../../build/script.ts";
import configSchema from "../../docs/schemas/config-file.json";
import matrixSchema from "../../docs/schemas/matrix-file.json";
import { settingsTable } from "../../src/cli/options.ts";
import { resolveSettings } from "../../src/config/resolve-settings.ts";
import { unlessThrown } from "../../src/contract/errors.ts";
import { listBlocks } from "../support/pages.ts";

const ajv = new Ajv({ strict: true, allowUnionTypes: true });
const [fitsConfig, fitsMatrix] = [configSchema, matrixSchema].map((one) => ajv.compile(one));
const LEAST = { cell: [{ name: "a" }], case: [{}] };

const read = (glob: string) =>
  [...new Bun.Glob(glob).scanSync({ cwd: ROOT, dot: true })].map((path) => ({
    path,
    text: readFileSync(join(ROOT, path), "utf8"),
  }));

test("every example in the repository and the manual fits", () => {
  const pages = ["*.md", "docs/**/*.md"].flatMap(read);
  const examples = [
    ...["examples/**/*.toml", "test/fixtures/**/*.toml"].flatMap(read),
    ...pages.flatMap(({ path, text }) => listBlocks(text, "toml").map((text) => ({ path, text }))),
  ];
  const misfits = examples.flatMap(({ path, text }) => {
    // A page may show one table of a matrix.
    const [fits, rest] = /^\[/m.test(text) ? [fitsMatrix, LEAST] : [fitsConfig, {}];
    return fits({ ...rest, ...parse(text) }) ? [] : { path, errors: fits.errors };
  });
  expect(misfits).toEqual([]);
  expect(examples.length).toBeGreaterThan(7);
});

test("no pattern has what Taplo cannot read", () => {
  expect(JSON.stringify([configSchema, matrixSchema])).not.toMatch(/\\\\[0p]/);
});

test("every key has a description", () => {
  const keys = {
    ...configSchema.properties,
    ...matrixSchema.properties,
    ...matrixSchema.definitions,
  };
  expect(Object.keys(keys).filter((key) => !keys[key].description)).toEqual([]);
});

test.each([
  ['harness = "codex"\ncodex_network = true\npermission_mode = "workspace-write"', true],
  ['max_cost = 2\nmax_tokens = "5000"\nretries = 0\ntimeout = "90s"', true],
  [`kernel_sha256 = "${"A".repeat(64)}"\nallow_hosts = ["[::A]:80"]\nreject = ["a::\\n"]`, true],
  ['fallback = ["codex-sdk:gpt-5.5"]\nverify = []', true],
  ['harnes = "codex"', false],
  ['harness = "cursor"', false],
  ['access = "all"', false],
  ['verify = "npm test"', false],
  ['strict = "yes"', false],
  ["timeout = 90", false],
  ['timeout = "90"', false],
  ["max_cost = 0", false],
  ['max_cost = "lots"', false],
  ["retries = 101", false],
  ["retries = 1.5", false],
  ['cwd = "."', false],
])("the schema and the runner agree on %j", (text, isGood) => {
  const table = parse(text);
  const source = { kind: "named-config", location: "job.toml" };
  const files = Object.entries(table).map(([key, value]) => ({ key, value, source }));
  const settings = unlessThrown(() =>
    resolveSettings(settingsTable, { flags: [], env: {}, files }),
  );
  expect([fitsConfig(table), settings !== undefined]).toEqual([isGood, isGood]);
});

test.each([
  ['[[case]]\neach = "*"\ntimeout = "{name}"\ncheck = ["a"]\ncheck_env = { CI = "1" }', true],
  ['repeat = 3\n[defaults]\nargv = ["a"]\nmin_score = 0.5\nmax_cost = 1', true],
  ["repeat = 0", false],
  ['harness = "codex"', false],
  ["[defaults]\natomic = true", false],
  ['[defaults]\nname = "a"', false],
  ['[[cell]]\nharness = "codex"', false],
  ['[[cell]]\nname = "a"\nargv = ["a"]', false],
  ['[[cell]]\nname = "a"\nmodels = "sonnet"', false],
  ['[[case]]\nargv = "run x.md"', false],
  ['[[case]]\ncheck_timeout = "soon"', false],
  ["[[case]]\nmin_score = 2", false],
  ['[case]\nname = "a"', false],
])("a matrix with %j fits: %j", (text, isGood) => {
  expect(fitsMatrix({ ...LEAST, ...parse(text) })).toBe(isGood);
});
