// Runs the guide from the page's own text. REPOSITORIES=30, with a longer --timeout, tries it at full size.
import { expect } from "bun:test";
import page from "../../docs/guides/many-repositories.md" with { type: "text" };
import { realClaude } from "../harness/claude/real.ts";
import { PROSE } from "../support/binaries/prose.ts";
import { sandboxTest } from "../support/needs.ts";
import { listBlocks } from "../support/pages.ts";
import { COMMIT, runInRoot } from "../support/repositories.ts";
import { KEY } from "../support/rigs.ts";
import { Scratch } from "../support/scratch.ts";
import { inOrder, startScriptedModel } from "../support/scripted-model.ts";

/** What each kind of repository has, and should have in the end. The test of the last needs the old name. */
const KINDS = [
  ["log.warn(1)\n", "true", "log.warning(1)\n"],
  ["log.info(1)\n", "true", "log.info(1)\n"],
  ["log.warn(1)\n", "! grep -q warning app.js", "log.warn(1)\n"],
];
const COUNT = Number(process.env.REPOSITORIES ?? KINDS.length);

sandboxTest("one change across many repositories ends as patches that apply", async () => {
  using model = startScriptedModel((request) => {
    const program = /[^\s"\\]*migrate\.prose\.md/.exec(request.raw)[0];
    const edit = `grep -q log.warning ${program} && sed -i 's/log.warn(/log.warning(/' app.js`;
    return inOrder({ shell: edit }, { text: "Done." })(request);
  });
  using box = new Scratch({ claude: realClaude(), npm: Bun.which("npm"), prose: PROSE });
  Object.assign(box.env, {
    PROSE_KERNEL: box.kernel,
    ANTHROPIC_API_KEY: KEY,
    PROSE_PROVIDER_URL: model.url,
  });
  box.write("migrate.prose.md", listBlocks(page, "markdown")[0]);
  box.write("matrix.toml", listBlocks(page, "toml")[0]);
  const kinds = Array.from({ length: COUNT }, (_, index) => KINDS[index % KINDS.length]);
  for (const [index, [code, test]] of kinds.entries()) {
    box.write(`repos/r${index}/app.js`, code);
    box.write(`repos/r${index}/package.json`, JSON.stringify({ scripts: { test } }));
    runInRoot(box, `cd work/repos/r${index}; git init -q; git add .; ${COMMIT} first`);
  }
  const [run, apply] = listBlocks(page, "sh").map(
    (line) => () => box.prose(["-c", line], { binary: "/bin/sh" }),
  );

  const { exitCode, stdout } = await run();
  for (const row of [/r0 +changed/, /r1 +unchanged/, /r2 +failed/]) expect(stdout).toMatch(row);
  const attempts = box.read("results/outcomes.jsonl").trim().split("\n").length;
  expect([exitCode, attempts]).toEqual([1, COUNT + 2 * Math.floor(COUNT / 3)]);
  expect(await apply()).toMatchObject({ exitCode: 0, stderr: "" });
  expect(kinds.map((_, index) => box.read(`repos/r${index}/app.js`))).toEqual(
    kinds.map((kind) => kind[2]),
  );
});
