// What is done again, and what is not: --rescore, --rerun, --until-pass and long waits.
import { describe, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { realClaude } from "../harness/claude/real.ts";
import { until } from "../support/scratch.ts";
import { startScriptedModel } from "../support/scripted-model.ts";
import { CELL, cell, refuse, Suite, testCase } from "./suite.ts";

const CHECK = 'check = ["test", "-f", "good"]';
const TWO = `${CELL}${testCase("a", CHECK)}${testCase("b", CHECK)}`;
const countRows = (suite) => suite.read("out/results.csv").trim().split("\n").length - 1;
const listStatuses = (suite) =>
  suite
    .outcomes()
    .map((one) => `${one.case}${one.attempt} ${one.status}`)
    .sort();

test("the files cover every outcome, and a case may leave the file and come back", async () => {
  using suite = new Suite(`repeat = 2\n${TWO}`, "touch good");
  await suite.run();
  const { json } = await suite.run(["--only", "b", "--repeat", "1", "--fresh", "--json"]);
  expect([json.total.passed, countRows(suite)]).toEqual([1, 4]);
  expect(suite.read("out/junit.xml")).toContain('tests="4"');
  suite.write("m.toml", `repeat = 2\n${CELL}${testCase("b", CHECK)}`);
  expect((await suite.run()).stderr).toContain("The reports leave out 2 outcomes");
  suite.write("m.toml", `repeat = 2\n${TWO}`);
  expect((await suite.run(["--json"])).json.reused).toBe(4);
  expect([suite.launches.length, countRows(suite)]).toEqual([5, 4]);
});

test("--rescore runs only the check, unless the kept workspace lacks a file", async () => {
  using suite = new Suite(
    CELL + testCase("a", 'check = ["sh", "-c", "exit $CODE"]\ncheck_env = ["CODE"]'),
    "touch made",
  );
  await suite.run([], { env: { CODE: "1" } });
  expect((await suite.run(["--rescore", "--dry-run"])).stdout).toContain(
    "To score again, because --rescore was given",
  );
  expect((await suite.run(["--rescore"], { env: { CODE: "0" } })).exitCode).toBe(0);
  expect([suite.launches.length, listStatuses(suite)]).toEqual([1, ["a1 passed"]]);
  rmSync(join(suite.workspace, "out/attempts/a/one/1/workspace/made"));
  expect((await suite.run(["--rescore", "--dry-run"])).stdout).toContain("kept only in part");
});

test("--rerun failed keeps a failure and its files until it has a successor", async () => {
  const agent = `case $PWD in */a/*) touch good ;; *) . $HOME/b ;; esac`;
  using suite = new Suite(TWO, agent);
  const setAgent = (line) => suite.write(join(suite.home, "b"), line);
  setAgent("touch first");
  await suite.run();
  const plan = await suite.run(["--rerun", "failed", "--dry-run"]);
  expect(plan.stdout).toContain("To run again, because --rerun failed was given:\n  b on one #1\n");

  setAgent("touch $HOME/hung; sleep 60");
  const { child, finished } = suite.start(Suite.command("--rerun", "failed"));
  await until(() => suite.exists(join(suite.home, "hung")));
  child.kill("SIGINT");
  await finished;
  expect(listStatuses(suite)).toEqual(["a1 passed", "b1 failed"]);
  expect(suite.exists("out/attempts/b/one/1/workspace/first")).toBe(true);

  setAgent(refuse(503, "down"));
  expect((await suite.run(["--rerun", "failed"])).stderr).toContain("#1 keeps its outcome: down");
  expect(listStatuses(suite)).toEqual(["a1 passed", "b1 failed"]);
  expect(suite.exists("out/attempts/b/one/1/workspace/first")).toBe(true);

  setAgent("touch good");
  const { exitCode, stderr } = await suite.run(["--rerun", "failed"]);
  expect([exitCode, stderr]).toEqual([0, expect.stringContaining("too high")]);
  expect(listStatuses(suite)).toEqual(["a1 passed", "b1 passed"]);
  expect(suite.exists("out/attempts/b/one/1/workspace/first")).toBe(false);
  expect(JSON.parse(suite.read("out/superseded.jsonl")).status).toBe("failed");
});

test("every later report says that --rerun failed has inflated a cell, until --fresh", async () => {
  const agent = "case $PWD in */two/*) touch good ;; *) cp $HOME/good . ;; esac";
  using suite = new Suite(CELL + cell("two") + testCase("a", CHECK), agent);
  await suite.run();
  suite.write(join(suite.home, "good"), "");
  await suite.run(["--rerun", "failed"]);
  const { json } = await suite.run(["--rescore", "--json"]);
  expect(json.cells.map(({ reruns, stats }) => [reruns, stats.versusBest])).toEqual([
    [1, null],
    [undefined, null],
  ]);
  const { stdout } = await suite.report("out");
  for (const text of [stdout, suite.read("out/summary.md"), suite.read("out/report.html")])
    expect(text).toMatch(/100\.0%.{2,8}inflated.*Failures were run again in one,/s);
  expect(suite.read("out/results.csv")).toMatch(/,rerun\r\n.*,1\r\n.*,0\r\n$/);
  expect((await suite.report("out", "--baseline", "out")).exitCode).toBe(2);
  expect((await suite.run(["--fresh", "--only", "one"])).stdout).not.toContain("inflated");
});

test("an interrupt during the check keeps the agent's work, and costs only the check", async () => {
  using suite = new Suite(CELL + testCase("a", 'check = ["sh", "score.sh"]'), "touch good");
  const hung = join(suite.home, "hung");
  suite.write("score.sh", `rm good || exit; [ -f ${hung} ] || { touch ${hung}; sleep 60; }`);
  const { child, finished } = suite.start(Suite.command());
  await until(() => suite.exists(hung));
  child.kill("SIGINT");
  expect([(await finished).exitCode, listStatuses(suite)]).toEqual([24, ["a1 error"]]);
  expect([(await suite.run()).exitCode, suite.launches.length]).toEqual([0, 1]);
});

test.each([
  [["--rerun", "passed"], "--rerun must be"],
  [["--rescore", "--fresh"], "--fresh and --rescore cannot be combined."],
])("%j is refused", async (options, message) => {
  using suite = new Suite(TWO);
  expect(await suite.run(options)).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining(message),
  });
});

