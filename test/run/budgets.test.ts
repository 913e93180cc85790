import { expect, test } from "bun:test";
import { REPLY_TOKENS } from "../../src/rehearsal/scripted-model.ts";
import { claude } from "../harness/claude/fake.ts";
import { claudeRig } from "../harness/claude/real.ts";
import { codexRig } from "../harness/codex/real.ts";
import { emit, fakeRig } from "../support/rigs.ts";
import { NOTHING_LEFT } from "../support/scratch.ts";
import { inOrder } from "../support/scripted-model.ts";

const FOR_EVER = inOrder({ shell: "sleep 0.2" });
const PER_REPLY = REPLY_TOKENS.input + REPLY_TOKENS.output;

test.each([
  ["Claude", claudeRig],
  ["Codex", codexRig],
])("--max-tool-calls stops %s at the first call past the cap", async (_name, makeRig) => {
  using rig = makeRig(FOR_EVER);
  const { exitCode, result } = await rig.run(["--max-tool-calls", "2"]);
  expect([exitCode, result.error.code, result.tools.calls]).toEqual([27, "BUDGET_EXCEEDED", 3]);
  expect(rig.leftovers()).toEqual(NOTHING_LEFT);
});

test("--max-tokens stops Claude within one request of the cap", async () => {
  using rig = claudeRig(FOR_EVER);
  const { exitCode, result } = await rig.run(["--max-tokens", "2500"]);
  expect([exitCode, result.usage.totalTokens]).toEqual([27, 3 * PER_REPLY]);
});

test("--max-cost stops Claude, and the cost is reported", async () => {
  using rig = claudeRig(FOR_EVER);
  const { exitCode, result } = await rig.run(["--max-cost", "0.012"]);
  expect(exitCode).toBe(27);
  expect(result.usage.cost).toBeWithin(0.012, 0.024);
});

test("a matrix's cap counts what Codex used in attempts that failed", async () => {
  using rig = codexRig(inOrder({ shell: "true" }, { status: 400 }));
  rig.write("w/p.md", "");
  const cell = '[[cell]]\nname = "c"\nharness = "codex-sdk"\n';
  rig.write(
    "m.toml",
    `repeat = 8\n${cell}[[case]]\nname = "a"\nargv = ["run", "p.md"]\nworkspace = "w"\nscored = false\n`,
  );
  const { stderr } = await rig.prose([
    "cli",
    "matrix",
    "run",
    "m.toml",
    "--out=out",
    "--jobs=1",
    "--max-tokens=2000",
  ]);
  expect([rig.model.requests.length, stderr]).toEqual([
    4,
    expect.stringContaining("has used 2100"),
  ]);
});

test("--native-max-turns is Claude's own cap", async () => {
  using rig = claudeRig(FOR_EVER);
  const { result } = await rig.run(["--native-max-turns", "2"]);
  expect(result.error).toMatchObject({
    exitCode: 22,
    details: { nativeFailure: { kind: "max-turns" } },
  });
});

test("a model that goes silent mid-answer is an idle timeout, with the words so far", async () => {
  using rig = claudeRig(inOrder({ text: "I was saying", stall: true }));
  const { code, result } = await rig.run(["--idle-timeout", "3s"]);
  expect([code, result.output.text]).toEqual(["IDLE_TIMEOUT", "I was saying"]);
});

test("a timeout during retries says what Claude was retrying", async () => {
  using rig = claudeRig(inOrder({ status: 500 }));
  const { result } = await rig.run(["--timeout", "4s"]);
  expect(result.error).toMatchObject({
    code: "RUN_TIMEOUT",
    retryable: true,
    action: expect.stringContaining("provider"),
    details: { reason: expect.stringMatching(/failing: HTTP 500: scripted 500$/) },
  });
});

test("a background task that holds up a finished run is named in the timeout", async () => {
  const task = claude.system("task_started", { task_id: "t" });
  using rig = fakeRig("claude", emit(claude.init, task, claude.result("Done.")), "sleep 30");
  expect((await rig.run(["--timeout", "1s"])).result.error).toMatchObject({
    code: "RUN_TIMEOUT",
    action: expect.stringContaining("background task"),
  });
});
