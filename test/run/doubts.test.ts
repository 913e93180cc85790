import { describe, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { Settings } from "../../src/contract/setting.ts";
import { warnOfMissingProgram } from "../../src/run/plan/workspace-warnings.ts";
import { WORKSPACE_TOOLS, write } from "../harness/claude/calls.ts";
import { CLAUDE_SUCCEEDS, claude } from "../harness/claude/fake.ts";
import { claudeRig } from "../harness/claude/real.ts";
import { CELL, Suite, testCase } from "../matrix/suite.ts";
import { linuxTest } from "../support/needs.ts";
import { emit, fakeRig, RECORD_LAUNCH } from "../support/rigs.ts";
import { Scratch } from "../support/scratch.ts";
import { inOrder } from "../support/scripted-model.ts";

const { init, says, result, system } = claude;
const listCodes = ({ warnings }) => warnings.map(({ code }) => code);

test.each(
  [
    ["run helo.prose.md", "Did you mean hello.prose.md?"],
    ["run HELLO.prose.md", "Did you mean hello.prose.md?"],
    ["run hello.prose", "Did you mean hello.prose.md?"],
    ["run hello.md", "Did you mean hello.prose.md?"],
    ["run hello.prose.md\r", "Did you mean hello.prose.md?"],
    ["run examples-of-mine.md", "The workspace is"],
    ["run -- ./helo.prose.md", "Did you mean hello.prose.md?"],
    ["run examples/brief/progam.md", "Did you mean examples/brief/program.md?"],
    ["run exmples/brief/progam.md", "The workspace is"],
    ["helo.prose.md", "Did you mean hello.prose.md?"],
    ["run nothing-like-it.md", "The workspace is"],
    ["run dangling.md", "The workspace is"],
    ["run hello.prose.md/x.md", "The workspace is"],
    ["run /no/such/place.md", "The workspace is"],
    ["run std/own/absent.md", "The workspace is"],
    ["run ~/absent.md", "The workspace is"],
    ["test helo.prose.md", "Did you mean hello.prose.md?"],
    ["run ./exmples/", "Did you mean examples?"],
    ["run a.png", "The workspace is"],
    ["test exmples/", "Did you mean examples?"],
    ["run --model m helo.prose.md", "Did you mean hello.prose.md?"],
    ["review /dev/fd/63", "--stdin"],
    "run --out new.md hello",
    ...["run hello.prose.md absent.md", "run ~/mine.md", "run helo", "run ./hello", "write new.md"],
    "run demos/shipped.md",
    ...["run co/x.prose.md", "run github.com/a/b/x.md", "run https://example.com/x.md"],
  ].map((row) => [row, undefined].flat().slice(0, 2)),
)("%s is told %j", (line, advice) => {
  using box = new Scratch();
  for (const path of ["hello.prose.md", "examples/brief/program.md", "std/x", "../home/mine.md"])
    box.write(path, "");
  symlinkSync("nowhere", join(box.workspace, "dangling.md"));
  const value = box.write("../lib/SKILL.md", "");
  box.write("../lib/demos/shipped.md", "");
  const settings = new Settings(new Map([["kernel", { value }]]));
  expect(
    warnOfMissingProgram({ argv: line.split(" "), cwd: box.workspace, env: box.env, settings }),
  ).toEqual(
    advice ? [{ code: "PROGRAM_NOT_FOUND", message: expect.stringContaining(advice) }] : [],
  );
});

const GATE = ["--expect", "stdin"];

// The exit codes of a plain run, one with a gate, a strict one with a gate, and a dry run.
test.each([
  ["PROGRAM_NOT_FOUND", ["run", "tsak.md"], [2, 2, 2, 0]],
  ["OPTION_FORWARDED", ["run", "task.md", "--model", "m"], [0, 0, 2, 0]],
  [
    "TOOL_NOT_OFFERED",
    [...WORKSPACE_TOOLS, "--native-allow-tool", "WebFetch", "run", "task.md"],
    [2, 0, 2, 2],
  ],
  ["RULE_IGNORED", ["--native-deny-tool", "Write(a)", "run", "task.md"], [2, 2, 2, 2]],
])(
  "%s is known before launch, and costs no request if it fails the run",
  async (code, words, exitCodes) => {
    for (const [index, flags] of [[], GATE, ["--strict", ...GATE], ["--dry-run"]].entries()) {
      using rig = fakeRig("claude", RECORD_LAUNCH, CLAUDE_SUCCEEDS);
      const { exitCode, json } = await rig.prose(["--output", "json", ...flags, ...words]);
      expect([exitCode, listCodes(json.details ?? json)]).toEqual([exitCodes[index], [code]]);
      expect(rig.exists("argv")).toBe(exitCode === 0 && !flags.includes("--dry-run"));
    }
  },
);

test.each([[["run", "-"]], [["run", "--", "-"]], [["test", "-"]], [["--stdin", "run"]]])(
  "%j names no program",
  async (words) => {
    using rig = fakeRig("claude", RECORD_LAUNCH, CLAUDE_SUCCEEDS);
    const { exitCode, stderr } = await rig.prose(words);
    expect([exitCode, stderr, rig.exists("argv")]).toEqual([
      2,
      expect.stringContaining("--stdin"),
      false,
    ]);
  },
);

test.each([
  ["mcp__x", "allows mcp__x"],
  ["bash(git *)", "Did you mean Bash?"],
  ["Bash(git add, commit),WebSearch", "allows WebSearch"],
  ["WebFetch(domain:example.com)", "Add --web"],
  ["Read Task", undefined],
  [String.raw`Bash(echo $\(date\) now)`, undefined],
])("the rule %s is told %j", async (rule, words) => {
  using rig = fakeRig("claude");
  const { result } = await rig.run([
    ...WORKSPACE_TOOLS,
    "--native-allow-tool",
    rule,
    ...GATE,
    "--dry-run",
  ]);
  expect(result.warnings).toEqual(
    words ? [{ code: "TOOL_NOT_OFFERED", message: expect.stringContaining(words) }] : [],
  );
});

const DENIED = emit(init, system("permission_denied", { tool_name: "Bash", tool_use_id: "1" }));
const RETRIES = Array(150).fill(system("api_retry", { error_status: 529 }));
const STOPS_TASK = emit(
  ...[init, ...RETRIES, system("task_started", { task_id: "t" }), says("Done."), result("Done.")],
  system("task_notification", { task_id: "t", status: "stopped" }),
);

describe.each([
  ["a denial", [DENIED, CLAUDE_SUCCEEDS], 26],
  ["a doubt, however many warnings came before it,", [STOPS_TASK], 31],
])("%s", (_, lines, failed) => {
  test.each([
    ["touch out", "", failed],
    ["touch out", "--expect=out", 0],
    ["touch out", "--verify=true", 0],
    ["rm task.md", "--verify=true", 0],
    ["", "--verify=true", failed],
    ["", "--verify=>out", failed],
    ["mkdir .git; touch .git/index", "--verify=true --log-dir=logs", failed],
    ["mkdir __pycache__ t; touch __pycache__/a t/a t/CACHEDIR.TAG", "--verify=true", failed],
    ["touch out", "--reject=out::FAIL", failed],
    ["touch out", "--strict --expect=out", failed],
  ])("after %j, with %j, exits %d", async (work, flags, exitCode) => {
    using rig = fakeRig("claude", work, ...lines);
    expect((await rig.run(flags.split(" ").filter(Boolean))).exitCode).toBe(exitCode);
  });

  test("is not excused by our own output in the workspace", async () => {
    using rig = fakeRig("claude", ...lines);
    const prefix = ["sh", "-c", '"$@" > events 2> errors', "sh"];
    const words = ["--output=jsonl", "--verify=true", "run", "task.md"];
    expect((await rig.prose(words, { prefix })).exitCode).toBe(failed);
  });

  linuxTest("is not excused by the log of a tee", async () => {
    using rig = fakeRig(
      "claude",
      emit(init),
      "echo note >&2; until [ -s log ]; do sleep 0.02; done",
      ...lines,
    );
    const prefix = ["sh", "-c", '"$@" 2>&1 | tee log', "sh"];
    expect((await rig.prose(["--verify=true", "run", "task.md"], { prefix })).stdout).toContain(
      `exit ${failed}`,
    );
  });

  test("in a matrix is outranked by a check, and by nothing once that is gone", async () => {
    using suite = new Suite(undefined, `${lines.join("\n")}\nexit`);
    for (const [check, status, launches] of [
      ["", "failed", 1],
      ['check = ["true"]', "passed", 2],
      ['check = ["false"]', "failed", 2],
      ["", "failed", 3],
    ]) {
      suite.write("m.toml", CELL + testCase("a", check));
      await suite.run();
      expect([suite.outcomes().at(-1).status, suite.launches.length]).toEqual([status, launches]);
    }
  });
});

test("of several failures, the agent's word comes first, then a gate, a denial and a doubt", async () => {
  const codes = [];
  for (const [lines, flags] of [
    [[DENIED, STOPS_TASK.replaceAll("Done.", "OUTCOME: failed - no")], ["--expect=out"]],
    [[DENIED, STOPS_TASK], ["--expect=out"]],
    [[DENIED, STOPS_TASK], []],
    [[DENIED, STOPS_TASK], ["--on-denial=warn"]],
  ]) {
    using rig = fakeRig("claude", ...lines);
    codes.push((await rig.run(flags)).code);
  }
  expect(codes).toEqual([
    "AGENT_REPORTED_FAILURE",
    "EXPECTATION_FAILED",
    "PERMISSION_DENIED",
    "RESULT_IN_DOUBT",
  ]);
});

test("other warnings, and options after a --, leave a strict run a success", async () => {
  using rig = fakeRig("claude", emit(init, RETRIES[0]), CLAUDE_SUCCEEDS);
  const words = ["--output", "json", "--strict", "run", "task.md", "--", "--expect", "x"];
  const { exitCode, json } = await rig.prose(words);
  expect([exitCode, listCodes(json)]).toEqual([0, ["HARNESS_RETRY"]]);
});

test.each([
  ["", ["--on-denial", "warn"], 0],
  ['on_denial = "warn"', [], 0],
  ["strict = true", [], 26],
  ['on_denial = "warn"', ["--strict"], 26],
  ["", ["--strict", "--on-denial", "warn"], 0],
  ["strict = false", [], 2],
])("a denial, with the project file %j and %j, exits %d", async (file, flags, exitCode) => {
  using rig = fakeRig("claude", DENIED, CLAUDE_SUCCEEDS);
  rig.write(".prose/cli.toml", file);
  expect((await rig.run(flags)).exitCode).toBe(exitCode);
});

test("on real Claude Code a denied write fails the run at its end, but not in plan mode", async () => {
  using rig = claudeRig(inOrder(write("out.txt"), { text: "Done." }));
  const denied = (await rig.run(WORKSPACE_TOOLS)).result;
  expect(denied).toMatchObject({
    runnerExitCode: 26,
    output: { text: "Done." },
    error: { action: expect.stringContaining("--access workspace") },
  });
  expect(rig.model.requests.at(-1).raw).toContain("OUTCOME: failed");
  const planned = await rig.run([...WORKSPACE_TOOLS, "--permission-mode=plan", "--strict"]);
  expect(planned.result).toMatchObject({ runnerExitCode: 0, denials: [], tools: { failed: 1 } });
  expect(rig.model.requests.at(-1).raw).not.toContain("OUTCOME");
});

test("a matrix with a missing program starts nothing, and its dry run only warns", async () => {
  using suite = new Suite(CELL + testCase("a") + testCase("b").replace("p.md", "q.md"));
  const { exitCode, stderr } = await suite.run();
  expect([exitCode, stderr, suite.launches]).toEqual([2, expect.stringContaining("q.md"), []]);
  const dry = await suite.run(["--dry-run", "--json"]);
  expect([dry.exitCode, listCodes(dry.json)]).toEqual([
    0,
    expect.arrayContaining(["PROGRAM_NOT_FOUND"]),
  ]);
});

linuxTest(
  "a server that the run's end kills is a doubt, if the command was to start one",
  async () => {
    using rig = claudeRig(({ user, toolResults }) => {
      const shell = user.join().includes("idle") ? "true" : "setsid sleep 300 >/dev/null 2>&1 &";
      return toolResults.length > 0 ? { text: "Done." } : { shell };
    });
    const outcomes = { serve: 31, "react --start": 31, "serve idle": 0, "run task.md": 0 };
    for (const [command, expected] of Object.entries(outcomes)) {
      const { exitCode, json } = await rig.prose(
        `--output=json --access=full ${command}`.split(" "),
      );
      const isStopped = listCodes(json).includes("TASK_STOPPED");
      expect([command, exitCode, isStopped]).toEqual([command, expected, expected === 31]);
    }
  },
);
