// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are a shell's variables
import { describe, expect, test } from "bun:test";
import { settingsTable } from "../../src/cli/options.ts";
import { readDataset } from "../../src/matrix/suite/dataset.ts";
import { readMatrix } from "../../src/matrix/suite/matrix-file.ts";
import { fill } from "../../src/matrix/suite/template.ts";
import { Scratch } from "../support/scratch.ts";
import { CELL, cell, Suite } from "./suite.ts";

const jsonl = (...rows: object[]) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

function explain(act: () => unknown) {
  try {
    return act();
  } catch ({ problem }) {
    return `${problem.details.reason} ${problem.action}`;
  }
}

function readRows(name: string, content: string | Uint8Array) {
  using box = new Scratch();
  return explain(() =>
    readDataset(box.write(name, content), 10).map(({ columns }) => Object.fromEntries(columns)),
  );
}

test("repeated headers do not make a dataset that is too long look whole", () => {
  expect(readRows("d.csv", "a\n1\n".repeat(20)).length).toBeGreaterThan(10);
});

describe("a dataset", () => {
  const ROWS = [
    { id: "007", q: 'é, "b";\nc' },
    { id: "1.0", q: "" },
  ];
  const CSV = 'id,q\n007,"é, ""b"";\nc"\n1.0,\n';

  test.each([
    ["as it is", "d.csv", CSV],
    ["from Excel", "D.CSV", `\ufeff${CSV},\n,\n`.replaceAll("\n", "\r\n")],
    ["with semicolons and a hint", "d.csv", 'sep=;\n\n"id";q;;\n007;"é, ""b"";\nc";;\n;;;\n1.0;;;'],
    ["with tabs", "d.tsv", 'id\tq\n007\t"é, ""b"";\nc"\n1.0\t\n'],
    ["as typed", "d.csv", 'id, q\n007, "é, ""b"";\nc"\nid, q\n1.0, \n'],
    ["gzipped", "d.csv.gz", Bun.gzipSync(CSV)],
    ["as JSONL", "d.jsonl", `\ufeff${JSON.stringify(ROWS[0])}\r\n\r\n{"id":1.0,"q":null}`],
  ])("reads the same %s", (_, name, content) => {
    expect(readRows(name, content)).toEqual(ROWS);
  });

  test("between tabs may hold quotes as they are", () => {
    expect(readRows("d.tsv", 'id\tq\n1\t"A" nail\n2\tof 5"\n')).toEqual([
      { id: "1", q: '"A" nail' },
      { id: "2", q: 'of 5"' },
    ]);
  });

  test.each([
    ["d.csv", "Title\nid,q\n1,2", "d.csv:2 has 2 values, and the first row 1."],
    ["d.csv", "id,q\n1", "d.csv:2 has 1 value, and the first row 2."],
    ["d.csv", "id,id\n1,2", "names the column id twice"],
    ["d.csv", 'id,q\n1,"open\n2,b', "is not CSV"],
    ["d.csv", 'id,q\n1,"open\n2,"b"\n', "is not CSV"],
    ["d.csv", "id,q\n", "has no rows"],
    ["d.csv", Buffer.from("id\né", "latin1"), "is not UTF-8"],
    ["d.csv.gz", "id\n1", "cannot be unpacked"],
    ["d.jsonl", '{"a":1}\n\n[1]', "d.jsonl:3 is not a JSON object"],
  ])("%s with %j is refused by its cause", (name, content, message) => {
    expect(readRows(name, content)).toContain(message);
  });
});

