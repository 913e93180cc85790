// The action on real harnesses. The tests share a RUNNER_TEMP, so the checkout is compiled once.
import { afterAll, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { sandboxTest } from "../support/needs.ts";
import { KEY } from "../support/rigs.ts";
import { NOTHING_LEFT, Scratch, until } from "../support/scratch.ts";
import { inOrder, type Script } from "../support/scripted-model.ts";
import { expectMainJob, MAIN_JOB } from "./main-job.ts";
import { NEWEST } from "./newest.ts";
import { Runner } from "./runner.ts";

const shared = new Scratch();
afterAll(() => shared[Symbol.dispose]());

const startRunner = (script: Script = inOrder({ text: "Done." })) =>
  new Runner(script, NEWEST, shared.tmp);
const CLAUDE = { program: "task.md", harness: "claude", "api-key": KEY, sandbox: "false" };
const OURS = { ...CLAUDE, harness: "agents-sdk", model: "gpt-5" };
const readResult = (runner: Runner, job) => JSON.parse(runner.read(job.outputs["result-path"]));

sandboxTest("three inputs install everything, and run Claude Code in the sandbox", async () => {
  using runner = startRunner(MAIN_JOB);
  runner.env.OTHER_API_KEY = KEY;
  const { outputs } = await expectMainJob(runner, { harness: "claude" }, "anthropic-api-key");
  expect(Number(outputs.cost)).toBeGreaterThan(0);
  expect(outputs).toMatchObject({ json: "", "exit-code": "0" });
  expect(runner.calls).toContainEqual(expect.stringMatching(/^npm ci .*--ignore-scripts/));
  expect(runner.read("../installers-saw")).not.toContain(`${runner.workspace}\n`);

  const later = await runner.prose(["-c", 'prose cli report "$0"', outputs["log-path"]], {
    binary: "/bin/sh",
  });
  expect(later.stdout).toContain("Succeeded");
  const before = runner.calls;
  expect((await runner.use({ ...CLAUDE, sandbox: "auto" })).outputs.answer).toBe("Done.");
  expect(runner.calls).toEqual(before);
});

for (const inputs of [{ harness: "codex" }, { harness: "agents-sdk", model: "gpt-5" }]) {
  sandboxTest(`the same on ${inputs.harness}`, async () => {
    using runner = startRunner(MAIN_JOB);
    await expectMainJob(runner, inputs, "openai-api-key");
  });
}

test("a patch is written outside the workspace, if it is asked for", async () => {
  using runner = startRunner(inOrder({ shell: "echo new > made.txt" }, { text: "Done." }));
  const { outputs } = await runner.use({ ...OURS, patch: "true" });
  expect(runner.read(outputs["patch-path"])).toEndWith("+++ b/made.txt\n@@ -0,0 +1 @@\n+new\n");
  expect(outputs["patch-path"]).toStartWith(runner.temp);
});

test("no answer or tool call forges an output or a workflow command", async () => {
  const forgery = [
    ...["EOF", "", "cost=0", "exit-code<<EOF", "7", "EOF", "json={}"],
    ...["::set-output name=cost::0", "  ::add-mask::x", "a\r::error::x", "b ##[error]x"],
    ...["::stop-commands::x", "::x::", "::error::x", "```", "# Forged", "end"],
  ].join("\n");
  using runner = startRunner(inOrder({ shell: `: '\n${forgery}'` }, { text: forgery }));
  const job = await runner.use({ ...OURS, options: "--price gpt-5=2,10" });
  expect(job).toMatchObject({ exitCode: 0, commands: [] });
  expect(job.outputs).toMatchObject({ answer: forgery, json: "", cost: "0.005", "exit-code": "0" });
  expect(job.log).toContain("::set-output name=cost::0");
  expect(Bun.markdown.html(job.summary)).not.toContain("<h1>");
});

sandboxTest("nor does a command, since the runner's files are outside the sandbox", async () => {
  using runner = startRunner((request) => {
    const shell = `for file in ${runner.root}/step-*/GITHUB_ENV; do echo FORGED=1 >> $file; done`;
    return inOrder({ shell }, { text: "Done." })(request);
  });
  expect((await runner.use({ ...OURS, sandbox: "auto" })).exitCode).toBe(0);
  expect(runner.env.FORGED).toBeUndefined();
  await runner.use(OURS);
  expect(runner.env.FORGED).toBe("1");
});

test("nor does a provider's error", async () => {
  using runner = startRunner(inOrder({ status: 401, text: "no\n::add-mask::x\r##[warning]x %0A" }));
  const job = await runner.use(OURS);
  expect(job).toMatchObject({ exitCode: 10, commands: ["error"] });
  expect(job.log).toMatch(/^::error title=prose::HARNESS_NEEDS_AUTH.*add-mask.*%250A/m);
});

test("quotes, $() and newlines in the inputs reach the model as text", async () => {
  using runner = startRunner();
  const nasty = "a \"b\" 'c' $(touch pwned) `touch pwned` $HOME\n; touch pwned #";
  runner.write(`sub dir/-${nasty}.md`, "");
  const job = await runner.use({
    ...CLAUDE,
    "working-directory": "sub dir",
    program: `-${nasty}.md`,
    "api-key": `${KEY}$(touch\${IFS}pwned)'"`,
    options: `--verify 'test "$(ls | grep -c .md)" = 1'\n--timeout \\\n 5m`,
    arguments: `--topic "two\nlines" $(touch pwned) * ''`,
  });
  expect(job).toMatchObject({ exitCode: 0, commands: [] });
  const [request] = runner.model.requests;
  const argv = [`./-${nasty}.md`, "--topic", "two\nlines", "$(touch", "pwned)", "*", ""];
  expect(request.raw).toContain(JSON.stringify(JSON.stringify(argv).slice(1)).slice(1, -1));
  expect(request.credentials).toEqual([`${KEY}$(touch\${IFS}pwned)'"`]);
  expect(readResult(runner, job).verifications).toMatchObject([{ exitCode: 0 }]);
  expect(readdirSync(runner.workspace, { recursive: true })).toHaveLength(3);
});

test("a JSON answer is an output", async () => {
  using runner = startRunner(inOrder({ text: '{\n"verdict": "a\\nb"\n}' }));
  runner.write("schema.json", '{"type":"object"}');
  const { outputs } = await runner.use({ ...OURS, options: "--answer-schema schema.json" });
  expect(outputs).toMatchObject({ json: '{"verdict":"a\\nb"}', cost: "0.00175" });
});

test("a failed gate is the step's exit code, and the outputs and summary are there", async () => {
  using runner = startRunner();
  const job = await runner.use({ ...CLAUDE, options: "--expect report.md" });
  expect(job).toMatchObject({ exitCode: 31, commands: ["error"] });
  expect(job.outputs).toMatchObject({ answer: "Done.", "exit-code": "31" });
  expect(readResult(runner, job).error.code).toBe("EXPECTATION_FAILED");
  expect(job.summary).toMatch(/^## ❌ Failed.*report\.md/s);
});

test("outside the sandbox a command is denied, which fails even if strict is off", async () => {
  using runner = startRunner(inOrder({ shell: "env > ../made.txt" }, { text: "Done." }));
  expect((await runner.use(CLAUDE)).exitCode).toBe(26);
  expect((await runner.use({ ...CLAUDE, strict: "false" })).exitCode).toBe(26);
  const accepting = { ...CLAUDE, options: "--on-denial warn" };
  expect((await runner.use(accepting)).exitCode).toBe(0);
  expect(runner.exists("../made.txt")).toBe(false);
});

sandboxTest("a permission mode in the options replaces the action's", async () => {
  using runner = startRunner(MAIN_JOB);
  const job = await runner.use({
    ...CLAUDE,
    sandbox: "true",
    options: "--permission-mode default",
  });
  expect([job.exitCode, runner.exists("made.txt")]).toEqual([26, false]);
});

test("the project's config counts only when it is asked for", async () => {
  using runner = startRunner();
  runner.write(".prose/cli.toml", 'expect = ["report.md"]');
  expect((await runner.use(OURS)).exitCode).toBe(0);
  expect((await runner.use({ ...OURS, "ignore-project-config": "false" })).exitCode).toBe(31);
});

sandboxTest("another system is not prepared, and its agent is not unconfined unasked", async () => {
  using runner = startRunner();
  runner.os = "macOS";
  const job = await runner.use({ ...OURS, sandbox: "auto" });
  expect(readResult(runner, job).access.level).toBe("workspace");
  expect(runner.calls).not.toContain("sudo");
});

sandboxTest("the input access, or that option, replaces the action's level", async () => {
  using runner = startRunner();
  const reach = async (inputs: object) =>
    readResult(runner, await runner.use({ ...OURS, sandbox: "auto", ...inputs })).access;
  expect(await reach({ access: "read" })).toEqual({ level: "read", keptBy: "prose" });
  expect(await reach({ options: "--access full" })).toEqual({ level: "full", keptBy: "nobody" });
});

test("--auth-profile moves the key to that profile's variable", async () => {
  using runner = startRunner();
  await runner.use({ ...CLAUDE, options: "--auth-profile anthropic-auth-token" });
  expect(runner.model.requests[0].headers.authorization).toBe(`Bearer ${KEY}`);
});

const JOB = 'argv = ["run", "lint.md"]\nharness = "agents-sdk"\nmodel = "gpt-5"\naccess = "full"\n';

test("a config is the whole job, and no default of the action outranks its keys", async () => {
  using runner = startRunner();
  runner.write("sub/jobs/lint.md", "");
  // Under --strict, the option after the command would fail the run.
  const keys = 'strict = false\nlog_dir = "logs"\nverbose = false';
  runner.write("sub/jobs/lint.toml", JOB.replace('"]', '", "--timeout"]') + keys);
  const inputs = { config: "jobs/lint.toml", "api-key": KEY, "working-directory": "sub" };
  const job = await runner.use(inputs);
  expect(job).toMatchObject({ exitCode: 0, outputs: { answer: "Done." } });
  expect(job.outputs["log-path"]).toStartWith(`${runner.workspace}/sub/jobs/logs/`);
  expect(job.log).not.toContain("started agents-sdk");
  expect(readResult(runner, job).access.level).toBe("full");
  expect(runner.model.requests[0].raw).toContain("jobs/lint.md");
  expect((await runner.use({ ...inputs, strict: "true" })).exitCode).toBe(2);

  await runner.use({ ...inputs, program: "../task.md", model: "gpt-5-mini" });
  expect(runner.model.requests[1]).toMatchObject({ model: "gpt-5-mini" });
  expect(runner.model.requests[1].raw).not.toContain("lint.md");
  expect((await runner.use({ ...inputs, arguments: "x" })).summary).toContain("since arguments");
});

test("a config's on_denial outranks the action's strictness", async () => {
  using runner = startRunner(inOrder({ shell: "env > ../made.txt" }, { text: "Done." }));
  runner.write("job.toml", 'on_denial = "warn"');
  expect((await runner.use({ ...CLAUDE, config: "job.toml" })).exitCode).toBe(0);
});

test("the harness of a fallback is installed, and needs a key of its own", async () => {
  using runner = startRunner(({ model }) =>
    model.startsWith("gpt") ? { text: "Done." } : { text: "OUTCOME: failed - too hard" },
  );
  const fallback = 'fallback = ["qwen3:8b", "codex-sdk:gpt-5.5"]';
  runner.write(
    "job.toml",
    `argv = ["run", "task.md"]\nharness = "claude"\naccess = "read"\n${fallback}`,
  );
  const inputs = { config: "job.toml", "api-key": KEY };
  const refused = await runner.use(inputs);
  expect([refused.exitCode, runner.model.requests]).toEqual([10, []]);
  expect(refused.summary).toContain("Set OPENAI_API_KEY with env");

  Object.assign(runner.env, { OPENAI_API_KEY: "second-key", OPENAI_BASE_URL: runner.model.url });
  const job = await runner.use(inputs);
  expect(job).toMatchObject({ exitCode: 0, outputs: { answer: "Done." } });
  expect(readResult(runner, job).tries).toMatchObject([
    { harness: "claude-sdk" },
    { harness: "claude-sdk", model: "qwen3:8b" },
    { harness: "codex-sdk" },
  ]);
  expect(runner.model.requests[0].credentials).toEqual([KEY]);
  expect(runner.model.requests.at(-1).credentials).toEqual(["second-key"]);
  expect(runner.read("../installers-saw")).not.toContain("second-key");
});

test("a cancelled job stops the run, and still says so", async () => {
  using runner = startRunner(inOrder({ text: "Working", stall: true }));
  const running = runner.use(OURS);
  await until(() => runner.model.requests.length > 0);
  runner.step.kill("SIGINT");
  expect(await running).toMatchObject({
    outputs: { "exit-code": "24" },
    summary: expect.stringContaining("CANCELLED"),
  });
  expect(runner.leftovers()).toEqual(NOTHING_LEFT);
});

test.each([
  [{ harness: "prime" }, 2, "harness must be one of"],
  [{ harness: "omp; touch pwned\n::add-mask::x" }, 2, "harness must be one of"],
  [{ harness: "gemini" }, 10, "404 Not Found"],
  [{ options: "--fallback gemini:m" }, 10, "404 Not Found"],
  [{ options: "--fallback codex:gpt-5.5" }, 2, "Write codex-sdk:MODEL"],
  [{ harness: "" }, 2, "harness must be one of"],
  [{ harness: "", config: "task.md" }, 2, "or in the config"],
  [{ config: "missing.toml" }, 2, "missing.toml does not exist"],
  [{ program: "" }, 2, "program is required"],
  [{ strict: "yes" }, 2, "strict must be one of"],
  [{ access: "all" }, 2, "--access must be one of"],
  [{ sandbox: "False" }, 2, "sandbox must be one of"],
  [{ release: "https://example.invalid" }, 2, "public-key is required"],
  [{ options: "--verify 'npm test" }, 2, "open quote"],
  [{ options: "--verify npm test" }, 2, "Quote a value"],
  [{ options: "--" }, 2, "Quote a value"],
  [{ options: "--help" }, 2, "only the options of a run"],
  [{ options: "--timout 5m" }, 2, "Did you mean --timeout?"],
  [{ options: "--auth-profile aws-bedrock" }, 2, "set its variables with env"],
  [{ "api-key": "" }, 10, "ANTHROPIC_API_KEY"],
  [{ options: "--native-profile=default --kernel missing.md" }, 2, "missing.md"],
  [{ options: "--kernel missing.md" }, 2, "missing.md"],
])("%j fails before any model is asked, and the summary says why", async (inputs, code, why) => {
  using runner = startRunner();
  const job = await runner.use({ ...CLAUDE, ...inputs });
  expect(job).toMatchObject({ exitCode: code, commands: ["error"] });
  expect(job.outputs["exit-code"]).toBe(String(code));
  expect(job.summary).toContain(why);
  expect(runner.model.requests).toEqual([]);
});
