// The same cases over every adapter, on the compiled binary and the real harness where npm has it.
import { describe, expect, test } from "bun:test";
import { eventLineSchema } from "../../src/contract/events.ts";
import type { Harness } from "../../src/harness/harness.ts";
import { REPLY_TOKENS } from "../../src/rehearsal/scripted-model.ts";
import { select } from "../matrix/select.ts";
import { listFields, report } from "../report/logs.ts";
import type { Scratch } from "../support/scratch.ts";
import { KERNEL, NOTHING_LEFT, until } from "../support/scratch.ts";
import type { Script } from "../support/scripted-model.ts";
import { inOrder } from "../support/scripted-model.ts";
import { inTurn } from "./conversations.ts";
import { KEY, Subject } from "./subject.ts";

const LONG_COMMAND = inOrder({ shell: "touch started; sleep 300" }, { text: "Too late." });
const NEVER_DONE = inOrder({ shell: "sleep 0.2" });
const LOG = "--log-dir=../logs";
const REPEATS = 10;
const POLL = { shell: "sleep 0.01; test -e ready" };
const COUNT = { shell: "echo >> count; wc -l count; exit 1" };
const FAILING = { shell: "echo no; exit 3" };
const STEP = { description: "A step", prompt: "Do it." };
/** By family, the call that starts a subagent. Prime does not tell of its subagents' calls. */
const DELEGATIONS = {
  claude: { name: "Agent", input: { ...STEP, run_in_background: false } },
  opencode: { name: "task", input: { ...STEP, subagent_type: "general" } },
  gemini: { name: "invoke_agent", input: { agent_name: "generalist", prompt: "Do it." } },
  omp: { name: "task", input: { context: "A step", tasks: [{ agent: "task", task: "Do it." }] } },
  "agents-sdk": { name: "delegate", input: { task: "Do it." } },
};
/** Four runs, and OMP takes 10 s for each on a busy host. */
const QUALIFY_LIMIT_MS = 120_000;
/** Left to themselves, harnesses retry a 429 for minutes. */
const NO_WAIT = { "x-should-retry": "false", "retry-after": "0" };

