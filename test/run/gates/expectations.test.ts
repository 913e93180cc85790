import { describe, expect, test } from "bun:test";
import { chmodSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { CLAUDE_SUCCEEDS } from "../../harness/claude/fake.ts";
import { CODEX_SUCCEEDS } from "../../harness/codex/fake.ts";
import { testIf, testWith } from "../../support/needs.ts";
import { fakeRig, readLog } from "../../support/rigs.ts";
import { until } from "../../support/scratch.ts";

describe("--expect", () => {
  const pattern = "runs/*/bindings/**::smoke-pass";
  const file = "runs/1/bindings/deep/.out.md";
  const writes = (text: string) => `mkdir -p runs/1/bindings/deep; echo ${text} > ${file}`;

  test.each([
    ["a new file with the text", undefined, writes("a-smoke-pass"), true],
    ["a new file without it", undefined, writes("smoke-fail"), false],
    ["no file", undefined, "true", false],
    ["a file left by an earlier run", "smoke-pass\n", "true", false],
    ["an earlier file written again", "smoke-pass\n", writes("smoke-pass"), true],
  ])("%s", async (_name, before, script, met) => {
    using rig = fakeRig("codex", script, CODEX_SUCCEEDS);
    if (before) rig.write(file, before);
    const { exitCode, result } = await rig.run(["--expect", pattern]);
    expect(exitCode).toBe(met ? 0 : 31);
    expect(result).toMatchObject({
      expectations: [{ pattern, met }],
      semantic: { status: "not-applicable" },
    });
  });

  test("is not met by the run's private files, where TMPDIR lies in the workspace", async () => {
    using rig = fakeRig("claude", CLAUDE_SUCCEEDS);
    rig.write("../task.md", "");
    const { code } = await rig.run(["--cwd", rig.root, "--expect", "**/*.md"]);
    expect(code).toBe("EXPECTATION_FAILED");
  });

  test("takes absolute, dotted and parent paths, and text with colons", async () => {
    using rig = fakeRig("codex", "echo a::b > 'é x.txt'; touch ../home/up", CODEX_SUCCEEDS);
    const patterns = ["./é x.txt::a::b", `${rig.workspace}/*.txt`, `${rig.home}/up`, "../home/up"];
    const { result } = await rig.run(patterns.flatMap((glob) => ["--expect", glob]));
    expect(result.expectations).toEqual(patterns.map((glob) => ({ pattern: glob, met: true })));
  });
});

test.each([
  [
    "report.md::PASS",
    "echo FAIL > report.md",
    'report.md was written, but does not contain "PASS"',
  ],
  ["old.md", "true", "old.md is there, but unchanged"],
  ["pipe::x", "mkfifo pipe", "pipe is not a regular file"],
  ["zero::x", "ln -s /dev/zero zero", "zero is not a regular file"],
])("%s after `%s` says why, and blames no permission", async (pattern, script, why) => {
  using rig = fakeRig("codex", script, CODEX_SUCCEEDS);
  rig.write("old.md", "");
  const { error } = (await rig.run(["--expect", pattern])).result;
  expect([error.code, error.details.reason]).toEqual([
    "EXPECTATION_FAILED",
    expect.stringContaining(why),
  ]);
  expect(error.action).not.toContain("permission");
});

describe("a directory that cannot be read", () => {
  const isRoot = process.getuid() === 0;
  const test = testIf(!isRoot || Bun.which("setpriv"), "root needs setpriv");
  const prefix = isRoot ? ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] : [];

  async function check(script: string) {
    using rig = fakeRig("codex", script, CODEX_SUCCEEDS);
    utimesSync(rig.write("closed/report.md", ""), 1, 1);
    const closed = join(rig.workspace, "closed");
    chmodSync(closed, 0);
    const { result } = await rig.run(["--expect", "**/report.md"], { prefix });
    chmodSync(closed, 0o700);
    return result.error?.details.reason;
  }

  test("hides no file elsewhere, and is named if none is found", async () => {
    expect(await check("mkdir z; touch z/report.md")).toBeUndefined();
    expect(await check("true")).toContain("closed (EACCES) could not be searched");
  });

  test("makes no old file new by being opened, and hides no new one", async () => {
    expect(await check("chmod -R 700 closed")).toContain("unchanged");
    expect(await check("sleep 0.1; chmod 700 closed; echo > closed/report.md")).toBeUndefined();
  });
});

testIf(process.platform === "linux", "needs Linux")("an I/O error is the machine's", async () => {
  // Reading this regular file at its start gives EIO.
  using rig = fakeRig("codex", "ln -s /proc/self/mem report.md", CODEX_SUCCEEDS);
  expect((await rig.run(["--expect", "report.md::x"])).code).toBe("HOST_FAILED");
});

describe("the search of a huge sparse file", () => {
  const SEARCH = ["--output", "json", "--expect", "huge::x", "run", "x"];
  const makeRig = () => fakeRig("codex", "truncate -s 4T huge", CODEX_SUCCEEDS);

  testWith("truncate")("ends at --timeout", async () => {
    using rig = makeRig();
    const { error } = (await rig.prose(["--timeout", "2s", ...SEARCH])).json;
    expect([error.code, error.details.reason]).toEqual([
      "RUN_TIMEOUT",
      expect.stringContaining("--expect"),
    ]);
  });

  testWith("truncate")("ends at SIGTERM", async () => {
    using rig = makeRig();
    const { child, finished } = rig.start(["--log-dir", "logs", ...SEARCH]);
    await until(() => rig.exists("huge") && readLog(rig).includes("harness.completed"));
    child.kill("SIGTERM");
    expect((await finished).exitCode).toBe(24);
  });
});
