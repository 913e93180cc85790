import { expect, test } from "bun:test";
import fc from "fast-check";
import { readMessages } from "../../src/service/follower.ts";
import { until } from "../support/scratch.ts";
import { frame } from "./support/run.ts";
import { createWorld, failure, SESSION, SUBMIT, serviceTest } from "./support/world.ts";

const RUN_ID = `run_${"a".repeat(64)}`;
const COMPLETE = frame("run_complete", { sequence: 99, run_id: RUN_ID, status: "completed" });

/** The JSONL of a submission that is answered with exactly this text. */
async function submitAgainst(text: string) {
  using world = await createWorld();
  world.service.once("POST /run", (x) => x.openStream({ "X-Run-Id": RUN_ID }).end(text));
  const { lines, exitCode } = await world.jsonl(SUBMIT);
  return { events: lines.slice(0, -1), exitCode, ...lines.at(-1).data };
}

serviceTest("JSONL has each event, then one last line with the envelope", async () => {
  using world = await createWorld();
  const { lines } = await world.jsonl([...SUBMIT, "--session", SESSION]);
  const runId = world.service.runs[0].id;
  const head = { schema: "openprose.service-event/1", environment: "custom", runId };
  const at = "2026-01-01T00:00:00Z";
  const run = {
    ...{ run_id: runId, status: "completed", cancelled: false, files: [], environment: "builtin" },
    ...{
      price_cents: 7,
      billing_status: "settling",
      usage: { input_tokens: 10, output_tokens: 5 },
    },
  };
  const data = {
    ...{ schema: "openprose.service-operation/1", environment: "custom", problem: null },
    ...{ operation: "run.submit", interaction: "run.submit" },
    result: { runId, run_id: runId, session: SESSION, detached: false, afterSequence: 4, run },
  };
  expect(lines).toEqual([
    { ...head, sequence: 1, at, type: "status", data: { status: "running" } },
    { ...head, sequence: 2, at, type: "text_chunk", data: { text: "Hello, " } },
    { ...head, sequence: 3, at, type: "text_chunk", data: { text: "world" } },
    { ...head, sequence: null, at: null, type: "service.completed", data, exitCode: 0 },
  ]);
});

serviceTest("a person gets the text on stdout, harmless, and the rest on stderr", async () => {
  using world = await createWorld();
  world.service.program = (run) =>
    run
      .emit("agent_activity", { kind: "tool", tool: "read", target: "a.md" })
      .say("é\t\x1b[2J🙂")
      .end({ response: "again" });
  const { stdout, stderr } = await world.human(SUBMIT);
  const { id } = world.service.runs[0];
  expect(stdout).toBe("é\t [2J🙂\n");
  expect(stderr).toEndWith(`Run ${id}\nrunning\nread: a.md\n${id} completed for $0.07.\n`);
  world.service.program = (run) => run.end({ response: "Only at the end" });
  expect((await world.human(SUBMIT)).stdout).toBe("Only at the end\n");
});

serviceTest("a stream that breaks twice is resumed with no event lost or repeated", async () => {
  using world = await createWorld();
  world.service.program = () => {};
  const seen = [];
  let argv = ["--output", "jsonl", "cli", ...SUBMIT];
  for (const text of ["one", "two"]) {
    const { finished } = world.start(argv);
    const run = await until(() => world.service.runs.find(({ watchers }) => watchers.size > 0));
    run.say(text).dropWatchers();
    const { lines, exitCode } = await finished;
    expect([exitCode, lines.at(-1).type]).toEqual([21, "service.detached"]);
    seen.push(...lines.slice(0, -1));
    argv = lines.at(-1).data.problem.details.resumeArgv;
  }
  world.service.runs[0].say("three").end();
  seen.push(...(await world.prose(argv)).lines);
  expect(seen.map(({ type, data }) => data.text ?? type)).toEqual([
    "status",
    "one",
    "two",
    "three",
    "service.completed",
  ]);
  expect(world.service.requests).toHaveLength(3);
});

serviceTest("--detach returns after the first event, and --wait ends a watch", async () => {
  using world = await createWorld();
  world.service.program = () => {};
  const { result } = await world.json([...SUBMIT, "--detach"]);
  const { id, session } = world.service.runs[0];
  const argvs = {
    resumeArgv: [
      "--output",
      "json",
      "cli",
      "run",
      "watch",
      id,
      "--after",
      "1",
      "--session",
      session,
    ],
    cancelArgv: ["--output", "json", "cli", "run", "cancel", id, "--session", session, "--yes"],
  };
  expect(result).toMatchObject({
    detached: true,
    run: { run_id: id, status: "running" },
    ...argvs,
  });
  expect(await world.envelope([...argvs.resumeArgv, "--wait=1s"])).toMatchObject(
    failure(21, "SERVICE_WATCH_DEADLINE", { resumable: true, afterSequence: 1, ...argvs }),
  );
});

