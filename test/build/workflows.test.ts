import { expect } from "bun:test";
import { ROOT } from "../../build/script.ts";
import { testWith } from "../support/needs.ts";

function findings(...argv: string[]) {
  const { exitCode, stdout } = Bun.spawnSync(argv, { cwd: ROOT });
  return { exitCode, output: stdout.toString() };
}

const matching = (pattern) => [...new Bun.Glob(pattern).scanSync({ cwd: ROOT, dot: true })];
const CLEAN = { exitCode: 0, output: "" };

testWith("actionlint")("the workflows pass actionlint", () => {
  expect(findings("actionlint", ...matching(".github/workflows/*.yml"))).toEqual(CLEAN);
});

testWith("shellcheck")("the shell scripts pass ShellCheck", () => {
  expect(findings("shellcheck", "build/npm/prose", ...matching("build/**/*.sh"))).toEqual(CLEAN);
});
