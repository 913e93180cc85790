import { describe, expect, test } from "bun:test";
import { findReportedFailure, isToolCallAsText } from "../../src/run/judge/last-words.ts";
import { claude } from "../harness/claude/fake.ts";
import { claudeRig } from "../harness/claude/real.ts";
import { CELL, Suite, testCase } from "../matrix/suite.ts";
import { emit, fakeRig, KEY } from "../support/rigs.ts";
import { inOrder } from "../support/scripted-model.ts";

const answers = (text: string) => emit(claude.init, claude.says(text), claude.result(text));

test.each([
  "OUTCOME: failed - no such file",
  "I tried.\r\n\r\nOUTCOME: failed - no such file\r\n\r\n",
  "outcome: FAILED: no such file  ",
  "  OUTCOME: failed - no such file",
  "OUTCOME: failed\nREASON: no such file",
  "<result>\nOUTCOME: failed - no such file\n</result>",
  "**OUTCOME: failed - no such file**",
  "**OUTCOME:** failed — no such file",
  "**Outcome**: **Failed** – no such file",
  "**OUTCOME: failed** - no such file",
  "`OUTCOME: failed - no such file`",
  "_OUTCOME: failed - no such file_",
  "<b>OUTCOME: failed</b> - no such file",
  "```\nOUTCOME: failed - no such file\n```",
  "OUTCOME: failed - no such file\n\n---",
  "> ## ❌ OUTCOME: failure, no such file",
  "3. OUTCOME:failed-no such file",
  "OUTCOME：FAIL no such file",
  "Final outcome: failed\u00a0-\u00a0no such file",
  "I could not do it. OUTCOME: failed - no such file",
])("%j reports a failure", (answer) => {
  expect(findReportedFailure(answer)).toMatchObject({
    exitCode: 30,
    details: { reason: "no such file" },
  });
});

test.each([
  ["OUTCOME: failed", "The agent gave no reason for its failure."],
  ["**OUTCOME: failed.**", "The agent gave no reason for its failure."],
  ["OUTCOME: failed - `a_b` lacks `c`", "`a_b` lacks `c`"],
  ["OUTCOME: failed - --force is missing", "--force is missing"],
  ["OUTCOME: failed - 2 tests:\n- a\n- b", "2 tests:\n- a\n- b"],
  ["Outcome: failed because 2 of 3 tests fail", "because 2 of 3 tests fail"],
])("the reason in %j is %j", (answer, reason) => {
  expect(findReportedFailure(answer).details.reason).toBe(reason);
});

test.each([
  "",
  "Done.",
  "OUTCOME: succeeded",
  "OUTCOME: not failed",
  "OUTCOME: failed - at first\nThen I mended it.",
  "```\nOUTCOME: failed - an example\n```\nThat is the form.",
  "There was no need to write OUTCOME: failed - REASON.",
  "All passed. `OUTCOME: failed` is not needed.",
  "`OUTCOME: failed` is not needed here.",
  'The log holds "OUTCOME: failed - disk full".',
  "Outcome: failed tests now pass",
  "OUTCOME: failover works",
  "Outcome: fail-safe added",
  "- OUTCOME: failed - test a\n- OUTCOME: passed - test b",
  "```yaml\njob: build\noutcome: failure\n```",
  "- job 3\n  - Outcome: failed",
  '{"outcome": "failed"}',
])("%j reports none", (answer) => {
  expect(findReportedFailure(answer)).toBeUndefined();
});

