import { describe, expect, test } from "bun:test";
import { chmodSync, readdirSync, rmSync, truncateSync } from "node:fs";
import { join } from "node:path";
import { inMountNamespace, linuxTest, mountTest, testIf } from "../support/needs.ts";
import { KEY } from "../support/rigs.ts";
import { NOTHING_LEFT, until } from "../support/scratch.ts";
import { COMMIT_ALL, dirtyRig, jobRig, readTree, shell, withJob } from "./job.ts";

const HAVOC = "echo b > b; rm -rf untracked staged src; echo X > .env; echo n > new; ln -s /etc l";

async function undo(rig, ...args: string[]) {
  const { exitCode, json } = await rig.prose(["cli", "undo", "--json", ...args]);
  return { ...json, exitCode };
}

test("a failed run says what it changed, and undo brings back all of the user's work", async () => {
  using rig = dirtyRig();
  const [before, git] = [readTree(rig.workspace), readTree(`${rig.workspace}/.git/.`)];
  const { exitCode, stderr } = await rig.prose(["run", "task.md"], withJob(`${HAVOC}; exit 1`));
  const after = readTree(rig.workspace);
  const [, id] = /7 files changed\. To see how: .* To undo that: prose cli undo (\w+)\n$/.exec(
    stderr,
  );
  expect([exitCode, (await rig.prose(["cli", "undo", id])).exitCode]).toEqual([22, 0]);
  expect(readTree(rig.workspace)).toEqual(before);
  expect(readTree(`${rig.workspace}/.git/.`)).toEqual(git);
  expect(await undo(rig)).toMatchObject({ id, isUndone: false, leftOut: [] });
  expect([readTree(rig.workspace), rig.leftovers()]).toEqual([after, NOTHING_LEFT]);
});

test("changes leave out what git ignores, and the diff only names it, and hides the key", async () => {
  using rig = dirtyRig();
  rig.write("key", KEY);
  const { result } = await rig.run([], withJob(`${HAVOC}; touch task.md built/y; cp key copy`));
  expect([result.changes, result.checkpoint]).toEqual([
    {
      created: ["copy", "l", "new"],
      modified: ["b"],
      deleted: ["src/a", "staged", "untracked"],
      omitted: 0,
    },
    { changedFiles: 8, lost: [] },
  ]);
  for (const command of ["diff", "report"]) {
    const { stdout } = await rig.prose(["cli", command]);
    for (const shown of ["-mine", "+[REDACTED]", "modified, and git ignores it"])
      expect(stdout).toContain(shown);
    for (const hidden of [KEY, "PRIVATE"]) expect(stdout).not.toContain(hidden);
  }
});

const LFS = `git config filter.x.clean 'tr a-z n-za-m'; git config filter.x.smudge 'tr a-z n-za-m'`;
const SUBMODULE = `git init -q ../sub; echo s > ../sub/f; (cd ../sub; ${COMMIT_ALL}); git -c protocol.file.allow=always submodule -q add ../sub`;

