import { describe, expect, test } from "bun:test";
import { cpSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { NOTHING_LEFT, until } from "../support/scratch.ts";
import { CELL, cell, fakeClaude, Suite, testCase } from "./suite.ts";

const THREE = `repeat = 3\n${CELL}${testCase("a")}`;
const SECOND_HANGS_ONCE = `case $PWD in */2/workspace)
  [ -f $HOME/hung ] || { touch leftover $HOME/hung; sleep 60; } ;; esac`;

async function startAndHang(suite: Suite) {
  const started = suite.start(Suite.command());
  await until(() => suite.exists(join(suite.home, "hung")));
  return started;
}

describe("the same command again", () => {
  test.each([
    ["SIGINT", 24],
    ["SIGKILL", 137],
  ])("finishes the rest after %s", async (signal, exitCode) => {
    using suite = new Suite(THREE, SECOND_HANGS_ONCE);
    const { child, finished } = await startAndHang(suite);
    child.kill(signal);
    expect((await finished).exitCode).toBe(exitCode);
    await until(() => Bun.deepEquals(suite.leftovers(), NOTHING_LEFT));
    expect(suite.outcomes()).toHaveLength(1);

    const again = await suite.run();
    expect(again.stderr).toContain("3 attempts: 1 reused, 2 to run.");
    expect(again.exitCode).toBe(0);
    expect(suite.launches).toEqual(["a/one/1", "a/one/2", "a/one/2", "a/one/3"]);
    expect(suite.outcomes().map(({ attempt }) => attempt)).toEqual([1, 2, 3]);
    expect(suite.exists("out/attempts/a/one/2/workspace/leftover")).toBe(false);
    expect(suite.exists("out/.snapshots")).toBe(false);
  });

  test("is refused while the first still writes the directory", async () => {
    using suite = new Suite(THREE, SECOND_HANGS_ONCE);
    const { child, finished } = await startAndHang(suite);
    const refused = await Promise.all([suite.run(["--fresh"]), suite.report("out")]);
    const peek = await suite.report("out", "--out", "peek", "--json");
    child.kill("SIGINT");
    await finished;
    for (const { exitCode, stderr } of refused) {
      expect([exitCode, stderr]).toEqual([
        2,
        expect.stringContaining("Another command is writing"),
      ]);
    }
    expect(peek.json.total).toMatchObject({ passed: 1, missing: 2 });
    expect(suite.outcomes()).toHaveLength(1);
  });

  test("reuses failures too, and --fresh reuses nothing", async () => {
    using suite = new Suite(undefined, "exit 1");
    await suite.run();
    const again = await suite.run(["--json"]);
    expect([again.exitCode, again.json.reused, suite.launches.length]).toEqual([1, 1, 1]);
    const earlier = suite.read("out/outcomes.jsonl");
    expect((await suite.run(["--fresh", "--json"])).json.reused).toBe(0);
    expect([suite.launches.length, suite.outcomes().length]).toEqual([2, 1]);
    expect(suite.read("out/superseded.jsonl")).toBe(earlier);
  });

  test("runs again only the attempt whose line was cut short", async () => {
    using suite = new Suite(THREE, "answer=漢字");
    await suite.run();
    const bytes = Buffer.from(suite.read("out/outcomes.jsonl"));
    suite.write("out/outcomes.jsonl", bytes.subarray(0, bytes.lastIndexOf("漢") + 1));
    const { exitCode, stderr } = await suite.run();
    expect([exitCode, stderr]).toEqual([0, expect.stringContaining("1 damaged line moved")]);
    expect(suite.launches.slice(3)).toEqual(["a/one/3"]);
    expect(suite.outcomes()).toHaveLength(3);
  });

  test.each(["outcomes.jsonl", "prose-matrix.json"])("leaves a later %s alone", async (name) => {
    using suite = new Suite();
    await suite.run();
    const later = suite.read(`out/${name}`).replace(/(matrix-\w+)\/1/, "$1/2");
    suite.write(`out/${name}`, later);
    expect((await suite.run(["--json"])).json.code).toBe("MATRIX_DIRECTORY_UNUSABLE");
    expect(suite.read(`out/${name}`)).toBe(later);
  });

  test("keeps what --only passes over", async () => {
    using suite = new Suite(CELL + testCase("a") + testCase("b"));
    await suite.run();
    expect((await suite.run(["--only", "b", "--fresh", "--json"])).json.cases).toEqual(["b"]);
    expect((await suite.report("out", "--json")).json.cases).toEqual(["a", "b"]);
    expect((await suite.run(["--json"])).json.reused).toBe(2);
  });
});

describe("a change", () => {
  const MATRIX = CELL + testCase("a", 'check = ["sh", "score.sh"]');
  const edit = (from, to) => (suite) => suite.write("m.toml", MATRIX.replace(from, to));

  async function reusedAfter(change: (suite: Suite) => unknown, options: string[] = []) {
    using suite = new Suite(MATRIX);
    suite.write("score.sh", "true");
    expect((await suite.run(options)).exitCode).toBe(0);
    change(suite);
    const { json } = await suite.run([...options, "--json"]);
    expect(suite.outcomes(options[1])).toHaveLength(json.total.passed);
    return json.reused;
  }

  test.each([
    ["argv", edit('"p.md"', '"p.md", "more"')],
    ["a setting of the case", edit("check =", 'timeout = "1m"\ncheck =')],
    ["the cell", edit("acceptEdits", "plan")],
    ["the workspace", (suite) => suite.write("w/deep/.new", "")],
    ["the kernel", (suite) => suite.write(suite.kernel, "another")],
    ["the harness version", (suite) => suite.script("claude", fakeClaude("2.1.243"))],
    ["the provider", (suite) => Object.assign(suite.env, { ANTHROPIC_BASE_URL: "http://[::1]" })],
  ])("to %s ends reuse", async (_, change) => {
    expect(await reusedAfter(change)).toBe(0);
  });

  test.each([
    ["file times", (suite) => utimesSync(join(suite.workspace, "w/agent.sh"), 1, 1)],
    ["repeat and the other cells", edit("[[cell]]", `repeat = 2\n${cell("two")}[[cell]]`)],
    ["the key", (suite) => Object.assign(suite.env, { ANTHROPIC_API_KEY: "another-dummy" })],
  ])("to %s does not", async (_, change) => {
    expect(await reusedAfter(change)).toBe(1);
  });

  const HEADERS = "ANTHROPIC_CUSTOM_HEADERS";
  test.each([
    [0, "APP_MODE", "fast", "slow"],
    [0, "APP_MODE", undefined, "slow"],
    [0, "APP_DB", "pg://me:hunter2@a/db", "pg://me:hunter2@b/db"],
    [0, "MAX_THINKING_TOKENS", "1024", "8192"],
    [0, HEADERS, "anthropic-beta: context-1m-2025-08-07", "anthropic-beta: effort-2025-11-24"],
    [0, HEADERS, "x-variant: experiment_v1", "x-variant: experiment_v2"],
    [0, HEADERS, "x-portkey-provider: openai", "x-portkey-provider: bedrock"],
    [0, HEADERS, undefined, "x-route: cheap"],
    [1, "APP_DB", "pg://me:hunter2@a/db", "pg://me:hunter3@a/db"],
    [1, "APP_TOKEN", "first-dummy", "second-dummy"],
    [1, HEADERS, "x-gateway-key: first-dummy", "x-gateway-key: second-dummy"],
    [1, HEADERS, "x-gateway: 0123456789abcdef", "x-gateway: fedcba9876543210"],
    [1, "NOT_PASSED", "a", "b"],
  ])("reuses %d if %s goes from %p to %p", async (reused, name, before, after) => {
    using suite = new Suite(CELL + testCase("a", 'pass_env = ["APP_*"]'));
    Object.assign(suite.env, { APP_NAME: "x" }, before && { [name]: before });
    expect((await suite.run()).exitCode).toBe(0);
    suite.env[name] = after;
    expect((await suite.run(["--json"])).json).toMatchObject({ reused, passed: true });
    expect((await suite.run(["--dry-run", "--json"])).json.reused).toBe(1);
  });

  test("to results that lie inside the workspace does not", async () => {
    expect(await reusedAfter(() => {}, ["--out", "w/results/first"])).toBe(1);
  });

  test("of harness version in the middle of a run is noticed", async () => {
    using suite = new Suite(`repeat = 2\n${CELL}${testCase("a")}`);
    const updated = join(suite.tmp, "updated");
    suite.script("claude", fakeClaude(`$([ -f ${updated} ] && echo 2.1.400 || echo 2.1.358)`));
    suite.write("w/agent.sh", `touch ${updated}`);
    await suite.run();
    rmSync(updated);
    expect((await suite.run(["--dry-run", "--json"])).json.reused).toBe(1);
  });
});

describe("shards", () => {
  const MATRIX = `repeat = 2\n${cell("x")}${cell("y")}${testCase("a")}${testCase("b")}`;
  const shard = (suite, index) => suite.run(["--shard", `${index}/3`, "--out", `s${index}`]);

  test("cover each attempt once, and the report names what is missing", async () => {
    using suite = new Suite(MATRIX);
    for (const index of [1, 3]) expect((await shard(suite, index)).exitCode).toBe(0);
    const partial = await suite.report("s1", "s3", "--out", "merged", "--json");
    expect([partial.exitCode, partial.json.error.code]).toEqual([2, "MATRIX_INCOMPLETE"]);
    expect(partial.json).toMatchObject({
      passed: false,
      missingShards: ["2/3"],
      missing: [
        { case: "a", cell: "x", attempts: [2] },
        { case: "b", cell: "x", attempts: [1] },
        { case: "b", cell: "y", attempts: [2] },
      ],
    });
    expect(suite.read("merged/summary.md")).toContain("- shard 2/3\n- a on x #2\n");
    expect(suite.read("merged/junit.xml")).toContain('tests="8" failures="0" errors="3"');

    // On another machine: the suite lies elsewhere, and only two files come back.
    using other = new Suite(MATRIX);
    other.write("w/agent.sh", suite.read("w/agent.sh"));
    other.env.API_TIMEOUT_MS = "900000";
    await shard(other, 2);
    for (const name of ["outcomes.jsonl", "prose-matrix.json"]) {
      suite.write(`s2/${name}`, other.read(`s2/${name}`));
    }
    const whole = await suite.report("s1", "s2", "s3", "./s1", "--json");
    expect([whole.exitCode, whole.json.total.passed]).toEqual([0, 8]);
    expect([suite.launches.length, new Set(suite.launches).size]).toEqual([8, 8]);
  });

  test("may be empty", async () => {
    using suite = new Suite();
    for (const index of [1, 2]) expect((await shard(suite, index)).exitCode).toBe(0);
    expect((await suite.report("s2", "s1")).exitCode).toBe(0);
  });

  test("do not merge if they overlap, differ, or are no results", async () => {
    using suite = new Suite(MATRIX);
    await shard(suite, 1);
    cpSync(join(suite.workspace, "s1"), join(suite.workspace, "copy"), { recursive: true });
    suite.write("w/new", "");
    await shard(suite, 2);
    const refusals = { copy: "both hold a on x #1", s2: "different workspace", w: "has no prose" };
    for (const [other, message] of Object.entries(refusals)) {
      const { exitCode, stderr } = await suite.report("s1", other);
      expect([exitCode, stderr]).toEqual([2, expect.stringContaining(message)]);
    }
  });
});
