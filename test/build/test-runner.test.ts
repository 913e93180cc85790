import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { ROOT } from "../../build/script.ts";
import { findNeeds } from "../../build/test/needs.ts";
import { runFile } from "../../build/test/run-file.ts";
import { listTestFiles, selectTests } from "../../build/test/selection.ts";
import { Scratch } from "../support/scratch.ts";

const [QUICK, SLOW] = ["test/a/one.test.ts", "test/b/two.slow.test.ts"];
const [CLAUDE, CODEX] = ["test/harness/claude/pins/2.1.358", "test/harness/codex/pins/0.177.4"];

test.each([
  [[], [QUICK], []],
  [["--all"], [QUICK, SLOW], []],
  [["two"], [SLOW], []],
  [["--all", "./test/a"], [QUICK], []],
  [["-t", "two", "--bail", "one"], [QUICK], ["-t", "two", "--bail"]],
])("npm test -- %j runs %j", (args, files, options) => {
  expect(selectTests(args, [QUICK, SLOW])).toEqual({ files, options });
});

test("a pattern that matches nothing is an error, even beside one that matches", () => {
  expect(() => selectTests(["one", "three"], [QUICK, SLOW])).toThrow('"three"');
});

test.each([
  ["test/matrix/arithmetic.test.ts", [], []],
  ["test/run/verdict.test.ts", [], ["prose"]],
  ["test/service/auth.test.ts", [], ["prose", "prose-dev"]],
  ["examples/demo.ts", [CLAUDE], ["prose"]],
  ["test/e2e/matrix-demo.slow.test.ts", [CLAUDE, CODEX], ["prose"]],
])("%s needs %j and %j", (file, packages, binaries) => {
  expect(findNeeds([file])).toEqual({ packages, binaries });
});

test("npm test installs one Claude Code, one Codex and the MCP library", () => {
  expect(findNeeds(selectTests([], listTestFiles()).files).packages).toEqual([
    CLAUDE,
    CODEX,
    "test/support/mcp",
  ]);
});

test("no lock file names a registry", () => {
  const directories = [".", "test/bench", ...findNeeds(listTestFiles()).packages];
  const read = (directory) => readFileSync(join(ROOT, directory, "package-lock.json"), "utf8");
  expect(directories.filter((directory) => read(directory).includes('"resolved"'))).toEqual([]);
});

test.each([
  ["a failure", 'test("a < b", () => expect(1).toBe(2))', { passed: 1, failed: ["a < b"] }],
  ["a skip", 'test.skip("b", () => {})', { passed: 1, failed: [], skipped: ["b"] }],
  ["an early exit", 'test("b", () => process.exit(0))', { failed: [expect.any(String)] }],
  ["a crash", 'test("b", () => process.kill(process.pid, 9))', { failed: [expect.any(String)] }],
  ["a broken group", 'describe("b", () => { throw 1 })', { failed: [expect.any(String)] }],
])("the runner notices %s", async (_, code, expected) => {
  using box = new Scratch();
  const head = 'import { describe, expect, test } from "bun:test"; test("a", () => {});';
  const file = relative(ROOT, box.write("x.test.ts", `${head}\n${code}`));
  expect(await runFile(file, { isolation: () => [], options: [], live: false })).toMatchObject(
    expected,
  );
});
