// The main job on the newest Claude Code and Codex. The folder of a harness has its other versions.
import { expect } from "bun:test";
import demoFile from "../../examples/demo.ts" with { type: "file" };
import { realClaude } from "../harness/claude/real.ts";
import { realCodex } from "../harness/codex/real.ts";
import { NO_NAMESPACES, sandboxTest } from "../support/needs.ts";
import { finish, Scratch } from "../support/scratch.ts";
import { describeLanguage } from "./language.ts";

describeLanguage("claude-sdk", "2.1.358", () => ({ claude: realClaude() }));
describeLanguage("codex-sdk", "0.177.4", () => ({ codex: realCodex() }));
describeLanguage("agents-sdk", "0.1.0");

async function runDemo(...prefix: string[]) {
  using box = new Scratch();
  const demo = Bun.spawn([...prefix, process.execPath, demoFile], { env: box.env, stderr: "pipe" });
  const { exitCode, stdout } = await finish(demo);
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(/slogan\.md\nSteep, sip, repeat\.\n/),
  ]);
  return stdout;
}

sandboxTest("the demo shows the slogan that a subagent wrote", async () => {
  expect(await runDemo()).toContain("\n$ prose run slogan.prose.md");
});

sandboxTest("where no sandbox starts, it says so and uses Claude's own mode", async () => {
  expect(await runDemo(...NO_NAMESPACES)).toMatch(/cannot make a sandbox.*--permission-mode/s);
});
