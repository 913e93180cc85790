// The whole suite runs on machine code only with OPENPROSE_BUILD_NATIVE=1, as it does before a release.
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { findForbiddenContent } from "../../build/release/gate.ts";
import { execute, ROOT } from "../../build/script.ts";
import { CLAUDE_SUCCEEDS } from "../harness/claude/fake.ts";
import { fakeRig } from "../support/rigs.ts";
import { NOTHING_LEFT } from "../support/scratch.ts";

const BUILD_LIMIT_MS = 180_000;

test(
  "a build for machine code may be released, and runs",
  async () => {
    using rig = fakeRig("claude", CLAUDE_SUCCEEDS);
    const build = [process.execPath, "build/build.ts", "--release", "--outdir", rig.root];
    execute(["env", "OPENPROSE_BUILD_NATIVE=1", ...build], ROOT);
    const binary = join(rig.root, "prose");
    expect(findForbiddenContent(readFileSync(binary))).toEqual([]);
    const { exitCode, result } = await rig.run(["--meter"], { binary });
    expect([exitCode, result.cleanup.killed, rig.leftovers()]).toEqual([0, 0, NOTHING_LEFT]);
  },
  BUILD_LIMIT_MS,
);
