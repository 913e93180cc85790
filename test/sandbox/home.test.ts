// What an agent leaves in the sandbox's HOME goes with the run.
import { expect } from "bun:test";
import { agentsSdk } from "../../src/harness/agents-sdk/index.ts";
import { Subject } from "../harness/subject.ts";
import { sandboxTest as test } from "../support/needs.ts";
import { Scratch } from "../support/scratch.ts";
import { inOrder } from "../support/scripted-model.ts";

function rehearse(...paths: string[]) {
  const writes = paths.map((path) => `mkdir -p $(dirname ${path}) && echo x > ${path}`);
  const script = inOrder({ shell: writes.join(" && ") }, { text: "Done." });
  return new Subject(agentsSdk, new Scratch(), script, { access: "workspace" });
}

test("a file left in HOME is a denial, unless a gate shows the job done", async () => {
  using subject = rehearse("~/report.md", "made");
  const gated = await subject.run("--expect=made");
  const message = `${subject.box.home}/report.md was written in the sandbox's own HOME, and is lost.`;
  expect([gated.exitCode, gated.result.denials]).toEqual([0, [{ tool: "sandbox", message }]]);
  const { exitCode, error } = await subject.run();
  expect([exitCode, error.action]).toEqual([26, expect.stringContaining("--allow-write DIR")]);
});

test("so is the skill's state, which the next step then keeps", async () => {
  using subject = rehearse("~/.agents/prose/runs/1/log.md");
  const root = `${subject.box.home}/.agents/prose`;
  const { exitCode, error } = await subject.run();
  const step = `--allow-write ${root}, after \`mkdir -p ${root}\``;
  expect([exitCode, error.action]).toEqual([26, expect.stringContaining(step)]);
  subject.box.write(`${root}/note`, "");
  expect((await subject.run("--allow-write", root)).exitCode).toBe(0);
  expect(subject.box.read(`${root}/runs/1/log.md`)).toBe("x\n");
});

test("what tools keep there is none, nor is /tmp, a shown file or a verification's", async () => {
  using subject = rehearse(
    ...["~/.npm/a", "~/.bashrc", "~/.agents/skills/a", "~/go/pkg/a", "~/nltk_data/a", "/tmp/a"],
    ...["~/env/pyvenv.cfg", "~/env/bin/a", "~/R/x86_64-pc-linux-gnu-library/a"],
  );
  const shown = subject.box.write("../home/notes/shown", "x");
  const { exitCode, result } = await subject.run(`--allow-read=${shown}`, "--verify=touch ~/own");
  expect([exitCode, result.tools, result.denials]).toEqual([0, { calls: 1, failed: 0 }, []]);
});

test("a HOME that is /tmp stays scratch", async () => {
  using subject = rehearse("/tmp/a");
  subject.options.env = { HOME: "/tmp" };
  expect((await subject.run("--no-record")).exitCode).toBe(0);
});
