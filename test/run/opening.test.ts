// What a run starts while its harness is still being asked for its version.
import { expect, test } from "bun:test";
import { renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { CODEX_SUCCEEDS, rigging } from "../harness/codex/fake.ts";
import { fakeRig } from "../support/rigs.ts";
import { NOTHING_LEFT, until } from "../support/scratch.ts";

const CHECKPOINT = ".local/state/openprose/cli/history/*/checkpoint";

/** Its Codex tells no version until the checkpoint is there. */
function createRig(versionLine: string, pause = ":") {
  const rig = fakeRig("codex");
  const wait = `until [ -e ${rig.home}/${CHECKPOINT}/checkpoint.json ]; do sleep 0.01; done`;
  const version = `[ "$1" = --version ] && { ${wait}; ${pause}; echo '${versionLine}'; exit; }`;
  rig.script("codex", [version, "echo new > made", CODEX_SUCCEEDS].join("\n"));
  return rig;
}

test("the checkpoint does not wait for the version", async () => {
  using rig = createRig(rigging.versionLine);
  const { exitCode, result } = await rig.run();
  expect([exitCode, result.changes.created]).toEqual([0, ["made"]]);
});

test("a version that is refused leaves no checkpoint, and starts no agent", async () => {
  using rig = createRig("codex-cli 0.1.0");
  expect((await rig.run()).code).toBe("HARNESS_INCOMPATIBLE");
  const left = [...new Bun.Glob(`${CHECKPOINT}/*`).scanSync({ cwd: rig.home, dot: true })];
  expect([left, rig.exists("made"), rig.leftovers()]).toEqual([[], false, NOTHING_LEFT]);
});

test("the wait for the version is no part of --timeout", async () => {
  using rig = createRig(rigging.versionLine, "sleep 4");
  expect((await rig.run(["--timeout=3s"])).exitCode).toBe(0);
});

test("a cache that the checks make in the workspace is no change of the run's", async () => {
  using rig = createRig(rigging.versionLine);
  // A version is remembered if the program's path names it.
  const named = rig.write(`../${rigging.versionLine.split(" ")[1]}/codex`, "");
  renameSync(join(rig.bin, "codex"), named);
  symlinkSync(named, join(rig.bin, "codex"));
  const env = { XDG_CACHE_HOME: join(rig.workspace, "cache") };
  const { result } = await rig.run(["--patch=../out.patch"], { env });
  expect([rig.exists("cache"), result.changes.created, result.patch.files]).toEqual([
    true,
    ["made"],
    1,
  ]);
});

test("an atomic run that is killed before its agent starts takes back nothing", async () => {
  using rig = createRig(rigging.versionLine, "touch ../asked; sleep 300");
  const child = rig.spawn(["--atomic", "run", "task.md"]);
  await until(() => rig.exists("../asked"));
  rig.write("task.md", "The user's edit.");
  child.kill("SIGKILL");
  await child.exited;
  // It waits for the guardian.
  const { stderr } = await rig.prose(["cli", "undo"]);
  expect(rig.read("task.md")).toBe("The user's edit.");
  expect(stderr).toContain("has no checkpoint");
});
