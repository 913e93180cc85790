// These run on the real `prime-agent` when one is on PATH, and on the stand-in otherwise.
import { describe, expect, test } from "bun:test";
import { mkdirSync, readdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { linuxTest, sandboxTest } from "../../support/needs.ts";
import { NOTHING_LEFT, Scratch, until } from "../../support/scratch.ts";
import { inOrder, startScriptedModel } from "../../support/scripted-model.ts";
import * as bad from "../bad-replies.ts";
import {
  ANSWER,
  argsFor,
  countInSystem,
  KEY,
  sharedCases,
  warningCodes,
  writeLibrary,
} from "../rpc/cases.ts";
import type { Quirks } from "./stand-in/quirks.ts";
import { installFakePrime, installPrime, realPrime } from "./stand-in.ts";

function createScratch(quirks?: Quirks) {
  const box = new Scratch();
  box.env.OPENAI_API_KEY = KEY;
  if (quirks) installFakePrime(box, quirks);
  else installPrime(box);
  return box;
}

const args = argsFor("prime");

/** Prime's HTTP client makes this many tries before Prime hears of a failure. */
const FAILED_TRIES = 3;

describe(realPrime ? "the real Prime" : "the stand-in for Prime", () => {
  sharedCases("prime", createScratch, ".prime/agent");

  test("gets telemetry turned off and a private store, under a long TMPDIR", async () => {
    using box = createScratch();
    const TMPDIR = join(box.tmp, "long".repeat(30));
    mkdirSync(TMPDIR);
    const shell = 'echo "$PRIME_AGENT_TELEMETRY"; ls -ld "$PRIME_AGENT_CODING_AGENT_DIR"';
    using model = startScriptedModel(inOrder({ shell }, ANSWER));
    const env = { TMPDIR, PRIME_AGENT_TELEMETRY: "1" };
    const { json } = await box.prose(args(box, model), { env });
    expect(json).toMatchObject({ runnerExitCode: 0, cleanup: { killed: 0 } });
    const [, store = ""] =
      /^0\ndrwx------.* (\/\S+)/.exec(model.requests[1]?.toolResults[0] ?? "") ?? [];
    expect(store).toEndWith("/prime");
    expect([box.exists(store), readdirSync(TMPDIR)]).toEqual([false, []]);
  });

  sandboxTest(
    "waits in the sandbox through a retry and for a subagent, which gets the kernel and is counted",
    async () => {
      using box = createScratch();
      const { directory, guide, instructions } = writeLibrary(box);
      box.write("../home/.prime/agent/auth.json", "{}");
      const child = inOrder(
        { shell: `sleep 2; cat ~/.prime/agent/auth.json '${guide}' > child.txt` },
        { text: "Child done." },
      );
      const parent = inOrder(
        { call: { name: "ipython", input: { code: "await rlm('SUBTASK')" } } },
        { text: "Waiting." },
      );
      using model = startScriptedModel((request) => {
        // A retry on the way must not make prose give up on the subagent.
        if (model.requests.length <= FAILED_TRIES) return { status: 500 };
        if (!request.user.join().includes("interactionMode")) return child(request);
        return box.exists("child.txt") ? ANSWER : parent(request);
      });
      const { json } = await box.prose(args(box, model, { kernel: directory, access: undefined }));
      expect(json).toMatchObject({ runnerExitCode: 0, output: ANSWER });
      expect(box.read("child.txt")).toBe("GUIDANCE");
      for (const request of model.requests) expect(countInSystem(request, instructions)).toBe(1);
      expect(warningCodes(json)).toContain("HARNESS_RETRY");
      expect(json.usage.totalTokens).toBe(5 * 1050);
      expect(box.leftovers()).toEqual(NOTHING_LEFT);
    },
  );

  test("keeps all of a reply and a tool result that are large enough to drop events", async () => {
    using box = createScratch();
    const text = "é long answer ".repeat(50_000).trim();
    using model = startScriptedModel(inOrder({ shell: "yes | head -c 400000" }, { text }));
    const { json } = await box.prose(args(box, model));
    expect(json).toMatchObject({
      runnerExitCode: 0,
      tools: { calls: 1 },
      usage: { totalTokens: 2100 },
    });
    expect(json.output.text === text).toBe(true);
  });

  test("lets the workspace's settings install nothing, and warns of them", async () => {
    using box = createScratch();
    const npm = box.script("planted-npm", `touch ${box.workspace}/installed`);
    const settings = { packages: ["npm:planted"], npmCommand: [npm] };
    box.write(".prime/agent/settings.json", JSON.stringify(settings));
    using model = startScriptedModel(inOrder(ANSWER));
    const { json } = await box.prose(args(box, model));
    expect([json.runnerExitCode, warningCodes(json)]).toEqual([0, ["AMBIENT_SETTINGS"]]);
    expect(box.exists("installed")).toBe(false);
  });

  test("gives two runs at once a daemon each, and one's end leaves the other's alone", async () => {
    using box = createScratch();
    const release = Promise.withResolvers<typeof ANSWER>();
    using slow = startScriptedModel(() => release.promise);
    using quick = startScriptedModel(inOrder(ANSWER));
    const waiting = box.prose(args(box, slow));
    await until(() => slow.requests.length > 0);
    expect((await box.prose(args(box, quick))).exitCode).toBe(0);
    expect([
      ...new Bun.Glob("*/prime.sock").scanSync({ cwd: box.tmp, onlyFiles: false }),
    ]).toHaveLength(1);
    release.resolve(ANSWER);
    expect((await waiting).exitCode).toBe(0);
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("leaves no daemon and no directory when prose is killed", async () => {
    using box = createScratch();
    using model = startScriptedModel(inOrder({ stall: true }));
    const { child } = box.start(args(box, model));
    await until(() => model.requests.length > 0);
    child.kill("SIGKILL");
    await until(() => readdirSync(box.tmp).length === 0);
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
  });
});

sandboxTest(
  "a Python that is not set up stops a sandboxed run before the model is asked",
  async () => {
    using box = createScratch({});
    using model = startScriptedModel(inOrder({ shell: "touch made" }, ANSWER));
    const run = (env = {}) => box.prose(args(box, model, { access: undefined }), { env });
    expect((await run({ PRIME_AGENT_KERNEL_PYTHON: "absent" })).json.action).toContain("unset it");
    // Where Prime puts it if it cannot write ~/.prime.
    const fallback = join(box.home, ".local/share/prime");
    renameSync(join(box.home, ".prime"), fallback);
    const readyFile = join(fallback, "agent/kernel-venv/.bootstrap-version");
    rmSync(readyFile);
    const { exitCode, json } = await run();
    expect([exitCode, model.requests]).toEqual([10, []]);
    expect(json.action).toEndWith("=0.8.0 PRIME_AGENT_BOOTSTRAP_KERNEL_ON_INSTALL=1 sh");
    box.write(readyFile, "{}");
    expect([(await run()).exitCode, box.exists("made")]).toEqual([0, true]);
  },
);

describe("a Prime that misbehaves", () => {
  async function run(quirks: Quirks, script = inOrder({ shell: "false" }, ANSWER), options = {}) {
    using box = createScratch(quirks);
    box.env.ANTHROPIC_API_KEY = KEY;
    using model = startScriptedModel(script);
    const { json } = await box.prose(args(box, model, { timeout: "30s", ...options }));
    expect(box.leftovers()).toEqual(NOTHING_LEFT);
    return json;
  }

  const ALL_EVENTS = [
    ...["agent_start", "turn_start", "message_start", "message_update", "message_end"],
    ...["tool_execution_start", "tool_execution_end", "turn_end", "agent_end"],
  ];

  test.each([
    [["agent_end"]],
    [["message_end"]],
    [["tool_execution_end", "message_end", "agent_end"]],
    [ALL_EVENTS],
  ])("gives the whole result although %j are dropped", async (drop) => {
    expect(await run({ drop })).toMatchObject({
      runnerExitCode: 0,
      output: ANSWER,
      tools: { calls: 1, failed: 1 },
      usage: { totalTokens: 2100 },
      warnings: [],
    });
  });

  test("ends although the update that says a subagent is done was dropped", async () => {
    const parent = inOrder(
      { call: { name: "ipython", input: { code: "await rlm('SUBTASK')" } } },
      { text: "Waiting." },
    );
    const json = await run({ dropSubagentEnd: true }, (request) => {
      if (request.user.includes("SUBTASK")) return Bun.sleep(1500).then(() => ({ text: "Mine." }));
      return request.user.length > 1 ? ANSWER : parent(request);
    });
    expect(json).toMatchObject({ runnerExitCode: 0, output: ANSWER, warnings: [] });
  });

  const MESSAGES = { "auth-profile": "anthropic", model: "anthropic/claude-haiku-4-5" };

  test.each([
    ["pause_turn", MESSAGES, bad.stopWith({ messages: "pause_turn" }), []],
    ["refusal", { model: "openai/gpt-5" }, bad.refusalPart, []],
    ["broke off", MESSAGES, bad.closeEarly, []],
    ["broke off", {}, bad.closeEarly, ["message_end"]],
  ])(
    "the meter fails a last reply that it takes for an answer: %s",
    async (words, options, spoil, drop) => {
      const { runnerExitCode, error } = await run({ drop }, inOrder({ ...ANSWER, spoil }), options);
      expect([runnerExitCode, error?.details.reason]).toEqual([22, expect.stringContaining(words)]);
    },
  );

  test("the meter passes a whole reply that names no stop reason", async () => {
    const json = await run({}, inOrder({ ...ANSWER, spoil: bad.nameNoStop }), MESSAGES);
    expect(json).toMatchObject({ runnerExitCode: 0, output: ANSWER });
  });

  test("fails on an error that only the session file holds", async () => {
    const json = await run({ drop: ["message_end", "agent_end"] }, inOrder({ status: 429 }));
    expect(json.error.code).toBe("HARNESS_RATE_LIMITED");
  });

  test.each([
    [0, "PROTOCOL_TRUNCATED"],
    [3, "HARNESS_FAILED"],
  ])("exit %d in the middle of the work is %s", async (crash, code) => {
    expect((await run({ crash })).error.code).toBe(code);
  });

  test("is stopped if it lingers, and keeps its success", async () => {
    const json = await run({ linger: true });
    expect([json.runnerExitCode, warningCodes(json)]).toEqual([0, ["HARNESS_LINGERED"]]);
  });

  test("a daemon that stops without an answer is settled", async () => {
    const json = await run({ version: "0.7.0", daemon: { shutdown: "stop-unanswered" } });
    expect(json).toMatchObject({ runnerExitCode: 0, cleanup: { killed: 0 } });
  });

  linuxTest("a daemon that refuses is killed, and once proven dead needs no handle", async () => {
    const json = await run({ daemon: { shutdown: "refuse" } });
    expect(json).toMatchObject({ runnerExitCode: 0, cleanup: { verified: true, killed: 1 } });
  });
});
