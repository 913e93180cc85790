import { expect } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { isHost, PLATFORMS } from "../../build/release/platforms.ts";
import { runHost } from "../api/host.ts";
import { NOTHING_LEFT, type RunOptions, type Scratch, until } from "../support/scratch.ts";
import { inOrder, startScriptedModel } from "../support/scripted-model.ts";
import { runScript } from "./scripts.ts";

export const HOST = PLATFORMS.find(isHost).id;

export const archiveName = (version, platform = HOST) =>
  `openprose-prose-cli-bun-${version}-${platform}.tar.gz`;

/** Runs a program that must succeed, in the scratch machine's workspace. */
export async function succeed(box: Scratch, [program, ...args]: string[], env = {}) {
  const finished = await box.prose(args, { binary: Bun.which(program) ?? program, env });
  if (finished.exitCode !== 0) throw new Error(`${program} failed: ${finished.stderr}`);
  return finished.stdout;
}

/** Writes NAME.key and NAME.pub. */
export function makeKey(box: Scratch, name = "release") {
  return succeed(box, ["minisign", "-G", "-W", "-s", `${name}.key`, "-p", `${name}.pub`]);
}

export function release(box: Scratch, args: string[], env = {}, root?: string) {
  // With a scratch HOME, git would refuse to name the commit of a checkout that another user owns.
  const base = { PATH: process.env.PATH, OPENPROSE_BUILD_COMMIT: "test" };
  // These tests try bytecode, which the other platforms get. The rest of the suite runs machine code.
  return runScript(box, "release", args, { ...base, OPENPROSE_BUILD_NATIVE: "0", ...env }, root);
}

export function verify(box: Scratch, ...args: string[]) {
  return runScript(box, "verify-release", args, { PATH: process.env.PATH });
}

/** Packages all platforms in a moment: each executable is a script that prints its platform. */
export function smallRelease(box: Scratch, args: string[], version = "1.0.0", ending = "") {
  const platforms = PLATFORMS.map(({ id }) => id);
  for (const platform of platforms) {
    for (const name of ["prose", "prose-agents-sdk"]) {
      box.write(`small/${platform}/${name}`, `#!/bin/sh\necho ${version} ${platform}\n${ending}`);
    }
  }
  const image = { version: "echo-v0", sha256: "0", fixed: false };
  const record = { version, commit: "c", bunVersion: "1", image, platforms };
  box.write("small/build.json", JSON.stringify({ schema: "openprose.release-build/1", ...record }));
  return release(box, ["--binaries", "small", "--outdir", "release", ...args]);
}

/** The main job, a failure and a signal, through an installed `prose` and its own agents-sdk. */
export async function expectWorkingProse(box: Scratch, options: RunOptions) {
  const start = (model) => {
    const args = ["--harness", "agents-sdk", "--model", "m", "--kernel", box.kernel];
    const env = { ...options.env, OPENAI_API_KEY: "dummy-key", PROSE_PROVIDER_URL: model.url };
    box.write("x.md", "");
    return box.start([...args, "--output", "json", "run", "x.md"], { ...options, env });
  };
  using writer = startScriptedModel(inOrder({ shell: "echo hi > hello.txt" }, { text: "Done." }));
  const { json, exitCode } = await start(writer).finished;
  expect(json).toMatchObject({ output: { text: "Done." }, runnerExitCode: 0 });
  expect(json.cleanup.verified).toBe(process.platform === "linux");
  expect([exitCode, readFileSync(join(box.workspace, "hello.txt"), "utf8")]).toEqual([0, "hi\n"]);

  const refused = await box.prose(["--no such option"], options);
  expect(refused).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining("--no such option"),
  });

  let asked = false;
  using staller = startScriptedModel(() => {
    asked = true;
    return { text: "Working", stall: true };
  });
  const { child, finished } = start(staller);
  await until(() => asked);
  child.kill("SIGTERM");
  expect((await finished).exitCode).toBe(24);
  expect(box.leftovers()).toEqual(NOTHING_LEFT);
}

/** The main job through the library that this machine's programs import, and its own executable. */
export async function expectWorkingLibrary(box: Scratch, runtime = "node") {
  using model = startScriptedModel(inOrder({ text: "Done." }));
  box.write("task.md", "");
  const options = { harness: "agents-sdk", model: "m", kernel: box.kernel, providerUrl: model.url };
  const body = `return run(TASK, ${JSON.stringify({ ...options, access: "full" })});`;
  const result = await runHost(box, runtime, body, { env: { OPENAI_API_KEY: "dummy-key" } });
  expect(result.output.text).toBe("Done.");
  return result;
}