function defineCases(harness: Harness, rehearse: (script: Script) => Subject) {
  test("a run with two commands gives the same events and result", async () => {
    using subject = rehearse(
      inOrder(
        { text: "First this.", shell: "env > out.txt; nohup sleep 300 > /dev/null 2>&1 &" },
        { shell: "exit 3" },
        { text: 'Done: "é 漢 🙂"' },
      ),
    );
    subject.box.env.UNRELATED = "not-for-the-harness";
    const { exitCode, lines, result } = await subject.run("--expect", "out.txt::PATH=", LOG);

    const events = lines.map((line) => eventLineSchema.parse(line).payload);
    const story = events.filter(
      ({ kind }) => !/^(usage.observed|diagnostic|tool.updated)$/.test(kind),
    );
    const [first, second] = story.filter(({ kind }) => kind === "tool.started");
    expect(story).toMatchObject([
      { kind: "runner.started" },
      { kind: "harness.started", harness: harness.id },
      { kind: "assistant.message", text: "First this." },
      { kind: "tool.started", summary: expect.stringContaining("out.txt") },
      { kind: "tool.completed", toolCallId: first.toolCallId, failed: false },
      { kind: "tool.started" },
      { kind: "tool.completed", toolCallId: second.toolCallId, failed: true },
      { kind: "assistant.message" },
      { kind: "harness.completed", terminalEventObserved: true, exitCode: 0 },
      { kind: "runner.completed" },
    ]);
    const { input } = events.find((event) => event.toolCallId === second.toolCallId && event.input);
    expect(Object.values(input).join()).toContain("exit 3");
    expect(result).toMatchObject({
      output: { text: 'Done: "é 漢 🙂"' },
      tools: { calls: 2, failed: 1 },
      usage: { inputTokens: 3 * REPLY_TOKENS.input, outputTokens: 3 * REPLY_TOKENS.output },
      expectations: [{ met: true }],
      cleanup: { verified: process.platform === "linux" },
    });
    expect(exitCode).toBe(0);
    expect(subject.box.read("out.txt")).not.toContain("not-for-the-harness");
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);

    for (const request of subject.model.requests) {
      const role = harness.placement === "developer" ? request.developer : request.system;
      expect(role.join("\n")).toContain(harness.respacesKernel ? KERNEL.trimEnd() : KERNEL);
      expect(role.join("\n")).toContain("OUTCOME: failed - REASON");
      expect(request.user.join("\n")).toContain('{"argv":["prose","run","task.md"],');
      expect(request.credentials).toEqual([KEY]);
    }
  });

  test("a missing key stops the run before it starts", async () => {
    using subject = rehearse(inOrder({ text: "Hello." }));
    delete subject.box.env[subject.keyVariable];
    const { exitCode, lines, error } = await subject.run();
    expect([exitCode, error.code, lines.length]).toEqual([10, "HARNESS_NEEDS_AUTH", 1]);
  });

  test.each([
    [401, "HARNESS_NEEDS_AUTH", 10],
    [429, "HARNESS_RATE_LIMITED", 10],
    [400, "HARNESS_FAILED", 22],
  ])("HTTP %d is %s, and the key is in no output", async (status, code, exit) => {
    using subject = rehearse(inOrder({ status, text: `Refused ${KEY}.`, headers: NO_WAIT }));
    const { exitCode, error, stdout, stderr } = await subject.run();
    expect([exitCode, error.code]).toEqual([exit, code]);
    expect(error.details.reason).toMatch(new RegExp(`${status}|Refused`));
    expect(stdout + stderr).not.toContain(KEY);
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("an empty reply is no success", async () => {
    using subject = rehearse(inOrder({ text: "" }));
    const { exitCode, error } = await subject.run();
    expect([exitCode, error.code]).toEqual([22, "HARNESS_FAILED"]);
  });

  test("a model that goes silent ends in IDLE_TIMEOUT", async () => {
    using subject = rehearse(inOrder({ text: "Let me", stall: true }));
    const { exitCode, error } = await subject.run("--idle-timeout", "700ms");
    expect([exitCode, error.code]).toEqual([21, "IDLE_TIMEOUT"]);
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("--max-tool-calls stops an agent that never ends", async () => {
    using subject = rehearse(NEVER_DONE);
    const { exitCode, error } = await subject.run("--max-tool-calls", "1");
    expect([exitCode, error.details.cap]).toEqual([27, "--max-tool-calls"]);
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("--max-tokens stops it too", async () => {
    using subject = rehearse(NEVER_DONE);
    const { error } = await subject.run("--max-tokens", String(REPLY_TOKENS.input * 1.5));
    expect(error.code).toBe("BUDGET_EXCEEDED");
  });

  test("an agent may poll and watch a count, but not repeat a failing command", async () => {
    const patient = [...Array(REPEATS).fill(POLL), ...Array(REPEATS).fill(COUNT)];
    using subject = rehearse(inOrder(...patient, FAILING));
    const flags = harness.family === "agents-sdk" ? ["--native-max-turns=50"] : [];
    const { exitCode, error, result } = await subject.run(...flags);
    expect([exitCode, error.code]).toEqual([22, "AGENT_LOOPING"]);
    expect(error.details.reason).toMatch(/^The agent made the same call 10 times.*exit 3/s);
    expect(result.tools.calls).toBeGreaterThanOrEqual(3 * REPEATS);
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
  });

  const delegation = DELEGATIONS[harness.family];
  if (delegation)
    test("a subagent that repeats a failing command ends the run", async () => {
      const next = inTurn({ call: delegation }, FAILING);
      // OMP's main agent goes on beside its subagent.
      using subject = rehearse((request) =>
        request.toolResults[0]?.startsWith("Spawned agent") ? { text: "I wait." } : next(request),
      );
      const { error, lines, stdout } = await subject.run(LOG);
      expect(error.details.reason).toMatch(/^A subagent made the same call 10 times.*exit 3/s);
      const [parent, child] = lines.filter(({ type }) => type === "tool.started");
      expect(child.payload.parentToolCallId).toBe(parent.payload.toolCallId);
      const { stdout: html } = await report(stdout);
      expect(select(html, ".subagent .call code")[0]).toContain("exit 3");
      // Gemini tells a call's arguments only once it has ended.
      if (harness.family !== "gemini") expect(listFields(html)[0]).toEndWith("Do it.");
      if (/omp|opencode/.test(harness.family))
        expect(select(html, ".subagent > details > .row .end")[0]).toMatch(/1\d\.\dk tok/);
      expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
    });

  test("SIGINT during a command cancels the run, and leaves nothing", async () => {
    using subject = rehearse(LONG_COMMAND);
    const { child, ended } = subject.start();
    await until(() => subject.box.exists("started"));
    child.kill("SIGINT");
    const { exitCode, result } = await ended;
    expect([exitCode, result.terminal.classification]).toEqual([24, "cancelled"]);
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("SIGKILL to prose during a command leaves nothing either", async () => {
    using subject = rehearse(LONG_COMMAND);
    const { child } = subject.start();
    await until(() => subject.box.exists("started"));
    expect(subject.box.leftovers()).not.toEqual(NOTHING_LEFT);
    child.kill("SIGKILL");
    await until(() => Bun.deepEquals(subject.box.leftovers(), NOTHING_LEFT));
  });

  test(
    "it passes `cli harness qualify`",
    async () => {
      using subject = rehearse(inOrder());
      // A rehearsal's HOME is empty, so the real Prime must be given its Python.
      const python = subject.box.env.PRIME_AGENT_KERNEL_PYTHON
        ? ["--pass-env=PRIME_AGENT_KERNEL_PYTHON"]
        : [];
      const { json } = await subject.box.prose([
        "cli",
        "harness",
        "qualify",
        harness.id,
        "--json",
        ...python,
      ]);
      expect(json.checks.filter(({ passed }) => !passed)).toEqual([]);
      expect(json.qualified).toBe(true);
      expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
    },
    QUALIFY_LIMIT_MS,
  );

  test("--timeout ends a run that is still at work", async () => {
    using subject = rehearse(LONG_COMMAND);
    const { exitCode, result } = await subject.runOutOfTime("started");
    expect([exitCode, result.error.code]).toEqual([21, "RUN_TIMEOUT"]);
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
  });
}

/** `install` gives a scratch machine that has the harness. */
export function describeConformance(harness: Harness, install: () => Scratch, name = harness.id) {
  describe(name, () => defineCases(harness, (script) => new Subject(harness, install(), script)));
}