describe("undo is exact", () => {
  const repository = (more: string) => `git init -q; echo text > f; ${more}; ${COMMIT_ALL}`;
  const aged = "touch -d 2020-01-01 f";
  test.each([
    ["outside a repository", "mkdir -p d/empty; echo f > d/f; chmod 555 d", "chmod 755 d; rm -r d"],
    [
      "for a filtered file",
      repository(`${LFS}; echo 'f filter=x' > .gitattributes; ${aged}`),
      "rm f",
    ],
    [
      "for CRLF",
      repository(`git config core.autocrlf true; printf 'a\\r\\n' > f; ${aged}`),
      "rm f",
    ],
    [
      "for a file that git assumes unchanged",
      `${repository(aged)}; git update-index --assume-unchanged f; echo mine > f`,
      "rm f",
    ],
    ["for an edit that keeps the size and the time", repository(aged), `echo TEXT > f; ${aged}`],
    ["after .git is deleted", repository(aged), "rm -rf .git f"],
    ["after a packed .git is deleted", `${repository(aged)}; git gc -q`, "rm -rf .git f"],
    ["with a split index", `${repository(aged)}; git update-index --split-index`, "rm f"],
    [
      "with SHA-256",
      `git init -q --object-format=sha256; ${repository(aged)}; echo u > u`,
      "rm f u",
    ],
    ["in a submodule", `${repository(SUBMODULE)}; echo mine >> sub/f`, "rm -r sub"],
    ["in a nested repository", `mkdir n; cd n; ${repository(aged)}; echo u > u`, "rm n/f n/u"],
    [
      "for a .env alone in its directory",
      "echo .env > .gitignore; mkdir c; echo e > c/.env",
      "rm -r c",
    ],
    ["when the agent ignores its own edit", "mkdir d; echo f > d/f", "echo d > .gitignore; rm d/f"],
    ["when the agent stops ignoring", "mkdir d; touch d/f; echo d > .gitignore", "rm .gitignore"],
    ["for odd names", `echo a > "$(printf 'a\\377\\n"b')"; echo b > ':(top)é*'`, "rm ./a* ./:*"],
    ["when the workspace is deleted", "echo f > f", 'rm -r "$PWD"'],
  ])("%s", async (_name, setUp, job) => {
    using rig = jobRig();
    shell(rig, setUp);
    const before = readTree(rig.workspace);
    const { result } = await rig.run([], withJob(job));
    expect(readTree(rig.root)["/work"] && readTree(rig.workspace)).not.toEqual(before);
    const prefix = ["env", "-C", rig.root];
    if (!rig.exists(".")) rig.write("later", "");
    const undone = await rig.prose(["cli", "undo", result.record.id], { prefix });
    rmSync(join(rig.workspace, "later"), { force: true });
    expect([undone.exitCode, readTree(rig.workspace)]).toEqual([0, before]);
  });

  test.each([
    ["a monorepo's package", "p", "p/built/"],
    ["a directory that its repository ignores", "built/deep/p", undefined],
  ])("in %s", async (_name, cwd, ignored) => {
    using rig = dirtyRig();
    for (const name of ["task.md", "f", "built/x"]) rig.write(`${cwd}/${name}`, name);
    const before = readTree(rig.workspace);
    const { result } = await rig.run(["--cwd", cwd], withJob("rm f; touch g"));
    expect(result.changes).toMatchObject({ created: ["g"], deleted: ["f"] });
    expect((await undo(rig, "--cwd", cwd)).leftOut).toEqual(ignored ? ["built/"] : []);
    expect(readTree(rig.workspace)).toEqual(before);
  });

  mountTest("after .git is deleted, with the record on another disk", async () => {
    using rig = dirtyRig();
    shell(rig, "touch -d 2020-01-01 src/a; git status");
    const before = readTree(rig.workspace);
    const prefix = inMountNamespace(
      `mkdir ${rig.home}/.local`,
      `mount -t tmpfs t ${rig.home}/.local`,
    );
    await rig.run(["--atomic"], { ...withJob("rm -rf .git src; exit 1"), prefix });
    expect(readTree(rig.workspace)).toEqual(before);
  });
});

describe("outside a repository", () => {
  test("a run that changes nothing in a small workspace starts no git", async () => {
    using rig = jobRig();
    rig.write("../bin/git", `#!/bin/sh\ntouch ${rig.root}/ran`, 0o755);
    const { result } = await rig.run([]);
    expect([result.checkpoint.changedFiles, rig.exists("../ran")]).toEqual([0, false]);
  });

  test.each([
    ["a directory's .gitignore", { "d/.gitignore": "*.log" }],
    ["the user's list", { "../home/.config/git/ignore": "*.log" }],
    [
      "a list that the user's settings name",
      { "../home/.gitconfig": "[core]\nexcludesFile = ~/list", "../home/list": "*.log" },
    ],
  ])("%s is heeded", async (_name, files) => {
    using rig = jobRig();
    for (const [path, text] of Object.entries({ ...files, "d/old.log": "" })) rig.write(path, text);
    const { result } = await rig.run([], withJob("echo x | tee d/old.log d/new.log > d/new"));
    expect(result.changes).toMatchObject({ created: ["d/new"], modified: [] });
  });
});

