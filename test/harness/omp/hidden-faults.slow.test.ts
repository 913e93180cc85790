// What the real OMP does in silence, or shows over only one protocol.
import { expect, test } from "bun:test";
import { join } from "node:path";
import { testWith } from "../../support/needs.ts";
import { Scratch } from "../../support/scratch.ts";
import { inOrder, type Script, startScriptedModel } from "../../support/scripted-model.ts";
import { makeCertificates } from "../../support/test-ca.ts";
import * as bad from "../bad-replies.ts";
import { ANSWER, argsFor, KEY, warningCodes } from "../rpc/cases.ts";
import { realOmp } from "./real.ts";

const args = argsFor("omp");
const MESSAGES = { "auth-profile": "anthropic", model: "anthropic/claude-sonnet-4-5" };
const RESPONSES = { model: "openai/gpt-4.1" };

function createScratch() {
  const box = new Scratch({ omp: realOmp() });
  Object.assign(box.env, { OPENAI_API_KEY: KEY, ANTHROPIC_API_KEY: KEY });
  return box;
}

async function run(script: Script, options = {}) {
  using box = createScratch();
  using model = startScriptedModel(script);
  return (await box.prose(args(box, model, options))).json;
}

test.concurrent.each([
  ["an unknown stop reason", MESSAGES, bad.stopWith({ messages: "novel" }), "ended with novel"],
  ["a pause", MESSAGES, bad.stopWith({ messages: "pause_turn" }), "ended with pause_turn"],
  ["a refusal", RESPONSES, bad.refusalPart, "The model refused: Done."],
])("%s, which OMP takes for an answer, fails the run", async (_, options, spoil, words) => {
  const { error } = await run(inOrder({ ...ANSWER, spoil }), options);
  expect(error.details.reason).toContain(words);
});

test.concurrent("a gateway's own name for a finished reply is no fault", async () => {
  const reply = { ...ANSWER, spoil: bad.stopWith({ messages: "stop" }) };
  expect(await run(inOrder(reply), MESSAGES)).toMatchObject({ runnerExitCode: 0, warnings: [] });
});

test.concurrent("commentary is no answer", async () => {
  const result = await run(inOrder({ text: "Next…", spoil: bad.commentary }), RESPONSES);
  expect(warningCodes(result)).toEqual(["NO_FINAL_ANSWER"]);
});

test.concurrent("a silent retry gives a warning with the provider's error", async () => {
  let tries = 0;
  const result = await run(() => (tries++ ? ANSWER : { status: 502, text: `No way for ${KEY}` }));
  const message = expect.stringContaining("502 No way for [REDACTED]");
  expect(result).toMatchObject({ output: ANSWER, warnings: [{ code: "HARNESS_RETRY", message }] });
});

testWith("openssl")("so does one over OMP's own client for Anthropic", async () => {
  using box = createScratch();
  let tries = 0;
  using model = startScriptedModel(() => (tries++ ? ANSWER : { status: 529 }));
  const { caFile, tls } = makeCertificates(box.root, ["localhost"]);
  const forward = async (request: Request) =>
    fetch(model.url + new URL(request.url).pathname, {
      method: "POST",
      body: await request.text(),
    });
  using front = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    routes: { "/*": { POST: forward } },
  });
  const url = `https://localhost:${front.port}`;
  const env = { NODE_EXTRA_CA_CERTS: caFile, PROSE_METER: "false" };
  const { json } = await box.prose(args(box, { url }, MESSAGES), { env });
  const message = expect.stringMatching(/HTTP 529$/);
  expect(json).toMatchObject({ output: ANSWER, warnings: [{ code: "HARNESS_RETRY", message }] });
});

test.concurrent("a background process that still runs is named, and one that was stopped is not", async () => {
  const start = (name: string) => ({
    call: { name: "bash", input: { name, command: "sleep 600" } },
  });
  const stop = { call: { name: "write", input: { path: "proc://db/kill", content: "" } } };
  const script = inOrder(start("web"), start("db"), stop, ANSWER);
  expect((await run(script)).warnings).toEqual([
    { code: "TASK_STOPPED", message: expect.stringContaining("process web") },
  ]);
});

test.concurrent("a login's settings may move the run to a larger model, with a warning", async () => {
  using box = createScratch();
  const overflow = bad.refuse([400, "context_length_exceeded", "It exceeds the context window."]);
  using server = startScriptedModel(({ model }) => (model === "small" ? overflow : ANSWER));
  const models = [
    { id: "small", contextWindow: 100_000, contextPromotionTarget: "local/large" },
    { id: "large", contextWindow: 900_000 },
  ];
  const local = { baseUrl: `${server.url}/v1`, api: "openai-completions", apiKey: "login", models };
  const store = join(box.home, ".omp/agent");
  box.write(join(store, "models.yml"), JSON.stringify({ providers: { local } }));
  box.write(join(store, "config.yml"), JSON.stringify({ contextPromotion: { enabled: true } }));
  const login = { "auth-profile": "omp-harness-login", model: "local/small" };
  const { json } = await box.prose(args(box, undefined, login));
  expect(json.output).toEqual(ANSWER);
  expect(json.warnings).toContainEqual({
    code: "MODEL_CHANGED",
    message: "The harness went from local/small to local/large.",
  });
});

test.concurrent("a reply that a gateway ends with response.done is whole", async () => {
  const spoil = async (reply: Response) =>
    new Response((await reply.text()).replaceAll("response.completed", "response.done"), reply);
  const { runnerExitCode, warnings } = await run(inOrder({ ...ANSWER, spoil }), RESPONSES);
  expect([runnerExitCode, warnings]).toEqual([0, []]);
});

test.concurrent("no value of ~/.env reaches a command or a service, unless it is passed", async () => {
  using box = createScratch();
  const lines = [
    `MINE=${KEY}`,
    "export PLAIN=private",
    "OMP_NOTE=private",
    "YAML_NOTE: private",
    "PASSED=same",
    "TMPDIR=/private",
  ];
  box.write("../home/.env", lines.join("\n"));
  const service = { call: { name: "bash", input: { name: "job", command: "env > seen" } } };
  const look = { shell: "until [ -s seen ]; do sleep 0.1; done; env > own" };
  using model = startScriptedModel(inOrder(service, look, ANSWER));
  await box.prose(args(box, model, { "pass-env": "PASSED", timeout: "45s" }), {
    env: { PASSED: "same" },
  });
  for (const seen of [box.read("own"), box.read("seen")])
    expect(seen.match(/^(MINE|PLAIN|\w+_NOTE|PASSED|TMPDIR)=.{4}/gm).sort()).toEqual([
      "PASSED=same",
      "TMPDIR=/tmp",
    ]);
});
