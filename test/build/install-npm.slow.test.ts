// The packed npm package and its launcher, with the checkout's libraries standing in for npm's
// downloads. `bun run release:check` does the real installs, which need the registry.

import { afterAll, beforeAll, expect, test } from "bun:test";
import {
  appendFileSync,
  cpSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
} from "node:fs";
import { join } from "node:path";
import { takesMachineCode } from "../../build/npm/host.mjs";
import { ROOT } from "../../build/script.ts";
import { version } from "../../package.json";
import { linkPackage } from "../api/host.ts";
import { Scratch } from "../support/scratch.ts";
import { expectWorkingLibrary, expectWorkingProse, succeed } from "./releases.ts";

const BUILD_LIMIT_MS = 240_000;

const box = new Scratch();
const installed = join(box.root, "node prefix");
const binary = join(box.bin, "prose");

beforeAll(async () => {
  const tarball = await succeed(box, ["npm", "pack", "--silent", "--offline", ROOT]);
  mkdirSync(installed);
  await succeed(box, ["tar", "-xzf", tarball.trim(), "-C", installed, "--strip-components=1"]);
  symlinkSync(join(ROOT, "node_modules"), join(installed, "node_modules"));
  symlinkSync(join(installed, "build/npm/prose"), binary);
  rmSync(join(box.bin, "bun"));
  linkPackage(box, installed);
});
afterAll(() => box[Symbol.dispose]());

test(
  "two first runs at once both work, and nothing of the caller steers the build",
  async () => {
    box.write("bunfig.toml", 'preload = ["./missing.ts"]\n');
    const env = { OPENPROSE_BUILD_VERSION: "9.9.9" };
    const runs = await Promise.all([1, 2].map(() => box.prose(["--version"], { binary, env })));
    const expected = { exitCode: 0, stdout: `prose ${version} (bun)\n`, stderr: "" };
    expect(runs).toMatchObject([expected, expected]);
    expect(readdirSync(join(installed, "dist"))).toEqual(["npm"]);
  },
  BUILD_LIMIT_MS,
);

test("it is machine code where that is tested", () => {
  const executable = readFileSync(join(installed, "dist/npm/prose"));
  // Each module of bytecode has this header, and Bun's own bytes hold it twice.
  const modules = executable.toString("latin1").split("@bun @bytecode").length;
  expect(modules < 10).toBe(takesMachineCode());
});

test("the main job, exit codes and signals pass through the launcher", async () => {
  await expectWorkingProse(box, { binary });
});

test("the library runs, and its types pass a strict tsc that knows neither Node nor Bun", async () => {
  await expectWorkingLibrary(box);
  cpSync(join(ROOT, "test/api/consumer.mts"), join(box.workspace, "consumer.mts"));
  const options = "--noEmit --strict --exactOptionalPropertyTypes --module nodenext consumer.mts";
  const tsc = join(ROOT, "node_modules/.bin/tsc");
  expect(await box.prose(options.split(" "), { binary: tsc })).toMatchObject({
    exitCode: 0,
    stdout: "",
  });
});

test(
  "a linked checkout compiles into the user's cache, for the library as for the command",
  async () => {
    rmSync(join(installed, "dist"), { recursive: true, force: true });
    mkdirSync(join(installed, ".git"));
    // A type error stops the compiler of machine code, and bytecode takes its place.
    appendFileSync(join(installed, "src/main.ts"), 'export const wrong: number = "";\n');
    const env = { XDG_CACHE_HOME: join(box.root, "cache") };
    Object.assign(box.env, env);
    await expectWorkingLibrary(box);
    expect((await box.prose(["--version"], { binary, env })).exitCode).toBe(0);
    expect(readdirSync(join(env.XDG_CACHE_HOME, "openprose/npm"))).toHaveLength(1);
    expect(readdirSync(installed)).not.toContain("dist");
  },
  BUILD_LIMIT_MS,
);
