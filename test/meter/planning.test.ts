// Which runs go through the meter, and which are refused before launch.
import { expect, test } from "bun:test";
import { CLAUDE_SUCCEEDS, claude } from "../harness/claude/fake.ts";
import { CODEX_SUCCEEDS } from "../harness/codex/fake.ts";
import { emit, fakeRig, KEY, launchOf, RECORD_LAUNCH } from "../support/rigs.ts";

const SUCCEEDS = { claude: CLAUDE_SUCCEEDS, codex: CODEX_SUCCEEDS };
const rehearse = (harness: string) =>
  fakeRig(harness, RECORD_LAUNCH.replace("cat >", "echo {} >"), SUCCEEDS[harness]);

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["claude", [], true, false],
  ["claude", ["--no-meter"], false, false],
  ["claude", ["--no-meter", "--meter"], true, false],
  ["claude", ["--meter", "--no-meter", "--max-cost=1", "--max-tokens=9000"], false, true],
  ["claude", ["--max-cost=1", "--model=claude-next"], true, true],
  ["claude", ["--max-cost=1", "--price=claude-opus-5-6=5,25", "--model=claude-opus-5-6[1m]"], true, true],
  ["claude", ["--max-cost=1", "--price=local=0,0", "--model=local"], true, false],
  ["claude", ["--max-cost=1", "--auth-profile=claude-subscription"], false, true],
  ["claude", ["--max-cost=1", "--auth-profile=aws-bedrock", "--model=arn:aws:x"], false, true],
  ["codex", [], true, false],
  ["codex", ["--max-cost=1"], true, false],
  ["codex", ["--max-cost=1", "--model=m", "--provider-url=https://openrouter.ai/api/v1"], true, false],
  ["codex", ["--max-tokens=9000", "--auth-profile=cached-chatgpt-login"], false, false],
])("%s with %j: metered %p, with a budget of its own %p", async (harness, flags, isMetered, hasBudget) => {
  using rig = rehearse(harness);
  const { exitCode, result } = await rig.run(flags);
  expect([exitCode, result.metered ?? false]).toEqual([0, isMetered]);
  const { env, argv } = launchOf(rig);
  expect([JSON.stringify(env).includes("prose-run-"), argv.includes("--max-budget-usd")]).toEqual([isMetered, hasBudget]);
  if (isMetered) expect(JSON.stringify([env, argv])).not.toContain(KEY);
});

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["codex", ["--max-cost=1", "--model=local"], "--price local=IN,OUT"],
  ["claude", ["--max-cost=1", "--model=local"], "--price local=IN,OUT"],
  ["codex", ["--max-cost=1", "--auth-profile=cached-chatgpt-login"], "--max-cost needs the meter on codex, and the auth profile cached-chatgpt-login"],
  ["codex", ["--max-cost=1", "--no-meter"], "--max-cost needs the meter on codex, and --no-meter turns it off"],
  ["claude", ["--max-cost=1", "--no-meter", "--model=local"], "--max-cost needs the meter"],
  ["claude", ["--sandbox", "--no-meter"], "--sandbox needs the meter"],
  ["claude", ["--harness=gemini", "--auth-profile=gemini-api-key", "--no-meter"], "gemini needs the meter"],
  ["codex", ["--max-cost=1", "--auth-profile=codex-access-token"], "--auth-profile with one of: openai-api-key."],
  ["claude", ["--meter", "--auth-profile=aws-bedrock"], "--meter needs the meter"],
  ["claude", ["--sandbox", "--auth-profile=claude-subscription"], "--sandbox needs the meter"],
  ["claude", ["--price=m=1,1", "--auth-profile=claude-subscription"], "--price needs the meter"],
  ...["m", "m=1", "m=1,-2", "m=$1,$2", "=1,2", "m=1,2,3,4"].map((price) => ["codex", [`--price=${price}`], "such as my-model=2,10"]),
])("%s with %j is refused before launch, by a dry run and the doctor too", async (harness, flags, words) => {
  using rig = rehearse(harness);
  const { exitCode, stdout } = await rig.run(flags);
  expect([exitCode, rig.exists("env"), stdout]).toEqual([2, false, expect.stringContaining(words)]);
  for (const command of [["--dry-run", "run", "task.md"], ["cli", "doctor"]]) {
    const checked = await rig.prose(["--output=json", ...flags, ...command]);
    expect([checked.exitCode > 0, checked.stdout]).toEqual([true, expect.stringContaining(words)]);
  }
});

test("a client certificate needs --no-meter, and then reaches the harness", async () => {
  using rig = rehearse("claude");
  const env = { CLAUDE_CODE_CLIENT_CERT: "/c.pem", CLAUDE_CODE_CLIENT_KEY: "/k.pem" };
  const { exitCode, result } = await rig.run([], { env });
  expect([exitCode, rig.exists("env"), result.action]).toEqual([
    2,
    false,
    expect.stringContaining("--no-meter"),
  ]);
  for (const flags of [[], ["--pass-env=CLAUDE_CODE_CLIENT_CERT"]]) {
    expect((await rig.run(["--no-meter", ...flags], { env })).result.warnings).toEqual([]);
    expect(launchOf(rig).env).toMatchObject({ ...env, ANTHROPIC_API_KEY: KEY });
  }
});

