import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { NOTHING_LEFT } from "../../support/scratch.ts";
import { inOrder } from "../../support/scripted-model.ts";
import { done } from "./calls.ts";
import { codexRig } from "./real.ts";
import { CODEX_VERSIONS } from "./versions.ts";

/** Four attempts. The results, TMPDIR and the added directory all lie below /tmp. */
function createMatrix(shell: string, version?: string) {
  const rig = codexRig(inOrder({ shell }, done), version);
  const shared = join(rig.write("../shared/kept", ""), "..");
  rig.write("w/p.md", "");
  rig.write(
    "m.toml",
    `repeat = 4
[[cell]]
name = "codex"
harness = "codex-sdk"
permission_mode = "workspace-write"
codex_add_dirs = ["${shared}"]
[[case]]
name = "a"
argv = ["run", "p.md"]
workspace = "w"
scored = false
`,
  );
  const run = (jobs: string) =>
    rig.prose(["cli", "matrix", "run", "m.toml", "--out", "out", "--jobs", jobs]);
  const listOutputs = () =>
    rig.model.requests.flatMap(({ toolResults }) =>
      toolResults.map((result) => result.split("Output:\n")[1]),
    );
  return Object.assign(rig, { shared, runMatrix: run, listOutputs });
}

/** Prints the places that it can write. The last lies below /tmp, and is not added. */
const TRY_WRITING = `shared=$HOME/../shared
for d in . "$TMPDIR" "$shared" "$shared/.git" "$HOME"; do test -w "$d" && printf y || printf n; done`;

describe("Codex in a matrix", () => {
  test.each(CODEX_VERSIONS)("%s shares no passing mount point with --jobs 4", async (version) => {
    const held = 'ls -A "$shared/.codex" | grep -q prose-run && printf " held"';
    using rig = createMatrix(`${TRY_WRITING}; ${held}`, version);
    expect((await rig.runMatrix("4")).exitCode).toBe(0);
    expect(rig.listOutputs()).toEqual(Array(4).fill("yyynn held"));
    expect([readdirSync(rig.shared), rig.leftovers()]).toEqual([["kept"], NOTHING_LEFT]);
  });

  test("keeps /tmp with --jobs 1, and --jobs 4 reuses those outcomes", async () => {
    using rig = createMatrix(TRY_WRITING);
    await rig.runMatrix("1");
    expect((await rig.runMatrix("4")).stderr).toContain("4 reused");
    expect(rig.listOutputs()).toEqual(Array(4).fill("yyyny"));
  });
});
