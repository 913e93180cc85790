// Faults that real harnesses have shown in the field, and cannot be made to show at will.
import { describe, expect, test } from "bun:test";
import { CLAUDE_SUCCEEDS, claude } from "../harness/claude/fake.ts";
import { CODEX_SUCCEEDS, codex } from "../harness/codex/fake.ts";
import { emit, fakeRig } from "../support/rigs.ts";
import { NOTHING_LEFT } from "../support/scratch.ts";

const { init, says, result, system } = claude;
const apiError = (status: number) =>
  result("API Error", { is_error: true, api_error_status: status });
const taskStarted = system("task_started", { task_id: "t" });
const taskDone = system("task_notification", { task_id: "t", status: "completed" });

describe("exit 0 is not enough", () => {
  test.each([
    ["an API error labelled success", emit(init, apiError(403)), "HARNESS_NEEDS_AUTH", 10],
    ["a server error", emit(init, apiError(500)), "HARNESS_FAILED", 22],
    ["no output at all", "true", "PROTOCOL_TRUNCATED", 22],
    ["no terminal record", emit(init, says("Half")), "PROTOCOL_TRUNCATED", 22],
    ["half a record", `${CLAUDE_SUCCEEDS}; printf '{"type":"resu'`, "PROTOCOL_TRUNCATED", 22],
    ["a task still pending", emit(init, taskStarted, result("Wait.")), "PROTOCOL_TRUNCATED", 22],
    [
      "only an interim result",
      emit(init, taskStarted, result("Wait."), taskDone),
      "PROTOCOL_TRUNCATED",
      22,
    ],
    [
      "a success, then a failure",
      `${CLAUDE_SUCCEEDS}; ${emit(apiError(500))}`,
      "HARNESS_FAILED",
      22,
    ],
    ["no model output", emit(init, result("")), "HARNESS_FAILED", 22],
    [
      "a result of an unknown shape",
      emit(init, says("Hi"), { type: "result" }),
      "PROTOCOL_TRUNCATED",
      22,
    ],
  ])("%s", async (_name, script, code, exitCode) => {
    using rig = fakeRig("claude", script);
    const run = await rig.run();
    expect([run.code, run.exitCode, run.result.runnerExitCode]).toEqual([code, exitCode, exitCode]);
    expect(run.result.terminal.transportCompleted).toBe(false);
  });

  test("a quota error is a rate limit with its reset time", async () => {
    const limit = {
      type: "rate_limit_event",
      rate_limit_info: { status: "rejected", resetsAt: 1800000000 },
    };
    using rig = fakeRig("claude", emit(init, limit, apiError(429)));
    expect((await rig.run()).result.error).toMatchObject({
      code: "HARNESS_RATE_LIMITED",
      retryable: true,
      details: { reason: "API Error", resetsAt: "2027-01-15T08:00:00.000Z" },
    });
  });

  test("the workspace profile fails unless Claude names the key as its source", async () => {
    using rig = fakeRig(
      "claude",
      emit({ ...init, apiKeySource: "none" }, says("Hi"), result("Hi")),
    );
    expect((await rig.run(["--harness", "claude-sdk", "--no-meter"])).code).toBe(
      "HARNESS_NEEDS_AUTH",
    );
  });
});

describe("a success record is not enough", () => {
  test("a non-zero exit fails the run", async () => {
    using rig = fakeRig("codex", CODEX_SUCCEEDS, "exit 3");
    expect((await rig.run()).result).toMatchObject({
      terminal: { classification: "exit-code", exitCode: 3, terminalEventObserved: true },
      error: { code: "HARNESS_FAILED", details: { processExit: 3 } },
    });
  });

  test("a crash keeps the harness's words, the partial answer and the usage", async () => {
    const partial = {
      type: "assistant",
      message: { id: "m", content: "So far", usage: { input_tokens: 7 } },
    };
    using rig = fakeRig("claude", emit(init, partial), "echo 'bad pointer' >&2", "kill -SEGV $$");
    const { result, stderr } = await rig.run();
    expect(result).toMatchObject({
      output: { text: "So far" },
      usage: { inputTokens: 7 },
      terminal: { exitCode: null, signal: "SIGSEGV" },
      error: { details: { reason: "The harness was killed by SIGSEGV: bad pointer" } },
    });
    expect(stderr).toBe("bad pointer\n");
  });
});

