// What scripts written for the earlier runner expect of the hosted service's commands.
import { expect } from "bun:test";
import { createWorld, failure, SUBMIT, serviceTest } from "./support/world.ts";

serviceTest("a command that this client lacks says so, and sends nothing", async () => {
  using world = await createWorld();
  const groups = ["program", "job", "result", "org", "package", "example", "repo"];
  for (const [typed, named] of [
    ...groups.map((group) => [`${group} list`, group]),
    ["job", "job"],
    ["config unset model", "config unset"],
    ["program --help", "program"],
    ["run share latest --yes", "run share"],
    ["wallet topup --amount 5", "wallet topup"],
    ["service capabilities", "service capabilities"],
    ["run quote --model swift-1 hello.md", "run quote FILE"],
    ["run quote --from=digest", "run quote --from"],
  ]) {
    const answer = await world.json(typed.split(" "));
    expect(answer.problem ?? answer).toMatchObject({
      exitCode: 2,
      code: "INVOCATION_INVALID",
      action: expect.stringContaining("docs/migration.md"),
      details: { reason: expect.stringContaining(`\`prose cli ${named}\` is not available`) },
    });
  }
  expect((await world.json(["wallet", "balanse"])).problem.action).toContain("mean balance?");
  expect((await world.human(["wallet", "--help"])).exitCode).toBe(0);
  expect(world.service.routes).toEqual([]);
});

serviceTest("run status is run show", async () => {
  using world = await createWorld();
  const { id } = world.service.ended();
  const shown = await world.json(["run", "show", id]);
  expect(shown).toMatchObject({ exitCode: 0, operation: "run.show" });
  expect(await world.json(["run", "status", id])).toEqual(shown);
});

serviceTest("an error suggests the command that shows what to do", async () => {
  using world = await createWorld();
  const { id } = world.service.ended();
  world.service.availableCents = 0;
  world.service.once("GET /runs", (x) => x.reply("", 503));
  for (const [typed, suggested, env] of [
    [SUBMIT, "wallet balance"],
    [[...SUBMIT, "--model=nope"], "model list"],
    [[...SUBMIT, "--model=grand-3"], "model list"],
    [[...SUBMIT, "--environment=nope"], "service status"],
    [["run", "list"], "service status"],
    [["run", "list", "--limt=1"], "run list --help"],
    [["run", "show", "run_1"], "run list"],
    [["run", "show", `run_${"0".repeat(64)}`], "run list"],
    [["run", "show", id, "--file=nope"], `run show ${id}`],
    [["model", "list"], "auth status", { OPENPROSE_API_KEY: "malformed" }],
  ]) {
    const { problem } = await world.json(typed, { env });
    expect(problem.details.suggestedArgv.join(" ")).toBe(`--output json cli ${suggested}`);
  }
});

serviceTest("a cancelled run's error has its files, and a refused input its run", async () => {
  using world = await createWorld();
  const { id, session } = world.service.ended(
    { "a.txt": "" },
    { status: "cancelled", cancelled: true },
  );
  for (const live of [[], ["--session", session]]) {
    expect(await world.json(["run", "watch", id, ...live])).toMatchObject(
      failure(24, "HOSTED_RUN_CANCELLED", { files: ["a.txt"] }),
    );
    expect(await world.json(["run", "input", id, "more", "--yes", ...live])).toMatchObject(
      failure(10, "SERVICE_WRITE_CONFLICT", { runId: id }),
    );
  }
});

serviceTest("a used-up budget is named, without the service's own words", async () => {
  using world = await createWorld();
  const error = "internal-7: request exceeds remaining admitted budget (41 > 3)";
  world.service.program = (run) =>
    run.emit("error", { message: error }).end({ status: "error", error });
  const { stdout, lines } = await world.jsonl(SUBMIT);
  const reason = "The run used up its budget before it finished.";
  expect(lines.at(-2).data).toEqual({ message: reason });
  expect(lines.at(-1).data.problem).toMatchObject({
    code: "HOSTED_RUN_FAILED",
    details: { reason },
  });
  expect(stdout).not.toContain("internal-7");
  expect((await world.json(["run", "show", "latest"])).result.run.error).toBe(reason);
});