describe("a row's text", () => {
  const values = (text: string) => ({
    row: {
      name: "",
      source: "",
      columns: new Map([
        ["a", text],
        ["b", "B"],
      ]),
    },
    vars: { v: "<{a}>" },
    pathKeys: new Set(["allow_read"]),
  });
  const NASTY = '-n {b} {v} $& it\'s "$(echo no)" `echo no` ${HOME} * \\\u00a0\r\nEOF\n; echo no #';

  test.each([
    ["printf %s {a}", NASTY],
    ['printf %s "<{a}>"', `<${NASTY}>`],
    ["printf %s '<{a}>'{b}", `<${NASTY}>B`],
    ["printf %s {v}", `<${NASTY}>`],
    [`# it's\nprintf %s "it's $(printf %s '{a}' {a})"`, `it's ${NASTY}${NASTY}`],
    ["cat <<EOF\n{a}\nEOF", `${NASTY}\n`],
    [`sh -c 'printf %s "$1"' sh {a}`, NASTY],
  ])("is data in the shell line %j", (line, printed) => {
    const commands = [
      fill(["bash", "-eo", "pipefail", "-c", line], "check", values(NASTY)),
      ["sh", "-c", ...fill([line], "verify", values(NASTY))],
    ];
    for (const argv of commands)
      expect(Bun.spawnSync(argv, { env: { PATH: "/usr/bin:/bin" } }).stdout.toString()).toBe(
        printed,
      );
  });

  test.each([
    "eval {a}",
    "bash -c 'echo {a}'",
    'sh -ec "echo {a}"',
    "echo $(({a} + 1))",
    "[[ {a} -eq 1 ]]",
    "cat <<'E'\n{a}\nE",
  ])("is refused in %j", (line) =>
    expect(() => fill([line], "verify", values("1"))).toThrow("would misread"),
  );

  test.each([
    ["workspace", "{a}", "/etc"],
    ["workspace", "repos/{a}", ""],
    ["workspace", "repos/.{a}", "."],
    ["allow_read", ["{a}"], "~/.ssh"],
    ["files", { "{a}": "" }, "x/../../y"],
    ["files", { "{a}": "" }, ".git/config"],
    ["expect", ["{a}::x"], "../x"],
    ["argv", ["run", "{a}"], "/abs/p.md"],
    ["argv", ["run", "p.md", "--in={a}.txt"], "../x"],
    ["check", ["sh", "./tests/{a}"], "../x"],
  ])("cannot lead %s = %j out with %j", (key, value, text) => {
    expect(() => fill(value, key, values(text))).toThrow("would be the path");
  });

  test.each([
    ["expect", ["out::{a}"], "", "Fill in"],
    ["check", ["grep", "-qx", "{a}", "out"], "-2", "Put -e"],
    ["verify", ['cat out | grep -F "{a}"'], "--help", "Put -e"],
    ["check", ["sh", "-c", "{a}"], "npm test", "into a script"],
    ["argv", ["Answer {{a}}"], "", "Write {a}"],
    ["files", { "task.md": "{{ v }}" }, "", "Write {v}"],
    ["verify", ['grep -q "${a}" out'], "", "Write {a}"],
    ["argv", ["{a.topc}"], '{"topic":1}', "write {{a.topc}}"],
  ])("would give a false score in %s = %j, and is refused", (key, value, text, action) => {
    expect(() => fill(value, key, values(text))).toThrow(
      expect.objectContaining({ action: expect.stringContaining(action) }),
    );
  });

  test("may follow grep's -e or --", () => {
    for (const option of ["-qe", "--"])
      expect(fill(["grep", option, "{a}"], "check", values("-2"))).toEqual(["grep", option, "-2"]);
  });

  test("gives the parts of its JSON", () => {
    expect(fill("{a.x[1]} {a.n} {{a.n}} {z.n}", "files", values('{"x":[0,"{b}"],"n":1.0}'))).toBe(
      "{b} 1.0 {a.n} {z.n}",
    );
  });

  test("is no wildcard, and braces that name nothing stay", () => {
    expect(fill(["{a}/*::{a}"], "expect", values("[*]"))).toEqual(["\\[\\*\\]/*::[*]"]);
    expect(fill('{{b}} ${b} {"k":{B}} {x,y} {3}', "files", values(""))).toBe(
      '{b} ${b} {"k":B} {x,y} {3}',
    );
  });
});

test.each([
  [
    'argv = ["{qq}"]',
    "d.jsonl:1, has {qq}, which is no column and none of the cell's vars. Did you mean q?",
  ],
  ['argv = ["{rare}"]', "d.jsonl:2, has {rare}"],
  ['argv = ["{blank}"]', "is blank"],
  ['argv = ["x"]\nname = "{q}"', "d.jsonl:2, is used twice"],
  ['argv = ["x"]\nname = "{none}"', "has {none}"],
  ['argv = ["x"]\neach = "*"', "stands beside each"],
  ['argv = ["x"]\nfiles = { "../x" = "" }', "cannot be a file in the workspace"],
  ['argv = ["x"]\nfiles = { a = "", "a/b" = "" }', "cannot be a file in the workspace"],
  ['argv = ["x"]\ncheck = ["true"]\ncheck_files = ["*_test.py"]', "matches nothing"],
])("a case with %j is refused", (keys, message) => {
  using box = new Scratch();
  box.write("d.jsonl", jsonl({ q: "a", rare: 1, blank: " " }, { q: "a" }));
  const file = box.write("m.toml", `${CELL}[[case]]\ndataset = "d.jsonl"\n${keys}`);
  const readAll = ({ grid, cells }) => grid.map((row) => row.on(cells[0]));
  expect(explain(() => readAll(readMatrix(file, settingsTable, box.home)))).toContain(message);
});

