// The library of a built checkout, under Node and under Bun.
import { describe, expect, test } from "bun:test";
import guide from "../../docs/guides/library.md" with { type: "text" };
import { toCommand } from "../../src/api/command.mjs";
import { CLAUDE_SUCCEEDS, claude } from "../harness/claude/fake.ts";
import { claudeRig } from "../harness/claude/real.ts";
import { linuxTest, sandboxTest } from "../support/needs.ts";
import { listBlocks } from "../support/pages.ts";
import { emit, fakeRig, KEY, launchOf, RECORD_LAUNCH } from "../support/rigs.ts";
import { NOTHING_LEFT, until } from "../support/scratch.ts";
import { inOrder } from "../support/scripted-model.ts";
import { linkPackage, runHost, startHost } from "./host.ts";

const STALLS = [emit(claude.init, claude.calls("a")), "touch started", "sleep 600"];

function setUp(...lines: string[]) {
  const rig = fakeRig("claude", ...lines);
  linkPackage(rig);
  return rig;
}

sandboxTest("the guide's examples run on the real Claude Code", async () => {
  using rig = claudeRig(inOrder({ shell: "echo fixed > fixed.txt" }, { text: "Done." }));
  linkPackage(rig);
  for (const name of ["fix", "audit"]) rig.write(`${name}.prose.md`, "");
  rig.script("npm", "test -f fixed.txt");
  const program = rig.write("../guide.mjs", listBlocks(guide, "js").join(""));
  const { stdout, stderr } = await rig.prose([program], { binary: Bun.which("node") });
  expect([stdout, stderr]).toEqual([expect.stringMatching(/^Done\.\nBash echo fixed/), ""]);
  expect(rig.model.requests[0].credentials).toEqual([KEY]);
});

describe.each(["node", "bun"])("under %s", (runtime) => {
  test("a large answer arrives whole, however its characters are split and its loop lags", async () => {
    const text = "é漢🙂\u2028".repeat(150_000);
    using rig = setUp("cat >/dev/null; head -c 3000000 /dev/zero | tr '\\0' x >&2; cat ../records");
    const records = [claude.init, claude.says(text), claude.result(text)];
    rig.write("../records", records.map((one) => `${JSON.stringify(one)}\n`).join(""));
    const body = `const events = [];
      for await (const event of stream(TASK)) events.push(await new Promise((go) => setTimeout(go, 20, event)));
      return [(await run(TASK)).output.text, events.at(-1).payload.result.output.text];`;
    expect((await runHost(rig, runtime, body)).map((one) => one === text)).toEqual([true, true]);
  });

  test("values stay text, and the run gets its input, cwd and env, and never the host's stdin", async () => {
    using rig = setUp(RECORD_LAUNCH, CLAUDE_SUCCEEDS);
    rig.write("-sub/--help", "");
    const body = `const env = { ...process.env, ADDED: "1", DROPPED: undefined };
      await run(["cli", "--help", "$(x)"], { cwd: "-sub", input: "é\\n", env, passEnv: ["ADDED", "DROPPED"], expect: ["stdin::--help"] });
      await run(["--version"]);
      return fs.readFileSync(0, "utf8");`;
    const options = { stdin: "for the host", env: { DROPPED: "1" } };
    expect(await runHost(rig, runtime, body, options)).toBe("for the host");
    const task = JSON.parse(rig.read("-sub/stdin"));
    expect(task).toMatchObject({ argv: ["prose", "cli", "--help", "$(x)"], stdin: "é\n" });
    expect(rig.read("-sub/env").match(/^(ADDED|DROPPED)=/gm)).toEqual(["ADDED="]);
    expect(launchOf(rig).task.argv).toEqual(["prose", "--version"]);
  });

  test("each failure throws its code, and its result if it has one", async () => {
    using rig = setUp(CLAUDE_SUCCEEDS);
    const crash = rig.script("crash", "echo hello; echo out of memory >&2; kill -9 $$");
    const body = `const types = [];
      const loop = async (options) => { for await (const { type } of stream(TASK, options)) types.push(type); };
      return [
        await failure(run(TASK, { verify: ["false"] })),
        await failure(loop({ verify: ["false"] })),
        types.at(-1),
        await failure(run(TASK, { timeout: "soon", input: "x".repeat(3e6) })),
        await failure(loop({ cwd: "missing" })),
        await failure(run([...TASK, "--max-cost", "1"])),
        await failure(run(TASK, { executable: "/missing/prose" })),
        await failure(run(TASK, { executable: "${crash}" })),
        await failure(run([...TASK, "x".repeat(3e6)])),
        await failure(run(TASK, { signal: AbortSignal.abort() })),
        await failure(run(TASK, { dryRun: true, env: { ...process.env, ANTHROPIC_API_KEY: undefined } })),
      ];`;
    const says = (code: string, words: string) => ({
      code,
      isOurs: true,
      message: expect.stringContaining(words),
    });
    const unverified = {
      code: "VERIFY_FAILED",
      exitCode: 31,
      result: { output: { text: "Done." } },
    };
    expect(await runHost(rig, runtime, body)).toMatchObject([
      ...[unverified, unverified, "runner.failed"],
      says("CONFIG_INVALID", "--timeout must be"),
      says("CONFIG_INVALID", "not a directory"),
      says("INVOCATION_INVALID", "--max-cost comes after the command"),
      says("HOST_FAILED", "/missing/prose cannot be started"),
      says("HOST_FAILED", "(SIGKILL) with no result. out of memory"),
      says("HOST_FAILED", "the option input"),
      says("CANCELLED", "aborted"),
      says("HARNESS_NEEDS_AUTH", "ANTHROPIC_API_KEY"),
    ]);
  });

  test("a signal, or leaving the loop, ends the run and waits for its clean-up", async () => {
    using rig = setUp(...STALLS);
    const body = `const left = () => [fs.readdirSync(process.env.TMPDIR), fs.existsSync("started")];
      const started = async () => { while (!fs.existsSync("started")) await new Promise((go) => setTimeout(go, 10)); };
      const controller = new AbortController();
      started().then(() => controller.abort());
      const { code, result } = await failure(run(TASK, { signal: controller.signal, atomic: true }));
      const afterSignal = left();
      for await (const { type } of stream(TASK, { atomic: true })) if (type === "tool.started") { await started(); break; }
      return [code, result.terminal.classification, afterSignal, left()];`;
    const clean = [[], false];
    expect(await runHost(rig, runtime, body)).toEqual(["CANCELLED", "cancelled", clean, clean]);
    expect(rig.leftovers()).toEqual(NOTHING_LEFT);
  });

  linuxTest("a silent run ends when its host is killed", async () => {
    using rig = setUp(...STALLS);
    const { child } = startHost(rig, runtime, "await run(TASK);");
    await until(() => rig.exists("started"));
    child.kill("SIGKILL");
    await until(() => rig.processes().length === 0);
    expect(rig.leftovers()).toEqual(NOTHING_LEFT);
  });
});

