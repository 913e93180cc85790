// Each file's diff on a run's page.
import { expect, test } from "bun:test";
import { chmodSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { renderHtmlReport } from "../../src/report/html.ts";
import { LoggedRun } from "../../src/report/read-log.ts";
import { select } from "../matrix/select.ts";
import { Scratch } from "../support/scratch.ts";

const REST = "prose cli diff 89abcdef has the rest.";

function render(text: string) {
  const diff = { text, source: "prose cli diff 89abcdef" };
  const run = Object.assign(new LoggedRun("0123456789abcdef", new Date(0)), { diff });
  return renderHtmlReport(run, "run.jsonl");
}

function addFile(name: string, lines: string) {
  return `diff --git a/${name} b/${name}\nnew file mode 100644\n@@ -0,0 +1 @@\n${lines}`;
}

test("the bytes of a binary patch stay off the page", () => {
  const html = render(
    "diff --git a/b b/b\nindex 1..2 100644\nGIT binary patch\nliteral 2\nJcmZQz000\n",
  );
  expect([html.includes("A binary file"), html.includes("JcmZQz")]).toEqual([true, false]);
});

test("every kind of change in git's own diff gets its name, counts and note", () => {
  using box = new Scratch();
  const options = { cwd: box.workspace, env: box.env };
  const git = (...args: string[]) => Bun.spawnSync(["git", ...args], options).stdout.toString();
  const saveTree = () => `${git("add", "-A")}${git("write-tree")}`.trim();
  git("init");
  const before = { "a b/é": "-- x\nsame\r\n", gone: "bye\n", moved: "m\n", run: "r\n" };
  for (const [path, text] of Object.entries(before)) box.write(path, text);
  const first = saveTree();
  box.write("a b/é", "++ y\nsame\r\ndiff --git a/z b/z\rdiff --git a/z b/z");
  rmSync(join(box.workspace, "gone"));
  renameSync(join(box.workspace, "moved"), join(box.workspace, "new name"));
  chmodSync(join(box.workspace, "run"), 0o755);
  box.write("image", "\0");
  box.write("t\tn\n", "");
  const diff = git("-c", "core.quotePath=false", "diff-tree", "-p", "-M", first, saveTree());

  const html = render(`${diff}diff --git a/.env b/.env\nNot shown: git ignores it.\n`);
  expect(select(html, ".file > *").join("|").replaceAll("&quot;", '"')).toBe(
    [
      "modified|a b/é|+2 −1",
      "deleted|gone|+0 −1",
      "created|image|A binary file",
      "renamed|moved → new name",
      "modified|run|old mode 100644, new mode 100755",
      String.raw`created|"t\tn\n"`,
      "changed|.env|Not shown: git ignores it.",
    ].join("|"),
  );
  expect(select(html, "pre del, pre span")).toEqual(["--- x\n", " same\r\n", "-bye\n"]);
  expect(select(html, "details[open], .gap")).toEqual([]);
});

test.each([
  ["many lines", addFile("f", "+\n".repeat(4_000_000)), "+4000000 −0", 30_000],
  ["one long line", addFile("f", `+${"<".repeat(8_000_000)}\n`), "+1 −0", 30_000],
  [
    "many long files",
    addFile("f", `+${'"'.repeat(99)}\n`.repeat(200)).repeat(400),
    "+200 −0",
    2_500_000,
  ],
  ["many files", addFile("f", "+\n").repeat(100_000), "+1 −0", 300_000],
])(
  "a diff of %s is cut, and the page says where the rest is",
  (_, diff, counts, mostCharacters) => {
    const html = render(diff);
    expect(html.length).toBeLessThan(mostCharacters);
    expect(select(html, ".file span").at(-1)).toBe(counts);
    expect(select(html, ".gap").at(-1)).toEndWith(REST);
  },
);

test("no name, note or line of a diff adds an element", () => {
  const listTags = (text: string) => {
    const renamed = `diff --git a/a b/b\nrename from ${text}\nrename to ${text}\nNot shown: ${text}\n`;
    return render(renamed + addFile(text, `+${text}\n${text}\n`)).match(/<\/?\w+/g);
  };
  expect(listTags("</pre><img src=x>")).toEqual(listTags("plain"));
});
