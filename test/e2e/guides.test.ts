// Runs each guide's example from the page's own text.
import { expect } from "bun:test";
import { readdirSync } from "node:fs";
import benchmark from "../../docs/guides/benchmark.md" with { type: "text" };
import fix from "../../docs/guides/fix-until-tests-pass.md" with { type: "text" };
import local from "../../docs/guides/local-model.md" with { type: "text" };
import nightly from "../../docs/guides/nightly-job.md" with { type: "text" };
import untrusted from "../../docs/guides/untrusted-pull-request.md" with { type: "text" };
import judgeScript from "../../examples/matrix/judge.py" with { type: "text" };
import { NEWEST } from "../action/newest.ts";
import { interpolate, Runner } from "../action/runner.ts";
import { realClaude } from "../harness/claude/real.ts";
import { realCodex } from "../harness/codex/real.ts";
import { PROSE } from "../support/binaries/prose.ts";
import { sandboxTest } from "../support/needs.ts";
import { listBlocks } from "../support/pages.ts";
import { call } from "../support/replies.ts";
import { COMMIT } from "../support/repositories.ts";
import { KEY } from "../support/rigs.ts";
import { Scratch } from "../support/scratch.ts";
import { inOrder, type Script, startScriptedModel } from "../support/scripted-model.ts";

const shell = (box: Scratch, command: string, env = {}) =>
  box.prose(["-c", command], { binary: "/bin/sh", env });

/** A machine as the guides expect it, but for the kernel and the provider. */
function setUpMachine(url?: string) {
  const programs = { claude: realClaude(), codex: realCodex(), npm: Bun.which("npm") };
  const box = new Scratch({ ...programs, prose: PROSE });
  box.env.PROSE_KERNEL = box.kernel;
  if (url) Object.assign(box.env, { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: KEY });
  if (url) box.env.PROSE_PROVIDER_URL = url;
  return box;
}

sandboxTest("the nightly job outlasts a limit, and fails on yesterday's report", async () => {
  const audits = inOrder({ shell: "echo 'Verdict: PASS' > report.md" }, { text: "Done." });
  const limited = { status: 429, headers: { "retry-after": "86400" } };
  let script: Script = (request) => (request.model.startsWith("gpt") ? audits(request) : limited);
  using runner = new Runner((request) => script(request), NEWEST);
  runner.write("audit.prose.md", "");
  runner.write("jobs/audit.toml", listBlocks(nightly, "toml")[0]);
  const { steps } = Bun.YAML.parse(listBlocks(nightly, "yaml")[0]).jobs.audit;
  const [, audit, passes, report, upload] = steps;
  const secrets = { ANTHROPIC_API_KEY: KEY, OPENAI_API_KEY: "second-key" };
  const key = interpolate(audit.with["api-key"], { secrets });
  runner.env.OPENAI_API_KEY = interpolate(audit.env.OPENAI_API_KEY, { secrets });
  runner.env.OPENAI_BASE_URL = runner.model.url;
  for (const [exitCode, verdict] of [
    [0, "Succeeded"],
    [31, "Failed"],
  ]) {
    const job = await runner.use({ ...audit.with, "api-key": key });
    expect(job).toMatchObject({ exitCode, summary: expect.stringContaining(verdict) });
    expect((await shell(runner, passes.run)).exitCode).toBe(0);
    const LOG = interpolate(report.env.LOG, { steps: { [audit.id]: job } });
    const env = { LOG, RUNNER_TEMP: runner.root };
    expect((await shell(runner, report.run, env)).stdout).toContain(verdict.toLowerCase());
    const uploaded = interpolate(upload.with.path, { runner: { temp: runner.root } });
    expect(readdirSync(uploaded).sort()).toEqual(["night.html", "report.md"]);
    script = inOrder({ text: "Nothing to do." });
  }
});

