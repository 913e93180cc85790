// A results directory of the first release. e2e/stored-by-0.1.0.slow.test.ts has one of the second.
import { expect, test } from "bun:test";
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { digestBriefly } from "../../src/matrix/plan/fingerprint.ts";
import { inMountNamespace, mountTest } from "../support/needs.ts";
import { until } from "../support/scratch.ts";
import { Suite } from "./suite.ts";

/** The cases whose agent has to run again. */
const ERRORS = ["limited", "outage", "rejected", "broke", "full"];

function openReleased() {
  const suite = new Suite();
  rmSync(join(suite.workspace, "w"), { recursive: true });
  cpSync(join(import.meta.dir, "../fixtures/released/matrix-suite"), suite.workspace, {
    recursive: true,
  });
  suite.write(join(suite.home, "mended"), "");
  return suite;
}

const launches = (suite) => suite.read(join(suite.home, "launches")).trim().split("\n");
const changeCheck = (suite) => suite.write("score.sh", "#!/bin/sh\ngrep -qx 41 answer\n");
const statuses = (suite) =>
  Object.fromEntries(suite.outcomes().map((one) => [one.case, one.status]));

test("an old directory tells its errors from its failures, and runs only those again", async () => {
  using suite = openReleased();
  const { json: before } = await suite.report("out", "--json");
  expect(before.total).toMatchObject({ passed: 1, failed: 2, errors: 6 });
  // That release noted no variables, so its outcomes count under any.
  suite.env.MAX_THINKING_TOKENS = "1024";
  const { json } = await suite.run(["--json"]);
  expect([json.reused, json.rescored]).toEqual([3, 1]);
  expect(launches(suite)).toEqual(ERRORS);
  expect(statuses(suite)).toMatchObject({
    right: "passed",
    wrong: "failed",
    crashed: "failed",
    broke: "passed",
  });
});

test("it is scored again for nothing, even over two commands", async () => {
  using suite = openReleased();
  changeCheck(suite);
  // This shard holds the first attempt alone, but brings the whole manifest up to date.
  await suite.run(["--shard", "1/9"]);
  await suite.run();
  expect(launches(suite)).toEqual(ERRORS);
  expect(statuses(suite)).toMatchObject({ right: "failed", wrong: "passed", crashed: "failed" });
  expect(suite.outcomes()).toHaveLength(9);
});

test("it keeps a results.csv that the user made", async () => {
  using suite = openReleased();
  suite.write("out/results.csv", "mine");
  for (const _ of [1, 2]) await suite.report("out");
  expect([suite.read("out/results.csv.1"), suite.exists("out/results.csv.2")]).toEqual([
    "mine",
    false,
  ]);
});

test("a migration that is killed halfway loses nothing", async () => {
  using suite = openReleased();
  changeCheck(suite);
  const stored = () =>
    ["outcomes.jsonl", "prose-matrix.json"].map((one) => suite.read(`out/${one}`));
  const before = stored();
  // The rewrite waits at this pipe with its fourth line, which is the first error.
  const pipe = join(suite.workspace, "out/superseded.jsonl");
  Bun.spawnSync(["mkfifo", pipe]);
  const { child, finished } = suite.start(Suite.command());
  const draft = "out/.outcomes.jsonl.tmp";
  await until(() => suite.exists(draft) && suite.read(draft).includes('"crashed"'));
  child.kill("SIGKILL");
  await finished;
  rmSync(pipe);
  expect(stored()).toEqual(before);

  expect((await suite.run(["--json"])).json.rescored).toBe(4);
  expect(launches(suite)).toEqual(ERRORS);
  expect(statuses(suite)).toMatchObject({ right: "failed", wrong: "passed", crashed: "failed" });
});

test("nor does one that stops between the outcomes and the manifest", async () => {
  using suite = openReleased();
  changeCheck(suite);
  const manifest = suite.read("out/prose-matrix.json");
  // This shard has no attempt, so that it only migrates.
  await suite.run(["--shard", "10/10"]);
  suite.write("out/prose-matrix.json", manifest);
  expect((await suite.report("out", "--json")).json.total).toMatchObject({ passed: 1, errors: 6 });
  expect((await suite.run(["--json"])).json.rescored).toBe(4);
  expect(launches(suite)).toEqual(ERRORS);
});

test("its outcomes still count after the second release has replaced its manifest", async () => {
  using suite = openReleased();
  const manifest = JSON.parse(suite.read("out/prose-matrix.json"));
  manifest.pairs = manifest.pairs.map((pair) => ({
    ...pair,
    digests: { ...pair.digests, library: "some" },
    route: digestBriefly('["anthropic-api-key",null]'),
    fingerprint: "another",
    fingerprintWithoutLibrary: pair.fingerprint,
  }));
  suite.write("out/prose-matrix.json", JSON.stringify(manifest));
  const { json } = await suite.report("out", "--json");
  expect(json.total).toMatchObject({ passed: 1, errors: 6, missing: 0 });
});

mountTest("commands that only read it need not write it", async () => {
  using suite = openReleased();
  const out = join(suite.workspace, "out");
  const how = { prefix: inMountNamespace(`mount --bind -o ro ${out} ${out}`) };
  const report = ["cli", "matrix", "report", "out", "--out", "peek", "--baseline", "out", "--json"];
  expect((await suite.prose(report, how)).json).toMatchObject({
    total: { passed: 1, errors: 6, missing: 0 },
    baseline: { compared: 3 },
  });
  expect((await suite.run(["--dry-run", "--json"], how)).json).toMatchObject({
    reused: 3,
    rescored: 1,
  });
});
