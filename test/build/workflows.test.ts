import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import qualify from "../../.github/workflows/qualify.yml";
import action from "../../action.yml";
import { ROOT } from "../../build/script.ts";
import actionPage from "../../docs/github-action.md" with { type: "text" };
import nightlyPage from "../../docs/guides/nightly-job.md" with { type: "text" };
import { harnesses } from "../../src/harness/list.ts";
import { testWith } from "../support/needs.ts";
import { listBlocks } from "../support/pages.ts";

function findings(argv: string[], input = "") {
  const { exitCode, stdout } = Bun.spawnSync(argv, { cwd: ROOT, stdin: Buffer.from(input) });
  return { exitCode, output: stdout.toString() };
}

const matching = (pattern) => [...new Bun.Glob(pattern).scanSync({ cwd: ROOT, dot: true })];
const CLEAN = { exitCode: 0, output: "" };
const WORKFLOWS = [...matching(".github/workflows/*.yml"), "examples/matrix/github-actions.yml"];
const [NIGHTLY] = listBlocks(nightlyPage, "yaml");

/** The first major version of each action that does not need Node 20. */
const PAST_NODE_20 = {
  checkout: 5,
  "setup-node": 5,
  "upload-artifact": 6,
  "download-artifact": 7,
  "attest-build-provenance": 3,
};

testWith("actionlint")("the workflows pass actionlint", () => {
  expect(findings(["actionlint", ...WORKFLOWS])).toEqual(CLEAN);
});

testWith("actionlint")("so do the manual's uses of the action, held to action.yml", () => {
  // actionlint reads a local action, and finds it from the workflow's name.
  const argv = ["actionlint", "-stdin-filename", WORKFLOWS[0], "-"];
  const lint = (workflow: string) => findings(argv, workflow.replace("OWNER/REPO@COMMIT", "./"));
  const step = listBlocks(actionPage, "yaml")[0].replace(/^/gm, "    ");
  expect(lint(`on: push\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n${step}`)).toEqual(
    CLEAN,
  );
  expect(lint(NIGHTLY)).toEqual(CLEAN);
  expect(lint(NIGHTLY.replace("config:", "configure:")).output).toContain('"configure"');
});

test("no workflow uses an action that needs Node 20", () => {
  const texts = [NIGHTLY, ...WORKFLOWS.map((path) => readFileSync(join(ROOT, path), "utf8"))];
  const uses = [...texts.join("\n").matchAll(/uses: actions\/(\S+)@v(\d+)/g)];
  expect(uses.length).toBeGreaterThan(0);
  expect(uses.filter(([, name, major]) => !(Number(major) >= PAST_NODE_20[name]))).toEqual([]);
});

test("the scheduled workflow qualifies every harness that is on npm", () => {
  const onNpm = harnesses.flatMap(({ id, family, installCommand }) => {
    const name = /^npm install -g (.+)@/.exec(installCommand)?.[1];
    return id === family && name ? { harness: id, package: name } : [];
  });
  expect(new Set(qualify.jobs.qualify.strategy.matrix.include)).toEqual(new Set(onNpm));
});

testWith("shellcheck")("the shell scripts pass ShellCheck", () => {
  const scripts = ["build/npm/prose", ...matching("{action,build}/**/*.sh")];
  expect(findings(["shellcheck", ...scripts])).toEqual(CLEAN);
  for (const { shell, run } of action.runs.steps)
    expect(findings(["shellcheck", "--shell", shell, "-"], run)).toEqual(CLEAN);
});
