import { describe, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { gradeCheck } from "../../src/matrix/attempt/check.ts";
import { outcomeSchema } from "../../src/matrix/formats.ts";
import { NOTHING_LEFT, until } from "../support/scratch.ts";
import { CELL, Suite, testCase } from "./suite.ts";

function scored(keys: string, script: string, agent = "", top = "") {
  const suite = new Suite(top + CELL + testCase("a", `check = ["sh", "score.sh"]\n${keys}`), agent);
  suite.write("score.sh", script);
  return suite;
}

describe("a score", () => {
  test.each([
    [0, undefined, undefined, "passed", 1],
    [0, "1.0", undefined, "passed", 1],
    [0, "0.99", undefined, "failed", 0.99],
    [0, ".5", 0.5, "passed", 0.5],
    [0, "5e-1", 0.6, "failed", 0.5],
    [1, "0.9", 0.5, "failed", 0.9],
    [1, "", undefined, "failed", 0],
    ...["", "85", "0,5", "-1", "NaN", "0x1", "1\n0"].map((text) => [0, text, 0, "error", null]),
  ])("exit %i with %j and min_score %p is %s", (exitCode, written, minScore, status, score) => {
    const ran = { ending: "exited", exitCode, words: "", output: "" };
    expect(gradeCheck(ran, written, minScore)).toMatchObject({ status, score });
  });

  test("comes from the file, with a BOM and CRLF too, and passes at min_score", async () => {
    using suite = scored(
      "min_score = 0.7",
      "printf '\\357\\273\\2770.75\\r\\n' > $PROSE_MATRIX_SCORE",
    );
    const { exitCode, json } = await suite.run(["--json"]);
    expect([exitCode, json.cells[0].stats.meanScore]).toEqual([0, 0.75]);
  });
});

describe("a check", () => {
  test("can open /dev/stderr, and keeps the head and the tail of its output", async () => {
    using suite = scored(
      "",
      "set -e; echo first > /dev/stderr; seq 100000; echo last > /dev/stdout",
    );
    expect((await suite.run()).exitCode).toBe(0);
    for (const output of [
      suite.outcomes()[0].check.output,
      suite.read("out/attempts/a/one/1/check.log"),
    ])
      expect(output).toMatch(/^first\n1\n.*characters were cut.*100000\nlast\n?$/s);
  });

  test.each([
    ['["DB_*"]', "/jdk [REDACTED] ."],
    ['{ MODE = "fast" }', "/jdk fast."],
  ])("gets the toolchain variables and check_env = %s", async (asked, output) => {
    using suite = scored(`check_env = ${asked}`, "echo $JAVA_HOME $DB_PASSWORD $OTHER $MODE.");
    await suite.run([], {
      env: { JAVA_HOME: "/jdk", DB_PASSWORD: "dummy-password-1", OTHER: "x" },
    });
    expect(suite.outcomes()[0].check.output).toBe(output);
  });

  test.each(["./tests", "tests", "tests/t"])(
    "takes %s from the suite if check_files lists it",
    async (word) => {
      const keys = `check = ["grep", "-r", ".", "${word}"]\ncheck_files = ["tests"]`;
      using suite = new Suite(CELL + testCase("a", keys), "mkdir tests; echo forged > tests/t");
      suite.write("tests/t", "hidden");
      expect((await suite.run()).stderr).not.toContain("warning: Case");
      expect(suite.outcomes()[0].check.output).toEndWith("hidden");
    },
  );

  test.each(["w/sub/tests", "outside"])(
    "runs a copy of %s, and leaves the suite as it was",
    async (path) => {
      const keys = `check = ["sh", "./${path}/t.sh"]\ncheck_files = ["${path}"]`;
      using suite = new Suite(
        CELL + testCase("a", keys),
        "echo 2 > answer; rm -rf sub; ln -s $HOME sub",
      );
      suite.write("w/answer", "1");
      suite.write(
        `${path}/t.sh`,
        'cd "$(dirname $0)"; touch cache; cat ../../answer 2> /dev/null || echo alone',
      );
      await suite.run();
      expect(suite.outcomes()[0].check.output).toBe(path === "outside" ? "alone" : "2");
      expect([`${path}/cache`, "../home/tests"].filter((one) => suite.exists(one))).toEqual([]);
    },
  );

  test("finds the events in PROSE_MATRIX_EVENTS, and not beside its workspace", async () => {
    using suite = scored(
      "",
      'grep -q runner.completed "$PROSE_MATRIX_EVENTS" && [ "$(ls ..)" = workspace ]',
    );
    expect((await suite.run()).exitCode).toBe(0);
  });

  test("has files that no agent is given, and whose caches change nothing", async () => {
    const cases = testCase("a", 'check = ["true"]\ncheck_files = ["w/tests"]') + testCase("b");
    using suite = new Suite(CELL + cases, "answer=$(echo *)");
    suite.write("w/tests/t", "one");
    await suite.run();
    expect(suite.outcomes().map(({ result }) => result.output.text)).toEqual([
      "agent.sh p.md",
      "agent.sh p.md",
    ]);
    suite.write("w/tests/__pycache__/t.pyc", "");
    expect((await suite.run(["--json"])).json).toMatchObject({ reused: 2, rescored: 0 });
    suite.write("w/tests/t", "two");
    expect((await suite.run(["--json"])).json).toMatchObject({ reused: 1, rescored: 1 });
  });
});

test.each(
  [
    [[], 'expect = ["out"]'],
    [["CHECK_TRUSTS_AGENT"], 'check = ["ls", "./tests"]'],
    [["CHECK_TRUSTS_AGENT"], 'check = ["sh", "-c", "ls ./tests"]\ncheck_files = ["tests"]'],
    [["CHECK_TRUSTS_AGENT"], 'check = ["sh", "a_test.sh"]'],
    [["CHECK_FILES_SHOWN"], 'check = ["true"]\ncheck_files = ["w"]'],
    [["CHECK_FILES_SHOWN"], 'check = ["true"]\ncheck_files = ["w/a_test.sh"]'],
    [[], 'check = ["true"]\ncheck_files = ["w/a_test.sh"]\nsetup = ["rm", "-rf", ".git"]'],
    [[], 'check = ["ls", "test", "./..."]'],
    [["SCRIPT_NOT_FOUND"], 'check = ["sh", "socre.sh"]'],
    [["SCRIPT_NOT_FOUND"], 'check = ["true"]\nsetup = ["./no-interpreter"]'],
    [[], 'check = ["sh", "agent.sh"]'],
    [["PROGRAM_NOT_FOUND"], 'check = ["true"]', '"run", "q.md"'],
    [["ARGV_IS_ONE_WORD"], 'check = ["true"]', '"run p.md"'],
    [[], 'check = ["true"]', '"Mend the tests."'],
  ].map(([codes, keys, argv = '"run", "p.md"']) => [codes, keys, argv]),
)("the dry run warns %j of %s, %s", async (codes, keys, argv) => {
  using suite = new Suite(CELL + testCase("a", keys).replace('"run", "p.md"', argv));
  for (const path of ["w/p.md", "w/a_test.sh", "w/.git/HEAD", "tests/t", "test/t"])
    suite.write(path, "");
  suite.write("no-interpreter", "#!/absent\n", 0o755);
  const { json } = await suite.run(["--dry-run", "--json"]);
  expect(json.warnings.map(({ code }) => code)).toEqual(codes);
});

describe("scoring again", () => {
  test("runs only the check, on the workspace as the agent left it, and where", async () => {
    const agent = "pwd > where; touch -t 200001010000 old; ln -s /etc/passwd link; mkfifo pipe";
    using suite = scored("", "rm where; touch leftover; exit 1", agent);
    await suite.run();
    const [first] = suite.outcomes();
    suite.write(
      "score.sh",
      "[ $(cat where) = $PWD -a old -ot agent.sh -a -L link -a -p pipe -a ! -e leftover ]",
    );
    const plan = await suite.run(["--dry-run", "--json"]);
    expect(plan.json.pairs[0].notReused).toEqual([
      { attempt: 1, action: "score", reason: "the check changed" },
    ]);

    const { exitCode, stderr } = await suite.run(["--max-tokens", "1"]);
    expect([exitCode, suite.launches.length]).toEqual([0, 1]);
    expect(stderr).toContain("0 reused, 1 to score again, 0 to run");
    const [second, ...more] = suite.outcomes();
    expect([outcomeSchema.parse(second).result, second.spent, more]).toEqual([
      first.result,
      first.spent,
      [],
    ]);
    expect(JSON.parse(suite.read("out/superseded.jsonl"))).toEqual(first);
    expect((await suite.run(["--json"])).json.reused).toBe(1);
    expect(suite.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("is enough for a suite that lies in its kernel's library", async () => {
    using suite = scored('kernel = "."\ncheck_files = ["tests"]', "true");
    for (const path of ["SKILL.md", "tests/t"]) suite.write(path, "# One");
    await suite.run();
    for (const path of ["score.sh", "tests/t"]) suite.write(path, "# Two");
    expect((await suite.run(["--json"])).json.rescored).toBe(1);
  });

  test("leaves a failed run failed, without a new run", async () => {
    using suite = scored("", "true", "exit 1");
    await suite.run();
    suite.write("score.sh", "true # again");
    await suite.run();
    expect([suite.launches.length, suite.outcomes()]).toMatchObject([
      1,
      [{ failureCode: "HARNESS_FAILED" }],
    ]);
  });

  test("mends the error of a check", async () => {
    using suite = scored('check_env = ["M"]', '[ -f "$M" ] || echo oops > $PROSE_MATRIX_SCORE');
    expect((await suite.run()).exitCode).toBe(1);
    expect((await suite.run([], { env: { M: suite.kernel } })).exitCode).toBe(0);
    expect([suite.launches.length, suite.outcomes().length]).toEqual([1, 1]);
  });

  test.each(["SIGINT", "SIGKILL"])("loses no run to %s", async (signal) => {
    using suite = scored("", "true", "", "repeat = 3\n");
    await suite.run();
    const hung = join(suite.home, "hung");
    suite.write(
      "score.sh",
      `[ $PROSE_MATRIX_ATTEMPT != 2 -o -f ${hung} ] || { touch ${hung}; sleep 60; }`,
    );
    const { child, finished } = suite.start(Suite.command());
    await until(() => suite.exists(hung));
    child.kill(signal);
    await finished;
    await until(() => Bun.deepEquals(suite.leftovers(), NOTHING_LEFT));
    expect((await suite.run(["--json"])).json).toMatchObject({
      passed: true,
      reused: 1,
      rescored: 2,
    });
    expect([suite.launches.length, suite.outcomes().length]).toEqual([3, 3]);
  });

  test.each([
    [
      "the check changed, and the workspace was not kept",
      (suite) => rmSync(join(suite.workspace, "out/attempts"), { recursive: true }),
    ],
    ["the workspace and the check changed", (suite) => suite.write("w/new", "")],
    [
      "the check and the setup changed",
      (suite) => suite.write("m.toml", `${suite.read("m.toml")}setup = ["true"]`),
    ],
    [
      "the check and the auth profile or provider URL changed",
      (suite) => Object.assign(suite.env, { ANTHROPIC_BASE_URL: "http://[::1]" }),
    ],
  ])("is not enough if %s", async (reason, change) => {
    using suite = scored("", "true");
    await suite.run();
    suite.write("score.sh", "true # again");
    change(suite);
    expect((await suite.run(["--dry-run"])).stdout).toContain(`To run again, because ${reason}:`);
  });
});