test("nothing that the workspace configures is run", async () => {
  using rig = dirtyRig();
  const trap = rig.script("trap", `touch ${rig.root}/ran; cat`);
  const keys = [
    "core.fsmonitor",
    "filter.x.clean",
    "filter.x.smudge",
    "diff.x.textconv",
    "diff.external",
  ];
  const plant = `for key in ${keys.join(" ")}; do git config $key ${trap}; done`;
  shell(rig, `${plant}; echo '* filter=x diff=x' > .gitattributes`);
  rig.write("tools/git", `#!/bin/sh\nexec ${trap}`, 0o755);
  rig.env.PATH = `${rig.workspace}/tools:${rig.env.PATH}`;
  const { result } = await rig.run(["--atomic"], withJob(`${HAVOC}; exit 1`));
  expect([result.checkpoint.changedFiles, (await undo(rig)).exitCode]).toEqual([7, 0]);
  expect(rig.exists("../ran")).toBe(false);
});

describe("a file that has changed since", () => {
  test("stops the undo, and under --force is kept for the next", async () => {
    using rig = dirtyRig();
    const before = readTree(rig.workspace);
    await rig.run([], withJob(HAVOC));
    shell(rig, "echo later >> new");
    const edited = readTree(rig.workspace);
    const refusal = { exitCode: 2, code: "UNDO_FAILED", details: { changedSince: ["new"] } };
    expect([await undo(rig), readTree(rig.workspace)]).toMatchObject([refusal, edited]);
    await undo(rig, "--force");
    expect(readTree(rig.workspace)).toEqual(before);
    await undo(rig);
    expect(readTree(rig.workspace)).toEqual(edited);
  });

  test("is left alone if the run did not touch it, also in a directory that the run made", async () => {
    using rig = dirtyRig();
    await rig.run([], withJob("mkdir made; touch made/new"));
    shell(rig, "echo later | tee b made/mine");
    expect(await undo(rig)).toMatchObject({ exitCode: 0, leftOut: ["built/", "made/"] });
    expect([rig.read("b"), readdirSync(join(rig.workspace, "made"))]).toEqual([
      "later\n",
      ["mine"],
    ]);
  });

  test.each([
    ["the agent", "rm -r src; ln -s ../outside src", ":"],
    ["somebody later", "echo x > src/a; touch src/new", "rm -r src; ln -s ../outside src"],
  ])("a link that %s put in place of a directory is not followed", async (_name, job, later) => {
    using rig = dirtyRig();
    for (const name of ["a", "new"]) rig.write(`../outside/${name}`, "outside");
    const before = [readTree(rig.workspace), readTree(`${rig.root}/outside`)];
    await rig.run([], withJob(job));
    shell(rig, later);
    await undo(rig, "--force");
    expect([readTree(rig.workspace), readTree(`${rig.root}/outside`)]).toEqual(before);
  });
});

describe("what no checkpoint covers", () => {
  // A file must be older than a tick of the clock to be known as older than the run.
  const AGED = "echo SECRET > built/x; sleep 0.03";
  test.each([
    ["mv built archive", "archive/x", ["built/"], ["archive/", "built/"]],
    ["mv built/x x", "x", [], ["x", "built/"]],
    ["mv built/x b", "b", [], ["b", "built/"]],
    ["rm -r src; mv built/x src", "src", [], ["src/", "built/"]],
    ["rm -r built; touch built", ".env", ["built/"], ["built/"]],
    ["mv .git old", "old/HEAD", [".git/"], ["old/", ".git/", "built/"]],
  ])("is neither deleted nor shown after %s", async (job, kept, lost, leftOut) => {
    using rig = dirtyRig();
    shell(rig, AGED);
    const { result } = await rig.run(["--atomic"], withJob(`${job}; cp .env copy; exit 1`));
    expect(result.checkpoint).toMatchObject({ lost, rollback: { leftOut } });
    expect([rig.exists(kept), rig.exists("copy")]).toEqual([true, false]);
    expect((await rig.prose(["cli", "diff"])).stdout).not.toMatch(/SECRET|PRIVATE/);
  });

  test("is named if a run deletes it", async () => {
    using rig = dirtyRig();
    const { stderr } = await rig.prose(["run", "task.md"], withJob("rm -r built"));
    expect(stderr).toBe("Deleted or moved, and in no checkpoint: built/\n");
  });

  test("includes a directory that ignores itself", async () => {
    using rig = dirtyRig();
    const job = "mkdir -p .venv/bin; echo '*' > .venv/.gitignore; touch .venv/bin/x; exit 1";
    const { result } = await rig.run(["--atomic"], withJob(job));
    expect(result.checkpoint).toMatchObject({
      changedFiles: 0,
      rollback: { leftOut: [".venv/", "built/"] },
    });
  });
});

