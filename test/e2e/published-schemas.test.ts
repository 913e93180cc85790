// What the binaries really print, against the files in docs/schemas.
import { describe, expect, test } from "bun:test";
import { WORKSPACE_TOOLS } from "../harness/claude/calls.ts";
import { CLAUDE_SUCCEEDS } from "../harness/claude/fake.ts";
import { claudeRig } from "../harness/claude/real.ts";
import { codexRig } from "../harness/codex/real.ts";
import { inTurn } from "../harness/conversations.ts";
import { startOrigin } from "../kernel/stand-in-origin.ts";
import { CELL, Suite, testCase } from "../matrix/suite.ts";
import { createWorld, SUBMIT, serviceTest } from "../service/support/world.ts";
import { testWith } from "../support/needs.ts";
import { publishedSchemas, violations } from "../support/published-schemas.ts";
import { fakeRig } from "../support/rigs.ts";
import { Scratch } from "../support/scratch.ts";
import { inOrder } from "../support/scripted-model.ts";

const JSONL = ["--output", "jsonl"];
const RUN = ["run", "task.md"];

/** There is at least one value, each is valid, and together they are of exactly these formats. */
function expectValid(values: { schema: string }[], ...names: string[]) {
  expect(values.flatMap(violations)).toEqual([]);
  const found = new Set(values.map(({ schema }) => schema));
  expect(found).toEqual(new Set(names.map((name) => `openprose.${name}/1`)));
}

describe.each([
  ["Claude Code", claudeRig, [...WORKSPACE_TOOLS, "--native-allow-tool", "Bash"]],
  ["Codex", codexRig, ["--permission-mode", "danger-full-access"]],
])("real %s", (_, rigFor, options) => {
  test.each([
    ["a success", inOrder({ shell: "echo hi > out.txt" }, { text: "Done." }), 0],
    ["a failure", inOrder({ status: 400, text: "No such model." }), 22],
  ])("%s, as a result and as events", async (_, script, exitCode) => {
    using rig = rigFor(script);
    const run = await rig.run([...options, "--expect", "out.txt::hi"]);
    expect(run.exitCode).toBe(exitCode);
    expectValid([run.result], "runner-result");
    const stream = await rig.prose([...JSONL, ...options, ...RUN]);
    expect(stream.exitCode).toBe(exitCode);
    expectValid(stream.lines, "normalized-event");
  });
});

test("every kind of event, from a Claude Code that is denied a tool, delegates, stalls and meets a limit", async () => {
  const write = { call: { name: "Write", input: { file_path: "out.txt", content: "hi" } } };
  const input = { description: "A step", prompt: "Do it.", run_in_background: false };
  const lines = [];
  for (const last of [{ text: "Done." }, { text: "Thinking", stall: true }]) {
    using rig = claudeRig(
      inTurn(write, { call: { name: "Agent", input } }, { text: "Did it." }, last),
    );
    const limit = last.stall
      ? ["--idle-timeout", "1s"]
      : [
          "--verify=test -f once || ! touch once",
          "--max-fixes=1",
          "--on-denial=warn",
          "--log-dir=logs",
          "--session-dir=talk",
        ];
    lines.push(...(await rig.prose([...JSONL, ...WORKSPACE_TOOLS, ...limit, ...RUN])).lines);
  }
  using limited = claudeRig(inTurn({ status: 429, headers: { "x-should-retry": "false" } }));
  lines.push(...(await limited.prose([...JSONL, "--retries=1", "--fallback=haiku", ...RUN])).lines);
  expectValid(lines, "normalized-event");
  const { oneOf } = publishedSchemas.get("openprose.normalized-event/1").properties.payload;
  const kinds = oneOf.map(({ properties }) => properties.kind.const);
  expect(new Set(lines.map(({ type }) => type))).toEqual(new Set(kinds));
});

