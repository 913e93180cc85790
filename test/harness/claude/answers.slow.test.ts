// Endings that only Claude Code has: replies that it continues, and tasks that outlast a reply.
import { describe, expect, test } from "bun:test";
import { KEY } from "../../support/rigs.ts";
import { inOrder, type Reply } from "../../support/scripted-model.ts";
import { addBlocks, loseStopReason, nameNoStop, outputLimit } from "../bad-replies.ts";
import { ON_TOKEN, tool } from "./calls.ts";
import { claudeRig } from "./real.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

const [OLDEST] = CLAUDE_VERSIONS;
const EDITS = ["--permission-mode", "acceptEdits"];
const cutOff = (text: string) => ({ text, spoil: outputLimit });
const inBackground = (command: string) =>
  tool("Bash", { command, description: "A job", run_in_background: true });

/** One reply to each request, whatever it holds. */
function oneByOne(...replies: Reply[]) {
  return () => (replies.length > 1 ? replies.shift() : replies[0]);
}

describe.each(CLAUDE_VERSIONS)("Claude Code %s", (version) => {
  test("gives the whole of an answer that it continued, as one message", async () => {
    const narration = { text: "Looking.", shell: "true" };
    const pieces = [
      cutOff("One, tw"),
      cutOff(`o, ${KEY.slice(0, 9)}`),
      { text: `${KEY.slice(9)}\n` },
    ];
    using rig = claudeRig(oneByOne(narration, ...pieces), version);
    const events = await rig.events(EDITS);
    const said = events.flatMap(({ kind, text }) => (kind === "assistant.message" ? text : []));
    expect(said).toEqual(["Looking.", "One, two, [REDACTED]\n"]);
    expect(events.at(-1).result).toMatchObject({ output: { text: said[1] }, warnings: [] });
  });

  test.each([
    ["in two blocks", addBlocks("B"), "AB"],
    ["around a thought", addBlocks({ thinking: "Hm." }, "B"), "A\n\nB"],
    ["before a thought", addBlocks({ thinking: "Hm." }), "A"],
    ["before an empty block", addBlocks(""), "A"],
    ["with no stop reason, but properly closed", nameNoStop, "A"],
  ])("gives the whole of an answer that comes %s", async (_, spoil, text) => {
    using rig = claudeRig(
      inOrder({ text: "Looking.", shell: "true" }, { text: "A", spoil }),
      version,
    );
    const { result } = await rig.run(EDITS);
    expect(result).toMatchObject({ runnerExitCode: 0, output: { text }, warnings: [] });
  });

  test("has no final answer if the model does not continue", async () => {
    using rig = claudeRig(oneByOne(cutOff("One, tw"), {}), version);
    expect((await rig.run(EDITS)).result).toMatchObject({
      output: { text: "One, tw" },
      warnings: [{ code: "NO_FINAL_ANSWER" }],
    });
  });

  test("casts no doubt on a task that the model itself stops", async () => {
    using rig = claudeRig((request) => {
      const task_id = /ID: (\w+)/.exec(request.toolResults[0] ?? "")?.[1];
      const stop = tool("TaskStop", { task_id });
      return inOrder(inBackground("sleep 300"), stop, { text: "Done." })(request);
    }, version);
    const { result } = await rig.run(EDITS, { env: ON_TOKEN });
    expect(result).toMatchObject({ runnerExitCode: 0, tools: { failed: 0 }, warnings: [] });
  });

  test("needs a credential when Vertex's file of them is missing", async () => {
    using rig = claudeRig(inOrder(), version);
    const env = {
      ANTHROPIC_VERTEX_PROJECT_ID: "dummy-project",
      CLOUD_ML_REGION: "us-east5",
      GOOGLE_APPLICATION_CREDENTIALS: `${rig.root}/absent.json`,
      CLAUDE_CODE_MAX_RETRIES: "0",
      METADATA_SERVER_DETECTION: "none",
    };
    const passed = ["--pass-env=CLAUDE_CODE_MAX_RETRIES", "--pass-env=METADATA_SERVER_DETECTION"];
    const { code } = await rig.run(["--auth-profile", "google-vertex", ...passed], { env });
    expect(code).toBe("HARNESS_NEEDS_AUTH");
  });
});

test("a stream that breaks after its text is continued, or else fails the run", async () => {
  const outcomes = CLAUDE_VERSIONS.map(async (version) => {
    // The empty reply leaves a stop reason that says all is well.
    const replies = oneByOne({}, { text: "One, tw", spoil: loseStopReason }, { text: "o." });
    using rig = claudeRig(replies, version);
    const { exitCode, result } = await rig.run(EDITS);
    return [exitCode, result.output.text];
  });
  expect(await Promise.all(outcomes)).toEqual([
    [22, "One, tw"],
    [0, "One, two."],
  ]);
});

test.concurrent(`${OLDEST} ends while a background command runs, and the warning names it`, async () => {
  using rig = claudeRig(inOrder(inBackground("sleep 300"), { text: "Started." }), OLDEST);
  expect((await rig.run(EDITS, { env: ON_TOKEN })).result).toMatchObject({
    runnerExitCode: 31,
    warnings: [{ code: "TASK_STOPPED", message: expect.stringMatching(/: sleep 300$/) }],
  });
});

test.concurrent("a 429 that Claude retries until the deadline is retryable, and is named", async () => {
  using rig = claudeRig(inOrder({ text: "Looking.", shell: "true" }, { status: 429 }));
  expect((await rig.run([...EDITS, "--timeout", "10s"])).result.error).toMatchObject({
    code: "RUN_TIMEOUT",
    retryable: true,
    action: expect.stringContaining("limit has reset"),
    details: { reason: expect.stringContaining("HTTP 429: scripted 429"), httpStatus: 429 },
  });
});

test("a refusal to start is reported in Claude's own words", async () => {
  using rig = claudeRig(inOrder());
  const { result } = await rig.run(EDITS, { env: { HTTPS_PROXY: "not a url" } });
  expect([result.terminal.terminalEventObserved, result.error.details.reason]).toEqual([
    true,
    expect.stringMatching(/proxy/i),
  ]);
});
