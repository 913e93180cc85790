// Only the runner's deadlines end a wait for the provider, so each harness's own limits follow them.
import { expect, test } from "bun:test";
import { claude } from "../../src/harness/claude/index.ts";
import { codex } from "../../src/harness/codex/index.ts";
import type { Harness } from "../../src/harness/harness.ts";
import { omp } from "../../src/harness/omp/index.ts";
import { prime } from "../../src/harness/prime/index.ts";
import { Scratch } from "../support/scratch.ts";
import { Subject } from "./subject.ts";

const VERSION_LINES = {
  claude: "2.1.358 (Claude Code)",
  codex: "codex-cli 0.177.3",
  omp: "omp/18.1.16",
  prime: "0.8.0",
};

/** The variables, arguments and settings that a harness gets in a run of two hours. */
async function readLaunch(harness: Harness, env = {}) {
  using subject = new Subject(harness, new Scratch(), () => ({}));
  const { box } = subject;
  box.script(
    harness.executable,
    `[ "$1" = --version ] && echo '${VERSION_LINES[harness.id]}' && exit
    { env; echo "$@"; cat "$PRIME_AGENT_CODING_AGENT_DIR/settings.json"; } > ${box.workspace}/launch`,
  );
  Object.assign(box.env, env);
  await subject.run("--timeout=2h");
  return box.read("launch");
}

test.each(
  [
    [claude, ["API_TIMEOUT_MS=", "STREAM_IDLE_TIMEOUT_MS=", "AGENT_STALL_TIMEOUT_MS="]],
    [codex, ["stream_idle_timeout_ms="]],
    [omp, ["PI_STREAM_IDLE_TIMEOUT_MS="]],
    [prime, ['"retry":{"provider":{"timeoutMs":']],
  ].map(([harness, names]) => [harness.id, harness, names]),
)("%s waits for its provider as long as the run may last", async (_, harness, names) => {
  const launch = await readLaunch(harness);
  for (const name of names) expect(launch.split(name)[1]).toMatch(/^7[12]\d{5}\b/);
});

test("Claude's limits that no variable can raise are off", async () => {
  expect((await readLaunch(claude)).split("\n")).toEqual(
    expect.arrayContaining(["API_FORCE_IDLE_TIMEOUT=0", "CLAUDE_ENABLE_BYTE_WATCHDOG=0"]),
  );
});

test("a limit that the user has set stays, and so does the watchdog that keeps it", async () => {
  const env = { API_TIMEOUT_MS: "5000", CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS: "20000" };
  const launch = await readLaunch(claude, env);
  expect(launch).toContain("API_TIMEOUT_MS=5000\n");
  expect(launch).not.toContain("CLAUDE_ENABLE_BYTE_WATCHDOG");
  expect(await readLaunch(omp, { PI_STREAM_IDLE_TIMEOUT_MS: "0" })).toContain(
    "PI_STREAM_IDLE_TIMEOUT_MS=0\n",
  );
});
