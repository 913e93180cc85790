import { describe, expect, test } from "bun:test";
import { chmodSync, cpSync, rmSync, symlinkSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { HOW_TO_FAIL } from "../../src/kernel/instructions.ts";
import { sha256 } from "../../src/platform/digest.ts";
import { CODEX_SUCCEEDS } from "../harness/codex/fake.ts";
import { Suite } from "../matrix/suite.ts";
import { testIf } from "../support/needs.ts";
import { fakeRig, launchOf, RECORD_LAUNCH } from "../support/rigs.ts";

const SKILL = "---\nname: skill\n---\n# Skill é";

function rigWith(files: Record<string, string>) {
  const rig = fakeRig("codex", RECORD_LAUNCH, CODEX_SUCCEEDS);
  for (const [path, text] of Object.entries(files)) rig.write(path, text);
  return rig;
}

async function runWith(rig, kernel: string, ...more: string[]) {
  const { result, exitCode } = await rig.run(["--kernel", kernel, ...more]);
  const option = launchOf(rig).argv.find((word) => word.startsWith("developer_instructions="));
  return { ...result, exitCode, told: JSON.parse(option.replace(/^\w+=/, "")) };
}

test.each([
  ["my lib", SKILL],
  ["my lib/", SKILL],
  ["my lib/SKILL.md", SKILL],
  ["link", SKILL],
  ["linked/SKILL.md", SKILL],
  ["plain", "# Plain\n"],
])(
  "--kernel %s gives the entry unchanged, and then the library's real path",
  async (path, entry) => {
    using rig = rigWith({
      "my lib/SKILL.md": SKILL,
      "my lib/README.md": "# Not the entry\n",
      "plain/README.md": "# Plain\n",
      "linked/other.md": "",
    });
    const directory = join(rig.workspace, entry === SKILL ? "my lib" : "plain");
    symlinkSync("my lib", join(rig.workspace, "link"));
    symlinkSync("../my lib/SKILL.md", join(rig.workspace, "linked/SKILL.md"));
    const { told, library, digests } = await runWith(rig, path);
    expect(told).toStartWith(`${entry}\n`);
    expect(told.slice(entry.length).trim().split("\n\n")).toEqual([
      expect.stringMatching(`^.* ${directory}$`),
      HOW_TO_FAIL,
    ]);
    expect([library.origin, digests.deliveredImageSha256]).toEqual([directory, sha256(entry)]);
    expect((await rig.run(["--kernel", path, "--dry-run"])).result.library).toEqual(library);
  },
);

test.each(["README.md", "skill.md"])("the lone file %s gets no library", async (name) => {
  using rig = rigWith({ [`lib/${name}`]: SKILL, "lib/other.md": "" });
  const { told, library } = await runWith(rig, `lib/${name}`);
  expect([told, library]).toEqual([`${SKILL}\n\n${HOW_TO_FAIL}\n`, undefined]);
});

test("the digest covers names and contents, behind links too, and nothing else", async () => {
  using rig = rigWith({ "a/SKILL.md": SKILL, "a/state/files.md": "one" });
  const digest = async (path: string) => (await runWith(rig, path)).library.sha256;
  const first = await digest("a");
  for (const path of ["b/.git/index", "b/.DS_Store", "b/out/prose-matrix.json"])
    rig.write(path, "");
  rig.write("b/SKILL.md", SKILL);
  for (const [name, target] of Object.entries({ state: "../a/state", loop: ".", broken: "none" })) {
    symlinkSync(target, join(rig.workspace, "b", name));
  }
  expect(await runWith(rig, "b")).toMatchObject({
    library: { sha256: first },
    warnings: [{ code: "LIBRARY_LEADS_OUT", message: expect.stringContaining("state/files.md") }],
  });
  expect((await runWith(rig, "b", "--kernel-sha256", first)).exitCode).toBe(0);

  rig.write("a/state/files.md", "two");
  expect((await rig.run(["--kernel", "b", "--kernel-sha256", first])).code).toBe("IMAGE_INVALID");
  expect((await runWith(rig, "b", "--kernel-sha256", sha256(SKILL))).exitCode).toBe(0);
  rig.write("c/SKILL.md", SKILL);
  rig.write("c/state/renamed.md", "one");
  expect(await digest("c")).not.toBe(first);
});

test("a directory with no entry is refused by name", async () => {
  using rig = rigWith({ "lib/other.md": "" });
  expect(await rig.run(["--kernel", "lib"])).toMatchObject({
    exitCode: 2,
    result: { details: { reason: `${rig.workspace}/lib has no SKILL.md or README.md.` } },
  });
});

describe("a library that cannot be used fails a directory, and a SKILL.md unless a gate can show the job done", () => {
  async function check(rig, code: string, cause: string, options = {}) {
    const refused = await rig.run(["--kernel", "lib"], options);
    expect([refused.code, rig.exists("argv")]).toEqual([code, false]);
    expect(refused.result.details.reason).toContain(cause);
    const doubted = await rig.run(["--kernel", "lib/SKILL.md"], options);
    expect([doubted.exitCode, rig.exists("argv")]).toEqual([2, false]);
    const { exitCode, result } = await rig.run(
      ["--kernel", "lib/SKILL.md", "--expect=argv"],
      options,
    );
    expect([exitCode, result.library]).toEqual([0, undefined]);
    expect(result.warnings).toEqual([
      { code: "LIBRARY_UNAVAILABLE", message: expect.stringContaining(cause) },
    ]);
  }

  test("past 4,096 files", async () => {
    using rig = rigWith({ "lib/SKILL.md": SKILL });
    for (let index = 1; index < 4096; index++) rig.write(`lib/${index}`, "");
    expect((await rig.run(["--kernel", "lib", "--dry-run"])).exitCode).toBe(0);
    rig.write("lib/one more", "");
    await check(rig, "IMAGE_TOO_LARGE", "more than 4096 files");
  });

  test("past 64 MiB", async () => {
    using rig = rigWith({ "lib/SKILL.md": SKILL });
    truncateSync(rig.write("lib/sparse", ""), 2 ** 36);
    rig.write(".gitignore", "sparse\n");
    await check(rig, "IMAGE_TOO_LARGE", "more than 64 MiB");
  });

  const isRoot = process.getuid() === 0;
  testIf(!isRoot || Bun.which("setpriv"), "root needs setpriv")("an unreadable file", async () => {
    using rig = rigWith({ "lib/SKILL.md": SKILL });
    chmodSync(rig.write("lib/state/secret.md", ""), 0);
    const prefix = isRoot ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];
    await check(rig, "CONFIG_INVALID", "state/secret.md, which cannot be read (EACCES)", {
      prefix,
    });
  });
});

