// `bun run release:check`: what needs the npm registry, and so is no part of `npm test`.

import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PLATFORMS } from "../../build/release/platforms.ts";
import { ROOT } from "../../build/script.ts";
import { version } from "../../package.json";
import { testIf } from "../support/needs.ts";
import { Scratch } from "../support/scratch.ts";
import {
  archiveName,
  expectWorkingLibrary,
  expectWorkingProse,
  makeKey,
  succeed,
  verify,
} from "./releases.ts";

const ARM64_LIBRARIES = "/usr/aarch64-linux-gnu";

/** The first bytes of an executable, and then its processor's number in that format. */
const HEADERS = {
  "darwin-arm64": /^cffaedfe0c000001/,
  "darwin-x64": /^cffaedfe07000001/,
  "linux-arm64": /^7f454c46.{28}b700/,
  "linux-x64": /^7f454c46.{28}3e00/,
};

const GIT_URL = `git+${Bun.pathToFileURL(ROOT)}`;

describe("on a machine without Bun, prose works after", () => {
  /** npm needs the user's own settings to reach the registry. prose never gets them. */
  function npm(box, ...args) {
    rmSync(join(box.bin, "bun"), { force: true });
    expect(Bun.which("bun", { PATH: box.env.PATH })).toBeNull();
    return succeed(box, ["npm", ...args], { ...process.env, PATH: box.env.PATH });
  }

  test.each([
    ["npm install -g of the packed checkout", ROOT, []],
    ["the same with install scripts off", ROOT, ["--ignore-scripts"]],
    ["npm install -g of a packed git URL", GIT_URL, []],
  ])("%s", async (_, source, options) => {
    using box = new Scratch();
    const tarball = (await npm(box, "pack", "--silent", source)).trim();
    await npm(box, "install", "-g", "--prefix", box.root, ...options, tarball);
    await expectWorkingProse(box, { binary: join(box.bin, "prose") });
  });

  test("npm install of a git URL", async () => {
    using box = new Scratch();
    box.write("../package.json", "{}");
    await npm(box, "install", "--prefix", box.root, GIT_URL);
    await expectWorkingLibrary(box);
    await expectWorkingProse(box, { binary: join(box.root, "node_modules/.bin/prose") });
  });
});

describe("a signed release of every platform", () => {
  const box = new Scratch();
  const unpack = async (platform) => {
    const archive = archiveName(version, platform);
    await succeed(box, ["tar", "-xzf", `release/${archive}`]);
    return join(box.workspace, archive.replace(".tar.gz", ""));
  };

  beforeAll(async () => {
    await makeKey(box);
    const options = ["--sign-key", "release.key", "--outdir", "release"];
    await succeed(box, [process.execPath, join(ROOT, "build/release.ts"), ...options], process.env);
  });
  afterAll(() => box[Symbol.dispose]());

  test("verifies", async () => {
    const { stdout } = await verify(box, "release", "--public-key", "release.pub");
    expect(stdout).toStartWith("All 9 files match");
  });

  test("names the commit that is checked out", async () => {
    const head = await succeed(box, ["git", "-C", ROOT, "rev-parse", "HEAD"], process.env);
    expect(JSON.parse(box.read("release/release-manifest.json")).commit).toStartWith(head.trim());
  });

  test.each(PLATFORMS.map(({ id }) => id))("has executables for %s", async (platform) => {
    const directory = await unpack(platform);
    for (const name of ["prose", "prose-agents-sdk"]) {
      const bytes = readFileSync(join(directory, name));
      expect(bytes.toString("hex", 0, 20)).toMatch(HEADERS[platform.replace(/-(gnu|musl)$/, "")]);
      expect(bytes.subarray(0, 4096).includes("/ld-musl-")).toBe(platform.endsWith("musl"));
    }
    rmSync(directory, { recursive: true });
  });

  const emulated = Bun.which("qemu-aarch64") && existsSync(ARM64_LIBRARIES);
  testIf(emulated, "needs qemu-user and libc6-arm64-cross")("starts on arm64 Linux", async () => {
    const directory = await unpack("linux-arm64-gnu");
    const prefix = ["qemu-aarch64", "-L", ARM64_LIBRARIES];
    const run = (name, ...args) => box.prose(args, { prefix, binary: join(directory, name) });
    expect((await run("prose", "--version")).stdout).toBe(`prose ${version} (bun)\n`);
    expect((await run("prose", "cli", "config", "explain", "--json")).exitCode).toBe(0);
    expect((await run("prose-agents-sdk", "--version")).stdout).toStartWith("prose-agents-sdk ");
  });
});