describe("a good run stays good", () => {
  test("through a reconnect notice", async () => {
    using rig = fakeRig(
      "codex",
      emit({ type: "error", message: "Reconnecting... 1/5" }),
      CODEX_SUCCEEDS,
    );
    expect((await rig.run()).result).toMatchObject({
      runnerExitCode: 0,
      warnings: [{ code: "HARNESS_RETRY", message: "Reconnecting... 1/5" }],
    });
  });

  test("through a banner, unknown records and an allowed rate-limit record", async () => {
    const allowed = { type: "rate_limit_event", rate_limit_info: { status: "allowed" } };
    using rig = fakeRig(
      "claude",
      "echo Welcome; echo; echo 42",
      emit(allowed, { type: "new" }, {}),
      CLAUDE_SUCCEEDS,
    );
    const events = await rig.events();
    expect(
      events.filter(({ kind }) => kind === "diagnostic").map(({ message }) => message),
    ).toEqual(["Welcome", "42"]);
    expect(events.at(-1).result).toMatchObject({ runnerExitCode: 0, warnings: [] });
  });

  test("without a last line feed", async () => {
    using rig = fakeRig(
      "codex",
      emit(codex.says("Done.")),
      `printf '%s' '${JSON.stringify(codex.completed)}'`,
    );
    expect((await rig.run()).exitCode).toBe(0);
  });

  test.concurrent("when the harness never exits after its result, however much it chatters", async () => {
    using rig = fakeRig(
      "claude",
      CLAUDE_SUCCEEDS,
      `while :; do ${emit({ type: "ping" })}; sleep 0.2; done`,
    );
    expect((await rig.run()).result).toMatchObject({
      runnerExitCode: 0,
      warnings: [{ code: "HARNESS_LINGERED" }],
    });
    expect(rig.leftovers()).toEqual(NOTHING_LEFT);
  });

  test.concurrent("when background work outlasts the grace and the idle timeout", async () => {
    using rig = fakeRig(
      "claude",
      emit(init, taskStarted, result("Wait.")),
      "sleep 5.5",
      emit(taskDone, result("All done.")),
    );
    expect((await rig.run(["--idle-timeout", "2s"])).result).toMatchObject({
      runnerExitCode: 0,
      output: { text: "All done." },
      warnings: [],
    });
  });

  test.concurrent("when a tool call outlasts the idle timeout", async () => {
    using rig = fakeRig(
      "claude",
      emit(init, claude.calls("a")),
      "sleep 3",
      emit(claude.gets("a"), result("Done.")),
    );
    expect((await rig.run(["--idle-timeout", "1s"])).exitCode).toBe(0);
  });
});

describe("each timeout has its own code", () => {
  test.concurrent.each([
    ["STARTUP_TIMEOUT", "echo banner", ["--timeout", "500ms"], ""],
    [
      "IDLE_TIMEOUT",
      emit(init, says("So far"), claude.calls("a"), claude.gets("a")),
      ["--idle-timeout", "500ms"],
      "So far",
    ],
    ["RUN_TIMEOUT", emit(init, says("So far"), claude.calls("a")), ["--timeout", "2s"], "So far"],
  ])("%s", async (code, script, options, text) => {
    using rig = fakeRig("claude", script, "sleep 300");
    const events = await rig.events(options);
    expect(events).toContainEqual({ kind: "runner.cancelled", reason: "timeout" });
    expect(events.at(-1)).toMatchObject({
      error: { code, exitCode: 21 },
      result: { terminal: { classification: "timeout" }, output: { text } },
    });
    expect(rig.leftovers()).toEqual(NOTHING_LEFT);
  });
});