test.each([
  ['<tool_call>[{"name":"Write","arguments":{}}]</tool_call>', true],
  ['I will write it.\n<tool_call>\n{"name": "bash"', true],
  ['<function_calls>\n<invoke name="Bash">', true],
  ["<tool_call>\n<function=bash>\n<parameter=command>ls</parameter>", true],
  ['[TOOL_CALLS][{"name":"bash"}]', true],
  ['<|python_tag|>{"name":"bash"}', true],
  ["```tool_code\nprint(default_api.read_file())\n```", true],
  ['```xml\n<tool_call>{"name":"bash"}</tool_call>\n```', true],
  ['```json\n{"name": "bash", "arguments": {"command": "ls"}}\n```', true],
  ['{"type": "function", "name": "bash", "parameters": {"command": "ls"}}', true],
  ['<invoke name="Bash">\n<parameter name="command">ls</parameter>', true],
  ['{"type":"tool_use","id":"1","name":"Bash","input":{}}', true],
  ['{"type":"function","function":{"name":"bash","arguments":"{}"}}', true],
  ['```json\n{"name":"get_weather","parameters":{"type":"object"}}\n```', false],
  ['```xml\n<tools><tool name="a"/></tools>\n```', false],
  ["The parser now reads <tool_call> tags.", false],
  ['It now reads `<tool_call>{"name":"x"}</tool_call>`.', false],
  ['The form is:\n```\n<tool_call>{"name":"x"}</tool_call>\n```', false],
  ['{"name": "tea", "price": 2}', false],
])("%j is a tool call as text: %p", (answer, isCall) => {
  expect(isToolCallAsText(answer, false, true)).toBe(isCall);
});

test("JSON that a schema asks for is no tool call", () => {
  expect(isToolCallAsText('{"name":"bash","arguments":{}}', true, false)).toBe(false);
});

test("a call in a last block of code counts only from a model that has made none", () => {
  const answer = 'I will write it.\n```json\n{"name":"Write","arguments":{}}\n```';
  const [withCalls, without] = [true, false].map((has) => isToolCallAsText(answer, false, has));
  expect([withCalls, without]).toEqual([false, true]);
});

describe("the agent's word", () => {
  test("fails a run whose gates are met, in the result and the log's page, and is redacted", async () => {
    using rig = fakeRig("claude", "touch out", answers(`OUTCOME: failed - ${KEY} is wrong`));
    const { exitCode, result } = await rig.run(["--expect=out", "--log-dir=logs"]);
    expect([exitCode, result.runnerExitCode, result.semantic.status]).toEqual([
      30,
      30,
      "semantic-failed",
    ]);
    expect(result.error).toMatchObject({
      code: "AGENT_REPORTED_FAILURE",
      details: { reason: "[REDACTED] is wrong" },
    });
    const page = await rig.prose(["cli", "report", result.diagnosticRefs[0]]);
    expect(page.stdout).toMatch(/AGENT_REPORTED_FAILURE.*\[REDACTED\] is wrong/s);
  });

  test("fails an attempt of a matrix, whatever its check would say", async () => {
    using suite = new Suite(
      CELL + testCase("a", 'check = ["true"]'),
      "answer='OUTCOME: failed - no'",
    );
    expect((await suite.run()).exitCode).toBe(1);
    expect(suite.outcomes()).toMatchObject([
      { status: "failed", failureCode: "AGENT_REPORTED_FAILURE", failureReason: "no" },
    ]);
  });

  test.each([
    ["OUTCOME: failed - no", "Mended.", 0],
    ["Done.", "OUTCOME: failed - no", 30],
  ])("after %j and a fix that ends in %j, the run exits %d", async (first, last, exitCode) => {
    using rig = claudeRig((request) => ({
      text: request.raw.includes("fix-request") ? last : first,
    }));
    const { result } = await rig.run(["--verify=test -f once || ! touch once", "--max-fixes=1"]);
    expect([result.runnerExitCode, result.turns]).toEqual([exitCode, 2]);
  });

  test("is not asked for under --answer-schema", async () => {
    using rig = claudeRig(inOrder({ text: "1" }));
    rig.write("schema.json", '{"type":"number"}');
    expect((await rig.run(["--answer-schema=schema.json"])).exitCode).toBe(0);
    expect(rig.model.requests[0].raw).not.toContain("OUTCOME");
    // A small model takes a sentence in the task for the job, so the schema's rule is not there.
    const [{ raw, user }] = rig.model.requests;
    expect([raw, user.join()].map((text) => text.includes("one JSON value"))).toEqual([
      true,
      false,
    ]);
  });
});
