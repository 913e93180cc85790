// Runs the examples, with their paths moved into a scratch machine.
import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import manual from "../../docs/matrix.md" with { type: "text" };
import actions from "../../examples/matrix/github-actions.yml";
import job from "../../examples/matrix/kubernetes-job.yaml";
import { PROSE } from "../support/binaries/prose.ts";
import { listBlocks } from "../support/pages.ts";
import { CELL, Suite, testCase } from "./suite.ts";

function suiteOfFive() {
  const suite = new Suite(`repeat = 5\n${CELL}${testCase("a")}`);
  symlinkSync(PROSE, join(suite.bin, "prose"));
  return suite;
}

async function shell(suite: Suite, script: string, env = {}) {
  const local = script.replace(/\S*matrix\.toml/, "m.toml").replace('"/results/', '"');
  const { exitCode, stdout } = await suite.prose(["-c", local], { binary: "/bin/sh", env });
  expect(exitCode).toBe(0);
  return stdout;
}

test("the GitHub Actions shards add up to one report", async () => {
  using suite = suiteOfFive();
  const { shard, report } = actions.jobs;
  const script = ({ steps }) => steps.find(({ run }) => run?.startsWith("prose cli")).run;
  const indexes = shard.strategy.matrix.shard;
  for (const index of indexes) {
    await shell(suite, script(shard), { SHARD: `${index}/${indexes.length}`, RUNNER_TEMP: index });
    for (const uploaded of shard.steps.at(-1).with.path.match(/(?<=results\/).*/g)) {
      suite.write(`shards/${index}/${uploaded}`, suite.read(`${index}/results/${uploaded}`));
    }
  }
  expect(await shell(suite, script(report))).toContain("5 of 5 attempts passed");
  expect(suite.exists("report/summary.md")).toBe(true);
});

test("the Kubernetes indexes add up to one report", async () => {
  using suite = suiteOfFive();
  const [script] = job.spec.template.spec.containers[0].args;
  for (let index = 0; index < job.spec.completions; index++) {
    await shell(suite, script, { JOB_COMPLETION_INDEX: String(index) });
  }
  expect(await shell(suite, "prose cli matrix report shard-*")).toContain("5 of 5 attempts passed");
});

test("the manual's smoke suite is ready, as nine cases on four cells", async () => {
  const [toml] = listBlocks(manual, "toml");
  using suite = new Suite(toml);
  suite.script("codex", 'echo "codex-cli 0.177.3"');
  suite.write("skills/open-prose/SKILL.md", "# Skill");
  for (const name of [
    "01-a",
    "02-a",
    "03-a",
    "04-a",
    "05-a",
    "06-a",
    "07-a",
    "08-kind-test",
    "09-a",
    "pattern",
  ])
    suite.write(`tests/open-prose/smoke/${name}.prose.md`, "");
  const { json } = await suite.run(["--dry-run", "--json"], { env: { OPENAI_API_KEY: "dummy" } });
  expect(json).toMatchObject({ attempts: 36, readiness: "ready", warnings: [] });
});
