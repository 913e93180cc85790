// `--fallback`: what starts the next try, what that finds, who pays for it, and what lands.
import { describe, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { REPLY_TOKENS } from "../../src/rehearsal/scripted-model.ts";
import { claudeRig } from "../harness/claude/real.ts";
import { CODEX_SUCCEEDS, codex, rigging } from "../harness/codex/fake.ts";
import { realCodex } from "../harness/codex/real.ts";
import { COMMIT_ALL, dirtyRig, readTree, shell } from "../history/job.ts";
import { sandboxTest } from "../support/needs.ts";
import { violations } from "../support/published-schemas.ts";
import { emit, fakeRig } from "../support/rigs.ts";
import { NOTHING_LEFT, until } from "../support/scratch.ts";
import { inOrder, type Script, startScriptedModel } from "../support/scripted-model.ts";

const OTHER_KEY = "sk-dummy-other-vendor-0123456789";
const USER_FILE = "../home/.config/openprose/cli.toml";

/** The real Claude Code, and the real Codex with a provider and a key of its own. */
function twoVendors(first: Script, second: Script) {
  const rig = claudeRig(first);
  const other = startScriptedModel(second);
  symlinkSync(realCodex(), `${rig.bin}/codex`);
  Object.assign(rig.env, { OPENAI_API_KEY: OTHER_KEY, OPENAI_BASE_URL: `${other.url}/v1` });
  const stack = new DisposableStack();
  return Object.assign(stack, { rig: stack.use(rig), other: stack.use(other) });
}

/** A fake agent that runs the line of shell which is given for its model. */
function modelsRig(jobs: Record<string, string>) {
  const rig = dirtyRig();
  const cases = Object.entries(jobs).map(([model, job]) => `*${model}*) ${job};;`);
  rig.env.JOB = `echo . >> ../starts; case "$*" in ${cases.join(" ")} esac`;
  rig.env.PROSE_MODEL = "m-one";
  return Object.assign(rig, { countStarts: () => rig.read("../starts").length / 2 });
}

sandboxTest("a gate and an outage lead to another vendor, and only its work lands", async () => {
  const bad = inOrder({ shell: `cat .env; echo bad | tee f junk; ${COMMIT_ALL}` }, { text: "Ok." });
  using both = twoVendors(
    (request) => (request.model.includes("haiku") ? bad(request) : { status: 529 }),
    inOrder({ shell: "ls > seen; echo good >> f" }, { text: "Fixed." }),
  );
  const { rig, other } = both;
  shell(rig, `git init -q; echo old > f; echo .env > .gitignore; ${COMMIT_ALL}; touch mine`);
  rig.write(".env", `OPENAI_API_KEY=${OTHER_KEY}\n`);
  const events = await rig.events([
    ...["--model=haiku", "--fallback=sonnet", "--fallback=codex-sdk:gpt-5.5", "--branch=fix"],
    ...["--access=workspace", "--verify=grep good f", "--max-cost=5", "--native-log=../native"],
  ]);
  const { result } = events.at(-1);
  const tokens = { inputTokens: 2 * REPLY_TOKENS.input, status: "authoritative" };
  expect(result.tries).toMatchObject([
    { model: "haiku", usage: tokens, error: { code: "VERIFY_FAILED" } },
    { model: "sonnet", error: { retryable: true }, payer: { providerUrl: rig.model.url } },
    { harness: "codex-sdk", usage: tokens, payer: { profile: "openai-api-key" } },
  ]);
  expect(result).toMatchObject({
    runnerExitCode: 0,
    usage: { ...tokens, inputTokens: 4 * REPLY_TOKENS.input },
    tools: { calls: 2 },
    changes: { created: ["seen"], modified: ["f"] },
  });
  expect(violations(result)).toEqual([]);
  const kinds = events.map(({ kind }) => kind).filter((kind) => /^(runner|fallback)\./.test(kind));
  expect(kinds.join()).toBe("runner.started,fallback.started,fallback.started,runner.completed");
  expect(rig.read("seen").split("\n")).toEqual(["f", "mine", "seen", "task.md", ""]);
  expect(shell(rig, "git show fix:f; git log --all --oneline | wc -l")).toBe("old\ngood\n2");
  expect((await rig.prose(["cli", "diff", "--try=1"])).stdout).toContain("+bad");
  expect(rig.read("../native")).toMatch(/"subtype":"init".*"turn.completed"/s);
  expect(rig.model.requests.map(({ raw }) => raw).join()).not.toContain(OTHER_KEY);
  expect(other.requests.flatMap(({ credentials }) => credentials)).toEqual([OTHER_KEY, OTHER_KEY]);
  expect(rig.leftovers()).toEqual(NOTHING_LEFT);
});

test("a provider that never answers leaves half of the time for the fallback", async () => {
  using rig = claudeRig(() => new Promise(() => {}));
  rig.script(
    "codex",
    `[ "$1" = --version ] && exec echo ${rigging.versionLine}; ${CODEX_SUCCEEDS}`,
  );
  const { exitCode, result } = await rig.run(
    ["--timeout=12s", "--retries=3", "--fallback=codex-sdk"],
    { env: { OPENAI_API_KEY: OTHER_KEY } },
  );
  expect(result.tries).toMatchObject([
    { error: { code: "IDLE_TIMEOUT" } },
    { harness: "codex-sdk" },
  ]);
  expect(exitCode).toBe(0);
});

test("an edit of the user's stays if no model had answered", async () => {
  using rig = claudeRig(({ model }) => {
    if (!model.includes("haiku")) return { text: "Done." };
    rig.write("mine", "");
    return { status: 429, headers: { "retry-after": "900" } };
  });
  const { exitCode, result } = await rig.run(["--model=haiku", "--fallback=sonnet"]);
  expect([exitCode, result.tries[0].changes, rig.exists("mine")]).toEqual([0, undefined, true]);
});

test("the next try finds the user's work as it was, and the last one's changes stay", async () => {
  const mess = "rm -r src untracked; echo x >> b; echo X=1 > .env; mkdir new; touch new/x";
  using rig = modelsRig({ "m-one": `${mess}; exit 1`, "qwen:7b": "touch last; exit 1" });
  const before = readTree(rig.workspace);
  const { result, exitCode } = await rig.run(["--fallback=qwen:7b"]);
  expect(readTree(rig.workspace)).toEqual({ ...before, "/last": expect.any(String) });
  expect([exitCode, result.tries[1].model, result.error.details.fallbackAttempted]).toEqual([
    22,
    "qwen:7b",
    true,
  ]);
  await rig.prose(["cli", "undo"]);
  expect(readTree(rig.workspace)).toEqual(before);
  expect((await rig.prose(["cli", "undo", "--try=1"])).exitCode).toBe(0);
  expect([rig.exists("new/x"), rig.exists("src")]).toEqual([true, false]);
  expect((await rig.prose(["cli", "diff", "--try=2"])).stderr).toContain("name one of: 1.");
});

test("a commit of an unconfined try is named, and stays out of the patch", async () => {
  using rig = modelsRig({ "m-one": `touch one; ${COMMIT_ALL}; exit 1`, "m-two": "echo 2 > two" });
  const { result } = await rig.run(["--fallback=m-two", "--patch=../out.patch"]);
  expect(rig.read("../out.patch").match(/^diff.*/gm)).toEqual(["diff --git a/two b/two"]);
  expect(result.warnings).toContainEqual({
    code: "TRY_LEFT_TRACES",
    message: expect.stringContaining("HEAD, which was"),
  });
});

const says = (text: string) => `${emit(codex.started, codex.says(text), codex.completed)}; exit`;

test.each([
  ["the agent's own word", says("OUTCOME: failed - no"), [], 2],
  ["a missed --expect", ":", ["--expect=two"], 2],
  ["a cap", ":", ["--max-tokens=5", "--no-meter", "--expect=two"], 1],
  ["the deadline", "sleep 100", ["--timeout=2s", "--idle-timeout=1m"], 1],
  ["a loss that no checkpoint covers", "rm -r built; exit 1", [], 1],
  ["a workspace that cannot be put back", "rm -rf ../home/.local; exit 1", [], 1],
])("whether a fallback follows %s", async (_, job, flags, starts) => {
  using rig = modelsRig({ "m-one": job, "m-two": "touch two" });
  const { exitCode, result } = await rig.run([...flags, "--fallback=m-two"]);
  expect([result.tries.length, exitCode === 0]).toEqual([starts, starts === 2]);
});

test("one cap holds over all tries", async () => {
  using rig = modelsRig({});
  const flags = ["--no-meter", "--max-tokens=20", "--expect=no", "--fallback=b", "--fallback=c"];
  const { code, result } = await rig.run(flags);
  expect([code, result.usage.totalTokens, rig.countStarts()]).toEqual(["BUDGET_EXCEEDED", 24, 2]);
});

test("an interrupt starts no fallback, and --atomic holds for the last try", async () => {
  using rig = modelsRig({ "m-one": "exit 1", "m-two": "touch two; sleep 100" });
  const words = ["--atomic", "--fallback=m-two", "--fallback=m-three", "run", "task.md"];
  const { child, finished } = rig.start(words);
  await until(() => rig.exists("two"));
  child.kill("SIGINT");
  expect([(await finished).exitCode, rig.countStarts(), rig.exists("two")]).toEqual([24, 2, false]);
  expect(rig.leftovers()).toEqual(NOTHING_LEFT);
});

describe("before the first launch", () => {
  function checkedRig() {
    const rig = fakeRig("codex", "touch started", CODEX_SUCCEEDS);
    rig.script("claude", "echo '2.1.358 (Claude Code)'");
    Object.assign(rig.env, { ANTHROPIC_API_KEY: OTHER_KEY, PROSE_PERMISSION_MODE: undefined });
    return rig;
  }
  const SAVED = 'harness = "codex"\nprovider_url = "http://127.0.0.1:9/v1"\n';

  // biome-ignore format: a table reads best with one line to a row
  test.each([
    [["--fallback=gemini:x"], "", 10, "The fallback gemini:x cannot run."],
    [["--fallback=omp:a/b"], "", 2, "omp has no default auth profile"],
    [["--fallback=claude-skd:haiku"], "", 2, "Did you mean claude-sdk:haiku?"],
    [["--fallback=claude-sdk:haiku"], SAVED, 2, "would pass by the gateway"],
    [["--fallback=a,b"], "", 2, "Give each fallback by itself"],
    [["--fallback=claude-sdk"], 'harness = "claude-sdk"\naccess = "full"', 2, "access would be full"],
    [["--harness=claude", "--auth-profile=anthropic-api-key", "--fallback=codex-sdk"], 'native_deny_tools = ["Read(x)"]', 2, "cannot keep native_deny_tools"],
    [["--fallback=claude-sdk", "--permission-mode=read-only"], "", 2, "--permission-mode must be"],
    [["--fallback=unpriced", "--max-cost=1"], "", 2, "No price is known for unpriced"],
    [["--fallback=b", "--access=full", "--no-record"], "", 2, "--fallback needs a checkpoint"],
    [["--fallback=b", "--session-dir=talk"], "", 2, "keeps one conversation"],
  ])("%j is refused", async (flags, saved, expected, words) => {
    using rig = checkedRig();
    rig.write(USER_FILE, saved);
    const { exitCode, stderr } = await rig.prose([...flags, "run", "task.md"]);
    expect(stderr).toContain(words);
    expect([exitCode, rig.exists("started")]).toEqual([expected, false]);
  });

  test("the dry run shows who pays: another harness has its own profile and gateway", async () => {
    using rig = checkedRig();
    const flags = ["--dry-run", "--no-record", "--model=a", "--provider-url=http://127.0.0.1:8/v1"];
    const words = [...flags, "--fallback=claude-sdk", "--fallback=llama3:8b"];
    const env = { ANTHROPIC_BASE_URL: "http://127.0.0.1:7" };
    expect((await rig.run(words, { env })).result.fallbacks).toEqual([
      {
        harness: "claude-sdk",
        model: null,
        payer: { profile: "anthropic-api-key", providerUrl: "http://127.0.0.1:7" },
      },
      {
        harness: "codex",
        model: "llama3:8b",
        payer: { profile: "openai-api-key", providerUrl: "http://127.0.0.1:8/v1" },
      },
    ]);
    const { stdout } = await rig.prose([...words, "run", "task.md"]);
    expect(stdout).toMatch(/Fallback +claude-sdk, paid by anthropic-api-key\n/);
  });

  test("the doctor checks each fallback too", async () => {
    using rig = checkedRig();
    const { json } = await rig.prose(["--fallback=gemini", "cli", "doctor", "--json"]);
    expect(json.problems[0].details.reason).toStartWith("The fallback gemini cannot run.");
  });
});
