// `cli report --format atif`. validate-atif.py holds its files to Harbor's own models.
import { expect, test } from "bun:test";
import { problem } from "../../src/contract/errors.ts";
import {
  call,
  complete,
  FAILURE,
  FIRST_TURN,
  fail,
  report,
  say,
  start,
  toLog,
  turn,
} from "./logs.ts";

async function convert(events: object[]) {
  return (await report(toLog(events), "--format", "atif")).json;
}

function begin(toolCallId: string, more = {}) {
  return { kind: "tool.started", toolCallId, tool: "T", summary: "", ...more };
}

function end(toolCallId: string, more = {}) {
  return { kind: "tool.completed", toolCallId, tool: "T", failed: false, ...more };
}

test("a reply is one step, with its whole message, its calls and their results", async () => {
  const long = "word ".repeat(20_000);
  // An earlier release left Claude's cache out of inputTokens.
  const usage = {
    status: "partial",
    inputTokens: 5,
    cachedInputTokens: 90,
    outputTokens: 5,
    totalTokens: 100,
    cost: 0.5,
  };
  const trajectory = await convert([
    start(),
    ...turn(
      ...[say(long), begin("a", { input: { path: "x" } }), begin("b")],
      ...[end("b", { output: "No \ud800", failed: true }), end("a", { output: "Yes" }), begin("c")],
    ),
    complete({ usage, model: "m" }),
  ]);
  expect(trajectory).toMatchObject({
    schema_version: "ATIF-v1.8",
    session_id: "run-1",
    agent: { name: "claude", version: "2.1.358", model_name: "m" },
    final_metrics: {
      total_prompt_tokens: 95,
      total_cached_tokens: 90,
      total_cost_usd: 0.5,
      total_steps: 4,
    },
    steps: [
      { step_id: 1, source: "user", message: "prose run nightly.prose.md" },
      { source: "system" },
      {
        message: long,
        tool_calls: [{ tool_call_id: "a", arguments: { path: "x" } }, { tool_call_id: "b" }],
        observation: {
          results: [
            { source_call_id: "b", content: "No \ufffd", extra: { is_error: true } },
            { source_call_id: "a", content: "Yes" },
          ],
        },
      },
      { step_id: 4, source: "agent", tool_calls: [{ tool_call_id: "c" }] },
    ],
  });
});

test("each subagent is a trajectory within its parent's, to which its call refers", async () => {
  const [x, y] = ["x", "y"].map((agent) => ({ parentToolCallId: "a", agent }));
  const { steps, subagent_trajectories } = await convert([
    ...[begin("a", { input: { prompt: "Do it." } }), begin("1", x), begin("2", y)],
    ...[begin("3", { parentToolCallId: "2" }), end("1", { ...x, output: "one" }), end("a")],
    { kind: "tool.updated", toolCallId: "a", agent: "x", report: "Did it.", tokens: 7 },
  ]);
  const ids = subagent_trajectories.map(({ trajectory_id }) => ({ trajectory_id }));
  expect(steps[0].observation.results).toMatchObject([{ subagent_trajectory_ref: ids }]);
  expect(subagent_trajectories).toMatchObject([
    {
      extra: { name: "x", total_tokens: 7 },
      steps: [
        { step_id: 1, source: "user", message: "Do it." },
        { observation: { results: [{ content: "one" }] } },
        { step_id: 3, message: "Did it." },
      ],
    },
    { subagent_trajectories: [{ steps: [{}, { tool_calls: [{ tool_call_id: "3" }] }] }] },
  ]);
});

test("a subagent keeps its task and its steps, however many calls come between", async () => {
  const [x, y] = ["x", "y"].map((agent) => ({ parentToolCallId: "a", agent }));
  const many = Array.from({ length: 1100 }, (_, at) => [begin(`${at}`, y), end(`${at}`, y)]);
  const { subagent_trajectories } = await convert([
    ...[begin("a", { input: { prompt: "Do it." } }), begin("first", x), ...many.flat()],
    { kind: "tool.updated", toolCallId: "a", agent: "x", report: "Did it." },
  ]);
  expect(subagent_trajectories).toMatchObject([
    { steps: [{ message: "Do it." }, {}, { message: "Did it." }] },
    { extra: { name: "y" } },
  ]);
});

test.each([
  ["failed", FAILURE, "VERIFY_FAILED"],
  ["unfinished", FIRST_TURN, "The log ends without a result"],
  ["failed", [fail(problem("HARNESS_UNAVAILABLE"))], "HARNESS_UNAVAILABLE"],
  ["unfinished", [{ kind: "of.a.later.release" }], "The log ends without a result"],
])("a run that is %s ends with why (%#)", async (verdict, events, why) => {
  const { extra, steps } = await convert(events);
  expect([extra.verdict, steps.at(-1).message]).toEqual([verdict, expect.stringContaining(why)]);
});

test("the notes tell of a damaged line", async () => {
  const { json } = await report(`${toLog(FAILURE)}{"cut`, "--format", "atif");
  expect(json.notes).toEndWith("1 line of the log could not be read.");
});

test("a fallback keeps both tries, and names the last harness", async () => {
  const [started, ...rest] = turn(...call("Bash", "second"));
  const fallback = { kind: "fallback.started", harness: "codex", model: null };
  const first = turn(begin("1", { summary: "first" }));
  const { agent, steps } = await convert([
    ...first,
    fallback,
    { ...started, harness: "codex" },
    ...rest,
  ]);
  expect(agent.name).toBe("codex");
  const calls = steps.filter((step) => step.tool_calls);
  expect(calls.map((step) => [step.tool_calls[0].extra.summary, "observation" in step])).toEqual([
    ["first", false],
    ["second", true],
  ]);
});

test.each(["--format=json", "--format=atif --markdown"])("%s is refused", async (words) => {
  expect((await report(toLog(FAILURE), ...words.split(" "))).exitCode).toBe(2);
});
