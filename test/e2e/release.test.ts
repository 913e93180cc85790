import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { findForbiddenContent } from "../../build/release/gate.ts";
import { listLibraries } from "../../build/release/lock-file.ts";
import { ROOT } from "../../build/script.ts";
import { dependencies } from "../../package.json";
import { sha256 } from "../../src/platform/digest.ts";
import {
  archiveName,
  expectWorkingProse,
  HOST,
  makeKey,
  release,
  smallRelease,
  succeed,
  verify,
} from "../build/releases.ts";
import { SENTINEL } from "../build/scripts.ts";
import { testWith } from "../support/needs.ts";
import { DIST, Sandbox } from "../support/sandbox.ts";

describe("a release for this machine", () => {
  const box = new Sandbox();
  const env = { OPENPROSE_BUILD_VERSION: "3.1.4", OPENPROSE_BUILD_COMMIT: "abc123" };
  const archive = archiveName("3.1.4");
  const options = ["--unsigned", "--target", HOST, "--outdir"];
  const json = (name) => JSON.parse(box.read(`first/${name}`));

  beforeAll(async () => {
    expect((await release(box, [...options, "first"], env)).exitCode).toBe(0);
  });
  afterAll(() => box[Symbol.dispose]());

  test("has an archive with both executables, the licence and the example", async () => {
    const listing = await succeed(box, ["tar", "-tzf", `first/${archive}`]);
    expect(listing.trim().split("\n")).toEqual(
      ["prose", "prose-agents-sdk", "LICENSE", "examples/hello.prose.md", "examples/kernel.md"]
        .concat("README.txt", "THIRD-PARTY-NOTICES.txt")
        .map((path) => `${archive.replace(".tar.gz", "")}/${path}`),
    );
  });

  test("is described by its manifest and its SBOM", () => {
    const digest = sha256(readFileSync(join(box.workspace, "first", archive)));
    expect(json("release-manifest.json")).toMatchObject({
      version: "3.1.4",
      commit: "abc123",
      archives: [{ platform: HOST, file: archive, sha256: digest }],
    });
    const { bomFormat, components } = json("sbom.cdx.json");
    const versions = Object.fromEntries(components.map(({ name, version }) => [name, version]));
    expect(bomFormat).toBe("CycloneDX");
    expect(versions).toMatchObject(dependencies);
    expect(versions.typescript).toBeUndefined();
    expect(components[0]).toMatchObject({ type: "platform", version: Bun.version });
  });

  test("installs, and runs the main job", async () => {
    await succeed(box, ["sh", "first/install.sh", "--from", "first"]);
    const binary = join(box.home, ".local/bin/prose");
    expect((await box.prose(["cli", "doctor", "--json"], { binary })).json).toMatchObject({
      build: { profile: "release", testSeamsEnabled: false },
      runner: { version: "3.1.4", commit: "abc123" },
    });
    await expectWorkingProse(box, { binary });
  });

  test("is byte for byte what another directory gives", async () => {
    const copy = join(box.root, "another checkout");
    const sources = ["src", "build", "examples", "LICENSE", "package.json", "package-lock.json"];
    for (const path of [...sources, "tsconfig.json", ...listLibraries().map(({ path }) => path)]) {
      cpSync(join(ROOT, path), join(copy, path), { recursive: true });
    }
    using elsewhere = new Sandbox();
    const second = await release(elsewhere, [...options, "second"], env, copy);
    expect(second.exitCode).toBe(0);
    expect(elsewhere.read("second/SHA256SUMS")).toBe(box.read("first/SHA256SUMS"));
  });
});

