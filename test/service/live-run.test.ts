// `run watch`, `run input` and `run cancel`.
import { expect } from "bun:test";
import { createWorld, failure, SESSION, SUBMIT, serviceTest } from "./support/world.ts";

const INVALID = failure(2, "INVOCATION_INVALID");

async function detachedRun(world) {
  world.service.program = () => {};
  await world.json([...SUBMIT, "--detach"]);
  return world.service.runs.at(-1);
}

serviceTest("a watch that starts past the end replays once, silently, for the result", async () => {
  using world = await createWorld();
  const { id, session } = world.service.ended();
  const { lines } = await world.jsonl(["run", "watch", id, "--after=2", "--session", session]);
  expect(lines).toMatchObject([
    { type: "service.completed", data: { interaction: "run.observe" } },
  ]);
  expect(world.service.requests.map(({ target }) => target)).toEqual(
    [2, 0].map((after) => `/run/${id}/events?after=${after}&session=${session}`),
  );
});

serviceTest("a watch from the start that closes with no result breaks the protocol", async () => {
  using world = await createWorld();
  const { id, session } = world.service.start();
  world.service.once(`GET /run/${id}/events`, (x) => x.openStream().end());
  expect(await world.json(["run", "watch", id, "--session", session])).toMatchObject(
    failure(10, "SERVICE_PROTOCOL_INVALID"),
  );
  expect(world.service.requests).toHaveLength(1);
});

serviceTest("without a session, a watch answers from the record", async () => {
  using world = await createWorld();
  for (const [fields, exitCode] of [
    [{}, 0],
    [{ status: "timeout" }, 22],
    [{ status: "canceled" }, 24],
    [{ status: "error", error: "Stopped by the user." }, 24],
  ]) {
    const runId = world.service.ended({}, fields).id;
    const reply = await world.json(["run", "watch", "latest"]);
    expect(reply.exitCode).toBe(exitCode);
    expect(reply.result ?? reply.problem.details).toMatchObject({
      runId,
      source: "record",
      session: null,
      afterSequence: 0,
    });
  }
});

serviceTest("a run with no session and no record cannot be reached", async () => {
  using world = await createWorld();
  const { id } = world.service.start();
  expect(await world.json(["run", "watch", id])).toMatchObject(
    failure(10, "SERVICE_RESOURCE_NOT_FOUND", { resource: { kind: "run", id } }),
  );
  expect(await world.json(["run", "input", id, "hi"])).toMatchObject(INVALID);
  expect(await world.json(["run", "cancel", id, "--yes"])).toMatchObject(INVALID);
  const unfinished = world.service.ended({}, { status: "running" });
  expect(await world.json(["run", "watch", unfinished.id])).toMatchObject(INVALID);
});

serviceTest(
  "a shortened id, `latest` for a write, and a bad instruction send nothing",
  async () => {
    using world = await createWorld();
    const { id, session } = world.service.start();
    for (const words of [
      ["watch", id.slice(0, 20)],
      ["cancel", "latest", "--yes"],
      ["input", id, " ", "--yes"],
      ["input", id, "x".repeat(4001), "--yes"],
    ]) {
      expect(await world.json(["run", ...words, "--session", session])).toMatchObject(INVALID);
    }
    expect(world.service.requests).toEqual([]);
  },
);

serviceTest(
  "an instruction needs --yes, and is delivered once even if the answer is lost",
  async () => {
    using world = await createWorld();
    const run = await detachedRun(world);
    const unconfirmed = await world.json(["run", "input", run.id, "--", "--be brief"]);
    expect(unconfirmed).toMatchObject(
      failure(2, "CONFIRMATION_REQUIRED", { plannedRequest: { effect: "write" } }),
    );
    expect(run.instructions.size).toBe(0);

    world.service.once(`POST /run/${run.id}/input`, (exchange) => {
      exchange.reply = exchange.drop;
      world.service.answer(exchange);
    });
    const lost = await world.envelope(unconfirmed.problem.details.confirmArgv);
    expect(lost).toMatchObject(failure(10, "SERVICE_UNAVAILABLE"));
    const { id, resumeArgv } = lost.problem.details;
    expect((await world.envelope(resumeArgv)).result).toEqual({
      id,
      status: "queued",
      runId: run.id,
    });
    expect([...run.instructions]).toEqual([[id, "--be brief"]]);
  },
);

serviceTest("an instruction must be acknowledged by its own id", async () => {
  using world = await createWorld();
  const { id } = await detachedRun(world);
  world.service.once(`POST /run/${id}/input`, (x) => x.reply({ id: SESSION, status: "queued" }));
  expect(await world.json(["run", "input", id, "hi", "--yes"])).toMatchObject(
    failure(10, "SERVICE_PROTOCOL_INVALID"),
  );
});

serviceTest("cancel stops the run once confirmed, and reports the balance if it can", async () => {
  using world = await createWorld();
  const run = await detachedRun(world);
  const { result } = await world.json(["run", "cancel", run.id, "--yes", "--preview"]);
  expect(result.plannedRequest).toMatchObject({
    method: "POST",
    bodySha256: null,
    bodyBytes: null,
  });
  expect(await world.json(["run", "cancel", run.id])).toMatchObject(
    failure(2, "CONFIRMATION_REQUIRED"),
  );
  expect(run.record).toBeUndefined();
  expect((await world.json(["run", "cancel", run.id, "--yes"])).result).toMatchObject({
    runId: run.id,
    status: "cancelling",
    balance: { available_cents: 898 },
  });
  expect(await world.json(["run", "watch", run.id])).toMatchObject(
    failure(24, "HOSTED_RUN_CANCELLED"),
  );

  const { id } = await detachedRun(world);
  world.service.once("GET /wallet/balance", (x) => x.reply("", 500));
  expect((await world.json(["run", "cancel", id, "--yes"])).result).toEqual({
    runId: id,
    status: "cancelling",
    balance: null,
  });
});

serviceTest("an ended run takes no instruction, and cancelling it is no error", async () => {
  using world = await createWorld();
  const { id, session } = world.service.ended();
  const ended = { runId: id, status: "already_ended", runStatus: "completed" };
  for (const words of [[], ["--session", session, "--yes"]]) {
    expect(await world.json(["run", "input", id, "hi", ...words])).toMatchObject(
      failure(10, "SERVICE_WRITE_CONFLICT"),
    );
    expect(await world.json(["run", "cancel", id, ...words])).toMatchObject({
      exitCode: 0,
      result: ended,
    });
  }
  world.service.once(`GET /runs/${id}`, (x) => x.reply({}, 404));
  const { result } = await world.json(["run", "cancel", id, "--session", session, "--yes"]);
  expect(result).toEqual({ ...ended, runStatus: null });
});