describe("--until-pass", () => {
  const SECOND = "case $PWD in */a/one/1/*|*/b/one/2/*) touch good ;; esac";

  test("pays for no repeat beside one that may pass, and a plain command fills in the rest", async () => {
    using suite = new Suite(`repeat = 3\n${TWO}`, SECOND);
    for (const _ of [1, 2]) {
      expect((await suite.run(["--until-pass", "--jobs", "6"])).exitCode).toBe(0);
      expect(suite.launches.sort()).toEqual(["a/one/1", "b/one/1", "b/one/2"]);
    }
    const plan = await suite.run(["--until-pass", "--dry-run"]);
    expect(plan.stdout).toContain("3 attempts: 3 reused, 0 to run.");
    expect((await suite.run(["--json"])).json).toMatchObject({
      reused: 3,
      total: { passed: 2, failed: 4 },
    });
    expect(JSON.parse(suite.read("out/prose-matrix.json")).untilPass).toBeUndefined();
  });

  test("gives no rate while fewer repeats or errors leave a pass as the last score", async () => {
    const agent = `[ -f $HOME/down ] && ${refuse(503, "down")}\n${SECOND}`;
    using suite = new Suite(`repeat = 2\n${TWO}`, agent);
    await suite.run(["--until-pass"]);
    expect((await suite.run(["--repeat", "1", "--min-pass-rate", "0"])).exitCode).toBe(2);
    await suite.run(["--repeat", "1"]);
    expect((await suite.report("out", "--json")).json.total.passRate).toBeNull();
    suite.write(join(suite.home, "down"), "");
    const { exitCode, json } = await suite.run(["--min-pass-rate", "0", "--json"]);
    expect([exitCode, json.passed, json.total.passRate]).toEqual([1, false, null]);
  });

  test("keeps a pair in one shard, also when the rest is filled in", async () => {
    using suite = new Suite(`repeat = 2\n${TWO}`, SECOND);
    const runShards = async (...options) => {
      for (const index of [1, 2])
        await suite.run(["--shard", `${index}/2`, "--out", `s${index}`, ...options]);
      return (await suite.report("s1", "s2", "--out", "all", "--json")).json.total;
    };
    expect(await runShards("--until-pass")).toMatchObject({ passed: 2, failed: 1, missing: 0 });
    expect(await runShards()).toMatchObject({ passed: 2, failed: 2, missing: 0 });
    expect(suite.launches).toEqual(["a/one/1", "b/one/1", "b/one/2", "a/one/2"]);
    await suite.run(["--shard", "1/2"]);
    expect((await suite.run(["--shard", "1/2", "--until-pass"])).exitCode).toBe(2);
  });
});

describe("a provider's retry-after, on the real Claude Code", () => {
  function limited(seconds: number) {
    const model = startScriptedModel(() => ({
      status: 429,
      headers: { "retry-after": `${seconds}` },
    }));
    const suite = new Suite(
      cell("one", `provider_url = "${model.url}"`) + testCase("a", CHECK) + testCase("b", CHECK),
    );
    rmSync(join(suite.bin, "claude"));
    suite.script("claude", `exec ${realClaude()} "$@"`);
    return { model, suite };
  }

  test("is waited for, by name", async () => {
    const rig = limited(900);
    using model = rig.model;
    using suite = rig.suite;
    const child = suite.spawn(Suite.command("--retries", "1"));
    let said = "";
    const waiting = /Waiting until (\S+) for the provider's limit to reset, then retry 1 of 1/;
    for await (const chunk of child.stderr.values({ preventCancel: true })) {
      said += Buffer.from(chunk);
      if (waiting.test(said)) break;
    }
    child.kill("SIGINT");
    expect([await child.exited, model.requests.length]).toEqual([24, 1]);
    expect(Date.parse(waiting.exec(said)[1]) - Date.now()).toBeGreaterThan(600_000);
  });

  test("stops the cell if it is days away", async () => {
    const rig = limited(3 * 86_400);
    using model = rig.model;
    using suite = rig.suite;
    const { json } = await suite.run(["--retries", "1", "--json"]);
    expect(json.error.action).toStartWith(
      `Repeat the command after ${json.error.details.resetsAt}`,
    );
    expect([model.requests.length, json.total.errors, json.total.missing]).toEqual([1, 1, 1]);
  });
});
