// Nothing is paid for twice or lost, wherever a submission is cut off.
import { expect } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../src/platform/digest.ts";
import { until } from "../support/scratch.ts";
import { frame } from "./support/run.ts";
import { createWorld, failure, PROGRAM, SESSION, SUBMIT, serviceTest } from "./support/world.ts";

const IN_SESSION = [...SUBMIT, "--session", SESSION];
const AMBIGUOUS = failure(22, "RUN_SUBMISSION_AMBIGUOUS");

/** The service takes the next submission and charges for it, but `then` is all the client gets. */
function acceptUnanswered({ service }, then = (_exchange) => {}) {
  service.once("POST /run", (exchange) => {
    service.start(exchange.query("session"));
    then(exchange);
  });
}

function writeEntry(world, fields: object) {
  const createdAt = new Date().toISOString();
  const entry = {
    createdAt,
    lastSequence: 0,
    runId: null,
    session: crypto.randomUUID(),
    sourceSha256: null,
    ...fields,
  };
  return world.write(join(world.journal, `${entry.session}.json`), `${JSON.stringify(entry)}\n`);
}

serviceTest(
  "the journal is written before the request, privately, and kept up to date",
  async () => {
    using world = await createWorld();
    let before: unknown;
    world.service.once("POST /run", (exchange) => {
      before = world.entries();
      world.service.answer(exchange);
    });
    const { result } = await world.json(SUBMIT);
    const entry = {
      schema: "openprose.run-journal/1",
      createdAt: expect.any(String),
      session: result.session,
      sourceSha256: sha256(PROGRAM),
    };
    expect(before).toEqual([{ ...entry, runId: null, lastSequence: 0 }]);
    expect(world.entries()).toEqual([{ ...entry, runId: result.runId, lastSequence: 4 }]);
    const mode = (path: string) => statSync(join(world.journal, path)).mode & 0o777;
    expect([`${result.session}.json`, ".", "../../.."].map(mode)).toEqual([0o600, 0o700, 0o700]);
  },
);

serviceTest("nothing is submitted if the journal cannot be written", async () => {
  using world = await createWorld();
  const env = { XDG_STATE_HOME: world.write("a-file", "") };
  expect(await world.json(SUBMIT, { env })).toMatchObject(failure(2, "CONFIG_INVALID"));
  expect(world.service.requests).toEqual([]);
});

serviceTest("a request that never arrived is sent once more, in the same session", async () => {
  using world = await createWorld();
  world.service.once("POST /run", (x) => x.drop());
  expect((await world.json(SUBMIT)).exitCode).toBe(0);
  const [first, ...again] = world.service.requests.map(({ target, body }) => target + body);
  expect(again).toEqual([first]);
});

serviceTest("a lost answer leaves one run, which the offered argv follows to its end", async () => {
  using world = await createWorld();
  acceptUnanswered(world, (x) => x.drop());
  const reply = await world.json(SUBMIT);
  const [run] = world.service.runs;
  expect(reply).toMatchObject(
    failure(21, "HOSTED_RUN_DETACHED", { runId: run.id, resumable: true }),
  );
  run.end();
  expect((await world.envelope(reply.problem.details.resumeArgv)).exitCode).toBe(0);
  expect(world.service.runs).toHaveLength(1);
});

serviceTest("with --detach, a duplicate after an empty stream is a success", async () => {
  using world = await createWorld();
  acceptUnanswered(world, (x) => x.openStream().end());
  const reply = await world.json([...SUBMIT, "--detach"]);
  expect(reply).toMatchObject({
    exitCode: 0,
    result: { detached: true, runId: world.service.runs[0].id },
  });
  expect(world.service.routes).toEqual(["POST /run", "POST /run"]);
});

