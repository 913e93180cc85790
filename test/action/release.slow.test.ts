// The action with a signed release, and on the harnesses that the quick tests lack.
import { afterAll, beforeAll, expect } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { devDependencies } from "../../package.json";
import { HOST, makeKey, release, smallRelease } from "../build/releases.ts";
import { dependencies as geminiPin } from "../harness/gemini/pins/0.72.0/package.json";
import { realGemini } from "../harness/gemini/real.ts";
import { dependencies as ompPin } from "../harness/omp/pins/19.9.4/package.json";
import { realOmp } from "../harness/omp/real.ts";
import { version as openCodeVersion } from "../harness/opencode/pins/1.19.5/package.json";
import { realOpenCode } from "../harness/opencode/real.ts";
import { PROSE } from "../support/binaries/prose.ts";
import { sandboxTest, testWith } from "../support/needs.ts";
import { Scratch } from "../support/scratch.ts";
import { expectMainJob, MAIN_JOB } from "./main-job.ts";
import { Runner } from "./runner.ts";
import { toSpec } from "./stand-ins.ts";

const PACKAGES = {
  [toSpec(geminiPin)]: { gemini: realGemini() },
  [`${toSpec(ompPin)} bun@${devDependencies.bun}`]: { omp: realOmp(), bun: process.execPath },
  [`opencode-ai@${openCodeVersion}`]: { opencode: realOpenCode() },
};

const publisher = new Scratch();
const signedTest = Bun.which("minisign") ? sandboxTest : testWith("minisign");
const readKey = (name: string) => publisher.read(`${name}.pub`).split("\n")[1];
const fromRelease = (key = "release") => ({
  release: join(publisher.workspace, "signed"),
  "public-key": readKey(key),
});

beforeAll(async () => {
  if (!Bun.which("minisign")) return;
  await Promise.all([makeKey(publisher), makeKey(publisher, "other"), smallRelease(publisher, [])]);
  // Packing the real executables would take several seconds.
  publisher.write(`small/${HOST}/prose`, `#!/bin/sh\nexec '${PROSE}' "$@"\n`);
  await release(publisher, "--binaries small --outdir signed --sign-key release.key".split(" "));
});
afterAll(() => publisher[Symbol.dispose]());

for (const [harness, model, profile] of [
  ["omp", "anthropic/claude-sonnet-4-5", "anthropic"],
  ["opencode", "openai/gpt-5", "openai"],
  ["gemini", "scripted-1", "gemini-api-key"],
]) {
  signedTest(`one step runs ${harness}`, async () => {
    using runner = new Runner(MAIN_JOB, PACKAGES);
    rmSync(join(runner.bin, "bun"));
    await expectMainJob(runner, { ...fromRelease(), harness, model }, profile);
    expect(runner.calls).not.toContainEqual(expect.stringMatching(/^npm ci/));
  });
}

signedTest("a key goes to no provider that the model does not name", async () => {
  using runner = new Runner(MAIN_JOB, PACKAGES);
  const inputs = { program: "task.md", harness: "opencode", model: "other/m", "api-key": "k" };
  const { exitCode, summary } = await runner.use({ ...fromRelease(), ...inputs });
  expect([exitCode, runner.model.requests]).toEqual([2, []]);
  expect(summary).toContain("add --auth-profile");
});

signedTest("a release that another key signed is not installed", async () => {
  using runner = new Runner(MAIN_JOB, PACKAGES);
  const job = await runner.use({ ...fromRelease("other"), program: "task.md", harness: "gemini" });
  expect(job).toMatchObject({ exitCode: 10, summary: expect.stringContaining("is not signed by") });
  expect([...new Bun.Glob("**/prose").scanSync(runner.temp)]).toEqual([]);
});
