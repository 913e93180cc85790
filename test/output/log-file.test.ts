import { expect, test } from "bun:test";
import { statSync } from "node:fs";
import { CODEX_SUCCEEDS, codex } from "../harness/codex/fake.ts";
import { inMountNamespace, mountTest } from "../support/needs.ts";
import { emit, fakeRig, KEY, readLog } from "../support/rigs.ts";

const LOG = "--log-dir=logs";
const aggregated_output = `start ${KEY} ${"x".repeat(50_000)} end`;
const CALL = emit({
  type: "item.completed",
  item: { id: "1", type: "command_execution", command: "ls", aggregated_output },
});

test("the log is the event stream, with each tool's output cut and redacted, and `cli report` reads it", async () => {
  using rig = fakeRig("codex", emit(codex.started), CALL, CODEX_SUCCEEDS);
  const { stdout, lines } = await rig.prose([LOG, "--output=jsonl", "run", "task.md"]);
  expect(readLog(rig)).toBe(stdout);
  const { output } = lines.find(({ type }) => type === "tool.completed").payload;
  expect(output).toMatch(
    /^start \[REDACTED\] x{900,1000}\n\[\d+ characters were cut\]\nx{2900,3000} end$/,
  );
  const [path] = lines.at(-1).payload.result.diagnosticRefs;
  expect([path, statSync(path).mode & 0o777]).toEqual([
    expect.stringMatching(/logs\/\d{4}-\d\d-\d\dT[\w.-]+\.jsonl$/),
    0o600,
  ]);
  expect((await rig.prose(["cli", "report", path])).stdout).toContain("characters were cut");
  expect((await rig.events()).find(({ kind }) => kind === "tool.completed")).not.toHaveProperty(
    "output",
  );
});

test("changes lists files and links, but not git's own, after a failure too", async () => {
  const work =
    "echo 2 > old; rm gone; mkdir 'a b'; touch 'a b/é' .git/index; ln -s / root; mkdir z; cd z; touch $(seq 1005)";
  using rig = fakeRig("codex", work, "exit 1");
  for (const path of ["old", "gone", "same", ".git/HEAD"]) rig.write(path, "");
  const { code, result } = await rig.run([LOG]);
  const { created, ...rest } = result.changes;
  expect([code, created.slice(0, 2), created.length]).toEqual([
    "HARNESS_FAILED",
    ["a b/é", "root"],
    1000,
  ]);
  expect(rest).toEqual({ modified: ["old"], deleted: ["gone"], omitted: 7 });
});

test("a run that is refused is logged, and a directory that cannot be made stops it", async () => {
  using rig = fakeRig("codex", CODEX_SUCCEEDS);
  await rig.run([LOG], { env: { OPENAI_API_KEY: "" } });
  expect(JSON.parse(readLog(rig)).payload.error.code).toBe("HARNESS_NEEDS_AUTH");
  expect((await rig.run(["--log-dir=task.md/logs"])).result.details.source).toBe("--log-dir");
});

test("a log that the run removes is written again, whole", async () => {
  using rig = fakeRig("codex", "rm -r logs", CODEX_SUCCEEDS);
  const { stdout, exitCode } = await rig.prose([LOG, "--output=jsonl", "run", "task.md"]);
  expect([exitCode, readLog(rig)]).toEqual([0, stdout]);
});

mountTest(
  "a log with no room for its last line is 74, in the result and the last event too",
  async () => {
    // The events before the result fit into the one page.
    const answer = emit(codex.started, codex.says("x".repeat(1500)), codex.completed);
    using rig = fakeRig("codex", answer);
    const prefix = inMountNamespace("mkdir -p logs", "mount -t tmpfs -o size=4k none logs");
    const { exitCode, result } = await rig.run([LOG], { prefix });
    expect([exitCode, result.runnerExitCode, result.error.code]).toEqual([74, 74, "HOST_FAILED"]);
    expect((await rig.events([LOG], { prefix })).at(-1)).toMatchObject({
      kind: "runner.failed",
      result: { runnerExitCode: 74 },
    });
  },
);
