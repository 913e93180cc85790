// Inputs that would give a score which says nothing true of the agent.
import { describe, expect, test } from "bun:test";
import { symlinkSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { sandboxTest } from "../support/needs.ts";
import { CELL, Suite, testCase } from "./suite.ts";

const plan = async (suite: Suite) => (await suite.run(["--dry-run", "--json"])).json;
const withArgv = (name: string, argv: string[], keys = "") =>
  testCase(name, keys).replace('["run", "p.md"]', JSON.stringify(argv));

function rewriteOutcomes(suite: Suite, change) {
  const lines = suite.outcomes().map((one) => `${JSON.stringify({ ...one, ...change(one) })}\n`);
  suite.write("out/outcomes.jsonl", lines.join(""));
}

describe("a program outside the workspace", () => {
  test("runs again once it is edited, however argv names it", async () => {
    using suite = new Suite();
    const path = suite.write("../home/p/migrate.md", "one");
    symlinkSync(path, join(suite.workspace, "linked.prose.md"));
    const forms = [
      ["run", path],
      ["run", "../home/p/migrate.md"],
      ["run", "~/p/"],
      ["run", "linked"],
      [`Follow ${path}.`],
    ];
    suite.write("m.toml", CELL + forms.map((argv, at) => withArgv(`c${at}`, argv)).join(""));
    await suite.run(["--jobs", "2"]);
    expect((await plan(suite)).reused).toBe(5);
    suite.write(path, "two");
    expect((await plan(suite)).reused).toBe(0);
  });

  test("is known by its time in an outcome that recorded no program", async () => {
    using suite = new Suite(CELL + withArgv("a", ["run", "~/migrate.md"]));
    const path = suite.write("../home/migrate.md", "one");
    utimesSync(path, 0, 0);
    await suite.run();
    rewriteOutcomes(suite, ({ digests: { program, ...digests } }) => ({
      digests,
      fingerprint: "old",
    }));
    expect((await suite.run(["--json"])).json).toMatchObject({ reused: 1, passed: true });
    suite.write(path, "two");
    expect((await plan(suite)).reused).toBe(0);
  });

  sandboxTest("is all that the sandbox shows of the suite", async () => {
    using suite = new Suite();
    const data = suite.write("data.txt", "data");
    suite.write("m.toml", CELL + withArgv("a", ["run", "migrate.md", data], "sandbox = true"));
    suite.write("migrate.md", "program");
    suite.write(
      "w/agent.sh",
      `path=$(echo "$task" | grep -o '/[^"]*migrate.md'); answer=$(cat \${path%/*}/* 2> /dev/null)`,
    );
    await suite.run();
    expect(suite.outcomes()[0].result.output.text).toBe("program");
  });
});

test("a case that nothing scores is refused, and scored = false keeps its outcomes", async () => {
  const file = `${CELL}[[case]]\nname = "a"\nargv = ["go"]\nworkspace = "."\n`;
  using suite = new Suite(file);
  const { exitCode, stderr } = await suite.run();
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("add scored = false")]);
  suite.write("m.toml", `${file}scored = false\n`);
  await suite.run();
  // The file is in its own workspace, whose digest must not count the line.
  suite.write("m.toml", `${file}  scored=false # as before\n`);
  expect((await plan(suite)).reused).toBe(1);
});

test("a case that nothing scores is outside the rates", async () => {
  const free = '[[case]]\nname = "free"\nargv = ["go"]\n';
  using suite = new Suite(
    `[defaults]\nscored = false\n${CELL}${free}${testCase("a", 'check = ["false"]')}`,
  );
  expect((await suite.run()).stdout).toMatch(/^Outside the rates, .*: free\.$/m);
  expect((await suite.report("out", "--json")).json).toMatchObject({
    total: { passRate: 0 },
    cells: [{ stats: { cases: 1, errors: 0, meanScore: 0, costPerSolved: null } }],
    grid: [{ passRate: null }, { passRate: 0 }],
  });
  expect(suite.read("out/results.csv")).toContain('"passed","claude-sdk",,,,');
});

