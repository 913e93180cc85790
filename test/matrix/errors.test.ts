import { expect, test } from "bun:test";
import { join } from "node:path";
import { problem } from "../../src/contract/errors.ts";
import { classifyProviderFailure, classifyStop } from "../../src/harness/reading/failures.ts";
import { isError } from "../../src/matrix/attempt/grade.ts";
import { inMountNamespace, mountTest } from "../support/needs.ts";
import { NOTHING_LEFT } from "../support/scratch.ts";
import { CELL, cell, refuse, Suite, testCase } from "./suite.ts";

test.each([
  [true, classifyProviderFailure(503, "down")],
  [true, classifyProviderFailure(undefined, "connection refused")],
  [true, classifyProviderFailure(404, "no such model")],
  [true, classifyProviderFailure(400, "x is not a valid model ID")],
  [true, classifyProviderFailure(400, "The provided model identifier is invalid.")],
  [true, classifyStop("error")],
  [true, problem("RUN_TIMEOUT", { httpStatus: 429 })],
  [true, problem("HARNESS_FAILED", { connectionError: "CERT_HAS_EXPIRED" })],
  [true, problem("IDLE_TIMEOUT")],
  [true, problem("MCP_SERVER_FAILED")],
  [false, classifyProviderFailure(400, "prompt is too long")],
  [false, classifyStop("max_tokens")],
  [false, classifyStop("tool_use")],
  [false, classifyStop("MALFORMED_FUNCTION_CALL")],
  [false, problem("RUN_TIMEOUT")],
  [false, problem("BUDGET_EXCEEDED")],
  [false, problem("PERMISSION_DENIED")],
  [false, problem("VERIFY_FAILED")],
])("isError is %p in row %#", (expected, failure) => {
  expect(isError(failure)).toBe(expected);
});

test("two rate limits in four attempts are outside the rate, and run again", async () => {
  using suite = new Suite(
    `repeat = 4\n${CELL}${testCase("a")}`,
    `[ -f $HOME/mended ] || case $PWD in */[24]/workspace) ${refuse(429, "slow down")} ;; esac`,
  );
  const { exitCode, json } = await suite.run(["--json", "--min-pass-rate", "0.5"]);
  expect([exitCode, json.passed]).toEqual([1, false]);
  expect((await suite.report("out")).exitCode).toBe(1);
  expect(json.cells[0]).toMatchObject({
    failed: 0,
    errors: 2,
    passRate: 1,
    stats: { passRate: 1, attempts: 2, errors: 2 },
  });
  expect(suite.read("out/junit.xml")).toContain('tests="4" failures="0" errors="2"');
  expect(suite.read("out/junit.xml")).toContain('<error type="HARNESS_RATE_LIMITED"');
  expect((await suite.run(["--dry-run"])).stdout).toContain(
    "To run again, because it ended in an error, HARNESS_RATE_LIMITED:\n  a on one #2, a on one #4",
  );
  suite.write(join(suite.home, "mended"), "");
  expect((await suite.run()).exitCode).toBe(0);
  expect(suite.launches.slice(4)).toEqual(["a/one/2", "a/one/4"]);
});

test("a case with an error weighs as much as another, in every pass rate", async () => {
  using suite = new Suite(
    `repeat = 2\n${CELL}${testCase("a")}${testCase("b", 'check = ["false"]')}`,
    `case $PWD in */a/one/2/workspace) ${refuse(429, "slow down")} ;; esac`,
  );
  const { json } = await suite.run(["--json"]);
  const tally = { passed: 1, failed: 2, errors: 1, passRate: 0.5 };
  expect(json).toMatchObject({
    total: tally,
    cells: [{ ...tally, stats: { passRate: 0.5 } }],
    grid: [{ passRate: 1 }, { passRate: 0 }],
  });
});