test("a config's job runs, and false and an empty list outrank its keys", async () => {
  using rig = setUp(CLAUDE_SUCCEEDS);
  const keys = 'verify = ["false"]\nexpect = ["none"]\nrecord = false\nstrict = true';
  rig.write("job.toml", `argv = ["run", "task.md", "--timeout"]\n${keys}`);
  const body = `const config = "job.toml";
    return [
      (await failure(run([], { config, strict: undefined }))).code,
      (await failure(run([], { config, strict: false, expect: [] }))).code,
      await run([], { config, strict: false, expect: [], verify: [], record: true }),
      (await run([], { config, strict: false, dryRun: true })).readiness,
    ];`;
  expect(await runHost(rig, "node", body)).toMatchObject([
    ...["INVOCATION_INVALID", "VERIFY_FAILED"],
    { runnerExitCode: 0, verifications: [], record: { id: expect.any(String) } },
    "ready",
  ]);
});

test.each([
  [[], { maxCost: 2.5, skills: ["-a", "b"] }, ["--max-cost=2.5", "--skill=-a", "--skill=b"]],
  [
    [],
    { meter: true, record: false, codexNetwork: false },
    ["--meter", "--no-record", "--codex-network=false"],
  ],
  [["help", "cli"], {}, ["--", "help", "cli"]],
  [["run", "--help"], {}, ["--", "run", "--help"]],
  [["--", "--strict"], {}, ["--", "--strict"]],
  [["run", "x", "--", "--harness"], {}, ["run", "x", "--", "--harness"]],
])("%j with %j gives %j", (argv, options, args) => {
  expect(toCommand(argv, options).args).toEqual(args);
});

test.each([
  [[], { max_cost: 1 }, "Did you mean maxCost?"],
  [[], { allowHost: ["a"] }, "Did you mean allowHosts?"],
  [[], { output: "human" }, "output is not an option"],
  [[], { constructor: undefined }, "constructor is not an option"],
  [[], { verify: "npm test" }, "must be an array"],
  [[], { verify: [undefined] }, "must be an array"],
  [[], { strict: "false" }, "must be true or false"],
  [[], { branch: false }, "must be a string or a number"],
  [[], { maxCost: Number.NaN }, "must be a string or a number"],
  [[], { maxCost: null }, "must be a string or a number"],
  ["run x.md", {}, "must be an array of strings"],
  [["run", undefined], {}, "must be an array of strings"],
  [["--max-cost", "1", "run", "x"], {}, "Give the option maxCost"],
  [["run", "x", "--harness=codex"], {}, "Give the option harness"],
])("%j with %j is refused: %s", (argv, options, advice) => {
  expect(() => toCommand(argv, options)).toThrow(advice);
});
