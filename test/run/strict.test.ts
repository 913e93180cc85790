import { describe, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { inOrder } from "../../src/rehearsal/script.ts";
import { warnOfMissingProgram } from "../../src/run/plan/program.ts";
import { WORKSPACE_TOOLS } from "../harness/claude/calls.ts";
import { CLAUDE_SUCCEEDS, claude } from "../harness/claude/fake.ts";
import { claudeRig } from "../harness/claude/real.ts";
import { emit, fakeRig } from "../support/rigs.ts";
import { Scratch } from "../support/scratch.ts";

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
    ["run exmples/brief/progam.md", "Did you mean examples/brief/program.md?"],
    ["helo.prose.md", "Did you mean hello.prose.md?"],
    ["run nothing-like-it.md", "The workspace is"],
    ["run dangling.md", "The workspace is"],
    ["run hello.prose.md/x.md", "The workspace is"],
    ["run /no/such/place.md", "The workspace is"],
    ["run std/own/absent.md", "The workspace is"],
    ["run ~/absent.md", "The workspace is"],
    ...["run hello.prose.md absent.md", "run ~/mine.md", "run helo", "run a.png", "write new.md"],
    ...["run co/x.prose.md", "run github.com/a/b/x.md", "run https://example.com/x.md"],
  ].map((row) => [row, undefined].flat().slice(0, 2)),
)("%s is told %j", (line, advice) => {
  using box = new Scratch();
  for (const path of ["hello.prose.md", "examples/brief/program.md", "std/x", "../home/mine.md"])
    box.write(path, "");
  symlinkSync("nowhere", join(box.workspace, "dangling.md"));
  expect(warnOfMissingProgram(line.split(" "), box.workspace, box.env)).toEqual(
    advice ? [{ code: "PROGRAM_NOT_FOUND", message: expect.stringContaining(advice) }] : [],
  );
});

test.each([
  ["PROGRAM_NOT_FOUND", ["run", "tsak.md"]],
  ["OPTION_FORWARDED", ["run", "task.md", "--expect", "out.txt"]],
  ["TOOL_NOT_OFFERED", [...WORKSPACE_TOOLS, "--native-allow-tool", "WebFetch", "run", "task.md"]],
])("%s warns, and under --strict costs no request", async (code, words) => {
  using rig = claudeRig(inOrder({ text: "Done." }));
  const run = (...flags) =>
    rig.prose(["--output", "json", "--permission-mode", "acceptEdits", ...flags, ...words]);
  for (const flags of [["--strict"], ["--strict", "--dry-run"]]) {
    const { exitCode, json } = await run(...flags);
    expect([exitCode, json.code, listCodes(json.details)]).toEqual([
      2,
      "INVOCATION_INVALID",
      [code],
    ]);
  }
  expect(rig.model.requests).toEqual([]);
  for (const flags of [[], ["--dry-run"]]) {
    const { exitCode, json } = await run(...flags);
    expect([exitCode, listCodes(json)]).toEqual([0, [code]]);
  }
});

test.each([
  ["mcp__x", "allows mcp__x"],
  ["bash(git *)", "Did you mean Bash?"],
  ["Bash(git add, commit),WebSearch", "allows WebSearch"],
  ["WebFetch(domain:example.com)", "Add --web"],
  ["Read Task", undefined],
  [String.raw`Bash(echo $\(date\) now)`, undefined],
])("the rule %s is told %j", async (rule, words) => {
  using rig = fakeRig("claude");
  const { result } = await rig.run([...WORKSPACE_TOOLS, "--native-allow-tool", rule, "--dry-run"]);
  expect(result.warnings).toEqual(
    words ? [{ code: "TOOL_NOT_OFFERED", message: expect.stringContaining(words) }] : [],
  );
});

describe("once the harness has finished", () => {
  const retries = Array(150).fill(system("api_retry", { error_status: 529 }));
  const stopsTask = emit(
    ...[init, ...retries, system("task_started", { task_id: "t" }), says("Done."), result("Done.")],
    system("task_notification", { task_id: "t", status: "stopped" }),
  );

  test("a doubt fails only a strict run, however many warnings came before it", async () => {
    using rig = fakeRig("claude", stopsTask);
    expect((await rig.run()).exitCode).toBe(0);
    expect((await rig.run(["--strict"])).result).toMatchObject({
      runnerExitCode: 31,
      output: { text: "Done." },
      error: { code: "RESULT_IN_DOUBT", details: { warnings: [{ code: "TASK_STOPPED" }] } },
    });
  });

  test("other warnings, and options after a --, leave a strict run a success", async () => {
    using rig = fakeRig("claude", emit(init, retries[0]), CLAUDE_SUCCEEDS);
    const words = ["--output", "json", "--strict", "run", "task.md", "--", "--expect", "x"];
    const { exitCode, json } = await rig.prose(words);
    expect([exitCode, listCodes(json)]).toEqual([0, ["HARNESS_RETRY"]]);
  });
});

test.each([
  ["", ["--strict"], 26],
  ["strict = true", [], 26],
  ['on_denial = "warn"', ["--strict"], 26],
  ["", ["--strict", "--on-denial", "warn"], 0],
  ["strict = false", [], 2],
])("a denial, with the project file %j and %j, exits %d", async (file, flags, exitCode) => {
  const denied = system("permission_denied", { tool_name: "Bash", tool_use_id: "1" });
  using rig = fakeRig("claude", emit(init, denied), CLAUDE_SUCCEEDS);
  rig.write(".prose/cli.toml", file);
  expect((await rig.run(flags)).exitCode).toBe(exitCode);
});

test("a matrix warns of each case's slips, and a strict one starts nothing", async () => {
  using rig = fakeRig("claude", CLAUDE_SUCCEEDS);
  const cases = [["task.md"], ["tsak.md"], ["task.md", "--strict"]].map(
    (words, at) =>
      `[[case]]\nname = "${at}"\nworkspace = "."\nargv = ${JSON.stringify(["run", ...words])}`,
  );
  const cell = '[[cell]]\nname = "c"\nharness = "claude"\npermission_mode = "acceptEdits"';
  const run = (more, ...flags) => {
    rig.write("m.toml", [cell, more, ...cases].join("\n"));
    return rig.prose(["cli", "matrix", "run", "m.toml", "--out", "../out", "--json", ...flags]);
  };
  expect(await run("strict = true")).toMatchObject({
    exitCode: 2,
    stdout: expect.stringContaining("tsak.md"),
  });
  expect(rig.exists("../out/attempts")).toBe(false);
  const { json } = await run("", "--dry-run");
  expect(listCodes(json)).toEqual(
    expect.arrayContaining(["PROGRAM_NOT_FOUND", "OPTION_FORWARDED"]),
  );
  expect((await run("")).exitCode).toBe(0);
});
