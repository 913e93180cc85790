// A job in a file: `argv` in the file of --config.
import { expect, test } from "bun:test";
import { CLAUDE_SUCCEEDS } from "../harness/claude/fake.ts";
import { claudeRig } from "../harness/claude/real.ts";
import { fakeRig, launchOf, RECORD_LAUNCH } from "../support/rigs.ts";
import { inOrder } from "../support/scripted-model.ts";

const JOB = ["--output", "json", "--config", "jobs/lint.toml"];

function setUp(argv: string) {
  const rig = fakeRig("claude", RECORD_LAUNCH, CLAUDE_SUCCEEDS);
  rig.write("jobs/lint.toml", `# A job.\nargv = ${argv}\n`);
  rig.write("jobs/beside.md", "");
  return rig;
}

test("the file is the whole command, with its gates, as Windows saves it", async () => {
  using rig = claudeRig(inOrder({ text: "Clean." }));
  const keys = ['argv = ["run", "task.md", "é"]', 'model = "haiku"', 'verify = ["test -f ok"]'];
  rig.write("jobs/lint.toml", `\uFEFF${keys.join("\r\n")}\r\n`);
  expect((await rig.prose(JOB)).json.error.code).toBe("VERIFY_FAILED");
  rig.write("ok", "");
  const finished = await rig.prose(["--config", "jobs/lint.toml"]);
  expect(finished).toMatchObject({ exitCode: 0, stdout: "Clean.\n" });
  expect(rig.model.requests.at(-1).raw).toContain(String.raw`\"run\",\"task.md\",\"é\"]`);
});

test.each([
  ['["run", "task.md"]', [], ["run", "task.md"]],
  ['["run", "task.md", "x"]', ["lint", "task.md"], ["lint", "task.md"]],
  ['["run", "missing.md"]', ["--", "cli"], ["cli"]],
  ['["run", "beside.md", "beside.md"]', [], ["run", "jobs/beside.md", "beside.md"]],
  ['["run", "jobs/beside.md"]', [], ["run", "jobs/beside.md"]],
  ['["run", "../task.md"]', [], ["run", "task.md"]],
  ['["run", "task.md", "--", "--strict"]', [], ["run", "task.md", "--", "--strict"]],
  ['["--", "cli", "undo"]', [], ["cli", "undo"]],
  ['["fix the failing test"]', [], ["fix the failing test"]],
])("argv = %s and the words %j give the model %j", async (argv, words, expected) => {
  using rig = setUp(argv);
  expect((await rig.prose([...JOB, ...words])).exitCode).toBe(0);
  expect(launchOf(rig).task.argv).toEqual(["prose", ...expected]);
});

test("a --harness in argv is taken, although the settings were read without it", async () => {
  using rig = setUp('["run", "task.md", "--harness", "nope"]');
  expect((await rig.prose(JOB)).json.details.reason).toStartWith("--harness must be one of");
});

test("a program beside a file outside the workspace is named in full", async () => {
  using rig = setUp('["run", "beside.md"]');
  rig.write("sub/.keep", "");
  expect((await rig.prose(["--cwd", "sub", "--config=../jobs/lint.toml"])).exitCode).toBe(0);
  expect(JSON.parse(rig.read("sub/stdin")).argv).toEqual([
    "prose",
    "run",
    `${rig.workspace}/jobs/beside.md`,
  ]);
});

test.each([
  ['"run task.md"', 'Write argv = ["run", "task.md"]'],
  ['["prose run task.md"]', 'Write argv = ["run", "task.md"]'],
  ['["run task.md"]', 'Write argv = ["run", "task.md"]'],
  ['["prose", "run", "task.md"]', 'Write argv = ["run", "task.md"]'],
  ["[]", "must be a list of quoted words"],
  ['["run", 1]', "must be a list of quoted words"],
  ['""', "must be a list of quoted words"],
  ['["run"]', "names no program"],
  ['["run", "tsak.md"]', "Did you mean task.md?"],
  [
    '["run", "twice.md"]',
    'write argv = ["run", "jobs/twice.md"]. For the second, argv = ["run", "../twice.md"]',
  ],
  ['["run", "task.md", "--max-cost", "1"]', "Set the key max_cost"],
  ['["run", "task.md", "--dry-run"]', "Put it on the command line"],
  ['["--access", "full", "run", "task.md"]', "Write it as a key"],
  ['["cli", "undo"]', "is a command of the runner's"],
  ['["help", "cli"]', "is a command of the runner's"],
  ['["run", "--help"]', "is a command of the runner's"],
  ['["doctor"]', "looks like a command of the runner's"],
])("argv = %s is refused before launch: %s", async (argv, advice) => {
  using rig = setUp(argv);
  for (const path of ["twice.md", "jobs/twice.md"]) rig.write(path, "");
  const { exitCode, stderr } = await rig.prose(["--config", "jobs/lint.toml"]);
  expect([exitCode, rig.exists("stdin")]).toEqual([2, false]);
  expect(stderr).toContain(advice);
});

test("a dry run, the doctor and config explain take the file, and start nothing", async () => {
  using rig = setUp('["run", "task.md"]');
  expect((await rig.prose([...JOB, "--dry-run"])).json.readiness).toBe("ready");
  expect((await rig.prose(["cli", "doctor", ...JOB])).json.ready).toBe(true);
  expect((await rig.prose(["cli", "config", "explain", ...JOB])).json.values.argv).toEqual({
    value: ["run", "task.md"],
    source: { kind: "named-config", location: `${rig.workspace}/jobs/lint.toml:2` },
  });
  expect(rig.exists("stdin")).toBe(false);
});

test.each([".prose/cli.toml", "../home/.prose/cli.toml"])("%s may hold no argv", async (path) => {
  using rig = setUp('["run", "task.md"]');
  rig.write(path, 'argv = ["run", "task.md"]');
  const { exitCode, stderr } = await rig.prose(["run", "task.md"]);
  expect(exitCode).toBe(2);
  expect(stderr).toContain("cli.toml:1: argv may stand only in a file that --config names");
});

test("a file with no argv needs a command", async () => {
  using rig = setUp("[]");
  rig.write("jobs/lint.toml", "");
  expect((await rig.prose(JOB)).json.action).toContain('write argv = ["run", "FILE"]');
});