test("--only reads no other row, and a row may name its own hidden test, which may read the dataset", async () => {
  const file = (keys) => `${CELL}[[case]]\ndataset = "d.jsonl"\nname = "{id}"\n${keys}`;
  using suite = new Suite(file('argv = ["{q}"]\ncheck = ["true"]'));
  suite.write("d.jsonl", jsonl({ id: "a", q: "Go", t: "t/a.sh" }, { id: "b", t: "t/b.sh" }));
  expect((await suite.run(["--dry-run", "--only", "a"])).exitCode).toBe(0);
  expect((await suite.run(["--dry-run"])).stderr).toContain("d.jsonl:2, has {q}");

  suite.write(
    "m.toml",
    file('argv = ["Go"]\nworkspace = "t"\ncheck = ["sh", "{t}", "d.jsonl"]\ncheck_files = ["{t}"]'),
  );
  for (const name of ["a", "b"]) suite.write(`t/${name}.sh`, 'test -s "$1" && ls');
  await suite.run(["--only", "a"]);
  expect(suite.outcomes()).toMatchObject([{ passed: true, check: { output: "a.sh" } }]);
});

test("rows are cases whose text is no option and no file, and only an edited one runs again", async () => {
  const keys = `dataset = "w/d.jsonl"\nname = "{id}"\ntags = ["{kinds}"]\nworkspace = "w"\nargv = ["{q}", "{q}"]
files = { "in/q" = "{q}", "t/want" = "{want}" }\ncheck = ["sh", "-c", 'cat t/want; echo "$0"', "{q}"]\ncheck_files = ["t"]`;
  using suite = new Suite(
    `${CELL}[[case]]\n${keys}`,
    'answer="$(echo *) $(cat in/q)"; ln -s $HOME t',
  );
  suite.write("x.sh", "");
  const rows = ["--max-cost=1", "./x.sh"].map((q, at) => ({
    id: `T/${at}`,
    q,
    want: at,
    kinds: at ? ["a", "b"] : "",
  }));
  suite.write("w/d.jsonl", jsonl(...rows));
  expect((await suite.run()).stderr).not.toContain("warning");
  expect(suite.outcomes().map(({ result, check }) => [result.output.text, check.output])).toEqual(
    rows.map(({ q, want }) => [`agent.sh in p.md ${q}`, `${want}${q}`]),
  );
  expect(suite.exists("../home/want")).toBe(false);
  expect(JSON.parse(suite.read("out/prose-matrix.json")).pairs.map(({ tags }) => tags)).toEqual([
    undefined,
    ["a", "b"],
  ]);

  const plan = async (...edited) => {
    suite.write("w/d.jsonl", jsonl(...edited));
    return (await suite.run(["--dry-run", "--json"])).json;
  };
  expect(await plan({ ...rows[0], id: "new" }, { ...rows[1], kinds: "c" }, rows[0])).toMatchObject({
    reused: 2,
  });
  expect(await plan({ ...rows[0], q: "cli" }, rows[1])).toMatchObject({ reused: 1, rescored: 0 });
  expect(await plan({ ...rows[0], want: 5 }, rows[1])).toMatchObject({ reused: 1, rescored: 1 });
});

test("each cell's vars make its own case, which needs no workspace", async () => {
  const task = `[[case]]\nname = "a"\nargv = ["run", "p.md"]\nscored = false\nfiles = { "p.md" = "", "agent.sh" = "answer={word}" }`;
  const write = (word) =>
    cell("x", 'vars = { word = "one" }') + cell("y", `vars = { word = ${word} }`) + task;
  using suite = new Suite(write(2));
  await suite.run();
  expect(
    suite.outcomes().map(({ result }) => [result.output.text, result.changes.created]),
  ).toEqual([
    ["one", []],
    ["2", []],
  ]);
  suite.write("m.toml", write(3));
  expect((await suite.run(["--dry-run"])).stdout).toContain(
    "because the files changed:\n  a on y #1\n",
  );
  suite.write("m.toml", cell("z") + write(3));
  expect((await suite.run()).stderr).toContain(
    "has {word}, which is no column and none of the cell's vars",
  );
});
