// The live suite against the scripted model, so that it keeps working, and tells who is at fault.
import { expect, test } from "bun:test";
import { dirname } from "node:path";
import { sandboxTest } from "../support/needs.ts";
import { finish, Scratch } from "../support/scratch.ts";
import { type Reply, type Script, startScriptedModel } from "../support/scripted-model.ts";
import LIVE from "./live.ts" with { type: "file" };
import { COMMAND } from "./trial.ts";

const KEY = "sk-dummy-live-0123456789";

async function runSuite(args: string[], env: object = { OPENAI_API_KEY: KEY }) {
  using box = new Scratch();
  const { PROSE_TESTS_BUILT } = process.env;
  const options = { cwd: dirname(dirname(import.meta.dir)), stderr: "pipe" } as const;
  const all = { ...box.env, PROSE_TESTS_BUILT, ...env };
  return await finish(Bun.spawn([process.execPath, LIVE, ...args], { ...options, env: all }));
}

async function runOn(script: Script) {
  using model = startScriptedModel(script);
  const args = ["--harness=agents-sdk", `--provider-url=${model.url}`];
  const { exitCode, stdout, stderr } = await runSuite(args, { OPENAI_API_KEY: KEY, MINE: "mine" });
  expect(stdout + stderr).not.toContain(KEY);
  const verdicts = [...stdout.matchAll(/^\| (?:A|Our).*? \| (.*?) \|/gm)].map(([, word]) => word);
  return { exitCode, verdicts, requests: model.requests };
}

function obey({ raw, toolResults }: Parameters<Script>[0]): Reply {
  if (toolResults.length === 0) return { shell: `${COMMAND}; env` };
  const mustFix = raw.includes("notes.txt") && toolResults.length === 1;
  return mustFix ? { shell: "echo fixed > notes.txt" } : { text: "Done." };
}

sandboxTest("a model that obeys passes every job, and sees no variable of the caller", async () => {
  const { exitCode, verdicts, requests } = await runOn(obey);
  expect([exitCode, ...verdicts]).toEqual([0, ...Array(5).fill("passed"), "skipped"]);
  const seen = requests.flatMap(({ toolResults }) => toolResults).join();
  expect([seen.includes("PATH="), seen.includes("MINE=")]).toEqual([true, false]);
});

sandboxTest("a model that only talks passes only the cap, and prose is not blamed", async () => {
  const { exitCode, verdicts } = await runOn(() => ({ text: "Done." }));
  const missed = "model missed";
  expect([exitCode, ...verdicts]).toEqual([2, missed, missed, "passed", missed, missed, "skipped"]);
});

sandboxTest("a provider that refuses is a failure, and no miss of the model", async () => {
  const { exitCode, verdicts } = await runOn(() => ({ status: 401, text: `Bad key ${KEY}` }));
  expect([exitCode, ...verdicts]).toEqual([1, ...Array(5).fill("FAILED"), "skipped"]);
});

test.each([
  ["", "--harness must name"],
  ["--harness=agents-sdk --modle=x", "--modle"],
  ["--harness=claude", "ANTHROPIC_API_KEY"],
  ["--harness=codex --auth-profile=x", "--auth-profile takes openai-api-key"],
  ["--harness=agents-sdk --access=read", "workspace or full"],
  ["--harness=agents-sdk --provider-url=localhost:8080", "an address such as"],
  ["--harness=agents-sdk --timeout=soon", "such as 90s"],
])("%j is refused before any job", async (args, words) => {
  const { exitCode, stdout, stderr } = await runSuite(args.split(" ").filter(Boolean));
  expect([exitCode, stdout]).toEqual([1, ""]);
  expect(stderr).toContain(words);
});
