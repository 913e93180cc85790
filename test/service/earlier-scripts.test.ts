// What scripts written for the earlier runner expect of the hosted service's commands.
import { expect } from "bun:test";
import { createWorld, serviceTest } from "./support/world.ts";

serviceTest("a command that this client lacks says so, and sends nothing", async () => {
  using world = await createWorld();
  const groups = ["program", "job", "result", "org", "package", "example", "repo"];
  for (const [typed, named] of [
    ...groups.map((group) => [`${group} list`, group]),
    ["job", "job"],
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
