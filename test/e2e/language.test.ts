// The main job on the newest Claude Code and Codex. The folder of a harness has its other versions.
import { expect } from "bun:test";
import demoFile from "../../examples/demo.ts" with { type: "file" };
import { realClaude } from "../harness/claude/real.ts";
import { realCodex } from "../harness/codex/real.ts";
import { testWith } from "../support/needs.ts";
import { finish, Scratch } from "../support/scratch.ts";
import { describeLanguage } from "./language.ts";

describeLanguage("claude-sdk", "2.1.358", () => ({ claude: realClaude() }));
describeLanguage("codex-sdk", "0.177.3", () => ({ codex: realCodex() }));
describeLanguage("agents-sdk", "0.1.0");

testWith("openssl")("the demo shows the slogan that a subagent wrote", async () => {
  using box = new Scratch();
  const demo = Bun.spawn([process.execPath, demoFile], {
    env: box.env,
    stderr: "pipe",
  });
  const { exitCode, stdout } = await finish(demo);
  expect([exitCode, stdout]).toEqual([
    0,
    expect.stringMatching(/slogan\.md\nSteep, sip, repeat\.\n/),
  ]);
});