describe("the gate", () => {
  test.each([
    ["prose", []],
    ["prose-agents-sdk", []],
    ["prose-test", ["a test seam (--mock-harness)"]],
    ["prose-dev", ["dev-endpoint code (OPENPROSE_API_URL)"]],
  ])("finds in %s: %j", (name, findings) => {
    expect(findForbiddenContent(readFileSync(join(DIST, name)))).toEqual(findings);
  });

  test("finds a build path, in either encoding", () => {
    for (const encoding of ["utf8", "utf16le"]) {
      const binary = Buffer.from(join(ROOT, "node_modules/zod"), encoding);
      expect(findForbiddenContent(binary).join()).toStartWith("a build path");
    }
  });

  test("stops a release, and the earlier one stays", async () => {
    using box = new Sandbox();
    await smallRelease(box, ["--unsigned"]);
    const { exitCode, stderr } = await smallRelease(box, ["--unsigned"], "2.0.0", "prose-mock");
    expect(stderr).toContain("cannot be released: it holds a test seam");
    expect(exitCode).toBe(1);
    expect(box.read("release/SHA256SUMS")).toContain("1.0.0");
    expect(readdirSync(box.workspace).sort()).toEqual(["release", "small"]);
  });
});

test.each([
  [[], "Give --sign-key FILE, or --unsigned"],
  [["--unsigned", "--sign-key", "k"], "do not go together"],
  [["--unsigned", "--dev-endpoint"], "Unknown option '--dev-endpoint'"],
  [["--unsigned", "--target", "windows-x64"], "Choose from darwin-arm64"],
  [["--unsigned", "--image-dir", SENTINEL], "not eligible for release"],
  [["--unsigned", "--outdir", "."], "holds files that this script did not make"],
])("a release with bad options says why, and writes nothing (%#)", async (args, cause) => {
  using box = new Sandbox();
  box.write("notes.txt", "mine");
  const { exitCode, stderr } = await release(box, ["--outdir", "out", ...args]);
  expect(stderr).toContain(cause);
  expect([exitCode, readdirSync(box.workspace)]).toEqual([1, ["notes.txt"]]);
});

testWith("minisign")("verification fails on one changed byte in any file", async () => {
  using box = new Sandbox();
  await makeKey(box);
  await smallRelease(box, ["--sign-key", "release.key"]);
  const check = () => verify(box, "release", "--public-key", "release.pub");
  expect((await check()).stdout).toBe(
    'All 9 files match SHA256SUMS. It is signed as "prose 1.0.0".\n',
  );
  const described = ["SHA256SUMS", "release-manifest.json", "sbom.cdx.json", "install.sh"];
  const places = [
    ...[archiveName("1.0.0"), ...described].map((name) => [name, 30]),
    ...[30, 70, 170, 200, -1].map((offset) => ["SHA256SUMS.minisig", offset]),
  ];
  for (const [name, offset] of places) {
    const original = readFileSync(join(box.workspace, "release", name));
    const at = offset < 0 ? original.length + offset : offset;
    box.write(`release/${name}`, original.with(at, original[at] ^ 1));
    expect([name, offset, (await check()).exitCode]).toEqual([name, offset, 1]);
    box.write(`release/${name}`, original);
  }
});

testWith("minisign")("verification fails for another key or no signature", async () => {
  using box = new Sandbox();
  await Promise.all([makeKey(box), makeKey(box, "other")]);
  await smallRelease(box, ["--sign-key", "other.key"]);
  expect((await verify(box, "release", "--public-key", "release.pub")).exitCode).toBe(1);
  await smallRelease(box, ["--unsigned"]);
  const unsigned = await verify(box, "release", "--public-key", "release.pub");
  expect(unsigned).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("is not signed") });
});

test("verification names a file that was added or removed", async () => {
  using box = new Sandbox();
  await smallRelease(box, ["--unsigned"]);
  expect((await verify(box, "release", "--unsigned")).exitCode).toBe(0);
  box.write("release/extra", "");
  rmSync(join(box.workspace, "release/install.sh"));
  expect(await verify(box, "release", "--unsigned")).toMatchObject({
    exitCode: 1,
    stderr: "error: Changed, missing or not in SHA256SUMS: install.sh, extra.\n",
  });
});
