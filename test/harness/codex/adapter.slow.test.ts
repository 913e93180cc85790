import { describe, expect, test } from "bun:test";
import { mkdirSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { KEY } from "../../support/rigs.ts";
import { NOTHING_LEFT, until } from "../../support/scratch.ts";
import { inOrder } from "../../support/scripted-model.ts";
import { addFiles, done, hasKernel, WRITABLE } from "./calls.ts";
import { version as UNLISTED } from "./pins/0.160.0/package.json";
import { codexRig } from "./real.ts";
import { CODEX_VERSIONS } from "./versions.ts";

describe.each(CODEX_VERSIONS)("Codex %s", (version) => {
  test("gets the kernel, the task and only the selected key, and writes outside git", async () => {
    using rig = codexRig(inOrder({ text: "Looking.", shell: "env > out.txt" }, done), version);
    const skill = "---\nname: unwanted\ndescription: AMBIENT-SKILL\n---\n";
    rig.write("AGENTS.md", "AMBIENT-PROJECT");
    rig.write(".agents/skills/unwanted/SKILL.md", skill);
    rig.write("../home/.agents/skills/unwanted/SKILL.md", skill);
    rig.write("../home/.codex/AGENTS.md", "AMBIENT-USER");
    const argv = ["run", "task.md", "two words", "", "é\n\"'$unwanted"];
    const { exitCode, lines, stderr } = await rig.prose(
      ["--output", "jsonl", ...WRITABLE, ...argv],
      {
        env: { CODEX_API_KEY: "stray-key" },
      },
    );

    expect([exitCode, stderr]).toEqual([0, expect.stringMatching(/^.*AGENTS.md is left out.*\n$/)]);
    const [request] = rig.model.requests;
    expect(hasKernel(request)).toBe(true);
    expect(JSON.parse(request.user.at(-1)).argv).toEqual(["prose", ...argv]);
    expect(request.credentials).toEqual([KEY]);
    expect(request.raw).not.toContain("AMBIENT");
    expect(rig.read("out.txt")).toContain("OPENPROSE_INVOCATION_ID=");
    expect(rig.read("out.txt")).not.toContain(KEY);
    // The meter and Codex's records keep no order with each other.
    expect(lines.map(({ type }) => type).filter((type) => type !== "usage.observed")).toEqual([
      ...[
        "runner.started",
        "harness.started",
        "diagnostic",
        "assistant.message",
        "tool.started",
        "tool.completed",
      ],
      ...["assistant.message", "harness.completed", "runner.completed"],
    ]);
    expect(lines.at(-1).payload.result).toMatchObject({
      output: { text: "Done." },
      usage: { inputTokens: 2000, outputTokens: 100, cost: expect.any(Number) },
      codexCompatibility: { qualification: "qualified" },
    });
    expect(readdirSync(join(rig.home, ".codex"))).toEqual(["AGENTS.md"]);
    expect(rig.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("gives an older model's subagent the kernel", async () => {
    const isSubagent = ({ user }) => user.includes("SUBTASK");
    const subagent = inOrder({ shell: "echo delegated > out.txt" }, { text: "Written." });
    const agents = (name, input) => ({ call: { namespace: "multi_agent_v1", name, input } });
    using rig = codexRig((request) => {
      if (isSubagent(request)) return subagent(request);
      const [spawned, waited] = request.toolResults;
      if (!spawned) return agents("spawn_agent", { message: "SUBTASK" });
      return waited ? done : agents("wait_agent", { targets: [JSON.parse(spawned).agent_id] });
    }, version);
    const { result } = await rig.run([...WRITABLE, "--model", "gpt-5.1"]);

    expect(result).toMatchObject({ runnerExitCode: 0, output: done, tools: { calls: 3 } });
    expect(hasKernel(rig.model.requests.find(isSubagent))).toBe(true);
    expect(rig.read("out.txt")).toBe("delegated\n");
    expect(rig.leftovers()).toEqual(NOTHING_LEFT);
  });

  test("fails the --expect of a blocked write", async () => {
    using rig = codexRig(inOrder({ shell: "echo pass > out.txt" }, done), version);
    const expectation = ["--expect", "out.txt::pass"];
    const blocked = await rig.run(["--permission-mode", "read-only", ...expectation]);
    expect([blocked.exitCode, blocked.code]).toEqual([31, "EXPECTATION_FAILED"]);
    expect(
      (await rig.run(["--permission-mode", "danger-full-access", ...expectation])).exitCode,
    ).toBe(0);
  });

  test("cannot write with no permission mode, as the warning says", async () => {
    using rig = codexRig(inOrder({ shell: "touch out.txt" }, done), version);
    rig.write(".git/HEAD", "ref: refs/heads/main\n");
    rig.write(".codex/config.toml", 'sandbox_mode = "danger-full-access"\n');
    const { result } = await rig.run();
    expect(result).toMatchObject({
      runnerExitCode: 26,
      output: done,
      warnings: [{ code: "WRITES_REFUSED" }],
    });
    expect(rig.exists("out.txt")).toBe(false);
  });

  test("reports a rejected patch as a denial", async () => {
    using rig = codexRig(inOrder(addFiles("out.txt"), done), version);
    const denied = await rig.run(["--permission-mode", "read-only"]);
    expect(denied.result.denials).toMatchObject([{ tool: "file_change" }]);
    expect(denied.stderr).toContain("Allow it with --access workspace in place of");
    expect((await rig.run(WRITABLE)).result.denials).toEqual([]);
    expect(rig.read("out.txt")).toBe("hi\n");
  });

  test("reports a refused escalation as a denial", async () => {
    const input = { cmd: "touch x", sandbox_permissions: "require_escalated", justification: "x" };
    using rig = codexRig(inOrder({ call: { name: "exec_command", input } }, done), version);
    const { exitCode, result } = await rig.run(["--on-denial", "fail"]);
    expect([exitCode, result.denials]).toMatchObject([26, [{ tool: "command_execution" }]]);
  });

  test("stops at the first 401, in Codex's own words", async () => {
    using rig = codexRig(inOrder({ status: 401, text: "no such key" }), version);
    const { result } = await rig.run();
    expect(result.error).toMatchObject({ code: "HARNESS_NEEDS_AUTH", exitCode: 10 });
    expect(result.error.details.reason).toContain("no such key");
    expect(rig.model.requests.length).toBeLessThanOrEqual(3);
  });

  test("Ctrl-C during a command leaves no process, and no mount point", async () => {
    using rig = codexRig(inOrder({ shell: "touch started; sleep 300" }), version);
    const options = ["--output", "json", ...WRITABLE, "--codex-add-dir", "../added"];
    rig.write("../added/kept", "");
    const { child, finished } = rig.start([...options, "run", "task.md"]);
    await until(() => rig.exists("started"));
    child.kill("SIGINT");
    expect((await finished).json).toMatchObject({
      runnerExitCode: 24,
      terminal: { classification: "cancelled" },
    });
    expect(rig.leftovers()).toEqual(NOTHING_LEFT);
    expect(readdirSync(rig.workspace).sort()).toEqual(["started", "task.md"]);
    expect(readdirSync(join(rig.root, "added"))).toEqual(["kept"]);
  });

  test("a command still running after the answer leaves no mount point", async () => {
    const input = { cmd: "touch started; sleep 300", yield_time_ms: 250 };
    const script = inOrder({ call: { name: "exec_command", input } }, done);
    using rig = codexRig(async (request) => {
      if (request.toolResults.length > 0) await until(() => rig.exists("started"));
      return script(request);
    }, version);
    const inTmp = () => [".git", ".codex", ".agents"].filter((name) => rig.exists(`/tmp/${name}`));
    const before = inTmp();
    expect((await rig.run(WRITABLE)).code).toBe("RESULT_IN_DOUBT");
    expect(readdirSync(rig.workspace).sort()).toEqual(["started", "task.md"]);
    expect(inTmp()).toEqual(before);
  });
});

describe("Codex", () => {
  test("keeps a gateway's own API version", async () => {
    using rig = codexRig(inOrder(done));
    await rig.run(["--provider-url", `${rig.model.url}/api/v4`]);
    expect(rig.model.requests[0].path).toBe("/api/v4/responses");
  });

  test("takes CODEX_API_KEY and the older CLI's variables through codex-sdk", async () => {
    using rig = codexRig(inOrder({ shell: "touch .git/committed" }, done));
    mkdirSync(join(rig.workspace, ".git"));
    const { exitCode } = await rig.run(["--harness", "codex-sdk"], {
      env: {
        ...{
          PROSE_AUTH_PROFILE: undefined,
          OPENAI_API_KEY: undefined,
          CODEX_API_KEY: "the-other-key",
        },
        ...{ PROSE_PROVIDER_URL: undefined, OPENAI_BASE_URL: `${rig.model.url}/v1/` },
        ...{ PROSE_CODEX_SANDBOX_MODE: "workspace-write", PROSE_CODEX_ADD_DIR: ".git, ." },
        ...{ PROSE_CODEX_MODEL: "my-model", PROSE_CODEX_REASONING_EFFORT: "high" },
        ...{ PROSE_CODEX_NETWORK: "true", PROSE_CODEX_APPROVAL_POLICY: "never" },
      },
    });
    expect(exitCode).toBe(0);
    expect(rig.exists(".git/committed")).toBe(true);
    const [request] = rig.model.requests;
    expect(request).toMatchObject({
      path: "/v1/responses",
      model: "my-model",
      credentials: ["the-other-key"],
    });
    expect(JSON.parse(request.raw).reasoning.effort).toBe("high");
    expect(request.raw).toContain("Network access is enabled");
  });

  test("an unlisted version is refused, and attempted only with probe", async () => {
    using rig = codexRig(inOrder({ shell: "touch made" }, done), UNLISTED);
    const refused = await rig.run(WRITABLE);
    expect(refused.result.error).toMatchObject({
      code: "HARNESS_INCOMPATIBLE",
      action: expect.stringContaining("prose cli harness qualify codex"),
      details: {
        detectedVersion: "codex-cli 0.160.0",
        compatibilityStatus: "unqualified",
        admittedVersions: expect.arrayContaining(["0.177.3", "0.177.4"]),
      },
    });
    const attempted = await rig.run([...WRITABLE, "--codex-compatibility", "probe"]);
    expect(attempted.result).toMatchObject({
      runnerExitCode: 0,
      codexCompatibility: { qualification: "unqualified" },
    });
    expect(rig.exists("made")).toBe(true);
  });

  test("a dry run on the login route is ready, and names the user's AGENTS.md", async () => {
    using rig = codexRig(inOrder(done));
    rig.write("../home/.codex/AGENTS.md", "AMBIENT-USER");
    const env = { PROSE_AUTH_PROFILE: undefined, PROSE_PROVIDER_URL: undefined };
    const { exitCode, result } = await rig.run(["--dry-run"], { env });
    expect(exitCode).toBe(0);
    expect(result).toMatchObject({
      schema: "openprose.runner-dry-run-report/1",
      selection: { adapterId: "codex/exec-json", runtimeVersion: "codex-cli 0.177.4" },
      auth: { profile: "cached-chatgpt-login", readiness: "unknown" },
      readiness: "ready",
    });
    expect(result.warnings.map(({ code }) => code)).toContain("AMBIENT_INSTRUCTIONS");
    const doctor = await rig.prose(["cli", "doctor", "--json"], { env });
    expect(doctor.json.selectedAuthReadiness).toBe("required");
  });

  test("a 429 is a rate limit that may be retried", async () => {
    using rig = codexRig(inOrder({ status: 429 }));
    expect((await rig.run()).result.error).toMatchObject({
      code: "HARNESS_RATE_LIMITED",
      retryable: true,
    });
  });
});
