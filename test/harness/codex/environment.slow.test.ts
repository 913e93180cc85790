import { describe, expect, test } from "bun:test";
import { inOrder } from "../../../src/rehearsal/script.ts";
import { testWith } from "../../support/needs.ts";
import { COMMIT, makeRepository, runInRoot, TREES } from "../../support/repositories.ts";
import { KEY } from "../../support/rigs.ts";
import { done, WRITABLE } from "./calls.ts";
import { codexRig } from "./real.ts";
import { CODEX_VERSIONS } from "./versions.ts";

describe.each(CODEX_VERSIONS)("Codex %s", (version) => {
  test("gives commands the caller's PATH and the passed variables, but not the key", async () => {
    using rig = codexRig(inOrder({ shell: "only-here > out.txt" }, done), version);
    rig.script("only-here", "env");
    const env = { GH_TOKEN: "token-0123456789", DEPLOY_KEY: "k", A_SECRET: "s", RUST_LOG: "warn" };
    const passed = Object.keys(env).flatMap((name) => ["--pass-env", name]);
    await rig.run([...WRITABLE, ...passed], { env });
    const lines = Object.entries(env).map((entry) => entry.join("="));
    expect(rig.read("out.txt").split("\n")).toEqual(expect.arrayContaining(lines));
    expect(rig.read("out.txt")).not.toContain(KEY);
  });

  for (const name of [
    "a linked worktree",
    "a worktree with relative paths and CRLF",
    "a submodule",
  ]) {
    testWith("git")(`commits in ${name} with --codex-add-dir .git`, async () => {
      const shell = `touch new && git add new && ${COMMIT} second`;
      using rig = codexRig(inOrder({ shell }, done), version);
      const [make, tree] = TREES[name];
      makeRepository(rig, make);
      await rig.run([...WRITABLE, "--cwd", `../${tree}`, "--codex-add-dir", ".git"]);
      expect(runInRoot(rig, `git -C '${tree}' log --format=%s`)).toBe("second\nfirst");
      expect(runInRoot(rig, "find . -path ./home -prune -o -name .agents -print")).toBe("");
    });
  }

  test.each(["max", "ultra", "persistent"])("takes the effort %s", async (effort) => {
    using rig = codexRig(inOrder(done), version);
    const { exitCode } = await rig.run(["--codex-reasoning-effort", effort]);
    // Codex turns each into one that the model has. Its default is "low".
    const sent = JSON.parse(rig.model.requests[0].raw).reasoning.effort;
    expect([exitCode, sent]).toEqual([0, expect.stringMatching(/max|xhigh|persistent|disabled/)]);
  });
});
