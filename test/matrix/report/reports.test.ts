import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { testWith } from "../../support/needs.ts";
import { select } from "../select.ts";
import { cell, Suite, testCase } from "../suite.ts";

/** Means something in HTML, XML, Markdown and a terminal. */
const MARKUP = '</pre><img src=x>]]> | `` [a](b) & "q" \x1b[2J \uffff';
const NAME = "<img src=x> | *b*";

let suite: Suite;
let terminal: string;

beforeAll(async () => {
  const call = { type: "tool_use", id: "1", name: "Bash", input: { command: `call ${MARKUP}` } };
  const denied = { subtype: "permission_denied", tool_name: "Bash", message: `denial ${MARKUP}` };
  const records = [
    { type: "assistant", message: { content: [call, { type: "text", text: `answer ${MARKUP}` }] } },
    { type: "system", ...denied },
    { type: "result", is_error: true, result: `error ${MARKUP}` },
  ];
  suite = new Suite(cell(NAME) + testCase(NAME), "cat records; exit");
  suite.write("w/records", records.map((record) => `${JSON.stringify(record)}\n`).join(""));
  const { stdout, stderr } = await suite.run();
  terminal = stdout + stderr;
});

afterAll(() => suite[Symbol.dispose]());

test("a pair of report.html opens to the answer, tool calls, denials and error, as text", () => {
  const html = suite.read("out/report.html");
  const [attempt] = select(html, "td > details.pair details.attempt");
  for (const part of ["answer", "call", "denial", "error"]) {
    expect(attempt).toContain(`${part} &lt;/pre&gt;&lt;img src=x&gt;]]&gt;`);
  }
  expect(select(html, 'img, link, [src], [href]:not([href^="#"])')).toEqual([]);
  const [script, ...others] = select(html, "script");
  expect(others).toEqual([]);
  expect(html).toContain(`script-src 'sha256-${Bun.SHA256.hash(script, "base64")}'">`);
});

test("summary.md keeps its table, and model text stays in a code span", () => {
  const html = Bun.markdown.html(suite.read("out/summary.md"));
  expect(select(html, "img, a, em")).toEqual([]);
  expect(select(html, "td").slice(0, 2)).toEqual(["&lt;img src=x&gt; | *b*", "failed"]);
  expect(select(html, "li > code")[0]).toContain("error &lt;/pre&gt;&lt;img src=x&gt;]]&gt; | ``");
});

testWith("python3")("junit.xml is well formed, and holds the failure as text", () => {
  const read = `import sys, xml.etree.ElementTree as tree
case = tree.parse(sys.argv[1]).find("testsuite/testcase")
print(case.get("name"), case[0].get("type"), ascii(case[0].text), sep="\\n")`;
  const { stdout } = Bun.spawnSync(["python3", "-c", read, join(suite.workspace, "out/junit.xml")]);
  expect(stdout.toString().split("\n")).toEqual([
    `${NAME} #1`,
    "HARNESS_FAILED",
    expect.stringContaining('error </pre><img src=x>]]> | `` [a](b) & "q"'),
    "",
  ]);
});

test("the terminal shows control characters instead of obeying them", () => {
  expect(terminal).toContain("\\u001b[2J");
  expect(terminal).not.toContain("\x1b");
});

test("`report` gives what the run gave, with paths that start where it is", async () => {
  const { exitCode } = await suite.report("out", "--out", "again");
  expect(exitCode).toBe(1);
  for (const name of ["report.html", "summary.md", "junit.xml", "results.csv"]) {
    const expected = suite.read(`out/${name}`).replace(/(?<=<code>|,")attempts\//g, "../out/$&");
    expect(suite.read(`again/${name}`)).toBe(expected);
  }
});