test("a route in your Claude settings, which would lead past the meter, needs --no-meter", async () => {
  using rig = rehearse("claude");
  rig.write("../home/.claude/settings.json", '{"env":{"ANTHROPIC_BASE_URL":"http://127.0.0.1:1"}}');
  expect((await rig.run()).result).toMatchObject({
    exitCode: 2,
    action: expect.stringContaining("--no-meter"),
  });
  expect((await rig.run(["--no-meter"])).result.warnings).toMatchObject([
    { code: "USER_SETTINGS_ROUTE" },
  ]);
});

test("a proxy that only your Claude settings name is not passed by in silence", async () => {
  using rig = rehearse("claude");
  const env = { HTTPS_PROXY: "http://127.0.0.1:1" };
  rig.write("../home/.claude/settings.json", JSON.stringify({ env }));
  expect([(await rig.run()).exitCode, (await rig.run([], { env })).exitCode]).toEqual([2, 0]);
});

test("your own file may turn the meter off, and a project's may not", async () => {
  using rig = rehearse("claude");
  rig.write("../home/.config/openprose/cli.toml", "meter = false");
  expect((await rig.run()).result).toMatchObject({ runnerExitCode: 0 });
  expect(launchOf(rig).env.ANTHROPIC_API_KEY).toBe(KEY);
  rig.write(".prose/cli.toml", "meter = false");
  expect((await rig.run()).code).toBe("CONFIG_INVALID");
});

test("a gateway that is saved for one harness gets no other's key, and neither does the vendor", async () => {
  using rig = rehearse("codex");
  const saved = 'harness = "claude-sdk"\nprovider_url = "http://127.0.0.1:1"\n';
  const file = rig.write("../home/.config/openprose/cli.toml", saved);
  const { exitCode, result } = await rig.run();
  expect([exitCode, rig.exists("env"), result.details.source]).toEqual([2, false, `${file}:2`]);
  expect((await rig.run(["--provider-url=http://127.0.0.1:2"])).exitCode).toBe(0);

  const use = (...words: string[]) =>
    rig.prose(["cli", "harness", "use", ...words], { env: { PROSE_HARNESS: undefined } });
  expect([(await use("codex-sdk")).exitCode, rig.read(file)]).toEqual([2, saved]);
  expect((await use("claude")).exitCode).toBe(0);
  expect(rig.read(file)).toContain("127.0.0.1:1");
  await use("codex", "--auth-profile=openai-api-key", "--provider-url=http://127.0.0.1:2");
  expect((await rig.run()).result.auth.providerUrl).toBe("http://127.0.0.1:2");
});

test("your own file's prices stop neither a login nor another model, and a project's are refused", async () => {
  using rig = rehearse("claude");
  rig.write("../home/.config/openprose/cli.toml", 'prices = ["m=1,2"]\r\n');
  expect((await rig.run(["--auth-profile=claude-subscription"])).exitCode).toBe(0);
  const other = await rig.run(["--max-cost=1", "--model=opus"]);
  expect(other.exitCode).toBe(0);
  rig.write(".prose/cli.toml", 'prices = ["m=0,0"]');
  expect((await rig.run()).code).toBe("CONFIG_INVALID");
});

// biome-ignore format: a table reads best with one line to a row
test.each([
  ["stands in where the meter has no price", "claude-next", { inputTokens: 7, costBasis: "list" }, [], { status: "authoritative", cost: 0.25 }, 0],
  ["is partial if it lacks a request", "claude-next", { inputTokens: 3 }, [], { status: "partial", cost: 0.25 }, 0],
  ["is no price for a local model", "local", { inputTokens: 7 }, [], { status: "authoritative", cost: null }, 0],
  ["is none if Claude says that it guessed", "claude-next", { inputTokens: 7, costBasis: "unknown" }, [], { cost: null }, 0],
  ["holds the cap if it is the greater", "claude-haiku-4-5", { inputTokens: 7 }, ["--max-cost=0.2"], { cost: 0.000007 }, 27],
])("the harness's own cost %s", async (_, model, used, flags, usage, exitCode) => {
  using provider = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => Response.json({ usage: { input_tokens: 7, output_tokens: 0 } }) });
  const ask = `curl -s -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model":"${model}"}' $ANTHROPIC_BASE_URL/v1/messages >/dev/null`;
  const modelUsage = { [`${model}[1m]`]: { ...used, costUSD: 0.25 } };
  using rig = fakeRig("claude", ask, emit(claude.init, claude.result("Done.", { modelUsage })));
  const { result } = await rig.run([`--provider-url=${provider.url}`, ...flags]);
  expect(result).toMatchObject({ runnerExitCode: exitCode, usage: { source: "meter", totalTokens: 7, ...usage } });
});
