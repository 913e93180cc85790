import { describe, expect, test } from "bun:test";
import { testIf, testWith } from "../support/needs.ts";
import { runInRoot } from "../support/repositories.ts";
import { CELL, KEY, Suite, testCase } from "./suite.ts";

const gitTest = testWith("git");
const HOME = "out/attempts/a/one/1";
const COMMIT = "git add -A; git -c user.name=a -c user.email=a@example.com commit -qm first";
const CHECK = 'check = ["sh", "-c", "echo check >> lines; touch by-check"]';
const shell = (suite, line) => runInRoot(suite, `cd work; ${line}`);
const listPatched = (suite) =>
  suite.read(`${HOME}/changes.patch`).match(/(?<=^diff --git a\/)\S+/gm);

describe("changes.patch", () => {
  for (const [where, prepare, prefix] of [
    ["no repository", "true", ""],
    ["a repository with uncommitted work", `cd w; git init -q; ${COMMIT}; echo mine >> lines`, ""],
    [
      "a linked worktree",
      `mv w main; cd main; git init -q; ${COMMIT}; git worktree add -q ../w`,
      "",
    ],
    ["a directory of a repository", `mv w/.gitignore .; git init -q; ${COMMIT}`, "w/"],
  ]) {
    gitTest(`has the agent's changes alone, and applies in ${where}`, async () => {
      const setup = `setup = ["sh", "-c", "sed -i.bak s/^1$/setup/ lines; touch by-setup"]`;
      using suite = new Suite(
        CELL + testCase("a", `${CHECK}\n${setup}`),
        String.raw`awk '{ sub(/^9$/, "agent"); print }' lines > next; mv next lines
        printf 'two\r\n' >> crlf; printf '\0\377' > binary; rm gone lines.bak; chmod +x p.md; ln -s p.md link
        mkdir built .venv; touch built/x .venv/y; echo '*' > .venv/.gitignore; touch p.md agent.sh`,
      );
      const files = {
        ".gitignore": "built/\n",
        ".gitattributes": "crlf text eol=crlf",
        crlf: "one\r\n",
        gone: "x",
      };
      for (const [name, text] of Object.entries(files)) suite.write(`w/${name}`, text);
      shell(suite, `seq 20 > w/lines; ${prepare}`);
      const before = suite.read("w/lines");
      expect((await suite.run()).exitCode).toBe(0);
      const changed = ["binary", "crlf", "gone", "lines", "link", "p.md"];
      expect(listPatched(suite)).toEqual(changed.map((name) => prefix + name));
      expect(suite.outcomes()[0]).toMatchObject({
        patch: { files: 6 },
        result: { changes: { created: ["binary", "link"] } },
      });
      shell(
        suite,
        `git -C w apply "$PWD/${HOME}/changes.patch"; test -x w/p.md -a -L w/link -a ! -e w/gone; cmp w/binary ${HOME}/workspace/binary`,
      );
      expect(["lines", "crlf"].map((name) => suite.read(`w/${name}`))).toEqual([
        before.replace("\n9\n", "\nagent\n"),
        "one\r\ntwo\r\n",
      ]);
    });
  }

  gitTest("is kept for a failed run, with a file that is tracked although ignored", async () => {
    using suite = new Suite(
      CELL + testCase("a", CHECK),
      "echo 2 | tee a.log b.log c.log; rm .gitignore; exit 1",
    );
    shell(
      suite,
      `cd w; git init -q; echo 1 > a.log; ${COMMIT}; echo 1 > b.log; echo '*.log' > .gitignore`,
    );
    expect((await suite.run()).exitCode).toBe(1);
    expect(listPatched(suite)).toEqual([".gitignore", "a.log", "c.log"]);
  });

  gitTest("leaves out what takes the place of a hidden test, in a workspace or not", async () => {
    const keys = `${CHECK}\ncheck_files = ["w/t"]\nfiles = { given = "1" }`;
    using suite = new Suite(CELL + testCase("a", keys), "echo 2 | tee t given");
    suite.write("w/t", "hidden");
    expect((await suite.run()).stderr).not.toContain("set-up");
    expect(listPatched(suite)).toEqual(["given"]);
    suite.write(
      "m.toml",
      CELL +
        testCase("a", `${CHECK}\nfiles = { "p.md" = "", "agent.sh" = "echo 2 > t" }`).replace(
          'workspace = "w"',
          "",
        ),
    );
    await suite.run();
    expect(listPatched(suite)).toEqual(["t"]);
  });

  gitTest("says so if it builds on the set-up", async () => {
    using suite = new Suite(
      CELL + testCase("a", `check = ["true"]\nsetup = ["touch", "lock"]`),
      "echo 1 > lock",
    );
    expect((await suite.run()).stderr).toContain(
      "applies only after the set-up, which also changed lock.",
    );
    expect(listPatched(suite)).toEqual(["lock"]);
  });

  for (const [agent, reason] of [
    ["echo $ANTHROPIC_API_KEY > leak", "These files hold a secret: leak."],
    ["rm binary", "These files hold a secret: binary."],
    ["touch $ANTHROPIC_API_KEY", "secret"],
    ["cp .env notes", "These files have the bytes of an ignored file: notes."],
  ]) {
    gitTest(`is withheld after ${agent}`, async () => {
      using suite = new Suite(CELL + testCase("a", 'check = ["true"]\nmeter = false'), agent);
      suite.write("w/binary", `\0${KEY}`);
      suite.write("w/.env", "PASSWORD=mine");
      suite.write("w/.gitignore", ".env");
      const { stdout, stderr } = await suite.run();
      expect([stderr, suite.outcomes()[0].noPatch]).toEqual(
        Array(2).fill(expect.stringContaining(reason)),
      );
      expect(suite.exists(`${HOME}/changes.patch`)).toBe(false);
      expect(stdout + stderr + suite.read("out/outcomes.jsonl")).not.toContain(KEY);
      expect(stdout).not.toContain("unchanged");
    });
  }

  gitTest("is withheld where git apply would refuse it", async () => {
    const agent = `case $PWD in */link/*) echo 2 >> out/x; rm inner; echo 2 > kept ;; *) echo 2 >> big ;; esac`;
    const cases = ["link", "filter"].map((name) => testCase(name, 'check = ["true"]'));
    using suite = new Suite(CELL + cases.join(""), agent);
    suite.write("shared/x", "1");
    suite.write("w/.gitattributes", "big filter=lfs");
    shell(suite, "cd w; echo 1 > big; ln -s ../shared out; ln -s $PWD/big inner; ln -s p.md kept");
    await suite.run();
    expect(suite.outcomes().map(({ noPatch }) => noPatch)).toEqual([
      expect.stringMatching(/could not keep: inner, out\.$/),
      expect.stringMatching(/LFS or encryption: big\.$/),
    ]);
  });

  gitTest("and its case are unchanged by a file in the place of a hidden test", async () => {
    using suite = new Suite(CELL + testCase("a", `${CHECK}\ncheck_files = ["w/t"]`), "touch t");
    suite.write("w/t", "hidden");
    expect((await suite.run()).stdout).toMatch(/^a +unchanged/m);
  });
});

