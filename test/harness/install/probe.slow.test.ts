import { expect, test } from "bun:test";
import { Rig } from "../../support/rigs.ts";
import { NOTHING_LEFT } from "../../support/scratch.ts";
import { CODEX_SUCCEEDS } from "../codex/fake.ts";

function rigSlowCodex(seconds: number) {
  const rig = new Rig("codex");
  const version = `[ "$1" = --version ] && sleep ${seconds} && echo codex-cli 0.177.3 && exit`;
  rig.script("codex", `${version}\n${CODEX_SUCCEEDS}`);
  return rig;
}

test.concurrent("a version that takes longer than --timeout is waited for", async () => {
  using rig = rigSlowCodex(12);
  expect((await rig.run(["--timeout", "10s"])).exitCode).toBe(0);
});

test.concurrent("one that never comes is retryable, and leaves nothing", async () => {
  using rig = rigSlowCodex(300);
  const { error } = (await rig.run()).result;
  expect(error).toMatchObject({ code: "HARNESS_UNAVAILABLE", retryable: true });
  expect(error.details.reason).toContain("no answer in 30 s");
  expect(error.action).not.toMatch(/install/i);
  expect(rig.leftovers()).toEqual(NOTHING_LEFT);
});
