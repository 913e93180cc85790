// Streams that the real programs wrote, and faults made by editing them, played to the binary.
import { describe, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Scratch } from "../../support/scratch.ts";
import { argsFor, KEY, warningCodes } from "./cases.ts";

type Edit = (stream: string) => string;

const SUBSCRIBE = "set_subagent_subscription";
const OMP_SUCCESS = "omp-success-tool-18.1.16";
const PRIME_SUCCESS = "prime-success-tool-0.8.0";

async function replay(name: string, edit: Edit = (stream) => stream, options = {}) {
  using box = new Scratch();
  const streams = join(import.meta.dir, "..", name.split("-")[0], "streams");
  const captured = readFileSync(join(streams, `${name}.jsonl`), "utf8");
  const stream = captured
    .replaceAll("run-1.state", "prose.state")
    .replaceAll("run-1", "prose.prompt");
  const [played, sent] = [box.write("stream", edit(stream)), box.write("sent", "")];
  const [harness, executable, version] = name.startsWith("omp")
    ? ["omp", "omp", "omp/18.1.16"]
    : ["prime", "prime-agent", "0.8.0"];
  const play = `trap '' INT; cat ${played}; cat > ${sent}`;
  box.script(executable, `if [ "$1" = --version ]; then echo ${version}; else ${play}; fi`);
  const model = name.includes("no-key") ? "openai/gpt-4.1" : "mock/m1";
  const login = { model, "auth-profile": `${harness}-harness-login`, ...options };
  const env = "auth-profile" in options ? { OPENAI_API_KEY: KEY } : {};
  const { json } = await box.prose(argsFor(harness)(box, undefined, login), { env });
  const commands = box.read(sent).split("\n").filter(Boolean);
  return { ...json, sent: commands.map((line) => JSON.parse(line).type) };
}

const before =
  (type: string, line: string): Edit =>
  (stream) =>
    stream.replace(`{"type":"${type}"`, `${line}\n$&`);

describe("captured streams", () => {
  test.each([OMP_SUCCESS, PRIME_SUCCESS, "prime-success-tool-0.7.0"])("%s", async (name) => {
    const result = await replay(name);
    expect(result).toMatchObject({
      runnerExitCode: 0,
      output: { text: "Done." },
      tools: { calls: 1, failed: 0 },
      usage: { inputTokens: 200, cachedInputTokens: 60, outputTokens: 40, currency: "USD" },
      warnings: [],
      sent: [...(name === OMP_SUCCESS ? [SUBSCRIBE] : []), "get_state", "prompt"],
    });
    expect(result.usage.cost).toBeCloseTo(0.00025, 8);
  });

  test.each([
    ["omp-401-18.1.16", "HARNESS_NEEDS_AUTH", "401 Incorrect API key"],
    ["omp-no-key-18.1.16", "HARNESS_NEEDS_AUTH", "No API key found"],
    ["omp-abort-18.1.16", "HARNESS_FAILED", "nterrupted"],
    ["prime-401-default-retries-0.8.0", "HARNESS_NEEDS_AUTH", "401 Incorrect API key"],
    ["prime-no-key-0.8.0", "HARNESS_NEEDS_AUTH", "No API key found"],
  ])("%s is %s", async (name, code, reason) => {
    const { error } = await replay(name);
    expect([error.code, error.details.reason]).toEqual([code, expect.stringContaining(reason)]);
  });

  test("OMP may pause and go on, but a pause is no end", async () => {
    const name = "omp-nonterminal-agent-end-18.1.16";
    expect((await replay(name)).runnerExitCode).toBe(0);
    const { error } = await replay(name, (stream) =>
      stream.replace(/("isTerminal":false[^\n]*\n).*/s, "$1"),
    );
    expect(error.details.reason).toBe("unsupported_nonterminal_settlement");
  });

  test("Prime's compaction after the answer leaves the answer standing", async () => {
    const compaction = '{"type":"compaction_start"}\n{"type":"compaction_end","willRetry":false}\n';
    expect((await replay(PRIME_SUCCESS, (stream) => stream + compaction)).runnerExitCode).toBe(0);
  });

  test("Prime's answer is in doubt if the provider never sent usage", async () => {
    const result = await replay(PRIME_SUCCESS, (stream) =>
      stream.replace(/"usage":\{"input".*?\}\},/g, ""),
    );
    expect([result.runnerExitCode, warningCodes(result)]).toEqual([31, ["NO_FINAL_ANSWER"]]);
  });

  test("a retry that succeeds is a success with a warning", async () => {
    const result = await replay("prime-500-then-success-0.8.0");
    expect([result.runnerExitCode, result.output.text]).toEqual([0, "Recovered."]);
    expect(warningCodes(result)).toEqual(["HARNESS_RETRY"]);
  });
});

