import { expect, test } from "bun:test";
import { join } from "node:path";
import { settingsTable } from "../../src/cli/options.ts";
import { Settings } from "../../src/contract/setting.ts";
import { buildPairs } from "../../src/matrix/plan/plan.ts";
import { readMatrix } from "../../src/matrix/suite/matrix-file.ts";
import { Scratch } from "../support/scratch.ts";

const GOOD = `repeat = 2
[defaults]
timeout = "6m"
[[cell]]
name = "one"
harness = "claude"
[[cell]]
name = "two"
harness = "codex"
[[case]]
name = "café"
argv = ["run", "p.md"]
workspace = "my work"
`;

function read(text: string) {
  using box = new Scratch();
  box.write("my work/p.md", "");
  const matrix = readMatrix(box.write("m.toml", text), settingsTable, box.home);
  const pairs = buildPairs(matrix, settingsTable, new Settings(new Map()));
  expect(matrix.cases[0].workspace).toBe(join(box.workspace, "my work"));
  return [matrix.repeat, ...pairs.map((pair) => `${pair.case} ${pair.cell}`)];
}

function refusal(text: string) {
  try {
    read(text);
  } catch ({ problem: { code, details, action } }) {
    expect(code).toBe("CONFIG_INVALID");
    return `${details.source.replace(/.*m\.toml:?/, "")}: ${details.reason} ${action}`;
  }
}

test.each([
  ["as it is", GOOD],
  ["with a BOM and CRLF", `\ufeff${GOOD.replaceAll("\n", "\r\n")}`],
  ["with a quoted number", GOOD.replace("2", '"2"')],
])("a file reads the same %s", (_, text) => {
  expect(read(text)).toEqual([2, "café one", "café two"]);
});

test.each([
  ["repeat = 2", "repeat = 0", "1: repeat must be a whole number above 0."],
  ["repeat = 2", "repeat = 1.5", "1: repeat must be a whole number above 0."],
  ["repeat = 2", "repeat = [2]", "1: repeat must be a whole number above 0."],
  ["repeat = 2", "repeat = 50001", "1: repeat times the cells and cases is 100002 attempts"],
  ["repeat = 2", "repeats = 2", "1: repeats is not a known key. Did you mean repeat?"],
  ["repeat = 2", 'model = "m"', "1: model is outside any table. Move it under [defaults]."],
  ['timeout = "6m"', "repeat = 3", "3: repeat in [defaults] is misplaced."],
  ['timeout = "6m"', 'each = "*"', "3: each in [defaults] is misplaced."],
  ['timeout = "6m"', 'check = "x"', "3: check in [defaults] must be a list"],
  ['"codex"', '"codex"\nargv = ["x"]', '10: argv in cell "two" is misplaced.'],
  ['"codex"', '"codex"\nmodels = "a"', '10: models in cell "two" must be a list'],
  ['"codex"', '"codex"\nmodels = ["a", "A"]', '8: name in cell "two" is used twice.'],
  [
    '"codex"',
    '"codex"\nmodels = ["a"]\nmodel = "b"',
    '10: models in cell "two" stands beside model.',
  ],
  ['"codex"', '"codex"\nkey_env = "sk-1"', "must be the name of a variable, and not the key."],
  ['name = "café"', 'each = "nothing/*"', "11: each in case 1 matches no file or directory."],
  [
    'name = "café"',
    'name = "same"\neach = "*"',
    "is used twice. Give each its own name, such as {path}.",
  ],
  ['"my work"', '"my work"\nmin_score = 0.5', '14: min_score in case "café" has no check.'],
  ['"my work"', '"my work"\ncheck = ["x"]\nmin_score = 80', "must be a number from 0 to 1"],
  [
    '"my work"',
    '"my work"\ncheck = ["x"]\ncheck_files = ["gone"]',
    "gone, which is not a file or directory.",
  ],
  ['"my work"', '"my work"\ncheck = ["x"]\ncheck_env = ["A=1"]', "must be a list of names"],
  ['timeout = "6m"', "timeout = 6", "3: timeout must be a whole number with a unit"],
  ['timeout = "6m"', 'cwd = "."', "3: cwd in [defaults] is not a known key."],
  ['timeout = "6m"', 'native_log = "/tmp/log"', "3: native_log must be a bare file name"],
  ['"codex"', '"codex"\ncodex_add_dirs = [".git", "../x"]', "10: codex_add_dirs names ../x, which"],
  ['"codex"', '"codx"', "9: harness must be one of: "],
  ['"codex"', '"codex"\npermission_mode = "plan"', "10: permission_mode must be one of: read-only"],
  ['harness = "codex"', "", '7: harness in cell "two" is missing.'],
  ['name = "two"', "", "7: name in cell 2 is missing."],
  ['"two"', '"ONE"', '8: name in cell "ONE" is used twice.'],
  ['"two"', '"t\\nwo"', "must be one line of 1 to 100 characters."],
  ["[[case]]", "[case]", "10: case must be one or more tables, each headed [[case]]."],
  ["[[case]]", "[[cases]]", "10: cases is not a known key. Did you mean case?"],
  ['["run", "p.md"]', '"run p.md"', '12: argv in case "café" must be a list of quoted words'],
  ['"p.md"', '"p.md", "--max-cost=1"', '12: argv in case "café" has --max-cost, which would go'],
  ['"run"', '"--modle", "opus", "run"', '12: argv in case "café" has --modle, which would go'],
  ['"run"', '"cli"', '12: argv in case "café" has cli, which would go'],
  [
    "workspace",
    "worksapce",
    '13: worksapce in case "café" is not a known key. Did you mean workspace?',
  ],
  ['"my work"', '"absent"', "/absent, which is not a directory."],
  ['"my work"', '"my work"\nexpect = "x"', "14: expect must be a list"],
  ['"my work"', '"my work"\ncheck = []', '14: check in case "café" must be a list'],
  [
    '"my work"',
    '"my work"\ncheck_timeout = "1m"',
    '14: check_timeout in case "café" has no check.',
  ],
  ['"my work"', "“my work”", "with straight quotes"],
  ['"my work"', '"my\u00A0work"', "which is not a directory."],
  ["repeat = 2", 'repeat = "1,000"', "above 0."],
  [GOOD, "", "1: cell is missing. Set it to one or more tables, each headed [[cell]]."],
])("%j as %j gets its line, key and cause", (from, to, message) => {
  expect(refusal(GOOD.replace(from, to))).toContain(message);
});

test("a file past 1 MiB is refused", () => {
  expect(refusal(`${GOOD}#${"x".repeat(1024 * 1024)}`)).toContain("larger than 1048576 bytes");
});