test("a file that another program of the same script has open is put back all the same", async () => {
  using rig = dirtyRig();
  const prefix = ["sh", "-c", 'exec 7<>untracked 8>>b; "$@"', "sh"];
  await rig.run(["--atomic"], { prefix, ...withJob("echo longer > untracked; : > b; exit 1") });
  expect([rig.read("untracked"), rig.read("b")]).toEqual(["u\n", "b\nmine\n"]);
});

test("an undo of one of two runs side by side must be forced", async () => {
  using rig = dirtyRig();
  const job = "touch new-$$; until [ $(ls new-* | wc -l) = 2 ]; do sleep 0.02; done";
  await Promise.all([rig.run([], withJob(job)), rig.run([], withJob(job))]);
  expect((await undo(rig)).details.reason).toContain("at the same time");
});

testIf(process.getuid() === 0, "needs root")("root gives files back to their owner", async () => {
  using rig = dirtyRig();
  shell(rig, "chown -R 1234:99 src");
  await rig.run(["--atomic"], withJob("rm -r src; exit 1"));
  expect(shell(rig, "stat -c %u:%g src src/a")).toBe("1234:99\n1234:99");
});

mountTest("on a disk too full to keep a new file, all else is put back", async () => {
  using rig = dirtyRig();
  const prefix = inMountNamespace(
    `mkdir ${rig.home}/.local`,
    `mount -t tmpfs -o size=2m t ${rig.home}/.local`,
  );
  const job = "rm untracked; truncate -s 17M large; exit 1";
  const { result } = await rig.run(["--atomic"], { ...withJob(job), prefix });
  expect([result.checkpoint.rollback.leftOut, rig.read("untracked")]).toEqual([
    ["large", "built/"],
    "u\n",
  ]);
});

describe("after SIGKILL", () => {
  async function kill(rig, options: string[], killsGuardian = false) {
    const job = `${HAVOC}; echo $PPID $$ > ../pids; exec sleep 300`;
    const child = rig.spawn([...options, "run", "task.md"], withJob(job));
    await until(() => rig.exists("../pids") && rig.read("../pids"));
    if (killsGuardian) child.kill("SIGSTOP");
    for (const pid of killsGuardian ? rig.read("../pids").split(" ") : [])
      process.kill(Number(pid), "SIGKILL");
    child.kill("SIGKILL");
    await child.exited;
  }

  test("the guardian has noted the files, and undo waits for it", async () => {
    using rig = dirtyRig();
    const before = readTree(rig.workspace);
    await kill(rig, []);
    expect(await undo(rig)).toMatchObject({ exitCode: 0 });
    expect(readTree(rig.workspace)).toEqual(before);
    expect((await rig.prose(["cli", "diff"])).stdout).toContain("-mine");
  });

  test("the guardian rolls back an atomic run", async () => {
    using rig = dirtyRig();
    const before = readTree(rig.workspace);
    await kill(rig, ["--atomic"]);
    expect((await rig.prose(["cli", "undo"])).stdout).toContain("is undone already");
    expect((await rig.prose(["cli", "diff"])).stdout).toContain("-mine");
    expect(readTree(rig.workspace)).toEqual(before);
  });

  test("of the guardian too, only --force goes on", async () => {
    using rig = dirtyRig();
    const before = readTree(rig.workspace);
    await kill(rig, [], true);
    expect([(await undo(rig)).details.reason, rig.exists("new")]).toEqual([
      expect.stringContaining("not known"),
      true,
    ]);
    expect([(await undo(rig, "--force")).exitCode, readTree(rig.workspace)]).toEqual([0, before]);
  });
});

