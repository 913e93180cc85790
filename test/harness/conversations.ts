// Gates, fixes and kept conversations, which must mean the same on every harness.
import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Harness } from "../../src/harness/harness.ts";
import { REPLY_TOKENS } from "../../src/rehearsal/scripted-model.ts";
import { inMountNamespace, mountTest } from "../support/needs.ts";
import { KERNEL, NOTHING_LEFT, until } from "../support/scratch.ts";
import type { ModelRequest, Reply, Script } from "../support/scripted-model.ts";
import { KEY, type Subject } from "./subject.ts";

/** Several starts of a harness, and OMP takes 10 s for each on a busy host. */
export const TURNS_LIMIT_MS = 120_000;
const SESSION = ["--session-dir", ".talk"];
const REVIEW = {
  $schema: "https://json-schema.org/draft/2020-12/schema",
  type: "object",
  properties: { score: { type: "integer", maximum: 5 } },
  required: ["score"],
  additionalProperties: false,
};

/** One reply for each request, and the last one from then on. */
export function inTurn(...replies: Reply[]): Script {
  return () => (replies.length > 1 ? replies.shift() : replies[0]);
}

function countTokens(requests: number) {
  return {
    inputTokens: requests * REPLY_TOKENS.input,
    outputTokens: requests * REPLY_TOKENS.output,
  };
}

