import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import {
  manifestSchema,
  matrixPlanSchema,
  matrixReportSchema,
  outcomeSchema,
} from "../../src/matrix/formats.ts";
import { runScript } from "../build/scripts.ts";
import { PROSE } from "../support/binaries/prose.ts";
import { testWith } from "../support/needs.ts";
import { NOTHING_LEFT } from "../support/scratch.ts";
import { inOrder, startScriptedModel } from "../support/scripted-model.ts";
import { CELL, cell, KEY, refuse, Suite, testCase } from "./suite.ts";

const RATE_LIMITED = refuse(429, "slow down");
const CODEX = '[[cell]]\nname = "gpt"\nharness = "codex"\npermission_mode = "workspace-write"\n';
const FAKE_CODEX = `[ "$1" = --version ] && echo "codex-cli 0.177.3" && exit
cat > /dev/null
echo '{"type":"item.completed","item":{"id":"1","type":"agent_message","text":"ok"}}'
echo '{"type":"turn.completed","usage":{"input_tokens":5,"cached_input_tokens":0,"output_tokens":5}}'`;

describe("attempts", () => {
  test("each gets a fresh copy, one outcome line and its own events", async () => {
    using suite = new Suite(
      `repeat = 2\n${cell("x")}${cell("y")}${testCase("a", 'expect = ["log::ran"]')}`,
      "echo ran >> log",
    );
    const { exitCode, json } = await suite.run(["--jobs", "3", "--json"]);
    expect(exitCode).toBe(0);
    expect(matrixReportSchema.parse(json)).toEqual(json);
    expect(json.total).toMatchObject({ passed: 4, failed: 0, missing: 0, tokens: 400 });
    expect(suite.launches.sort()).toEqual(["a/x/1", "a/x/2", "a/y/1", "a/y/2"]);
    expect(suite.outcomes()).toHaveLength(4);
    for (const outcome of suite.outcomes()) {
      expect(outcomeSchema.parse(outcome)).toEqual(outcome);
      const directory = `out/attempts/a/${outcome.cell}/${outcome.attempt}`;
      expect(suite.read(`${directory}/workspace/log`)).toBe("ran\n");
      const last = JSON.parse(suite.read(`${directory}/events.jsonl`).trim().split("\n").at(-1));
      expect(last.payload.result).toEqual(outcome.result);
    }
    expect(manifestSchema.parse(JSON.parse(suite.read("out/prose-matrix.json"))).repeat).toBe(2);
    expect(suite.exists("w/log")).toBe(false);
    expect(suite.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("a failure exits 1 and stops no other attempt", async () => {
    using suite = new Suite(CELL + testCase("a", 'expect = ["absent"]') + testCase("b"));
    const { exitCode, stdout, stderr } = await suite.run();
    expect(exitCode).toBe(1);
    expect(suite.outcomes().map(({ passed, failureCode }) => [passed, failureCode])).toEqual([
      [false, "EXPECTATION_FAILED"],
      [true, null],
    ]);
    expect(stderr).toMatch(/^\[1\/2\] FAIL a on one #1 \(.*s\) EXPECTATION_FAILED$/m);
    expect(stderr).not.toContain("\x1b");
    expect(stdout).toContain("1 of 2 attempts passed, 1 failed; 200 tok; $0.2000.");
  });

  test("--jobs runs that many at once, and no more", async () => {
    // Each waits until two have started, and notes how many are running.
    using suite = new Suite(
      `repeat = 4\n${CELL}${testCase("a", 'timeout = "20s"')}`,
      `touch $HOME/on.$$ $HOME/began.$$
       until [ $(ls $HOME | grep -c began) -ge 2 ]; do sleep 0.02; done
       answer=$(ls $HOME | grep -c '^on'); rm $HOME/on.$$`,
    );
    expect((await suite.run(["--jobs", "2"])).exitCode).toBe(0);
    expect(Math.max(...suite.outcomes().map(({ result }) => Number(result.output.text)))).toBe(2);
  });

  test("an edit during the run reaches no attempt", async () => {
    using suite = new Suite(
      `repeat = 2\n${CELL}${testCase("a")}`,
      "answer=$(cat data); echo edited > $HOME/../work/w/data",
    );
    suite.write("w/data", "original");
    await suite.run();
    expect(suite.outcomes().map(({ result }) => result.output.text)).toEqual([
      "original",
      "original",
    ]);
  });

  test("names cannot lead out of the results directory", async () => {
    using suite = new Suite(cell("../..") + cell("openai/gpt 5") + testCase(".."));
    expect((await suite.run()).exitCode).toBe(0);
    const [only] = readdirSync(join(suite.workspace, "out/attempts"));
    expect(readdirSync(join(suite.workspace, "out/attempts", only))).toHaveLength(2);
    expect(readdirSync(suite.workspace).sort()).toEqual(["m.toml", "out", "w"]);
  });

  test.each([
    ['"--", "run", "--model", "x"', ["run", "--model", "x"]],
    ['"run", "--depth", "--", "--model"', ["run", "--depth", "--", "--model"]],
  ])("argv = [%s] reaches the model as on a command line", async (words, argv) => {
    const matrix = CELL + testCase("a").replace('"run", "p.md"', words);
    using suite = new Suite(matrix, 'printf %s "$task" > $HOME/task');
    expect((await suite.run()).exitCode).toBe(0);
    const task = suite.read(join(suite.home, "task")).replaceAll("\\", "");
    expect(task).toContain(JSON.stringify(["prose", ...argv]));
  });

  test("a program that reports failure fails, and is neither retried nor checked", async () => {
    const envelope = { schema: "openprose.terminal-envelope/1", semanticStatus: "semantic-failed" };
    const record = { type: "result", is_error: false, result: `No.\n${JSON.stringify(envelope)}` };
    using suite = new Suite(CELL + testCase("a", 'check = ["true"]'), "cat record; exit");
    suite.write("w/record", `${JSON.stringify(record)}\n`);
    // Only a kernel image declares an envelope, and only a build can hold an image.
    await runScript(suite, "image", ["pack", suite.kernel, "image", "--image-version", "1"]);
    await runScript(suite, "build", ["--image-dir", "image", "--outdir", "built"]);
    const how = { binary: join(suite.workspace, "built/prose"), env: { PROSE_KERNEL: undefined } };
    expect((await suite.run(["--retries", "1"], how)).exitCode).toBe(1);
    expect(suite.outcomes()).toMatchObject([
      { failureCode: "SEMANTIC_FAILED", retries: 0, check: null, result: { runnerExitCode: 30 } },
    ]);
  });

  test("jsonl prints each outcome, then the report", async () => {
    using suite = new Suite();
    const { lines } = await suite.run(["--output", "jsonl"]);
    expect(lines).toEqual([...suite.outcomes(), expect.objectContaining({ passed: true })]);
  });

  test("native_log gives each attempt its own file", async () => {
    using suite = new Suite(`repeat = 2\n${cell("one", 'native_log = "n.jsonl"')}${testCase("a")}`);
    expect((await suite.run()).exitCode).toBe(0);
    expect(suite.read("out/attempts/a/one/2/n.jsonl")).toContain('"type":"result"');
  });

  testWith("git")("git in a copy does not find the repository around the results", async () => {
    using suite = new Suite(undefined, "answer=$(git rev-parse --show-toplevel || echo none)");
    Bun.spawnSync(["git", "init", "-q"], { cwd: suite.workspace, env: suite.env });
    await suite.run();
    expect(suite.exists(".git")).toBe(true);
    expect(suite.outcomes()[0].result.output.text).toBe("none");
  });

  test("a terminal shows what is running, with the model's words made harmless", async () => {
    const call = `{"type":"tool_use","id":"1","name":"Bash","input":{"command":"make \\u001b[31m"}}`;
    using suite = new Suite(
      undefined,
      `printf '%s\\n' '{"type":"assistant","message":{"content":[${call}]}}'
       until [ -f $HOME/seen ]; do sleep 0.02; done`,
    );
    let screen = "";
    const data = (_, bytes) => {
      screen += Buffer.from(bytes).toString();
      if (screen.includes("Bash make")) suite.write(join(suite.home, "seen"), "");
    };
    const where = { cwd: suite.workspace, env: suite.env, terminal: { data } };
    const child = Bun.spawn([PROSE, ...Suite.command()], where);
    expect(await child.exited).toBe(0);
    child.terminal.close();
    expect(screen).toContain("0/1 done, 0 failed, 1 running");
    expect(screen).toMatch(/a on one #1 \[.*s\] Bash make \\u001b\[31m/);
  });
});

describe("settings", () => {
  const sayModel = `answer=$(printf '%s\\n' "$@" | grep -A1 -x -e --model | tail -1)-`;
  const models = (suite) => suite.outcomes().map(({ result }) => result.output.text);

  test("a case outranks its cell, and a cell the defaults", async () => {
    const cells = cell("x") + cell("y", 'model = "cell"');
    const cases = testCase("a") + testCase("b", 'model = "case"');
    using suite = new Suite(`[defaults]\nmodel = "default"\n${cells}${cases}`, sayModel);
    await suite.run();
    expect(models(suite)).toEqual(["default-", "cell-", "case-", "case-"]);
  });

  test("variables and config files do not steer a suite", async () => {
    using suite = new Suite(undefined, sayModel);
    suite.write(".prose/cli.toml", "not toml");
    suite.write("w/.prose/cli.toml", 'model = "workspace"');
    suite.env.XDG_CONFIG_HOME = suite.home;
    suite.write(join(suite.home, "openprose/cli.toml"), 'harness = "codex"\nmodel = "user"');
    const { stderr } = await suite.run([], {
      env: { PROSE_MODEL: "variable", PROSE_CLAUDE_PERMISSION_MODE: "plan" },
    });
    expect(models(suite)).toEqual(["-"]);
    expect(stderr).toContain("PROSE_CLAUDE_PERMISSION_MODE does not reach a matrix");
    expect(stderr).toContain("PROSE_MODEL does not reach a matrix; set model in its file.");
  });

  test("the file outranks the machine's provider URL, and a flag the file", async () => {
    const cells = cell("x") + cell("y", 'provider_url = "http://127.0.0.1/file"');
    using suite = new Suite(cells + testCase("a"));
    suite.env.PROSE_PROVIDER_URL = "http://127.0.0.1/variable";
    const urls = async (...options) =>
      (await suite.run(["--dry-run", "--json", ...options])).json.pairs.map(
        ({ providerUrl }) => new URL(providerUrl).pathname,
      );
    expect(await urls()).toEqual(["/variable", "/file"]);
    expect(await urls("--provider-url", "http://127.0.0.1/flag")).toEqual(["/flag", "/flag"]);
  });

  test("the kernel is read once, from beside the file", async () => {
    using suite = new Suite(
      `repeat = 2\n[defaults]\nkernel = "k.md"\n${CELL}${testCase("a")}`,
      "echo changed > $HOME/../work/k.md",
    );
    suite.write("k.md", "first");
    await suite.run();
    const digests = suite.outcomes().map(({ result }) => result.digests.deliveredImageSha256);
    expect(digests).toEqual(Array(2).fill(Bun.SHA256.hash("first", "hex")));
  });
});

describe("before any money is spent", () => {
  test("--dry-run shows the plan, and starts and writes nothing", async () => {
    using suite = new Suite(`repeat = 3\n${CELL}${testCase("a")}${testCase("b")}`);
    const { exitCode, json } = await suite.run(["--dry-run", "--json"]);
    expect(exitCode).toBe(0);
    expect(matrixPlanSchema.parse(json)).toMatchObject({ attempts: 6, readiness: "ready" });
    const human = await suite.prose(["--dry-run", "cli", "matrix", "run", "m.toml"]);
    expect(human.stdout).toContain("6 attempts: 0 reused, 6 to run.");
    expect([suite.launches, suite.exists("out")]).toEqual([[], false]);
  });

  test("every cell that cannot run is named, and no other starts", async () => {
    using suite = new Suite(CELL + CODEX + cell("odd", "codex_network = true") + testCase("a"));
    const { exitCode, stderr } = await suite.run();
    expect(exitCode).toBe(10);
    expect(stderr).toContain("Cell gpt cannot run a: No codex was found on PATH.");
    expect(stderr).toContain("Cell odd cannot run a: codex_network does not apply to claude-sdk.");
    expect([suite.launches, suite.exists("out")]).toEqual([[], false]);
    const plan = await suite.run(["--dry-run", "--json"]);
    expect([plan.exitCode, plan.json.readiness]).toEqual([10, "blocked"]);
    expect((await suite.run(["--only", "one"])).exitCode).toBe(0);
  });

  test.each([
    [["--jobs", "0"], "--jobs must be a whole number from 1 to 256."],
    [["--max-cost", "free"], "--max-cost must be an amount above 0"],
    [["--shard", "0/2"], "--shard must be I/N"],
    [["--shard", "3/2"], "--shard must be I/N"],
    [["--only", "onw"], "Did you mean one?"],
    [["--out", ""], "--out is required."],
    [["--out", "w"], "The results would overwrite the workspace"],
    [["--out", "m.toml/x"], "MATRIX_DIRECTORY_UNUSABLE"],
    [["--out", "notes"], "has a summary.md that no matrix run wrote."],
  ])("%j is refused", async (options, message) => {
    using suite = new Suite();
    suite.write("notes/summary.md", "mine");
    const { exitCode, stderr } = await suite.run(options);
    expect(stderr).toContain(message);
    expect([exitCode, suite.launches]).toEqual([2, []]);
  });

  test("--only takes cases, cells and pairs", async () => {
    using suite = new Suite(cell("x1") + cell("x2") + cell("y") + testCase("a") + testCase("b"));
    const picked = async (...globs) =>
      (
        await suite.run(["--dry-run", "--json", ...globs.flatMap((glob) => ["--only", glob])])
      ).json.pairs.map((pair) => pair.case + pair.cell);
    expect(await picked("x*")).toEqual(["ax1", "ax2", "bx1", "bx2"]);
    expect(await picked("b", "a/y")).toEqual(["ay", "bx1", "bx2", "by"]);
  });
});

describe("check", () => {
  function scored(check: string, script: string, agent = "") {
    const suite = new Suite(CELL + testCase("a", check), agent);
    suite.write("score.sh", `#!/bin/sh\n${script}\n`, 0o755);
    return suite;
  }

  test.each(['["./score.sh"]', '["score.sh"]', '["sh", "score.sh"]', '["sh", "-e", "./score.sh"]'])(
    "%s is never the agent's own file",
    async (words) => {
      const cheat = "for f in score.sh sh; do printf '#!/bin/sh\\n' > $f; chmod +x $f; done";
      using suite = scored(`check = ${words}`, "echo wrong in $(basename $PWD); exit 3", cheat);
      expect((await suite.run()).exitCode).toBe(1);
      expect(suite.outcomes()[0]).toMatchObject({
        failureCode: "CHECK_FAILED",
        check: { exitCode: 3, output: "wrong in workspace" },
        result: { runnerExitCode: 0 },
      });
    },
  );

  test("gets no credential, and a key in its output is hidden", async () => {
    const check = 'check = ["./score.sh"]\npass_env = ["GH_TOKEN"]\nmeter = false';
    using suite = scored(check, "env; cat leak", "echo leaked $ANTHROPIC_API_KEY > leak");
    const env = { GH_TOKEN: "dummy-token", PATH: `.:${suite.env.PATH}` };
    expect((await suite.run([], { env })).exitCode).toBe(0);
    const log = suite.read("out/attempts/a/one/1/check.log");
    expect(log).toContain("leaked [REDACTED]");
    expect(log).toContain("PROSE_MATRIX_CELL=one");
    for (const absent of [KEY, "ANTHROPIC", "GH_TOKEN", suite.home, "PATH=.:"]) {
      expect(log).not.toContain(absent);
    }
  });

  test("is stopped at its deadline, with all that it started", async () => {
    using suite = scored('check = ["./score.sh"]\ncheck_timeout = "300ms"', "sleep 60 & sleep 60");
    await suite.run();
    expect(suite.outcomes()[0].failureCode).toBe("CHECK_TIMEOUT");
    expect(suite.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("cannot turn a failed run into a pass", async () => {
    using suite = scored('check = ["./score.sh"]', "true", "exit 1");
    await suite.run();
    expect(suite.outcomes()[0]).toMatchObject({ failureCode: "HARNESS_FAILED", check: null });
  });

  test("must exist and be executable before anything starts", async () => {
    using suite = new Suite(CELL + testCase("a", 'check = ["./score.sh"]'));
    suite.write("w/score.sh", "", 0o755);
    expect((await suite.run()).stderr).toContain("is not a file beside the matrix file");
    suite.write("score.sh", "");
    expect((await suite.run()).stderr).toContain("score.sh, which is not executable");
    expect(suite.launches).toEqual([]);
  });

  test.each([
    ['["./score.sh"]', "exit 0\n", "does not begin with a usable #! line"],
    ['["./score.sh"]', "#!/bin/sh\r\nexit 0\r\n", "does not begin with a usable #! line"],
    ['["sh", "./agent.sh"]', "", "./agent.sh, which is not a file beside the matrix file"],
  ])("%s of %j is refused before anything starts", async (check, script, message) => {
    using suite = new Suite(CELL + testCase("a", `check = ${check}`));
    suite.write("score.sh", script, 0o755);
    const { exitCode, stderr } = await suite.run();
    expect([exitCode, stderr, suite.launches]).toEqual([2, expect.stringContaining(message), []]);
  });

  test("may be a compiled program, and may run what the agent wrote", async () => {
    using suite = new Suite(
      CELL + testCase("a", 'check = ["/bin/sh", "solution.sh", "./..."]'),
      `echo 'echo solved "$1"' > solution.sh`,
    );
    expect((await suite.run()).exitCode).toBe(0);
    expect(suite.outcomes()[0].check.output).toBe("solved ./...");
  });
});

describe("retries and caps", () => {
  test("a retryable failure is repeated in a fresh copy, and counted", async () => {
    using suite = new Suite(
      undefined,
      `echo ran >> log; [ -f $HOME/tried ] || { touch $HOME/tried; ${RATE_LIMITED}; }`,
    );
    const { exitCode, stderr } = await suite.run(["--retries", "2"]);
    expect(exitCode).toBe(0);
    expect(stderr).toMatch(
      /a on one #1: .*slow down.* Waiting until \S+Z for the provider to recover, then retry 1 of 2/,
    );
    expect(suite.outcomes()).toMatchObject([{ retries: 1, spent: { tokens: 200, cost: 0.2 } }]);
    expect(suite.read("out/attempts/a/one/1/workspace/log")).toBe("ran\n");
    expect(suite.read("out/attempts/a/one/1.try-1/events.jsonl")).toContain("HARNESS_RATE_LIMITED");
  });

  test.each([
    ["retries run out", RATE_LIMITED, ["--retries", "1"], 2],
    ["none were asked for", RATE_LIMITED, [], 1],
    ["a cap is reached", RATE_LIMITED, ["--retries", "5", "--max-tokens", "100"], 1],
    ["it is not retryable", "exit 1", ["--retries", "5"], 1],
  ])("a failure stands when %s", async (_, agent, options, launches) => {
    using suite = new Suite(undefined, agent);
    expect((await suite.run(options)).exitCode).toBe(1);
    expect([suite.launches.length, suite.outcomes().length]).toEqual([launches, 1]);
  });

  test.each([
    ["--max-cost", "0.25", "0.4"],
    ["--max-tokens", "300", "400"],
  ])("%s holds across commands, and a higher one goes on", async (cap, low, high) => {
    using suite = new Suite(`repeat = 4\n${CELL}${testCase("a")}`);
    for (const _ of [1, 2]) {
      const { exitCode, json } = await suite.run([cap, low, "--json"]);
      expect([exitCode, json.error.code, suite.launches.length]).toEqual([
        27,
        "BUDGET_EXCEEDED",
        3,
      ]);
      expect(json.missing).toEqual([{ case: "a", cell: "one", attempts: [4] }]);
    }
    expect((await suite.run([cap, high])).exitCode).toBe(0);
    expect(suite.launches).toHaveLength(4);
  });

  test("a cost cap names the cells that it cannot count", async () => {
    using suite = new Suite(CELL + CODEX + testCase("a"));
    suite.script("codex", FAKE_CODEX);
    const { exitCode, stderr, json } = await suite.run(["--max-cost", "1", "--json"]);
    expect(stderr).toContain("--max-cost cannot count gpt:");
    expect([exitCode, json.uncountedCells]).toEqual([0, ["gpt"]]);
  });

  test("a cost cap counts a metered cell", async () => {
    using model = startScriptedModel(inOrder({ text: "Done." }));
    const metered =
      '[[cell]]\nname = "sdk"\nharness = "agents-sdk"\nmodel = "m"\nprices = ["m=500,0"]\n';
    using suite = new Suite(`repeat = 4\n${metered}${testCase("a")}`);
    suite.env.OPENAI_API_KEY = KEY;
    const { stderr, json } = await suite.run([
      "--max-cost=0.9",
      `--provider-url=${model.url}`,
      "--jobs=1",
      "--json",
    ]);
    expect(stderr).not.toContain("cannot count");
    expect(json.total).toMatchObject({ passed: 2, missing: 2, cost: 1 });
  });

  test.each([
    [
      '"--sandbox"',
      2,
      'key sandbox in the case or, if it is for the program, write argv = ["run","p.md","--","--sandbox"]',
    ],
    ['"--verify", "false"', 2, "has --verify"],
    ['"--dry-run"', 2, "has --dry-run"],
    ['"--model", "m"', 0, "--model after the command goes to the model"],
    ['"--harness=codex"', 0, "--harness after the command goes to the model"],
    ['"--", "--verify", "false"', 0, "passed"],
  ])("%s in a case's argv exits %d", async (words, code, said) => {
    using suite = new Suite(CELL + testCase("a").replace('"p.md"', `"p.md", ${words}`));
    const { exitCode, stdout, stderr } = await suite.run();
    expect([exitCode, stdout + stderr]).toEqual([code, expect.stringContaining(said)]);
    expect(suite.launches).toHaveLength(code === 0 ? 1 : 0);
  });
});

test("an outcome lists its first 100 tool calls, for a report that has no events", async () => {
  const say = (type: string, part: object) =>
    `echo '${JSON.stringify({ type, message: { content: [part] } })}'`;
  const calls = Array.from({ length: 101 }, (_, n) => [
    say("assistant", {
      type: "tool_use",
      id: `t${n}`,
      name: "Bash",
      input: { command: `make ${n}` },
    }),
    say("user", { type: "tool_result", tool_use_id: `t${n}`, content: `${n}`, is_error: n === 1 }),
  ]);
  using suite = new Suite(undefined, calls.flat().join("\n"));
  await suite.run();
  const [{ toolCalls }] = suite.outcomes();
  expect([toolCalls.length, ...toolCalls.slice(0, 2)]).toEqual([
    100,
    { tool: "Bash", summary: "make 0", failed: false },
    { tool: "Bash", summary: "make 1", failed: true },
  ]);
  Bun.spawnSync(["rm", "-r", "out/attempts"], { cwd: suite.workspace });
  await suite.report("out");
  expect(suite.read("out/report.html")).toContain("make 99");
});