describe("--atomic", () => {
  test.each([
    ["a failed harness", "exit 1", [], 22],
    ["a failed gate", ":", ["--verify", "touch left; false"], 31],
    ["a timeout", "sleep 300", ["--timeout", "3s"], 21],
  ])(
    "puts the workspace back after %s, and that can be undone",
    async (_name, end, options, exit) => {
      using rig = dirtyRig();
      const before = readTree(rig.workspace);
      const { exitCode, result } = await rig.run(
        ["--atomic", ...options],
        withJob(`${HAVOC}; ${end}`),
      );
      expect([exitCode, readTree(rig.workspace)]).toEqual([exit, before]);
      expect(result.checkpoint.rollback).toEqual({ leftOut: ["built/"] });
      expect([(await undo(rig)).isUndone, rig.read("new")]).toEqual([false, "n\n"]);
    },
  );

  test("keeps the changes of a run that succeeds", async () => {
    using rig = dirtyRig();
    const { exitCode } = await rig.run(["--atomic"], withJob(HAVOC));
    expect([exitCode, rig.exists("new")]).toEqual([0, true]);
  });

  test("names a new ignored directory and a large ignored file, which stay", async () => {
    using rig = jobRig();
    rig.write(".gitignore", "*.big\nnode_modules\n");
    rig.write("kept.big", "x".repeat(2 ** 20 + 1));
    const job = "mkdir -p p/node_modules; touch p/node_modules/x p/f; echo >> kept.big; exit 1";
    const { stderr } = await rig.prose(["--atomic", "run", "task.md"], withJob(job));
    expect(stderr).toEndWith("covers them: kept.big, p/node_modules/\n");
    expect([rig.exists("p/f"), rig.exists("p/node_modules/x")]).toEqual([false, true]);
  });

  linuxTest("spares the run's own logs, and that of a tee", async () => {
    using rig = dirtyRig();
    const prefix = ["sh", "-c", '"$@" 2>err | tee out', "sh"];
    const args = ["--atomic", "--output", "jsonl", "--log-dir", "logs", "run", "task.md"];
    const { stdout, lines } = await rig.prose(args, {
      prefix,
      ...withJob("echo e >&2; touch new; exit 1"),
    });
    expect(lines.at(-1).payload.result.changes).toMatchObject({ created: ["new"], modified: [] });
    expect([rig.read("out"), readdirSync(join(rig.workspace, "logs")).length]).toEqual([stdout, 1]);
  });

  test.each([
    ["an atomic run beside a plain one", [], ["--atomic", "run", "task.md"], 2],
    ["a plain run below an atomic one", ["--atomic"], ["--cwd", "src", "run", "../task.md"], 2],
    ["an undo beside a run", [], ["cli", "undo"], 2],
    ["a plain run beside a plain one", [], ["run", "task.md"], 0],
  ])("%s", async (_name, first, second, exitCode) => {
    using rig = dirtyRig();
    const job = "touch ../started; until [ -e ../go ]; do sleep 0.05; done";
    const running = rig.run(first, withJob(job));
    await until(() => rig.exists("../started"));
    const beside = await rig.prose(second);
    rig.write("../go", "");
    expect([beside.exitCode, beside.stderr.includes("WORKSPACE_BUSY")]).toEqual([
      exitCode,
      exitCode > 0,
    ]);
    await running;
    expect((await rig.prose(second)).exitCode).toBe(0);
  });
});