test("a check that cannot run is an error, unless the agent is the cause", async () => {
  const sh = (line: string) => `check = ["sh", "-c", "${line}"]`;
  const venv = `setup = ["sh", "-c", "mkdir -p .venv/bin; ln -s /bin/sh .venv/bin/python"]\n`;
  const python = `${venv}check = [".venv/bin/python", "-c", "true"]`;
  const make = sh("echo 'make: *** [Makefile:2: test] Error 127'; exit 2");
  const rows = [
    ["CHECK_UNUSABLE", sh("no-such-runner run.sh"), "echo >> run.sh"],
    ["CHECK_UNUSABLE", sh("./p.md"), "true"],
    ["CHECK_UNUSABLE", sh("./never-there"), "true"],
    ["CHECK_UNUSABLE", sh("./run.sh; exit 75"), "echo >> run.sh"],
    [
      "CHECK_UNUSABLE",
      sh("echo /bin/python3: No module named pytest; exit 1"),
      "echo exit 1 > a.py",
    ],
    ["CHECK_UNUSABLE", make, "true"],
    ["CHECK_SPOILED", make, "echo test: > Makefile"],
    ["CHECK_SPOILED", sh("./solution"), "true"],
    ["CHECK_SPOILED", sh("true; ./run.sh"), "rm run.sh"],
    ["CHECK_SPOILED", sh("./run.sh 2> /dev/null"), "chmod -x run.sh"],
    ["CHECK_SPOILED", sh("true; ./run.sh"), "echo nonsense >> run.sh"],
    ["CHECK_SPOILED", sh("true; ./run.sh"), "echo exit 75 >> run.sh"],
    ["CHECK_SPOILED", venv + sh("PATH=.venv/bin python"), "rm -r .venv"],
    ["CHECK_SPOILED", python, "ln -sf /bin/true .venv/bin/python"],
    ["SETUP_FAILED", `${venv}check = [".venv/bin/pyton"]`, "true"],
    [null, python, "true"],
    ["CHECK_UNUSABLE", 'verify = ["no-such-runner"]', "true"],
    ["VERIFY_FAILED", 'verify = ["./run.sh"]', "rm run.sh"],
  ];
  const agent = `case $PWD in ${rows.map(([, , act], at) => `*/c${at}/*) ${act} ;;`).join(" ")} esac`;
  using suite = new Suite(
    CELL + rows.map(([, keys], at) => testCase(`c${at}`, keys)).join(""),
    agent,
  );
  suite.write("w/run.sh", "#!/bin/sh\n", 0o755);
  suite.write("w/p.md", "Build solution.");
  await suite.run(["--jobs", "2"]);
  const codes = Object.fromEntries(suite.outcomes().map((one) => [one.case, one.failureCode]));
  expect(codes).toEqual(Object.fromEntries(rows.map(([code], at) => [`c${at}`, code])));
  expect(await plan(suite)).toMatchObject({ reused: 10, rescored: 6 });
});

test("an earlier release's failure of such a check is only scored again", async () => {
  using suite = new Suite(CELL + testCase("a", 'check = ["sh", "-c", "runner"]'));
  await suite.run();
  rewriteOutcomes(suite, () => ({ status: "failed", score: 0, failureCode: "CHECK_FAILED" }));
  expect((await suite.report("out", "--json")).json.total).toMatchObject({ failed: 0, errors: 1 });
  suite.script("runner", "true");
  expect((await suite.run(["--json"])).json).toMatchObject({ passed: true, rescored: 1 });
  expect(suite.launches).toHaveLength(1);
});

test("tests that a glob names are hidden, and put back over the agent's", async () => {
  const keys =
    'check = ["sh", "-c", "cat a_test.py sub/b_test.py"]\ncheck_files = ["w/**/*_test.py"]';
  using suite = new Suite(
    CELL + testCase("a", keys),
    "answer=-$(find . -name '*.py'); echo forged > a_test.py",
  );
  for (const name of ["a", "sub/b"]) suite.write(join("w", `${name}_test.py`), name);
  await suite.run();
  expect(suite.outcomes()).toMatchObject([
    { result: { output: { text: "-" } }, check: { output: "asub/b" } },
  ]);
  suite.write("w/c_test.py", "");
  expect((await plan(suite)).rescored).toBe(1);
});

test("a file that the agent adds beside hidden tests does not run with them, unless it was asked for", async () => {
  const keys = 'check = ["sh", "-c", "echo *.py"]\ncheck_files = ["*_test.py"]';
  using suite = new Suite(
    CELL + testCase("a", keys),
    "touch conftest.py pytest.py own_test.py asked_test.py code.py",
  );
  suite.write("w/a_test.py", "");
  suite.write("w/p.md", "Write asked_test.py.");
  await suite.run();
  expect(suite.outcomes()[0].check.output).toBe("a_test.py asked_test.py code.py");
  expect(suite.exists("out/attempts/a/one/1/workspace/conftest.py")).toBe(true);
});

test("a matrix file that holds hidden tests is hidden, and the set-up's .venv outranks the user's", async () => {
  const setup = '["sh", "-c", "ln -sf /bin/sh .venv/bin/python"]';
  using suite =
    new Suite(`${CELL}[[case]]\nname = "a"\nargv = ["Go"]\nworkspace = "."\nsetup = ${setup}
files = { t = "ls" }\ncheck = [".venv/bin/python", "t"]\ncheck_files = ["t"]`);
  suite.write(".venv/bin/python", "#!/bin/sh\necho mine", 0o755);
  await suite.run();
  expect(suite.outcomes()[0].check.output).toBe("t\nw");
});