describe("a matrix", () => {
  function suiteWithSkill() {
    const suite = new Suite();
    suite.write("w/agent.sh", "");
    suite.write("skill/state.md", "one");
    suite.env.PROSE_KERNEL = suite.write("skill/SKILL.md", "# Skill\n");
    return suite;
  }
  const reused = async (suite: Suite, ...options: string[]) =>
    (await suite.run(["--json", ...options])).json.reused;

  test("runs again when a file of the library changes, but not for its own results", async () => {
    using suite = suiteWithSkill();
    const inside = ["--out", "skill/results"];
    expect([await reused(suite, ...inside), await reused(suite, ...inside)]).toEqual([0, 1]);
    await suite.run();
    suite.write("skill/state.md", "two");
    expect(await reused(suite, ...inside)).toBe(0);
    expect((await suite.report("out", "skill/results")).stderr).toContain("different library");
  });

  test("beside its SKILL.md is no file of the library", async () => {
    using suite = suiteWithSkill();
    suite.env.PROSE_KERNEL = suite.write("SKILL.md", "# Skill\n");
    await suite.run();
    suite.write("m.toml", `repeat = 2\n${suite.read("m.toml")}`);
    expect(await reused(suite)).toBe(1);
  });

  test("keeps its outcomes while the library is unavailable", async () => {
    using suite = suiteWithSkill();
    suite.write("m.toml", `${suite.read("m.toml")}check = ["true"]`);
    await suite.run();
    truncateSync(suite.write("skill/sparse", ""), 2 ** 36);
    expect(await reused(suite)).toBe(1);
    rmSync(join(suite.workspace, "skill/sparse"));
    suite.write("skill/state.md", "two");
    expect(await reused(suite)).toBe(0);
  });

  test("remembers the library of an outcome that is scored again without it", async () => {
    using suite = suiteWithSkill();
    const matrix = suite.read("m.toml");
    suite.write("m.toml", `${matrix}check = ["true"]`);
    await suite.run();
    truncateSync(suite.write("skill/sparse", ""), 2 ** 36);
    suite.write("m.toml", `${matrix}check = ["false"]`);
    expect((await suite.run(["--json"])).json.rescored).toBe(1);
    rmSync(join(suite.workspace, "skill/sparse"));
    expect(await reused(suite)).toBe(1);
    suite.write("skill/state.md", "two");
    expect(await reused(suite, "--dry-run")).toBe(0);
  });

  test("reuses a released outcome, which recorded no library", async () => {
    using suite = suiteWithSkill();
    const released = join(import.meta.dir, "../fixtures/released/matrix");
    cpSync(released, join(suite.workspace, "out"), { recursive: true });
    // That release ran it without its program, and with no gate.
    rmSync(join(suite.workspace, "w/p.md"));
    suite.write("m.toml", suite.read("m.toml").replace(/^reject.*/m, "scored = false"));
    expect([await reused(suite), await reused(suite)]).toEqual([1, 1]);
    expect((await suite.report("out", "--json")).json.total.passed).toBe(1);
    suite.write("skill/SKILL.md", "# Edited\n");
    expect(await reused(suite, "--dry-run")).toBe(0);
  });
});