test.each([
  ["HARNESS_NEEDS_AUTH", refuse(401, "invalid x-api-key")],
  ["HARNESS_NEEDS_CREDIT", refuse(400, "Your credit balance is too low")],
])("%s stops its cell, and the others go on", async (code, agent) => {
  using suite = new Suite(
    `repeat = 3\n${cell("x")}${cell("y")}${testCase("a")}`,
    `case $PWD in */x/*) ${agent} ;; esac`,
  );
  const { exitCode, json } = await suite.run(["--json"]);
  expect(suite.launches).toEqual(["a/x/1", "a/y/1", "a/y/2", "a/y/3"]);
  expect([exitCode, json.error.code, json.error.details.cell]).toEqual([1, code, "x"]);
  expect(json.error.exitCode).toBe(exitCode);
  expect(json.cells.map(({ stats }) => stats.rank)).toEqual([null, 1]);
});

test.each([
  ["error", "HOST_FAILED", "", "echo 'sh: Cannot fork' >&2; exit 2"],
  ["error", "SETUP_FAILED", 'setup = ["false"]', ""],
  ["error", "SETUP_FAILED", 'setup = ["sleep", "60"]\nsetup_timeout = "100ms"', ""],
  ["error", "CHECK_UNUSABLE", 'check = ["./no-interpreter"]', ""],
  ["error", "CHECK_UNUSABLE", 'check = ["./no-env-interpreter"]', ""],
  ["error", "CHECK_UNUSABLE", 'check = ["./score"]', "rm $HOME/../work/score"],
  [
    "error",
    "HOST_FAILED",
    'check = ["sh", "./score"]\ncheck_files = ["score"]',
    "rm $HOME/../work/score",
  ],
  ["failed", "WORKSPACE_DELETED", "", "rm -r $PWD; exit 1"],
  ["failed", "WORKSPACE_DELETED", 'check = ["true"]', "rm -r $PWD"],
])("%s: %s, with %s %s", async (status, failureCode, keys, agent) => {
  using suite = new Suite(CELL + testCase("a", keys), agent);
  suite.write("no-interpreter", "#!/absent\n", 0o755);
  suite.write("no-env-interpreter", "#!/usr/bin/env absent\n", 0o755);
  suite.write("score", "#!/bin/sh\n", 0o755);
  expect((await suite.run()).exitCode).toBe(1);
  expect(suite.outcomes()).toMatchObject([
    { status, failureCode, passed: false, score: status === "error" ? null : 0 },
  ]);
  expect(suite.leftovers()).toEqual(NOTHING_LEFT);
});

test("a cell that was stopped early is not ranked above a whole one", async () => {
  const cases = [1, 2, 3, 4].map((name) => testCase(`c${name}`)).join("");
  const agent = `case $PWD in */c2/x/*) ${refuse(401, "invalid x-api-key")} ;; */c4/y/*) exit 1 ;; esac`;
  using suite = new Suite(cell("x") + cell("y") + cases, agent);
  const { exitCode, stdout } = await suite.run(["--min-pass-rate", "0.7"]);
  expect(stdout).toMatch(/\n1 +y +75\.0%.*\n- +x +100\.0%/);
  expect([exitCode, stdout.includes("so far, but it forgives no error")]).toEqual([1, true]);
});

test("--retries gives an agent no second chance", async () => {
  using suite = new Suite(undefined, `end '"is_error":false,"result":"","stop_reason":"tool_use"'`);
  await suite.run(["--retries", "1"]);
  expect(suite.outcomes()).toMatchObject([
    { status: "failed", retries: 0, result: { error: { retryable: true } } },
  ]);
});

mountTest("a check that fails on a full disk is an error", async () => {
  using suite = new Suite(CELL + testCase("a", 'check = ["sh", "-c", "cat /dev/zero > built"]'));
  await suite.run([], { prefix: inMountNamespace(`mount -t tmpfs -o size=2m tmpfs ${suite.tmp}`) });
  expect(suite.outcomes()).toMatchObject([{ status: "error", failureCode: "HOST_FAILED" }]);
});
