// What is particular to `--harness agents-sdk`. The conformance suite has the rest.
import { expect, test } from "bun:test";
import { copyFileSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { HOW_TO_FAIL } from "../../../src/kernel/instructions.ts";
import { AGENTS_SDK, PROSE } from "../../support/binaries/prose.ts";
import { KERNEL, NOTHING_LEFT, type RunOptions, Scratch } from "../../support/scratch.ts";
import { inOrder, type Script, startScriptedModel } from "../../support/scripted-model.ts";
import { fillLimit } from "../bad-replies.ts";

const DEFAULT_LIMITS = {
  maxTurns: 20,
  timeoutSeconds: 180,
  toolTimeoutSeconds: 30,
  maxOutputTokens: 32_000,
};
const TASK =
  '{"argv":["prose","run","x.md"],"interactionMode":"non-interactive","schema":"openprose.task-envelope/1"}';

async function run(script: Script, flags: string[] = [], options: RunOptions = {}) {
  using box = new Scratch();
  using model = startScriptedModel(script);
  box.write("x.md", "");
  const finished = await box.prose(
    [
      "--harness",
      "agents-sdk",
      "--kernel",
      box.kernel,
      "--output",
      "json",
      ...flags,
      "run",
      "x.md",
    ],
    {
      ...options,
      env: { OPENAI_API_KEY: "dummy-key", OPENAI_BASE_URL: model.url, ...options.env },
    },
  );
  expect(box.leftovers()).toEqual(NOTHING_LEFT);
  return { result: finished.json, requests: model.requests };
}

test("the Agents SDK is in its own executable, and not in prose", () => {
  const signs = ["Agents/JavaScript", "X-Stainless-Retry-Count"];
  const signsIn = (path: string) => {
    const bytes = readFileSync(path);
    return signs.filter((sign) => bytes.includes(sign));
  };
  expect(signsIn(AGENTS_SDK)).toEqual(signs);
  expect(signsIn(PROSE)).toEqual([]);
});

test("it is found beside prose, and the result names its default limits", async () => {
  const { result, requests } = await run(inOrder({ text: "Done." }));
  expect(result).toMatchObject({
    runnerExitCode: 0,
    adapter: { id: "agents-sdk/jsonl", harnessVersion: "prose-agents-sdk 0.1.0" },
  });
  expect(result.nativeLimits).toEqual(DEFAULT_LIMITS);
  expect(requests[0].tools).toEqual(["execute_shell", "delegate"]);
});

test("a harness on PATH gets the recorded argv, with only the limits that were set", async () => {
  using box = new Scratch();
  const binary = join(box.root, "prose");
  copyFileSync(PROSE, binary);
  box.script(
    "prose-agents-sdk",
    `[ "$1" = --version ] && exec echo prose-agents-sdk 0.1.0
     printf '%s\\n' "$@" > argv; cp "$4" instructions; echo '{"type":"final","output":"Done."}'`,
  );
  box.write("x.md", "");
  const flags = ["--model", "m1", "--native-max-turns", "3", "--native-tool-timeout", "1500ms"];
  const { exitCode } = await box.prose(
    ["--harness", "agents-sdk", "--kernel", box.kernel, ...flags, "run", "x.md"],
    { binary, env: { OPENAI_API_KEY: "dummy-key" } },
  );
  expect(exitCode).toBe(0);
  expect(box.read("argv").trimEnd().split("\n")).toEqual([
    ...["--cwd", box.workspace, "--instructions", expect.any(String), "--model", "m1"],
    ...["--prompt", TASK, "--max-turns", "3", "--tool-timeout", "1.5"],
  ]);
  expect(box.read("instructions")).toBe(`${KERNEL}\n\n${HOW_TO_FAIL}\n`);
});

test("--native-max-turns ends the run with a native failure", async () => {
  const { result, requests } = await run(inOrder({ shell: "true" }), ["--native-max-turns", "2"]);
  expect(requests).toHaveLength(2);
  expect(result).toMatchObject({ runnerExitCode: 22, nativeLimits: { maxTurns: 2 } });
  expect(result.error.action).toContain("--native-max-turns");
  expect(result.error.details.reason).toContain("--native-max-turns");
  expect(result.error.details.nativeFailure).toEqual({
    kind: "max-turns",
    elapsedSeconds: expect.any(Number),
    limits: { ...DEFAULT_LIMITS, maxTurns: 2 },
  });
});

test("--native-max-output-tokens is the limit of a reply, and the advice for a cut one", async () => {
  const script = inOrder({ text: "It is", spoil: fillLimit });
  const { result } = await run(script, ["--native-max-output-tokens", "500"]);
  expect(result.nativeLimits).toEqual({ ...DEFAULT_LIMITS, maxOutputTokens: 500 });
  expect(result.error.details.reason).toContain("limit of 500 tokens");
  expect(result.error.action).toContain("--native-max-output-tokens");
});

test("of --native-timeout and --timeout, the first to expire wins", async () => {
  const stalled = inOrder({ stall: true });
  const inner = await run(stalled, ["--native-timeout", "300ms"]);
  expect(inner.result.error).toMatchObject({
    code: "HARNESS_FAILED",
    details: { nativeFailure: { kind: "timeout", limits: { timeoutSeconds: 0.3 } } },
  });
  const outer = await run(stalled, ["--timeout", "2s"]);
  expect(outer.result.runnerExitCode).toBe(21);
  expect(outer.result.error.details.nativeFailure).toBeUndefined();
});

test("--native-tool-timeout fails the call, and the run ends in doubt", async () => {
  const script = inOrder({ shell: "sleep 300" }, { text: "Gave up." });
  const { result, requests } = await run(script, ["--native-tool-timeout", "200ms"]);
  expect(result).toMatchObject({ runnerExitCode: 31, tools: { calls: 1, failed: 1 } });
  expect(requests[1].toolResults[0]).toContain("killed after 0.2 s");
  expect(result.warnings).toEqual([
    {
      code: "COMMAND_TIMED_OUT",
      message: "The command was killed after 0.2 s; --native-tool-timeout raises that limit.",
    },
  ]);
});

test.each([
  ["", [20, 180, 30]],
  ["--native-timeout 1m", [20, 60, 30]],
  ["--timeout 5s", [20, 5, 5]],
  ["--timeout 10m", [600, 600, 600]],
  ["--timeout 30m --native-timeout 1h", [1800, 3600, 1800]],
  ["--timeout 30m --native-max-turns 2 --native-tool-timeout 1s", [2, 1800, 1]],
])("with %j, the turns and the two deadlines are %j", async (flags, limits) => {
  const { result } = await run(inOrder(), ["--dry-run", ...flags.split(" ").filter(Boolean)]);
  const { maxTurns, timeoutSeconds, toolTimeoutSeconds } = result.nativeLimits;
  expect([maxTurns, timeoutSeconds, toolTimeoutSeconds]).toEqual(limits);
  expect(result.warnings).toEqual([]);
});

test("under a timeout from a variable, a job outlasts the default limits", async () => {
  const steps = Array.from({ length: 21 }, (_, step) => ({ shell: `echo ${step}` }));
  const script = inOrder(...steps, { text: "Done." });
  const { result, requests } = await run(script, [], { env: { PROSE_TIMEOUT: "30m" } });
  expect(result).toMatchObject({ runnerExitCode: 0, tools: { calls: 21 }, warnings: [] });
  expect(requests[0].raw).toContain("killed after 1800 s");
});

test("a --native-timeout that ends the job before --timeout is a warning", async () => {
  const { result } = await run(inOrder(), ["--dry-run", "--timeout=30m", "--native-timeout=1m"]);
  expect(result.warnings).toEqual([
    {
      code: "NATIVE_LIMIT_TIGHTER",
      message:
        "--native-timeout (60 s) ends the job before --timeout 30m. Remove it, and it follows --timeout.",
    },
  ]);
});

test.each([
  [429, "HARNESS_RATE_LIMITED"],
  [408, "HARNESS_FAILED"],
  [503, "HARNESS_FAILED"],
])("a lasting %d is five warnings and a retryable %s", async (status, code) => {
  const { result } = await run(inOrder({ status, text: "No.", headers: { "retry-after": "0" } }));
  expect(result.error).toMatchObject({ code, retryable: true, details: { httpStatus: status } });
  expect(result.warnings).toEqual(
    [1, 2, 3, 4, 5].map((attempt) => ({
      code: "HARNESS_RETRY",
      message: `prose-agents-sdk is retrying in 0 s (attempt ${attempt}): ${status} No.`,
    })),
  );
});

test.each([
  ["--timeout", "HTTP 429: Busy."],
  ["--native-timeout", "429 Busy. (a retry in 25 s would not end within --native-timeout)"],
])("a wait past %s is not begun", async (flag, reason) => {
  const busy = inOrder({ status: 429, text: "Busy.", headers: { "retry-after": "25" } });
  const { result, requests } = await run(busy, [flag, "20s"]);
  expect(requests).toHaveLength(1);
  expect(result.error).toMatchObject({
    code: "HARNESS_RATE_LIMITED",
    details: { reason, resetsAt: expect.any(String) },
  });
});

test("an unknown model is a setup failure that names --model", async () => {
  const { result } = await run(inOrder({ status: 404, text: "No such model." }));
  expect(result.error).toMatchObject({
    code: "HARNESS_FAILED",
    action: expect.stringContaining("--model"),
    details: {
      reason: "404 No such model.",
      nativeFailure: { kind: "setup", setupReason: "model-unavailable" },
    },
  });
});

test("a task too long for one argument still reaches the model", async () => {
  const stdin = 'é "line"\n'.repeat(100_000);
  const { result, requests } = await run(inOrder({ text: "Read." }), ["--stdin"], { stdin });
  expect(result.runnerExitCode).toBe(0);
  expect(JSON.parse(requests[0].user[0]).stdin).toBe(stdin);
});

test("commands get what --pass-env names, but not the key", async () => {
  const script = inOrder({ shell: "env" }, { text: "Done." });
  const env = { GH_TOKEN: "dummy-token" };
  const { requests } = await run(script, ["--pass-env", "GH_TOKEN"], { env });
  expect(requests[1].toolResults[0]).toContain("GH_TOKEN=dummy-token");
  expect(requests[1].toolResults[0]).not.toContain("dummy-key");
});

test("a command cannot start another run", async () => {
  const again = `${PROSE} --harness agents-sdk run x.md`;
  const { requests } = await run(inOrder({ shell: again }, { text: "Done." }), [
    "--access",
    "full",
  ]);
  expect(requests[1].toolResults[0]).toContain("RECURSIVE_INVOCATION");
});
