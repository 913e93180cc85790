// Compiles and installs a real release, twice.
import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { listLibraries } from "../../build/release/lock-file.ts";
import { ROOT } from "../../build/script.ts";
import { dependencies } from "../../package.json";
import { sha256 } from "../../src/platform/digest.ts";
import { Scratch } from "../support/scratch.ts";
import {
  archiveName,
  expectWorkingLibrary,
  expectWorkingProse,
  HOST,
  release,
  succeed,
} from "./releases.ts";

describe("a release for this machine", () => {
  const box = new Scratch();
  const env = { OPENPROSE_BUILD_VERSION: "3.1.4", OPENPROSE_BUILD_COMMIT: "abc123" };
  const archive = archiveName("3.1.4");
  const options = ["--unsigned", "--target", HOST, "--outdir"];
  const json = (name) => JSON.parse(box.read(`first/${name}`));

  beforeAll(async () => {
    expect((await release(box, [...options, "first"], env)).exitCode).toBe(0);
  });
  afterAll(() => box[Symbol.dispose]());

  test("has an archive with both executables, the licence, the example and the library", async () => {
    const listing = await succeed(box, ["tar", "-tzf", `first/${archive}`]);
    expect(listing.trim().split("\n")).toEqual(
      ["prose", "prose-agents-sdk", "LICENSE", "examples/hello.prose.md", "examples/kernel.md"]
        .concat("README.txt", "THIRD-PARTY-NOTICES.txt", "package.json")
        .concat(
          readdirSync(join(ROOT, "src/api"))
            .sort()
            .map((name) => `src/api/${name}`),
        )
        .concat("build/npm/contract.d.mts", "build/npm/contract.mjs")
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

  test("is also a package for npm, whose library starts the archive's executable", async () => {
    await succeed(box, ["npm", "install", "--offline", "--prefix", box.root, `./first/${archive}`]);
    expect((await expectWorkingLibrary(box)).runner.version).toBe("3.1.4");
  });

  test("is byte for byte what another directory gives", async () => {
    const copy = join(box.root, "another checkout");
    const sources = ["src", "build", "examples", "LICENSE", "package.json", "package-lock.json"];
    for (const path of [...sources, "tsconfig.json", ...listLibraries().map(({ path }) => path)]) {
      cpSync(join(ROOT, path), join(copy, path), { recursive: true });
    }
    using elsewhere = new Scratch();
    const second = await release(elsewhere, [...options, "second"], env, copy);
    expect(second.exitCode).toBe(0);
    expect(elsewhere.read("second/SHA256SUMS")).toBe(box.read("first/SHA256SUMS"));
  });
});