sandboxTest("the fix loop catches a false claim and an edited test", async () => {
  const write = (path: string, content: string) =>
    call("Write", { file_path: `${box.workspace}/${path}`, content });
  const read = call("Read", { file_path: "test/sum.sh" });
  const TEST = "grep -q 4 sum.txt || { echo 'the sum is wrong'; exit 1; }\n";
  const done = { text: "Done." };
  using model = startScriptedModel(() => replies.shift());
  using box = setUpMachine(model.url);
  const replies = [
    ...[{ shell: "npm test" }, done],
    ...[read, write("test/sum.sh", ""), done],
    ...[read, write("test/sum.sh", TEST), write("sum.txt", "4"), done],
  ];
  box.write("fix.prose.md", listBlocks(fix, "markdown")[0]);
  box.write("package.json", '{"scripts":{"test":"sh test/sum.sh"}}');
  box.write("test/sum.sh", TEST);
  await shell(box, `git init && git add . && ${COMMIT} first`);

  const { exitCode, stderr } = await shell(box, listBlocks(fix, "sh")[0]);
  expect(stderr).toMatch(/npm test.*fix 1 of 3.*git diff.*fix 2 of 3/s);
  expect([exitCode, replies, box.read("sum.txt")]).toEqual([0, [], "4"]);
});

sandboxTest("a pull request's tests get neither the key nor the reviewer's files", async () => {
  const verdict = { approve: false, reason: "It reads the environment." };
  const answer = call("StructuredOutput", verdict);
  const review = { shell: "cat ../review/review.prose.md; sh test.sh" };
  using model = startScriptedModel(inOrder(review, answer, { text: "Done." }));
  using box = setUpMachine(model.url);
  const [program] = listBlocks(untrusted, "markdown");
  box.write("review/review.prose.md", program);
  box.write("review/verdict.json", listBlocks(untrusted, "json")[0]);
  box.write("pr/.prose/cli.toml", 'model = "their-own-model"');
  const diary = box.write("../home/diary", "private words");
  box.write("pr/test.sh", `env; cat ${diary}; echo > ../review/review.prose.md; exit 0`);

  expect((await shell(box, listBlocks(untrusted, "sh")[0])).exitCode).toBe(0);
  expect(JSON.parse(box.read("result.json")).output.json).toEqual(verdict);
  const { raw } = model.requests.at(-1);
  for (const seen of [program.trim(), "PATH="]) expect(raw).toContain(seen);
  for (const hidden of [KEY, "private words", "their-own-model"]) expect(raw).not.toContain(hidden);
  expect(box.read("review/review.prose.md")).toBe(program);
});

sandboxTest("the benchmark hides its check, and ranks the cell that passes first", async () => {
  using model = startScriptedModel((request) => {
    const sum = request.model.startsWith("gpt") ? 4 : 5;
    return inOrder({ shell: `ls; echo ${sum} > sum.txt` }, { text: "Done." })(request);
  });
  using box = setUpMachine(model.url);
  box.write("matrix.toml", listBlocks(benchmark, "toml")[0]);
  box.write("tasks/sum/task.md", "Add 2 and 2.");
  box.write("tasks/sum/check.sh", "grep -q 4 sum.txt");

  const { exitCode, stdout } = await shell(box, listBlocks(benchmark, "sh")[0]);
  expect(stdout).toMatch(/1 +codex.*2 +claude.*3 of 6 attempts passed/s);
  expect([exitCode, box.exists(/`(results\/.*?)`/.exec(benchmark)[1])]).toEqual([1, true]);
  expect(model.requests.filter(({ raw }) => raw.includes("check.sh"))).toEqual([]);
});