describe.each([OMP_SUCCESS, PRIME_SUCCESS])("%s, edited", (name) => {
  test("a banner, an unknown record and another's response change nothing", async () => {
    const foreign = '{"type":"response","id":"other","success":false}';
    const noise = before("agent_start", `Welcome!\n{"type":"rate_limit_event"}\n${foreign}`);
    expect(await replay(name, noise)).toMatchObject({ runnerExitCode: 0, warnings: [] });
  });

  test("a call id that is used again in a later turn is another call", async () => {
    const twice: Edit = (stream) =>
      stream.replace(/\{"type":"tool_execution_start".*?"turn_end".*?\n/s, "$&$&");
    expect((await replay(name, twice)).tools).toEqual({ calls: 2, failed: 0 });
  });

  test("a reply that was cut off is a failure, and is kept", async () => {
    const result = await replay(name, (stream) => stream.replaceAll('"stop"', '"length"'));
    expect([result.error.details.stopReason, result.output.text]).toEqual(["length", "Done."]);
  });

  test("a stop reason that we do not know is no success", async () => {
    const { error } = await replay(name, (stream) => stream.replaceAll('"stop"', '"constructor"'));
    expect(error).toMatchObject({ retryable: false, details: { stopReason: "constructor" } });
  });

  test("a question for a person fails the run", async () => {
    const question = '{"type":"extension_ui_request","method":"confirm","title":"Go on?"}';
    const { error } = await replay(name, before("turn_end", question));
    expect(error.details.reason).toContain("waits for a person (Go on?)");
  });
});

describe("OMP is sent no task", () => {
  const tools =
    (list: string): Edit =>
    (stream) =>
      stream.replace(/"dumpTools":\[.*?\]/, `"dumpTools":${list}`);

  test.each<[string, string, Edit]>([
    ["with no tools", "lists no tools", tools("[]")],
    ["with a nameless tool", "unexpected dumpTools.0.name", tools("[{}]")],
    ["with a tool twice", "a tool twice", tools('[{"name":"bash"},{"name":"bash"}]')],
    ["with an MCP tool", "(mcp__db_query)", tools('[{"name":"bash"},{"name":"mcp__db_query"}]')],
    [
      "with a history",
      "messageCount",
      (stream) => stream.replace('"messageCount":0', '"messageCount":2'),
    ],
    [
      "on a state that answers another id",
      "before it was sent",
      (stream) => stream.replace("prose.state", "x"),
    ],
  ])("%s", async (_, reason, edit) => {
    const { error, sent } = await replay(OMP_SUCCESS, edit);
    expect(error.details.reason).toContain(reason);
    expect(sent).toEqual([SUBSCRIBE, "get_state", "abort"]);
  });

  test("if it would call another URL", async () => {
    const options = { "auth-profile": "openai", "provider-url": "http://127.0.0.1:42841/gateway" };
    const { error, sent } = await replay(OMP_SUCCESS, undefined, options);
    expect(error.details.reason).toContain("would call http://127.0.0.1:42841/v1");
    expect(sent).not.toContain("prompt");
  });

  test("under --max-cost if the model has no prices", async () => {
    const free: Edit = (stream) => stream.replace('"input":1,"output":2', '"input":0,"output":0');
    const { error, sent } = await replay(OMP_SUCCESS, free, { "max-cost": "1" });
    expect([error.code, error.action]).toEqual(["CONFIG_INVALID", "Use --max-tokens instead."]);
    expect(sent).not.toContain("prompt");
  });
});

test("a thinking level after the model's name still names that model", async () => {
  expect((await replay(OMP_SUCCESS, undefined, { model: "mock/m1:high" })).runnerExitCode).toBe(0);
});
