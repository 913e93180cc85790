import { expect, test } from "bun:test";
import { CODEX_SUCCEEDS } from "../../harness/codex/fake.ts";
import { fakeRig, KEY } from "../../support/rigs.ts";
import { NOTHING_LEFT, until } from "../../support/scratch.ts";

const verify = (...commands: string[]) => commands.flatMap((command) => ["--verify", command]);

test("every command runs, and a failure is VERIFY_FAILED with both ends of its output", async () => {
  using rig = fakeRig("codex", CODEX_SUCCEEDS);
  const noisy =
    "echo first; echo second > /dev/stderr; seq 500000; printf '\\033[31mlast é\\033[0m' >&2; exit 3";
  const { exitCode, result } = await rig.run(verify(noisy, "cat; pwd", "kill -9 $$"));
  const [long, ...others] = result.verifications;
  expect(long.output).toMatch(/^first\nsecond\n1\n.*characters were cut.*500000\nlast é$/s);
  expect(long.output.length).toBeLessThan(16_100);
  expect(others).toMatchObject([{ exitCode: 0, output: `${rig.workspace}\n` }, { exitCode: null }]);
  expect([exitCode, result.error.code]).toEqual([31, "VERIFY_FAILED"]);
  expect(result.error.details.reason).toMatch(/exited with 3\.\n.*last é\n.*killed by SIGKILL/s);
});

test("it has the agent's environment less the credential, and its output is redacted", async () => {
  using rig = fakeRig("codex", "echo $OPENAI_API_KEY > leaked", CODEX_SUCCEEDS);
  const env = { WANTED: "passed-on", OTHER: "not-passed" };
  const { result } = await rig.run(["--pass-env", "WANTED", ...verify("env > env", "cat leaked")], {
    env,
  });
  expect(rig.read("env")).toContain("WANTED=passed-on");
  expect(rig.read("env")).not.toMatch(new RegExp(`${KEY}|not-passed`));
  expect(result.verifications[1].output).toBe("[REDACTED]\n");
});

test("what it leaves in the background is swept, and not waited for", async () => {
  using rig = fakeRig("codex", CODEX_SUCCEEDS);
  const { exitCode, result } = await rig.run(verify("nohup sleep 600 & echo up"));
  expect([exitCode, result.cleanup.killed, rig.leftovers()]).toEqual([0, 1, NOTHING_LEFT]);
});

test("the run's deadline ends it, and no fix or other command follows", async () => {
  using rig = fakeRig("codex", CODEX_SUCCEEDS);
  const commands = verify("trap '' TERM; echo waiting; sleep 600", "touch second");
  const { code, result } = await rig.run(["--timeout", "2s", "--max-fixes", "1", ...commands]);
  expect(result).toMatchObject({
    turns: 1,
    verifications: [{ exitCode: null, output: "waiting\n" }],
  });
  expect([code, rig.exists("second"), rig.leftovers()]).toEqual([
    "RUN_TIMEOUT",
    false,
    NOTHING_LEFT,
  ]);
});

test.each([
  ["SIGINT", 24],
  ["SIGKILL", 137],
])("%s during it leaves nothing", async (signal, exitCode) => {
  using rig = fakeRig("codex", CODEX_SUCCEEDS);
  const { child, finished } = rig.start([...verify("touch begun; sleep 600"), "run", "task.md"]);
  await until(() => rig.exists("begun"));
  child.kill(signal);
  expect((await finished).exitCode).toBe(exitCode);
  await until(() => Bun.deepEquals(rig.leftovers(), NOTHING_LEFT));
});