for (const [name, second, expected] of [
  ["is lost too", (x) => x.drop(), AMBIGUOUS],
  [
    "meets a duplicate that names no run",
    (x) => x.reply({ error: "This session already has a run." }, 409),
    AMBIGUOUS,
  ],
  ["meets another conflict", (x) => x.reply({ code: "write_conflict" }, 409), AMBIGUOUS],
  ["is refused", (x) => x.reply({}, 402), failure(10, "SERVICE_BALANCE_INSUFFICIENT")],
]) {
  serviceTest(`when the resend ${name}, the offered argv finds the one run`, async () => {
    using world = await createWorld();
    acceptUnanswered(world, (x) => x.drop());
    world.service.once("POST /run", second);
    const reply = await world.json(SUBMIT);
    expect(reply).toMatchObject(expected);
    const { id, session } = world.service.runs[0];
    const { resumeArgv } = reply.problem.details;
    expect(resumeArgv).toEqual([
      "--output",
      "json",
      "cli",
      ...SUBMIT,
      "--session",
      session,
      "--detach",
    ]);
    expect((await world.envelope(resumeArgv)).result).toMatchObject({ runId: id, reused: true });
    expect(world.service.runs).toHaveLength(1);
  });
}

serviceTest("a gateway's error offers a safe repeat; a plain refusal needs none", async () => {
  using world = await createWorld();
  acceptUnanswered(world, (x) => x.reply("Bad gateway", 502));
  const { stderr } = await world.human(SUBMIT);
  expect(stderr).toContain(
    `prose cli ${SUBMIT.join(" ")} --session ${world.service.runs[0].session} --detach\n`,
  );
  world.service.availableCents = 0;
  const refused = await world.json(SUBMIT);
  expect(refused).toMatchObject(failure(10, "SERVICE_BALANCE_INSUFFICIENT"));
  expect(refused.problem.details.resumeArgv).toBeUndefined();
});

serviceTest("a repeat that is refused still offers the session, which may have a run", async () => {
  using world = await createWorld();
  acceptUnanswered(world, (x) => x.reply("Bad gateway", 502));
  const { resumeArgv } = (await world.json(SUBMIT)).problem.details;
  world.service.once("POST /run", (x) => x.reply({}, 402));
  expect(await world.envelope(resumeArgv)).toMatchObject(
    failure(10, "SERVICE_BALANCE_INSUFFICIENT", { resumeArgv }),
  );
});

serviceTest("a run whose events are gone is judged by its record", async () => {
  using world = await createWorld();
  const run = world.service.ended({}, { status: "failed" });
  writeEntry(world, { runId: run.id, session: run.session });
  world.service.once(`GET /run/${run.id}/events`, (x) => x.reply({}, 404));
  expect(await world.json(["run", "watch", "latest"])).toMatchObject(
    failure(22, "HOSTED_RUN_FAILED", { source: "record" }),
  );
});

serviceTest(
  "a conflict on the first try is ambiguous only if it is a session's duplicate",
  async () => {
    using world = await createWorld();
    world.service.once("POST /run", (x) => x.reply({ error: "Busy." }, 409));
    expect(await world.json(IN_SESSION)).toMatchObject(failure(10, "SERVICE_WRITE_CONFLICT"));
    world.service.once("POST /run", (x) =>
      x.reply({ error: "This session already has a run. Sorry." }, 409),
    );
    expect(await world.json(IN_SESSION)).toMatchObject(AMBIGUOUS);
  },
);

serviceTest(
  "a session that is used again for another program warns, and starts nothing",
  async () => {
    using world = await createWorld();
    await world.human(IN_SESSION);
    expect((await world.human(IN_SESSION)).stderr).not.toContain("warning");
    world.write("hello.md", "Changed");
    expect((await world.human(IN_SESSION)).stderr).toContain("used for another program");
    expect(world.service.runs).toHaveLength(1);
  },
);

serviceTest("a repeated session starts one run, even at the same moment", async () => {
  using world = await createWorld();
  const replies = await Promise.all([1, 2, 3].map(() => world.json(IN_SESSION)));
  const [run, ...others] = world.service.runs;
  expect(others).toEqual([]);
  expect(replies.map(({ result }) => result.runId)).toEqual([run.id, run.id, run.id]);
  const sent = world.service.requests.length;
  expect((await world.json(IN_SESSION)).result).toMatchObject({ reused: true, detached: true });
  expect(world.service.requests).toHaveLength(sent);
});

