import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { findForbiddenContent } from "../../build/release/gate.ts";
import { ROOT } from "../../build/script.ts";
import { AGENTS_SDK, PROSE } from "../support/binaries/prose.ts";
import { PROSE_DEV } from "../support/binaries/prose-dev.ts";
import { PROSE_TEST } from "../support/binaries/prose-test.ts";
import { testWith } from "../support/needs.ts";
import { Scratch } from "../support/scratch.ts";
import { archiveName, makeKey, release, smallRelease, verify } from "./releases.ts";
import { SENTINEL } from "./scripts.ts";

describe("the gate", () => {
  test.each([
    ["prose", []],
    ["prose-agents-sdk", []],
    ["prose-test", ["a test seam (--mock-harness)"]],
    ["prose-dev", ["dev-endpoint code (OPENPROSE_API_URL)"]],
  ])("finds in %s: %j", (name, findings) => {
    const binary = [PROSE, AGENTS_SDK, PROSE_TEST, PROSE_DEV].find(
      (path) => basename(path) === name,
    );
    expect(findForbiddenContent(readFileSync(binary))).toEqual(findings);
  });

  test("finds a build path, in either encoding", () => {
    for (const encoding of ["utf8", "utf16le"]) {
      const binary = Buffer.from(join(ROOT, "node_modules/zod"), encoding);
      expect(findForbiddenContent(binary).join()).toStartWith("a build path");
    }
  });

  test("stops a release, and the earlier one stays", async () => {
    using box = new Scratch();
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
  using box = new Scratch();
  box.write("notes.txt", "mine");
  const { exitCode, stderr } = await release(box, ["--outdir", "out", ...args]);
  expect(stderr).toContain(cause);
  expect([exitCode, readdirSync(box.workspace)]).toEqual([1, ["notes.txt"]]);
});

testWith("minisign")("verification fails on one changed byte in any file", async () => {
  using box = new Scratch();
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
  using box = new Scratch();
  await Promise.all([makeKey(box), makeKey(box, "other")]);
  await smallRelease(box, ["--sign-key", "other.key"]);
  expect((await verify(box, "release", "--public-key", "release.pub")).exitCode).toBe(1);
  await smallRelease(box, ["--unsigned"]);
  const unsigned = await verify(box, "release", "--public-key", "release.pub");
  expect(unsigned).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("is not signed") });
});

test("verification names a file that was added or removed", async () => {
  using box = new Scratch();
  await smallRelease(box, ["--unsigned"]);
  expect((await verify(box, "release", "--unsigned")).exitCode).toBe(0);
  box.write("release/extra", "");
  rmSync(join(box.workspace, "release/install.sh"));
  expect(await verify(box, "release", "--unsigned")).toMatchObject({
    exitCode: 1,
    stderr: "error: Changed, missing or not in SHA256SUMS: install.sh, extra.\n",
  });
});