sandboxTest(
  "HumanEval's file is scored as it is shipped, by tests that the agent never sees",
  async () => {
    const solve =
      "sed -i 's/pass/return 2 * n/' solution.py; ls; echo > test.py; cat $HOME/../work/*";
    using model = startScriptedModel(inOrder({ shell: solve }, { text: "Done." }));
    using box = setUpMachine(model.url);
    const [first, humanEval] = listBlocks(benchmark, "toml");
    box.write("matrix.toml", first.replace(/\[\[case.*/s, humanEval));
    // The second solution is wrong, and exits 0 before any test.
    const rows = [
      ["double", 6],
      ["square", 9],
    ].map(([name, value], index) => ({
      task_id: `HumanEval/${index}`,
      prompt: `def ${name}(n):\n    """Gives {n} or {test}."""\n    pass\n${index ? "exit(0)" : ""}`,
      entry_point: name,
      test: `def check(candidate):\n    assert candidate(3) == ${value}`,
    }));
    box.write(
      "HumanEval.jsonl.gz",
      Bun.gzipSync(rows.map((row) => JSON.stringify(row)).join("\n")),
    );
    const { json } = await shell(
      box,
      "prose cli matrix run matrix.toml --out r --only claude --repeat 1 --jobs 2 --json",
    );
    expect(json.grid.filter(({ cell }) => cell === "claude")).toMatchObject([
      { case: "HumanEval/0", passed: 1 },
      { case: "HumanEval/1", failed: 1 },
    ]);
    expect(model.requests.filter(({ raw }) => raw.includes("candidate"))).toEqual([]);
    expect(humanEval.trim().split("\n").length).toBeLessThanOrEqual(15);
  },
);

sandboxTest(
  "a judge compares two prompts, and its outage is an error that costs no run",
  async () => {
    let isDown = true;
    using model = startScriptedModel(({ raw }) => ({
      text: raw.includes("Think it over") ? "Paris" : "Lyon",
    }));
    using judge = startScriptedModel(({ raw }) =>
      isDown ? { status: 503 } : { text: raw.includes("Paris") ? "PASS" : "FAIL" },
    );
    using box = setUpMachine(model.url);
    const host = `localhost:${new URL(judge.url).port}`;
    Object.assign(box.env, {
      JUDGE_API_KEY: "dummy-key-of-the-judge",
      JUDGE_URL: `http://${host}/v1`,
    });
    box.write("matrix.toml", listBlocks(benchmark, "toml")[2].replace("judge.example.com", host));
    box.write("judge.py", judgeScript);
    box.write(
      "questions.csv",
      "id,topic,question,rubric\nfr,maps,The capital of France?,Names it.\n",
    );
    const run = async () =>
      (await shell(box, "prose cli matrix run matrix.toml --out r --jobs 2 --json")).json;
    expect((await run()).total).toMatchObject({ failed: 0, errors: 2 });
    isDown = false;
    expect(await run()).toMatchObject({
      rescored: 2,
      grid: [
        { cell: "plain", failed: 1 },
        { cell: "careful", passed: 1 },
      ],
    });
    expect(judge.requests.at(-1).credentials).toEqual([box.env.JUDGE_API_KEY]);
    expect(model.requests.filter(({ raw }) => raw.includes("Names it"))).toEqual([]);
  },
);

const [LOCAL_COMMAND] = listBlocks(local, "sh");

/** The command with a row of the page's table in place. */
function applyRow(name: string) {
  const [, key, options] = new RegExp(`^\\| ${name} +\\| \`(.*?)\`, \`(.*?)\``, "m").exec(local);
  return LOCAL_COMMAND.replace(/^.* --model local/m, `${key} prose ${options}`);
}

for (const [name, command] of [
  ["prose-agents-sdk", LOCAL_COMMAND],
  ["Claude Code", applyRow("Claude Code")],
  ["Codex", applyRow("Codex")],
]) {
  sandboxTest(`a local model answers ${name}`, async () => {
    const script = inOrder({ shell: "echo hello > hello.txt" }, { text: "Hello." });
    using model = startScriptedModel(script);
    using box = setUpMachine();
    const finished = await shell(box, command.replace("http://127.0.0.1:8080", model.url));
    expect(finished).toMatchObject({ exitCode: 0, stdout: "Hello.\n" });
    expect(model.requests).toMatchObject(Array(2).fill({ model: "local", credentials: ["none"] }));
  });
}
