import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { type MatrixReport, matrixReportSchema } from "../../../src/matrix/formats.ts";
import { testWith } from "../../support/needs.ts";
import { select } from "../select.ts";
import { cell, Suite, testCase } from "../suite.ts";

/** Of 14 cases, `strong` solves all, `close` all but one, and `weak` each in one attempt of two. */
const AGENT = `case $PWD in */weak/2/*|*/c0/close/*) exit 1 ;; esac
echo '{"type":"assistant","message":{"model":"answering-1","content":[{"type":"tool_use","id":"1","name":"Bash","input":{"command":"make"}}]}}'
echo '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"1","content":"what make said"}]}}'
touch built`;

let suite: Suite;
let report: MatrixReport;

beforeAll(async () => {
  const cases = Array.from({ length: 14 }, (_, index) => testCase(`c${index}`)).join("");
  suite = new Suite(`repeat = 2\n${cell("weak")}${cell("close")}${cell("strong")}${cases}`, AGENT);
  report = (await suite.run(["--json", "--jobs", "2"])).json;
}, 120_000);

afterAll(() => suite[Symbol.dispose]());

test("the JSON keeps the file's order, and has each cell's statistics", () => {
  expect(matrixReportSchema.parse(report)).toEqual(report);
  const [weak, close, strong] = report.cells.map(({ stats }) => stats);
  expect(strong).toMatchObject({
    rank: 1,
    passRate: 1,
    costPerSolved: expect.closeTo(0.1),
    versusBest: null,
  });
  expect(close).toMatchObject({
    rank: 2,
    versusBest: { cell: "strong", cases: 14, wins: 0, losses: 1, ties: 13, withinNoise: true },
  });
  expect(weak).toMatchObject({
    rank: 3,
    k: 2,
    passAtK: 1,
    passHatK: 0,
    meanScore: 0.5,
    versusBest: { difference: -0.5, withinNoise: false },
  });
  // Its crashed attempts reported no cost.
  expect(weak.costPerSolved).toBeNull();
});

test("what ran is recorded", () => {
  expect(report.cells[2].provenance).toEqual([
    {
      model: "answering-1",
      harnessVersion: "2.1.358 (Claude Code)",
      kernelSha256: Bun.SHA256.hash(suite.read(suite.kernel), "hex"),
      librarySha256: null,
      permissionMode: "acceptEdits",
      confined: false,
      attempts: 28,
      firstAt: expect.stringMatching(/^\d{4}-/),
      lastAt: expect.stringMatching(/^\d{4}-/),
    },
  ]);
});

test("every report leads with the ranking, and says what is noise", async () => {
  const { stdout } = await suite.report("out");
  const [html, markdown] = [suite.read("out/report.html"), suite.read("out/summary.md")];
  expect(stdout).toMatch(
    /^# +Cell +Pass rate.*\n1 +strong +100\.0% +76\.8 to 100\.0 .*\n2 +close .* noise\n3 +weak /,
  );
  expect(stdout.split("\n").length).toBeLessThan(35);
  expect(markdown.split("\n")[4]).toStartWith("| 1 | strong | 100.0% |");
  expect(select(html, "main > :first-child tbody th").map((text) => text.split(" ")[1])).toEqual([
    "strong",
    "close",
    "weak",
  ]);
  for (const text of [stdout, markdown, html])
    expect(text).toContain(
      "strong is ahead of weak by more than noise. It cannot be told apart from close",
    );
});

test("--reference holds every cell against that one", async () => {
  const { json } = await suite.report("out", "--reference", "weak", "--out", "ref", "--json");
  expect(json.cells.map(({ stats }) => stats.versusReference)).toMatchObject([
    null,
    { cell: "weak", wins: 13, losses: 1, withinNoise: false },
    { cell: "weak", wins: 14, difference: 0.5 },
  ]);
  for (const name of ["summary.md", "report.html"])
    expect(suite.read(`ref/${name}`)).toContain("weak is behind strong, close by more than noise");
  const { stdout } = await suite.run(["--only", "strong", "--reference", "weak"]);
  expect(stdout).toContain("Points from reference +50.0 (14 won, 0 lost, 0 tied, p<0.001)");
  const { exitCode, stderr } = await suite.run(["--reference", "wek", "--out", "unpaid"]);
  expect([exitCode, suite.exists("unpaid")]).toEqual([2, false]);
  expect(stderr).toContain("Name one of weak, close, strong.");
});