describe("in a workspace that is too large to copy", () => {
  test("--atomic is refused", async () => {
    using rig = jobRig();
    truncateSync(rig.write("large", ""), 2 ** 30);
    const { exitCode, result } = await rig.run(["--atomic"], withJob(": > new"));
    expect([exitCode, rig.exists("new")]).toEqual([2, false]);
    expect(result.details.reason).toContain("512 MiB");
  });

  test.each([
    ["true", "large", [], []],
    ["echo more >> large", "large", [], ["large"]],
    ["mv large moved", "moved", ["large"], ["large", "moved"]],
    ["rm large", "b", ["large"], ["large"]],
  ])("the small files come back after %s", async (job, stays, lost, leftOut) => {
    using rig = dirtyRig();
    const before = readTree(rig.workspace);
    truncateSync(rig.write("large", ""), 2 ** 30);
    // A file is known to be older than the run only after a tick of the file system's clock.
    await Bun.sleep(50);
    const { result } = await rig.run([], withJob(`${HAVOC}; ${job}`));
    expect(result).toMatchObject({
      checkpoint: { lost },
      warnings: [{ code: "NO_CHECKPOINT", message: expect.stringMatching("large files.*512 MiB") }],
    });
    const undone = await undo(rig, ...(lost.length > 0 ? ["--force"] : []));
    expect(undone).toMatchObject({ exitCode: 0, leftOut: [...leftOut, "built/"] });
    expect(rig.exists(stays)).toBe(true);
    shell(rig, "rm -f large moved");
    expect(readTree(rig.workspace)).toEqual(before);
  });

  test.each([
    ["mv large b", 0, "b"],
    ["mv b t; mv large b; mv t large", 0, "b"],
    ["rm -r src; mv large src", 0, "src"],
    ["cp large copy; rm large", 2, "copy"],
  ])("an undo keeps the only copy after %s", async (job, exitCode, holder) => {
    using rig = dirtyRig();
    truncateSync(rig.write("large", ""), 2 ** 30);
    await Bun.sleep(50);
    await rig.run([], withJob(job));
    expect((await rig.prose(["cli", "undo"])).exitCode).toBe(exitCode);
    expect(Bun.file(`${rig.workspace}/${holder}`).size).toBe(2 ** 30);
  });
});

describe("without a checkpoint", () => {
  const causes = {
    "no git": (rig) => Object.assign(rig.env, { PATH: rig.bin }),
    "no record can be kept": (rig) => rig.write("../home/.local", ""),
  };
  test.each(Object.entries(causes))(
    "for %s, a run warns and --atomic is refused",
    async (cause, make) => {
      using rig = jobRig();
      make(rig);
      const refused = await rig.run(["--atomic"], withJob(": > new"));
      expect([refused.exitCode, rig.exists("new")]).toEqual([2, false]);
      expect(refused.result.details.reason).toContain(cause);
      expect((await rig.run([], withJob(": > new"))).result).toMatchObject({
        runnerExitCode: 0,
        changes: { created: ["new"] },
        warnings: [{ message: expect.stringMatching(`undone.*${cause}`) }],
      });
      expect((await undo(rig)).exitCode).toBe(2);
    },
  );

  test("--no-record refuses --atomic, in a dry run too", async () => {
    using rig = jobRig();
    for (const more of [[], ["--dry-run"]])
      expect((await rig.run(["--no-record", "--atomic", ...more])).code).toBe("CONFIG_INVALID");
  });
});

describe("without root's rights", () => {
  const isRoot = process.getuid() === 0;
  const prefix = isRoot ? ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] : [];

  testIf(!isRoot || Bun.which("setpriv"), "root needs setpriv").each([
    "chmod 755 d; rm -f d/f; mkdir d/e; touch d/e/g; chmod 555 d/e d",
    "chmod 644 d/f; echo agent > d/f; chmod 644 d",
  ])("all is put back after %s", async (job) => {
    using rig = jobRig();
    shell(rig, "mkdir d; echo f > d/f; chmod 444 d/f; chmod 555 d");
    const before = readTree(rig.workspace);
    await rig.run(["--atomic"], { ...withJob(`${job}; exit 1`), prefix });
    expect(readTree(rig.workspace)).toEqual(before);
    chmodSync(join(rig.workspace, "d"), 0o755);
  });

  testIf(isRoot, "needs root")(
    "a file that cannot be removed stops only itself, and the undo goes on later",
    async () => {
      using rig = dirtyRig();
      const before = readTree(rig.workspace);
      await rig.run([], withJob(`${HAVOC}; mkdir theirs; touch theirs/f; chown 1234 theirs`));
      const stuck = await rig.prose(["cli", "undo"], { prefix });
      expect([stuck.stderr, rig.read("untracked")]).toEqual([
        expect.stringContaining("but theirs/f (EACCES)"),
        "u\n",
      ]);
      expect([(await undo(rig)).exitCode, readTree(rig.workspace)]).toEqual([0, before]);
      expect([(await undo(rig)).exitCode, rig.exists("untracked"), rig.exists("theirs/f")]).toEqual(
        [0, false, true],
      );
    },
  );
});