serviceTest(
  "Ctrl-C before the run is named is ambiguous, and before the request a plain stop",
  async () => {
    using world = await createWorld();
    acceptUnanswered(world);
    world.service.once("GET /models", () => {});
    for (const [words, route, exitCode] of [
      [["--model=swift-1"], "GET /models", 24],
      [[], "POST /run", 22],
    ]) {
      const { child, finished } = world.start(["cli", ...SUBMIT, ...words]);
      await until(() => world.service.routes.includes(route));
      child.kill("SIGINT");
      expect((await finished).exitCode).toBe(exitCode);
    }
    expect(world.service.routes).toEqual(["GET /models", "POST /run"]);
  },
);

serviceTest(
  "SIGKILL before the run is named leaves its session in the log and the journal",
  async () => {
    using world = await createWorld();
    acceptUnanswered(world);
    const { child, finished } = world.start(["cli", ...SUBMIT, "--json"]);
    const run = await until(() => world.service.runs[0]);
    child.kill("SIGKILL");
    expect((await finished).stderr).toContain(run.session);
    expect(world.entries()).toMatchObject([{ session: run.session, runId: null }]);
    expect((await world.json([...SUBMIT, "--session", run.session])).result.runId).toBe(run.id);
    run.end();
    expect((await world.json(["run", "watch", run.id])).result.session).toBe(run.session);
    expect(world.service.runs).toHaveLength(1);
  },
);

for (const signal of ["SIGINT", "SIGTERM", "SIGKILL"]) {
  serviceTest(
    `${signal} in mid-stream leaves the run going, and the id is enough to resume`,
    async () => {
      using world = await createWorld();
      world.service.program = (run) => run.say("one ");
      const { child, finished } = world.start(["cli", ...SUBMIT]);
      const runId = await until(() => world.entries()[0]?.runId);
      child.kill(signal);
      expect((await finished).exitCode).toBe(signal === "SIGKILL" ? 137 : 21);
      expect(world.service.routes).toEqual(["POST /run"]);
      world.service.runs[0].say("two").end();
      expect(await world.human(["run", "watch", runId])).toMatchObject({
        exitCode: 0,
        stdout: "one two\n",
      });
    },
  );
}

serviceTest("--wait waits on for the run's id, and an unusual id can be resumed", async () => {
  using world = await createWorld();
  world.service.once("POST /run", async (exchange) => {
    const stream = exchange.openStream();
    await Bun.sleep(1300);
    stream.write(frame("status", { sequence: 1, status: "queued", run_id: "run_Late-1" }));
  });
  const reply = await world.json([...SUBMIT, "--wait=1s"]);
  expect(reply).toMatchObject(failure(21, "SERVICE_WATCH_DEADLINE", { runId: "run_Late-1" }));
  await world.envelope(reply.problem.details.resumeArgv);
  expect(world.service.routes).toContain("GET /run/run_Late-1/events");
});

serviceTest("a journal of the earlier runner, which has no version, still opens", async () => {
  using world = await createWorld();
  const run = world.service.ended();
  writeEntry(world, {
    runId: run.id,
    session: run.session,
    createdAt: "2026-01-01T00:00:00+00:00",
  });
  expect((await world.json(["run", "watch", run.id])).result.session).toBe(run.session);
  expect(world.entries()).toMatchObject([{ schema: "openprose.run-journal/1", lastSequence: 2 }]);
});

serviceTest(
  "a submission prunes entries after 30 days, and leaves what it cannot read",
  async () => {
    using world = await createWorld();
    const daysAgo = (days: number) => new Date(Date.now() - days * 86_400_000).toISOString();
    const old = writeEntry(world, { createdAt: daysAgo(31) });
    writeEntry(world, { createdAt: daysAgo(29) });
    writeEntry(world, { createdAt: daysAgo(31), schema: "openprose.run-journal/2" });
    world.write(join(world.journal, `${SESSION}.json`), "{ torn");
    expect((await world.json(SUBMIT)).exitCode).toBe(0);
    expect([world.exists(old), readdirSync(world.journal).length]).toEqual([false, 4]);
  },
);