test("a cost that is partly unknown is never shown as the whole", async () => {
  expect(report.cells.map(({ uncounted }) => uncounted)).toEqual([14, 2, 0]);
  expect((await suite.report("out")).stdout).toMatch(/weak .* unknown .*; at least \$6\.8000\./s);
});

test("the page has a chart, and each attempt's timeline, tool output and changed files", () => {
  const html = suite.read("out/report.html");
  expect(select(html, "#chart .plot .dot")).toEqual(["1"]);
  expect(html).toContain("The whole cost is not known for close, weak.");
  const [attempt] = select(html, "#cases .attempt.pass");
  for (const part of ["Timeline", "what make said", "createdbuilt"])
    expect(attempt).toContain(part);
});

test.each([
  ["0.5", 0, []],
  ["0.51", 1, ["weak"]],
  ["1", 1, ["weak", "close"]],
])("--min-pass-rate %s exits %i", async (rate, code, cellsBelow) => {
  const { exitCode, json } = await suite.report("out", "--min-pass-rate", rate, "--json");
  expect([exitCode, json.minPassRate.cellsBelow, json.passed]).toEqual([code, cellsBelow, false]);
});

test("--min-pass-rate forgives no missing attempt, and takes no percentage", async () => {
  using own = new Suite(`repeat = 2\n${cell("x")}${testCase("a")}`);
  expect((await own.run(["--min-pass-rate", "0", "--max-tokens", "1"])).exitCode).toBe(27);
  expect((await own.report("out", "--min-pass-rate", "0")).exitCode).toBe(2);
  expect((await own.run(["--min-pass-rate", "80"])).stderr).toContain("from 0 to 1, such as 0.8");
});

test("--baseline lists what fell and what rose, even since the same directory", async () => {
  const failing = (name) => `case $PWD in */${name}/x/*) exit 1 ;; esac`;
  using own = new Suite(
    cell("x") + ["a", "b", "c"].map((name) => testCase(name)).join(""),
    failing("a"),
  );
  await own.run();
  own.write("w/agent.sh", failing("b"));
  own.write("m.toml", own.read("m.toml") + testCase("new"));
  expect((await own.run(["--baseline", "absent"])).exitCode).toBe(2);
  expect((await own.run(["--baseline", "out", "--json"])).json.baseline).toEqual({
    compared: 3,
    unmatched: 1,
    cells: [expect.objectContaining({ cell: "x", wins: 1, losses: 1, ties: 1, withinNoise: true })],
    regressed: [{ case: "b", cell: "x", before: 1, after: 0 }],
    improved: [{ case: "a", cell: "x", before: 0, after: 1 }],
  });
  const summary = own.read("out/summary.md");
  expect(summary).toContain("### Lower than in the baseline\n\n- b on x: 100% to 0%");
  expect(summary).toContain("x is within noise of the baseline: of 3 cases, 1 won, 1 lost, 1 tied");
  expect(summary).not.toMatch(/regress/i);
});

testWith("python3")("results.csv has a row for each attempt, and no formula", async () => {
  const names = ["=1+1", " @SUM(A1)", "-2", "+x", 'é, "q"; 漢'];
  using own = new Suite(cell("x") + names.map((name) => testCase(name)).join(""));
  await own.run(["--max-tokens", "400"]);
  const read = `import csv, json, sys
print(json.dumps([[row["case"], row["status"], row["cost"]] for row in csv.DictReader(open(sys.argv[1], encoding="utf-8-sig"))]))`;
  const { stdout } = Bun.spawnSync(["python3", "-c", read, join(own.workspace, "out/results.csv")]);
  expect(JSON.parse(stdout.toString())).toEqual([
    ...names.slice(0, 4).map((name) => [`'${name.trim()}`, "passed", "0.1"]),
    [names[4], "missing", ""],
  ]);
});
