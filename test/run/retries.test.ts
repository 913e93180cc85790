// `--retries`, and limits that outlast the deadline. harness/conversations.ts has a retry on every harness.
import { expect, test } from "bun:test";
import { claudeRig } from "../harness/claude/real.ts";
import { codexRig } from "../harness/codex/real.ts";
import { NOTHING_LEFT } from "../support/scratch.ts";
import { inOrder } from "../support/scripted-model.ts";

const limited = (seconds: number) => ({ status: 429, headers: { "retry-after": `${seconds}` } });

test.concurrent("stderr says what is awaited and until when, and a signal ends the wait", async () => {
  using rig = claudeRig(inOrder(limited(500)));
  const child = rig.spawn(["--retries=2", "--output=json", "run", "task.md"]);
  let said = "";
  for await (const chunk of child.stderr) {
    said += Buffer.from(chunk);
    if (said.endsWith("retry 1 of 2.\n")) child.kill("SIGTERM");
  }
  const [, until] = /429.*Waiting until (\S+) for the provider's limit to reset/.exec(said);
  expect(Date.parse(until) - Date.now()).toBeWithin(400_000, 501_000);
  const { error, tries } = await child.stdout.json();
  expect([await child.exited, error.code, tries[0].error.code]).toEqual([
    24,
    "CANCELLED",
    "HARNESS_RATE_LIMITED",
  ]);
  expect([rig.model.requests.length, rig.leftovers()]).toEqual([1, NOTHING_LEFT]);
});

test.concurrent("the retries run out, and the last failure is the run's", async () => {
  using rig = codexRig(inOrder({ status: 429 }));
  const { code, result } = await rig.run(["--retries=1"]);
  expect([code, result.tries.map(({ retry }) => retry)]).toEqual(["HARNESS_RATE_LIMITED", [0, 1]]);
});

test.concurrent.each([
  ["a failure that would come again", { status: 400 }, "HARNESS_FAILED"],
  ["a reset past the deadline", limited(601), "HARNESS_RATE_LIMITED"],
])("%s gets no retry", async (_, reply, expected) => {
  using rig = codexRig(inOrder(reply));
  const { code, result } = await rig.run(["--retries=3"]);
  expect([code, result.tries.length, rig.model.requests.length]).toEqual([expected, 1, 1]);
});

test.concurrent("without the meter, Claude's own delay tells of a reset past the deadline", async () => {
  using rig = claudeRig(inOrder(limited(55)));
  const { code, result } = await rig.run(["--no-meter", "--timeout=50s"]);
  expect([code, rig.model.requests.length]).toEqual(["HARNESS_RATE_LIMITED", 1]);
  expect(result.error.action).toContain(result.error.details.resetsAt);
});

test.concurrent("without the meter, Codex's local time tells when a plan's limit resets", async () => {
  const resets_at = Math.floor(Date.now() / 60_000) * 60 + 3 * 86_400;
  const error = { type: "usage_limit_reached", plan_type: "plus", resets_at };
  using rig = codexRig(
    inOrder({ text: "", spoil: () => Response.json({ error }, { status: 429 }) }),
  );
  const { result } = await rig.run(["--no-meter"], { env: { TZ: "Asia/Tokyo" } });
  expect(Date.parse(result.error.details.resetsAt)).toBe((resets_at + 59) * 1000);
});

test.concurrent("a limit on a subagent's model does not end the run", async () => {
  const input = { description: "A", prompt: "Do.", model: "haiku", run_in_background: false };
  const main = inOrder({ call: { name: "Agent", input } }, { text: "Done myself." });
  using rig = claudeRig((sent) => (sent.model.includes("haiku") ? limited(3600) : main(sent)));
  const { exitCode, result } = await rig.run();
  expect([exitCode, result.output.text, result.tools.failed]).toEqual([0, "Done myself.", 1]);
});

test.concurrent("a fix that met a limit is sent again as a repeat", async () => {
  const replies = [{ text: "One." }, { status: 429 }, { text: "Two." }];
  using rig = codexRig(() => replies.shift());
  const verify = "--verify=test -f once || ! touch once";
  const { exitCode } = await rig.run([verify, "--max-fixes=1", "--retries=1"]);
  const last = JSON.parse(rig.model.requests.at(-1).user.at(-1));
  expect([exitCode, last.schema, last.message]).toEqual([
    0,
    "openprose.retry-request/1",
    expect.stringMatching(/^Create or change files.*\n\{"schema":"openprose.fix-request\/1"/),
  ]);
});