function readFixRequest({ user }: ModelRequest) {
  return JSON.parse(/\{"schema":"openprose.fix-request.*\}/.exec(user.join("\n"))[0]);
}

function readSessionFiles({ box }: Subject) {
  return readdirSync(join(box.workspace, ".talk"))
    .map((name) => box.read(`.talk/${name}`))
    .join();
}

export function defineConversationCases(harness: Harness, rehearse: (script: Script) => Subject) {
  const slowTest = (name: string, body: () => Promise<void>) => test(name, body, TURNS_LIMIT_MS);

  slowTest("a failed gate goes back into the conversation, and usage is summed once", async () => {
    using subject = rehearse(
      inTurn(
        { text: "First try." },
        { text: "Second try." },
        // On a busy host, Codex 0.149 leaves out of its stream what a command prints at once.
        { shell: "sleep 0.5; echo made; echo ok > fixed" },
        { text: "Fixed." },
      ),
    );
    const verify = "echo '1 failed @task.md $skill'; test -f fixed";
    const { exitCode, result, lines } = await subject.run(
      ...[
        "--strict",
        "--verify",
        verify,
        "--expect",
        "fixed",
        "--max-fixes",
        "3",
        "--log-dir",
        "logs",
      ],
    );
    expect(result).toMatchObject({
      turns: 3,
      output: { text: "Fixed." },
      usage: countTokens(4),
      model: subject.model.requests[0].model,
      verifications: [{ command: verify, exitCode: 0 }],
      changes: { created: ["fixed"], modified: [], deleted: [] },
    });
    expect(exitCode).toBe(0);
    const last = subject.model.requests.at(-1);
    for (const said of ["task.md", "First try.", "Second try."]) expect(last.raw).toContain(said);
    expect([...last.system, ...last.developer].join()).toContain(KERNEL.trimEnd());
    expect(readFixRequest(last).failures).toMatchObject([
      { gate: "expect" },
      { gate: "verify", exitCode: 1, output: "1 failed @task.md $skill\n" },
    ]);
    const costs = lines.flatMap(
      ({ payload }) => (payload.kind === "usage.observed" && payload.usage.cost) || [],
    );
    if (costs.length > 0) expect(result.usage.cost).toBeCloseTo(4 * costs[0], 6);
    expect(lines.find(({ type }) => type === "tool.completed").payload.output).toContain("made");
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
    expect(subject.box.listHistoriesInHome()).toEqual([]);
  });

  slowTest("a harness that fails gets no other turn, and no verification", async () => {
    using subject = rehearse(inTurn({ status: 400 }));
    const { exitCode, result } = await subject.run(
      "--verify",
      "touch ran; false",
      "--max-fixes",
      "2",
    );
    expect([exitCode, result.turns, result.model, subject.box.exists("ran")]).toEqual([
      22,
      1,
      null,
      false,
    ]);
  });

  slowTest("a retry outlasts an outage, and repeats neither the task nor a call", async () => {
    const outage = { status: 503, text: "Overloaded.", headers: { "retry-after": "1" } };
    const waits = () => subject.box.read("../events").split('"type":"retry.scheduled"').length - 1;
    using subject = rehearse(({ raw }) => {
      if (raw.includes("retry-request")) return { text: "Done." };
      return waits() > 0 && !subject.box.exists("once") ? { shell: "echo 1 >> once" } : outage;
    });
    subject.options = { prefix: ["/bin/sh", "-c", 'exec "$@" > ../events', "-"] };
    const { exitCode } = await subject.run("--strict", "--retries", "2", "--timeout", "100s");
    const { result } = JSON.parse(subject.box.read("../events").trim().split("\n").at(-1)).payload;
    expect(result).toMatchObject({ usage: countTokens(2), output: { text: "Done." } });
    expect(result.tries).toMatchObject([
      { retry: 0, usage: { status: "unavailable" }, error: { retryable: true } },
      { retry: 1, usage: countTokens(1), error: { details: { resetsAt: expect.any(String) } } },
      { retry: 2, usage: countTokens(1), harness: harness.id },
    ]);
    expect([exitCode, subject.box.read("once")]).toEqual([0, "1\n"]);
    const { user, raw } = subject.model.requests.at(-1);
    expect(user.join().match(/interactionMode/g)).toHaveLength(1);
    expect(raw).toContain("echo 1");
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
  });

  slowTest("a limit that resets after the deadline ends the run at once", async () => {
    using subject = rehearse(inTurn({ status: 429, headers: { "retry-after": "900" } }));
    const { exitCode, error } = await subject.run();
    expect([exitCode, error.code]).toEqual([10, "HARNESS_RATE_LIMITED"]);
    expect(Date.parse(error.details.resetsAt) - Date.now()).toBeWithin(800_000, 900_000);
  });

  slowTest("one budget covers all turns", async () => {
    using subject = rehearse(inTurn({ text: "Not yet." }));
    const { exitCode, result } = await subject.run(
      "--verify",
      "false",
      "--max-fixes",
      "5",
      "--max-tokens",
      "1500",
    );
    expect([exitCode, result.turns]).toEqual([27, 2]);
  });

  slowTest(
    "an answer that misses the schema is mended, by the vendor's means or in a fence",
    async () => {
      using subject = rehearse(({ raw, tools, toolResults }) => {
        if (!raw.includes("fix-request")) return { text: 'Here:\n```json\n{"score": 9}\n```' };
        const canCall = tools.includes("StructuredOutput") && toolResults.length === 0;
        if (canCall) return { call: { name: "StructuredOutput", input: { score: 4 } } };
        return { text: toolResults.length > 0 ? "Done." : 'Sorry.\n```\n{"score": 4}\n```' };
      });
      subject.box.write("review.json", JSON.stringify(REVIEW));
      const { exitCode, result } = await subject.run(
        "--strict",
        "--answer-schema",
        "review.json",
        "--max-fixes",
        "1",
      );
      expect([exitCode, result.turns, result.output.json]).toEqual([0, 2, { score: 4 }]);
      const { tools, raw, user } = subject.model.requests[0];
      const hasVendors =
        tools.includes("StructuredOutput") || JSON.parse(raw).text?.format?.strict === true;
      expect(hasVendors).toBe(harness.id !== "prime" && harness.transport !== "acp");
      expect(user.join()).toContain('"maximum":5');
      expect(readFixRequest(subject.model.requests.at(-1)).failures[0].reason).toContain(
        "/score, must be <= 5",
      );
    },
  );

  slowTest("a model that keeps missing the schema ends in ANSWER_INVALID", async () => {
    using subject = rehearse(({ tools, toolResults }) =>
      tools.includes("StructuredOutput") && toolResults.length < 6
        ? { call: { name: "StructuredOutput", input: { score: 9 } } }
        : { text: '{"score": 9}' },
    );
    subject.box.write("review.json", JSON.stringify(REVIEW));
    const { exitCode, error, result } = await subject.run("--answer-schema", "review.json");
    expect([exitCode, error.code, result.output.json]).toEqual([31, "ANSWER_INVALID", undefined]);
  });

  slowTest("a later command continues the conversation, which holds no key", async () => {
    using subject = rehearse(
      inTurn({ shell: "cat ../key" }, { text: "The plan." }, { text: "Step 2 is done." }),
    );
    subject.box.write("../key", `key=${KEY}\n`);
    const first = await subject.run(...SESSION);
    expect([first.exitCode, first.result.session.continued]).toEqual([0, false]);
    expect(readSessionFiles(subject)).toContain("key=[REDACTED]");
    expect(readSessionFiles(subject)).not.toContain(KEY);
    expect(statSync(join(subject.box.workspace, ".talk")).mode & 0o777).toBe(0o700);

    const { exitCode, result } = await subject.run(
      ...SESSION,
      "--strict",
      "--",
      "now",
      "step",
      "2",
    );
    expect(result).toMatchObject({
      usage: countTokens(1),
      tools: { calls: 0 },
      session: { continued: true },
    });
    if (result.usage.cost) expect(result.usage.cost).toBeCloseTo(first.result.usage.cost / 2, 6);
    expect([exitCode, result.output.text]).toEqual([0, "Step 2 is done."]);
    const last = subject.model.requests.at(-1);
    expect(last.raw).toContain("The plan.");
    expect([...last.system, ...last.developer].join()).toContain(KERNEL.trimEnd());
    expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
  });

  mountTest(
    "a TMPDIR that fills is HOST_FAILED, and the earlier turns stay",
    async () => {
      let disk: string | undefined;
      using subject = rehearse(() => {
        if (!disk) return { text: "The plan." };
        Bun.spawnSync(["cp", "/dev/zero", `${disk}/filler`]);
        return { text: "Lost. ".repeat(2000) };
      });
      const { box, model } = subject;
      await subject.run(...SESSION);
      subject.options = {
        prefix: inMountNamespace(`mount -t tmpfs -o size=100m tmpfs ${box.tmp}`),
      };
      const { child, ended } = subject.start(...SESSION, "--", "second-task");
      disk = `/proc/${child.pid}/root${box.tmp}`;
      const { exitCode, error, result } = await ended;
      expect([exitCode, result.runnerExitCode, error.code]).toEqual([74, 74, "HOST_FAILED"]);
      expect(error.details.reason).toMatch(/disk is full.*TMPDIR/);

      [disk, subject.options] = [undefined, {}];
      expect((await subject.run(...SESSION, "--", "third-task")).exitCode).toBe(0);
      expect(model.requests.at(-1).raw).toMatch(/task\.md.*The plan\..*third-task/s);
    },
    TURNS_LIMIT_MS,
  );

  slowTest(
    "it also continues after SIGKILL and after a timeout, but not beside another run",
    async () => {
      const hang = (name: string) => ({ shell: `cat ../key; sleep 0.5; touch ${name}; sleep 300` });
      const first = inTurn({ shell: "cat ../key" }, hang("first"));
      using subject = rehearse((request) => {
        if (request.raw.includes("third-task")) return { text: "Done." };
        return request.raw.includes("second-task") ? hang("second") : first(request);
      });
      subject.box.write("../key", KEY);
      const killed = subject.start(...SESSION);
      await until(() => subject.box.exists("first"));
      const beside = await subject.run(...SESSION);
      expect([beside.exitCode, beside.error.details.reason]).toEqual([
        2,
        expect.stringContaining("Another run"),
      ]);
      killed.child.kill("SIGKILL");
      await killed.child.exited;

      const late = await subject.runOutOfTime("second", ...SESSION, "--", "second-task");
      expect([late.error.code, subject.box.exists("second")]).toEqual(["RUN_TIMEOUT", true]);
      expect(readSessionFiles(subject)).not.toContain(KEY);
      const { exitCode, result } = await subject.run(...SESSION, "--", "third-task");
      expect(result).toMatchObject({ usage: countTokens(1), output: { text: "Done." } });
      expect(exitCode).toBe(0);
      expect(subject.model.requests.at(-1).user.join()).toMatch(
        /task\.md.*second-task.*third-task/s,
      );
      expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
    },
  );
}
