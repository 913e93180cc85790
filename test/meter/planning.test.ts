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
  ["claude", [], false, false],
  ["claude", ["--max-cost=1", "--max-tokens=9000"], false, true],
  ["claude", ["--max-cost=1", "--meter", "--model=claude-opus-5-6"], true, true],
  ["claude", ["--max-cost=1", "--price=claude-opus-5-6=5,25", "--model=claude-opus-5-6[1m]"], true, false],
  ["claude", ["--max-cost=1", "--auth-profile=claude-subscription"], false, true],
  ["codex", [], false, false],
  ["codex", ["--max-tokens=9000"], true, false],
  ["codex", ["--max-cost=1", "--model=gpt-5"], true, false],
  ["codex", ["--price=m=1,2"], true, false],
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
  ["codex", ["--max-cost=1", "--model=gpt-6.3-astra"], "--price gpt-6.3-astra=IN,OUT"],
  ["codex", ["--max-cost=1", "--model=gpt-6.3-astra", "--dry-run"], "--price gpt-6.3-astra=IN,OUT"],
  ["codex", ["--max-tokens=9", "--auth-profile=cached-chatgpt-login"], "--max-tokens needs the meter on codex, and the auth profile cached-chatgpt-login"],
  ["codex", ["--max-cost=1", "--auth-profile=codex-access-token"], "--auth-profile with one of: openai-api-key."],
  ["claude", ["--meter", "--auth-profile=aws-bedrock"], "--meter needs the meter"],
  ["claude", ["--sandbox", "--auth-profile=claude-subscription"], "--sandbox needs the meter"],
  ["claude", ["--price=m=1,1", "--auth-profile=claude-subscription"], "--price needs the meter"],
  ...["m", "m=1", "m=1,-2", "m=$1,$2", "=1,2", "m=1,2,3,4"].map((price) => ["codex", [`--price=${price}`], "such as my-model=2,10"]),
])("%s with %j is refused before launch", async (harness, flags, words) => {
  using rig = rehearse(harness);
  const { exitCode, stdout } = await rig.run(flags);
  expect([exitCode, rig.exists("env"), stdout]).toEqual([2, false, expect.stringContaining(words)]);
});

test("your own file's prices stop neither a login nor another model, and a project's are refused", async () => {
  using rig = rehearse("claude");
  rig.write("../home/.config/openprose/cli.toml", 'prices = ["m=1,2"]\r\n');
  expect((await rig.run(["--auth-profile=claude-subscription"])).exitCode).toBe(0);
  const other = await rig.run(["--max-cost=1", "--model=opus"]);
  expect([other.exitCode, other.result.metered]).toEqual([0, undefined]);
  rig.write(".prose/cli.toml", 'prices = ["m=0,0"]');
  expect((await rig.run()).code).toBe("CONFIG_INVALID");
});

test("where the meter has no price, the harness's own cost stands", async () => {
  using provider = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => Response.json({ usage: { input_tokens: 7 } }),
  });
  const ask = `curl -s -H "x-api-key: $ANTHROPIC_API_KEY" -d '{"model":"m"}' $ANTHROPIC_BASE_URL/v1/messages >/dev/null`;
  using rig = fakeRig(
    "claude",
    ask,
    emit(claude.init, claude.result("Done.", { total_cost_usd: 0.25, usage: { input_tokens: 1 } })),
  );
  const { result } = await rig.run(["--meter", `--provider-url=${provider.url}`]);
  expect(result.usage).toMatchObject({
    source: "meter",
    totalTokens: 7,
    cost: 0.25,
    currency: "USD",
  });
});