test("what has no backup does not keep the rest from being put back after the check", async () => {
  using suite = new Suite(
    CELL + testCase("a", 'check = ["sh", "-c", "rm a z; touch pipe"]'),
    "mkfifo a pipe; echo work > z",
  );
  expect((await suite.run()).stderr).toContain("a, pipe cannot be put back.");
  expect(suite.read(`${HOME}/workspace/z`)).toBe("work\n");
  expect(suite.exists(`${HOME}/workspace/pipe`)).toBe(true);
});

gitTest("git does not reach the original through a worktree inside the workspace", async () => {
  using suite = new Suite(
    CELL + testCase("a", CHECK),
    `(cd inner; touch new; ${COMMIT}); git worktree repair`,
  );
  shell(suite, `cd w; git init -q; ${COMMIT}; git worktree add -q inner`);
  const read = () => ["w/inner/.git", "w/.git/refs/heads/inner"].map((path) => suite.read(path));
  const before = read();
  await suite.run();
  expect([read(), listPatched(suite)]).toEqual([before, ["inner/new"]]);
});

test("a link in the place of the workspace is not checked", async () => {
  using suite = new Suite(CELL + testCase("a", CHECK), "cd ..; mv workspace x; ln -s x workspace");
  await suite.run();
  expect(suite.outcomes()).toMatchObject([{ failureCode: "WORKSPACE_DELETED" }]);
});

const isRoot = process.getuid() === 0;
const prefix = isRoot ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : [];

for (const [made, test] of [
  ["touch bad; chmod 000 bad", "[ ! -e bad ]"],
  ["mkdir bad; touch bad/x; chmod 000 bad", "chmod 700 bad; [ ! -e bad/x ]"],
  ["mkfifo bad", "! rm bad"],
]) {
  testIf(!isRoot || Bun.which("setpriv"), "root needs setpriv")(
    `scoring again does not pass what failed on ${made}`,
    async () => {
      using suite = new Suite(CELL + testCase("a", 'check = ["sh", "score.sh"]'), made);
      suite.write("score.sh", test);
      await suite.run([], { prefix });
      const plan = await suite.run(["--rescore", "--dry-run"], { prefix });
      expect(plan.stdout).toContain("the workspace was kept only in part");
      await suite.run(["--rescore"], { prefix });
      expect(suite.outcomes()).toMatchObject([{ failureCode: "CHECK_FAILED" }]);
      expect(suite.launches).toHaveLength(2);
      shell(suite, "chmod -R u+rwx out");
    },
  );
}
