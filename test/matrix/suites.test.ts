// The keys that make a suite short: each, [defaults], setup, models and key_env.
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { CELL, cell, fakeClaude, KEY, Suite, testCase } from "./suite.ts";

const answers = (suite: Suite) => suite.outcomes().map(({ result }) => result.output.text);

describe("each", () => {
  test("makes a case of every match, with its path and name in any key", async () => {
    const defaults =
      '[defaults]\nargv = ["run", "{name}.md"]\nworkspace = "{path}"\nverify = ["test -f {name}.md"]\n';
    const cases = '[[case]]\neach = "./cases/*"\ncheck = ["echo", "{path}|{name}|{other}"]';
    using suite = new Suite(defaults + CELL + cases);
    const names = ["$& it's {name}", "b.v1", "é"];
    for (const name of names) suite.write(`cases/${name}.d/${name}.md`, "");
    suite.write("cases/.hidden/p.md", "");
    const { exitCode, json } = await suite.run(["--json"]);
    expect([exitCode, json.cases]).toEqual([0, names.map((name) => `cases/${name}.d`)]);
    expect(suite.outcomes().map(({ check }) => check.output)).toEqual(
      names.map((name) => `cases/${name}.d|${name}|{other}`),
    );
  });

  test("finds nothing among earlier results", async () => {
    using suite = new Suite(CELL + testCase("{name}", 'each = "**/*.md"'));
    suite.write("w/p.md", "");
    await suite.run();
    expect((await suite.run(["--json"])).json).toMatchObject({ cases: ["p"], reused: 1 });
  });

  test("is needed by every case that takes a placeholder from [defaults]", async () => {
    const cases = testCase("{name}", 'each = "w"') + testCase("b");
    using suite = new Suite(`[defaults]\nexpect = ["{name}"]\n${CELL}${cases}`);
    expect((await suite.run()).stderr).toContain('expect in case "b" comes from [defaults] with');
  });

  test("leaves the braces of a case without it alone", async () => {
    using suite = new Suite(CELL + testCase("a", 'check = ["echo", "{path}"]'));
    await suite.run();
    expect(suite.outcomes()[0].check.output).toBe("{path}");
  });
});

test("setup runs before the agent, with no key, and its files are not the agent's changes", async () => {
  const defaults = '[defaults]\nsetup = ["sh", "setup.sh"]\n';
  using suite = new Suite(defaults + CELL + testCase("a"), "answer=$(cat made); touch own");
  suite.write("setup.sh", "echo $PROSE_MATRIX_CASE$ANTHROPIC_API_KEY | tee made");
  await suite.run();
  expect(suite.outcomes()[0].result).toMatchObject({
    output: { text: "a" },
    changes: { created: ["own"] },
  });
  expect(suite.read("out/attempts/a/one/1/setup.log")).toBe("a\n");
  suite.write("setup.sh", "echo other > made");
  await suite.run();
  expect(answers(suite)).toEqual(["other"]);
});

test("models makes a cell of each, and --repeat outranks the file", async () => {
  const sayModel = `answer=$(printf '%s\\n' "$@" | grep -A1 -x -e --model | tail -1)`;
  using suite = new Suite(
    `repeat = 9\n${cell("c", 'models = ["x", "org/y"]')}${testCase("a")}`,
    sayModel,
  );
  const { json } = await suite.run(["--repeat", "2", "--json"]);
  expect(json.cells.map((one) => one.cell)).toEqual(["c-x", "c-org/y"]);
  expect(answers(suite)).toEqual(["x", "org/y", "x", "org/y"]);
});

describe("key_env", () => {
  const OWN = "dummy-key-of-one-cell";

  test("gives its cell that key alone, and it is redacted", async () => {
    using suite = new Suite(
      cell("x", 'key_env = "MINE"') + cell("y") + testCase("a", "meter = false"),
      "answer=$ANTHROPIC_API_KEY; echo $ANTHROPIC_API_KEY$MINE >> $HOME/keys",
    );
    await suite.run([], { env: { MINE: OWN } });
    expect(suite.read(join(suite.home, "keys"))).toBe(`${OWN}\n${KEY}\n`);
    expect(answers(suite)).toEqual(["[REDACTED]", "[REDACTED]"]);
  });

  test.each([
    ["claude-sdk", undefined, 10, "The variable that key_env names is not set."],
    ["claude", OWN, 2, "key_env needs an auth profile that takes a key."],
  ])("on %s never falls back on another credential", async (harness, MINE, code, message) => {
    using suite = new Suite(
      cell("x", 'key_env = "MINE"').replace("claude-sdk", harness) + testCase("a"),
    );
    const { exitCode, stderr } = await suite.run([], { env: { MINE } });
    expect([exitCode, stderr, suite.launches]).toEqual([
      code,
      expect.stringContaining(message),
      [],
    ]);
  });
});

test("the checks start a harness once for each cell, and still look at every workspace", async () => {
  const cases =
    '[[case]]\neach = "cases/*"\nargv = ["run", "p.md"]\nworkspace = "{path}"\nexpect = ["{name}"]';
  using suite = new Suite(cell("x") + cell("y") + cases);
  suite.script("claude", `echo >> ${suite.home}/starts\n${fakeClaude()}`);
  for (let index = 0; index < 50; index++)
    suite.write(`cases/${index}/${index === 7 ? "other" : "p.md"}`, "");
  const { json, stderr } = await suite.run(["--dry-run", "--json"]);
  expect(suite.read(join(suite.home, "starts"))).toBe("\n\n");
  expect(json.warnings.map(({ code }) => code)).toEqual(["PROGRAM_NOT_FOUND", "PROGRAM_NOT_FOUND"]);
  expect(stderr).toContain("Checking each case on each cell: 0 of 100");
});
