// Reports on results directories that are put together from one real outcome.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { problem } from "../../../src/contract/errors.ts";
import { formatDollars } from "../../../src/output/text.ts";
import { call, start, toLog, turn } from "../../report/logs.ts";
import { violations } from "../../support/published-schemas.ts";
import { select } from "../select.ts";
import { Suite } from "../suite.ts";

const PATCH = "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-old\n+<b>new</b>\n";
const MARKS = {
  P: {},
  C: { patch: { files: 1 } },
  F: { status: "failed", passed: false, score: 0, failureCode: "CHECK_FAILED" },
  E: { status: "error", passed: false, score: null, failureCode: "SETUP_FAILED" },
};

let suite: Suite;
let model: { outcome: object; manifest: { pairs: object[] } };

beforeAll(async () => {
  suite = new Suite();
  await suite.run();
  model = {
    outcome: suite.outcomes()[0],
    manifest: JSON.parse(suite.read("out/prose-matrix.json")),
  };
});

afterAll(() => suite[Symbol.dispose]());

/** `marks` has a letter for each attempt of each CASE/CELL: a dot is missing, and C passes with a patch. */
function store(directory: string, marks: Record<string, string>, more = {}) {
  const { manifest = {}, outcome = {}, tags = {}, output = "" } = more;
  const [pairs, lines] = [[], []];
  for (const [path, letters] of Object.entries(marks)) {
    const [name, cell] = path.split("/");
    pairs.push({ ...model.manifest.pairs[0], case: name, cell, tags: tags[name] });
    for (const [index, letter] of [...letters].entries()) {
      if (letter === ".") continue;
      const names = { case: name, cell, attempt: index + 1 };
      const own = { ...model.outcome, ...names, patch: undefined, ...MARKS[letter], ...outcome };
      lines.push(`${JSON.stringify(own)}\n`);
      const files = `${directory}/attempts/${path}/${index + 1}`;
      const work = Array.from({ length: 100 }, () => call("Bash", `make ${name}`, output)).flat();
      suite.write(`${files}/events.jsonl`, toLog([start(), ...turn(...(output ? work : []))]));
      if (letter === "C") suite.write(`${files}/changes.patch`, PATCH);
    }
  }
  const repeat = Object.values(marks)[0].length;
  const whole = { ...model.manifest, repeat, pairs, ...manifest };
  suite.write(`${directory}/prose-matrix.json`, JSON.stringify(whole));
  suite.write(`${directory}/outcomes.jsonl`, lines.join(""));
}

test("a merge that lacks a shard exits 2 despite failures, and names only paths that exist", async () => {
  store("s1", { "a/x": "F..", "a/y": "F.." }, { manifest: { shard: { index: 1, count: 3 } } });
  store("s2", { "a/x": ".E.", "a/y": ".C." }, { manifest: { shard: { index: 2, count: 3 } } });
  rmSync(join(suite.workspace, "s1/attempts"), { recursive: true });
  const { exitCode, stdout, stderr } = await suite.report("s1", "s2", "--out", "merged");
  expect([exitCode, /exit (\d+)/.exec(stderr)[1]]).toEqual([2, "2"]);
  const named = [
    ...stdout.match(/\S*attempts\/\S*/g),
    ...select(suite.read("merged/report.html"), ".files code").map((path) => `merged/${path}`),
    ...suite
      .read("merged/results.csv")
      .match(/[^"]*attempts\/[^"]*/g)
      .map((path) => `merged/${path}`),
  ];
  expect(named.map((path) => suite.exists(path))).toEqual(Array(6).fill(true));
});

test("a cap's exit code is the one that is printed, even after an error", async () => {
  using own = new Suite(undefined, `end '"is_error":true,"api_error_status":500,"result":"down"'`);
  const { exitCode, stdout, stderr } = await own.run(["--repeat", "2", "--max-tokens", "1"]);
  expect(stdout).toContain("1 error, 1 missing");
  expect([exitCode, /exit (\d+)/.exec(stderr)[1]]).toEqual([27, "27"]);
});

test("only a move that the sign test confirms is called a regression", async () => {
  const cells = (x: string, y: string) =>
    Object.fromEntries(
      [...x].flatMap((mark, at) => [
        [`c${at}/x`, mark],
        [`c${at}/y`, y[at]],
      ]),
    );
  store("before", cells("PPPPPPPP", "PPPPPPPP"));
  store("after", cells("FFFFFFFP", "FFPPPPPP"));
  const { stdout } = await suite.report("after", "--baseline", "before");
  expect(stdout).toContain(
    "x has regressed since the baseline: of 8 cases, 0 won, 7 lost, 1 tied, p=0.016.",
  );
  expect(stdout).toContain("y is within noise of the baseline: of 8 cases, 0 won, 2 lost, 6 tied");
});

test("tags give each cell's results by category, in every report", async () => {
  const tags = { a: ["easy", "<py>"], b: ["easy"] };
  store("tagged", { "a/x": "P", "a/y": "F", "b/x": "F", "b/y": "E", "c/x": "P" }, { tags });
  const { json } = await suite.report("tagged", "--json");
  expect(violations(json)).toEqual([]);
  expect(json.tags).toMatchObject([
    { tag: "<py>", cases: 1, cells: [{ passRate: 1 }, { passRate: 0 }] },
    {
      tag: "easy",
      cases: 2,
      cells: [
        { cell: "x", passRate: 0.5 },
        { cell: "y", errors: 1 },
      ],
    },
  ]);
  const row = ["easy", "2", "50% (1/2)", "0% (0/1, 1 error)"];
  expect((await suite.report("tagged")).stdout.replace(/ +/g, " ")).toContain(row.join(" "));
  expect(suite.read("tagged/summary.md")).toContain(row.join(" | "));
  expect(select(suite.read("tagged/report.html"), "#tags td").slice(4)).toEqual(row);
  expect(suite.read("tagged/results.csv")).toContain('"easy;<py>"');
});