test.each([
  ["--no-such-option", "runner-error"],
  ["--dry-run run task.md", "runner-dry-run-report"],
  [
    "--dry-run --harness omp --model openai/x --auth-profile openai run task.md",
    "runner-dry-run-report",
  ],
  ["cli doctor", "doctor-report"],
  ["--harness openprose cli doctor", "doctor-report"],
  ["cli harness list", "harness-list"],
  ["cli harness use codex", "harness-selection"],
  ["cli config explain", "configuration-explanation"],
  ["cli completion fish", "completion-script"],
])("prose %s", async (words, format) => {
  using rig = codexRig(inOrder());
  expectValid((await rig.prose(["--output", "json", ...words.split(" ")])).lines, format);
});

test("an error before a run starts, as an event", async () => {
  using box = new Scratch();
  expectValid((await box.prose([...JSONL, ...RUN])).lines, "normalized-event");
});

test("a record, and the commands that read it", async () => {
  using rig = fakeRig("claude", "touch new", CLAUDE_SUCCEEDS);
  const { record } = (await rig.run()).result;
  expectValid([JSON.parse(rig.read(`${record.directory}/run.json`))], "run-record");
  const formats = { history: "history", diff: "run-diff", undo: "run-undo" };
  for (const [command, format] of Object.entries(formats))
    expectValid((await rig.prose(["cli", command, "--json"])).lines, format);
});

test("cli harness qualify", async () => {
  using box = new Scratch();
  const { lines } = await box.prose(["cli", "harness", "qualify", "agents-sdk", "--json"]);
  expectValid(lines, "harness-qualification-report");
});

testWith("openssl")("cli kernel fetch", async () => {
  using box = new Scratch();
  using origin = await startOrigin(box.root);
  const { lines } = await box.prose(["cli", "kernel", "fetch", "kernel.md", "--json"], origin);
  expectValid(lines, "kernel-fetch");
});

test("a matrix with a pass and a failure: its plan, outcomes, reports and manifest", async () => {
  using suite = new Suite(CELL + testCase("passes") + testCase("fails", 'check = ["false"]'));
  expectValid((await suite.run(["--dry-run", "--json"])).lines, "matrix-plan");
  expectValid((await suite.run(JSONL)).lines, "matrix-outcome", "matrix-report");
  expectValid((await suite.report("out", "--json")).lines, "matrix-report");
  expectValid([JSON.parse(suite.read("out/prose-matrix.json"))], "matrix-manifest");
  expectValid(suite.outcomes(), "matrix-outcome");
  expect(suite.outcomes().map(({ passed }) => passed)).toEqual([true, false]);
});

serviceTest("the envelopes of the hosted service", async () => {
  using world = await createWorld();
  const { lines } = await world.jsonl(SUBMIT);
  expectValid([...lines, lines.at(-1).data], "service-event", "service-operation");
  expectValid((await world.jsonl(["run", "list"])).lines, "service-record", "service-page");
  expectValid((await world.jsonl(["wallet", "balance"])).lines, "service-operation");
  expectValid((await world.jsonl(["run", "show", "nonsense"])).lines, "service-operation");
});

test("a damaged result is rejected, and one with more fields is not", async () => {
  using rig = fakeRig("claude", CLAUDE_SUCCEEDS);
  const { lines } = await rig.prose([...JSONL, ...RUN]);
  const last = lines.at(-1);
  const { result } = last.payload;
  const changed = (fields: object) => violations({ ...result, ...fields });

  expect(changed({ later: 1, tools: { ...result.tools, later: 1 } })).toEqual([]);
  expect(changed({ output: undefined })).toEqual(["must have required property 'output'"]);
  expect(changed({ runnerExitCode: "0" })).toEqual(["/runnerExitCode must be integer"]);
  expect(changed({ tools: { calls: -1, failed: 0 } })).toEqual(["/tools/calls must be >= 0"]);
  expect(changed({ timing: { ...result.timing, startedAt: "today" } })).toEqual([
    expect.stringContaining("/timing/startedAt must match pattern"),
  ]);
  const payload = { ...last.payload, result: { ...result, denials: null } };
  expect(violations({ ...last, payload })).toContain("/payload/result/denials must be array");
});