serviceTest("a failed run exits 22, and its error is shown only with PROSE_DEBUG", async () => {
  using world = await createWorld();
  world.service.program = (run) =>
    run
      .emit("error", { message: "at worker.js:1" })
      .end({ status: "error", error: "at worker.js:1" });
  const { exitCode, lines, stdout } = await world.jsonl(SUBMIT);
  expect([exitCode, lines.at(-1).type]).toEqual([22, "service.failed"]);
  expect(stdout).not.toContain("worker.js");
  expect(await world.json(SUBMIT, { env: { PROSE_DEBUG: "1" } })).toMatchObject(
    failure(22, "HOSTED_RUN_FAILED", { reason: "at worker.js:1", afterSequence: 3 }),
  );
});

serviceTest("events are read in each form that the service may send", async () => {
  const details = Array(4).fill({ label: "l", text: "t", format: "diff" });
  const { events, result } = await submitAgainst(
    [
      'id: 1\r\ndata: {"type":"text_chunk",\r\ndata: "text":"a"}\r\n\r\n',
      frame("text_chunk", { sequence: 1, text: "seen before" }),
      frame("status", { sequence: 2, status: "history_truncated", message: "a\nb" }),
      frame("agent_activity", { sequence: 3, kind: "tool", outcome: "odd", details, secret: 1 }),
      frame("browser_live_view_changed", {
        sequence: 4,
        status: "live",
        started_at: "t",
        url: "u",
      }),
      frame("novelty", { sequence: 5, secret: 1 }),
      frame("text_chunk", { sequence: 6, text: 7 }),
      frame("run_complete", {
        sequence: 6,
        run_id: RUN_ID,
        status: "completed",
        files: { "a.txt": "…" },
      }),
    ].join(""),
  );
  expect(events.map(({ type, data }) => [type, data])).toEqual([
    ["text_chunk", { text: "a" }],
    ["history_truncated", { message: "a b" }],
    ["agent_activity", { kind: "tool", details: details.slice(1) }],
    ["browser_live_view_changed", { status: "live", started_at: "t" }],
    ["unrecognized", { name: "novelty" }],
    ["unrecognized", { name: "text_chunk" }],
  ]);
  expect(result.run.files).toEqual(["a.txt"]);
});

for (const [name, text, exitCode, code] of [
  ["closes early", "", 21, "HOSTED_RUN_DETACHED"],
  ["leaves its last event unfinished", COMPLETE.trimEnd(), 21, "HOSTED_RUN_DETACHED"],
  ["closes after an error", frame("error", { sequence: 2, message: "x" }), 22, "HOSTED_RUN_FAILED"],
  ["ends cancelled", COMPLETE.replace("{", '{"cancelled":true,'), 24, "HOSTED_RUN_CANCELLED"],
  [
    "ends with another run's result",
    COMPLETE.replace("run_a", "run_b"),
    10,
    "SERVICE_PROTOCOL_INVALID",
  ],
  ["has data that is no object", "id: 2\ndata: [1]\n\n", 10, "SERVICE_PROTOCOL_INVALID"],
  ["has no sequence", frame("status", { status: "x" }), 10, "SERVICE_PROTOCOL_INVALID"],
  [
    "has an event over 1 MiB",
    frame("text_chunk", { sequence: 2, text: "é".repeat(600_000) }),
    10,
    "SERVICE_RESPONSE_TOO_LARGE",
  ],
  ["has a line without end", `data: ${"x".repeat(2_000_000)}`, 10, "SERVICE_RESPONSE_TOO_LARGE"],
]) {
  serviceTest(`a stream that ${name} is ${code}, and says how far it got`, async () => {
    const reply = await submitAgainst(frame("text_chunk", { sequence: 1, text: "kept" }) + text);
    expect(reply).toMatchObject(failure(exitCode, code, { runId: RUN_ID }));
    expect(reply.events[0].data.text).toBe("kept");
    expect("resumeArgv" in reply.problem.details).toBe([10, 21].includes(exitCode));
  });
}

test("messages do not depend on where the chunks are cut", async () => {
  const bytes = Buffer.from(
    ": beat\r\n\r\nevent: a\r\ndata: é🙂\r\n\r\nid: 2\ndata: 漢\n\ndata: cut",
  );
  const cuts = fc.uniqueArray(fc.nat(bytes.length));
  const property = fc.asyncProperty(cuts, async (places) => {
    const edges = [0, ...places.sort((a, b) => a - b)];
    const chunks = edges.map((edge, index) => bytes.subarray(edge, edges[index + 1]));
    expect(await Array.fromAsync(readMessages(chunks, 64))).toEqual([
      { event: "a", data: "é🙂" },
      { id: "2", data: "漢" },
    ]);
  });
  await fc.assert(property, { seed: 5 });
});