test("repeats that stop at a pass give what is solved, and no rate", async () => {
  const manifest = { untilPass: true };
  store("stopped", { "a/x": "P..", "a/y": "FEP", "b/x": "FP.", "b/y": "P.." }, { manifest });
  const { exitCode, json } = await suite.report("stopped", "--json");
  expect(violations(json)).toEqual([]);
  expect([exitCode, json.passed, json.missing]).toEqual([0, true, []]);
  expect(json.total).toMatchObject({ solved: 4, unsolved: 0, failed: 2, passRate: null });
  const rates = /"(passRate|interval|meanScore|passAtK|passHatK|rank|versusBest)":(?!null)/;
  expect(JSON.stringify(json)).not.toMatch(rates);
  const { stdout } = await suite.report("stopped");
  const page = select(suite.read("stopped/report.html"), "main, h1").join();
  for (const text of [stdout, suite.read("stopped/summary.md"), page])
    expect([text.includes("4 of 4 pairs solved"), /\d%|pass@/.test(text)]).toEqual([true, false]);
  expect(suite.read("stopped/junit.xml")).toContain('tests="4" failures="0" errors="0"');
  for (const words of [
    "stopped --min-pass-rate 0",
    "stopped --reference x",
    "stopped --baseline out",
    "out --baseline stopped",
  ])
    expect((await suite.report(...words.split(" "))).stderr).toContain("needs pass rates");
});

test.each([
  ["FF", 1],
  ["F.", 2],
])("under --until-pass, the attempts %s exit %i", async (marks, code) => {
  store("unsolved", { "a/x": marks }, { manifest: { untilPass: true } });
  expect((await suite.report("unsolved")).exitCode).toBe(code);
});

test("one cell leads with what became of each case, and has no ranking", async () => {
  const result = {
    ...model.outcome.result,
    changes: { created: [], modified: [], deleted: [], omitted: 0 },
  };
  store("lone", { "api/x": "C", "web/x": "P", "cli/x": "F" }, { outcome: { result } });
  const { stdout } = await suite.report("lone");
  const patch = "attempts/api/x/1/changes.patch";
  expect(stdout.split("\n", 4).map((line) => line.split(/ {2,}/))).toEqual([
    ["Case", "Result", "Detail", "Patch"],
    ["api", "changed", "1 file", join(suite.workspace, "lone", patch)],
    ["web", "unchanged"],
    ["cli", "failed", "CHECK_FAILED"],
  ]);
  const summary = suite.read("lone/summary.md");
  expect(summary.split("\n")[4]).toBe(`| api | changed | 1 file | ${patch} |`);
  expect(stdout + summary).not.toMatch(/best|^\|? ?# /m);
});

const TRACEBACK = `Traceback:\n${'  File "/a/long/path/to/the/test.py", line 1, in test\n'.repeat(70)}AssertionError: 1 != 2`;

test.each([
  ["a check", () => ({ check: { exitCode: 1, output: TRACEBACK } })],
  ["a set-up", () => ({ failureReason: `The set-up exited with 1.\n${TRACEBACK}` })],
  [
    "a verification",
    () => {
      const verifications = [{ command: "t", exitCode: 1, output: TRACEBACK }];
      return {
        check: null,
        result: { ...model.outcome.result, verifications, error: problem("VERIFY_FAILED") },
      };
    },
  ],
])("the end of a traceback from %s is in every report", async (_, change) => {
  store("traced", { "a/x": "F" }, { outcome: { failureReason: "It failed.", ...change() } });
  const { stdout } = await suite.report("traced");
  for (const text of [stdout, suite.read("traced/summary.md"), suite.read("traced/junit.xml")])
    expect(text).toContain("AssertionError: 1 != 2");
  expect(stdout.split("\n").length).toBeLessThan(30);
});

test("one cost rounds alike, however it was added up", () => {
  const costs = [0.01125, 0.011249999999999998, 0.011250000000000001];
  expect(costs.map(formatDollars)).toEqual(Array(3).fill("$0.0113"));
});

test("a partial count gives a cell no cost to be ranked by", async () => {
  const result = { ...model.outcome.result, usage: { status: "partial" } };
  store("partial", { "a/x": "P" }, { outcome: { result } });
  expect((await suite.report("partial", "--json")).json).toMatchObject({
    uncountedCells: ["x"],
    cells: [{ cost: 0.1, uncounted: 1, stats: { costPerAttempt: null, costPerSolved: null } }],
  });
});

test("each attempt has an address and its diff, and a large page packs the later ones", async () => {
  store("large", { "a/x": "C", "b/x": "C", "c/x": "C" }, { output: "x".repeat(4000) });
  await suite.report("large");
  const html = suite.read("large/report.html");
  expect(select(html, '[id="attempts/a/x/1"] .diff pre ins')).toEqual([
    "+&lt;b&gt;new&lt;/b&gt;\n",
  ]);
  const [, packed] = /id="attempts\/c\/x\/1" data-packed="([^"]+)"/.exec(html);
  const body = Buffer.from(Bun.gunzipSync(Uint8Array.fromBase64(packed))).toString();
  expect(select(body, 'a[href="#attempts/c/x/1"], .diff pre del')).toEqual(["Link", "-old\n"]);
  expect(select(body, ".call code")).toEqual(Array(100).fill("make c"));
  const own = await suite.prose(["cli", "report", "large/attempts/a/x/1"]);
  expect(select(own.stdout, ".diff pre del")).toEqual(["-old\n"]);
});
