// What the sandbox shows, and what it keeps from one command to the next.
import { expect } from "bun:test";
import { readdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { agentsSdk } from "../../src/harness/agents-sdk/index.ts";
import { inTurn } from "../harness/conversations.ts";
import { Subject } from "../harness/subject.ts";
import { sandboxTest as test } from "../support/needs.ts";
import { KEY } from "../support/rigs.ts";
import { Scratch, until } from "../support/scratch.ts";
import { attempt, confinedRig } from "./agent.ts";

const TOOL = "#!/bin/sh\n";
const git = (box: Scratch, ...args: string[]) =>
  expect(
    Bun.spawnSync(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", ...args], {
      cwd: box.workspace,
      env: box.env,
    }).exitCode,
  ).toBe(0);

test("toolchains in HOME work, and what lies beside them stays hidden", async () => {
  const allowed = [
    "own",
    "piped",
    "npm-tool",
    "cat ~/.nvm/current/lib/part",
    "cat ~/.rustup/settings.toml",
  ];
  const hidden = [
    ".npmrc",
    "lib/x",
    ".local/share/keyrings/login",
    ".cargo/config.toml",
    ".nvm/v1/etc/npmrc",
    "bin/.env",
    "work/notes",
  ];
  const worked = await attempt(
    [...allowed, ...hidden.map((path) => `grep -q private ~/${path}`), "touch ~/bin/new"],
    (rig) => {
      const home = (path: string) => join(rig.home, path);
      for (const path of hidden) rig.write(home(path), "private token");
      for (const path of [
        "work/own",
        ".local/share/pipx/x/lib/part",
        ".nvm/v1/lib/part",
        ".rustup/settings.toml",
        ".cargo/bin/x",
        ".local/bin/x",
        ".nvm/v1/bin/x",
      ])
        rig.write(home(path), TOOL, 0o755);
      rig.write(
        home(".local/share/pipx/x/bin/piped"),
        `${TOOL}cat ${home(".local/share/pipx/x/lib/part")}`,
        0o755,
      );
      rig.write(home("global/node_modules/dependency/part"), "");
      rig.write(
        home("global/node_modules/tool/cli"),
        `${TOOL}cat ${home("global/node_modules/dependency/part")}`,
        0o755,
      );
      symlinkSync("../work/own", home("bin/own"));
      symlinkSync("../share/pipx/x/bin/piped", home(".local/bin/piped"));
      symlinkSync(home("global/node_modules/tool/cli"), home("bin/npm-tool"));
      symlinkSync("v1", home(".nvm/current"));
      rig.env.PATH += ["", "bin", ".local/bin", ".cargo/bin", ".nvm/current/bin", "missing"]
        .map((path) => `:${home(path)}`)
        .join("");
    },
  );
  expect(worked).toEqual(allowed);
});

test("a link in the workspace widens nothing, even on PATH", async () => {
  const worked = await attempt(
    ["cat tools/note", "cat node_modules/.bin/note", "cat ../outside/note"],
    (rig) => {
      const note = rig.write("../outside/note", "");
      rig.write("node_modules/.bin/bwrap", "#!/bin/sh\nexit 1", 0o755);
      symlinkSync(note, join(rig.workspace, "node_modules/.bin/note"));
      symlinkSync("../outside", join(rig.workspace, "tools"));
      rig.env.PATH = `${rig.workspace}/node_modules/.bin:${rig.workspace}/tools:${rig.env.PATH}`;
    },
  );
  expect(worked).toEqual([]);
});

test("extra directories are writable, and a library and --allow-read only readable", async () => {
  const allowed = [
    "touch ../extra/new",
    "cat ../library/part.md",
    "cat '../my data é/note'",
    "cat ~/one",
  ];
  const refused = [
    "touch ../extra/.git/new",
    "touch ../library/new",
    "touch '../my data é/new'",
    "cat ~/two",
    "touch /new",
    "touch /etc/new",
  ];
  const worked = await attempt([...allowed, ...refused], (rig) => {
    for (const path of [
      "extra/.git/HEAD",
      "library/SKILL.md",
      "library/part.md",
      "my data é/note",
      "home/one",
      "home/two",
    ])
      rig.write(`../${path}`, "x");
    return [
      "--codex-add-dir=../extra",
      "--kernel=../library",
      "--allow-read=../my data é",
      "--allow-read=~/one",
    ];
  });
  expect(worked).toEqual(allowed);
});

test("root's own files and the kernel's controls are closed", async () => {
  const refused = [
    "test -s /etc/shadow",
    "test -w /proc/sys/kernel/core_pattern",
    '[ "$(id -u)" = 0 ]',
  ];
  expect(await attempt([...refused, "test -s /etc/passwd"], () => [])).toEqual([
    "test -s /etc/passwd",
  ]);
});

test("git works, but no hook can be added in any way", async () => {
  const allowed = ["git status", "git log", "git diff", "git add task.md"];
  const refused = [
    "touch ../main/.git/hooks/pre-commit",
    "mv .git old",
    "touch .husky/pre-commit",
    "mv .husky old",
    "touch vendor/lib/.git",
    "mv vendor old",
  ];
  const worked = await attempt([...allowed, ...refused], (rig) => {
    git(rig, "init", "../main");
    git(rig, "-C", "../main", "commit", "--allow-empty", "-m", "first");
    git(rig, "-C", "../main", "config", "core.hooksPath", ".husky/_");
    git(rig, "-C", "../main", "worktree", "add", "../tree");
    for (const path of [".husky/_/h", "vendor/lib/.git", "task.md"])
      rig.write(`../tree/${path}`, "");
    rig.write("../tree/.gitmodules", '[submodule "lib"]\r\n\tpath = vendor/lib\r\n');
    symlinkSync("../tree/said", join(rig.workspace, "said"));
    return ["--cwd=../tree"];
  });
  expect(worked).toEqual(allowed);
});

test("variables that lead out of the sandbox are dropped, and a .env keeps all but the key", async () => {
  using rig = confinedRig("env; cat .env.local");
  rig.write(".env.local", `PORT=80\r\nOPENAI_API_KEY=${KEY}\r\n`);
  const env = {
    SSH_AUTH_SOCK: "/run/agent",
    GOCACHE: "/var/cache/go",
    XDG_CACHE_HOME: `${rig.home}/c`,
    HTTPS_PROXY: "http://me:hunter22@127.0.0.1:1",
  };
  await rig.run([], { env });
  expect(rig.read("said")).not.toMatch(new RegExp(`SSH_AUTH_SOCK|GOCACHE|hunter22|${KEY}`));
  expect(rig.read("said")).toMatch(/XDG_CACHE_HOME=.*PORT=80/s);
  expect(rig.read(".env.local")).toContain(KEY);
});

test("the key is in no file from which tools load variables", async () => {
  const loaded = ["config/dev", "web/prod.env", ".envrc", ".dev.vars", ".gemini/.env"];
  const shown = ["../shared/api/.env", "../one"];
  using rig = confinedRig(`cat .env ${[...loaded, ...shown].join(" ")}`);
  for (const path of [...loaded, ...shown]) rig.write(path, `KEY=${KEY}\n`);
  symlinkSync("config/dev", join(rig.workspace, ".env"));
  await rig.run(["--allow-read=../shared", "--allow-read=../one"]);
  expect(rig.read("said")).toBe("KEY=[REDACTED]\n".repeat(8));
});

test("nor is it past 500 directories, or deep in a hidden one, where a clone stays writable", async () => {
  const paths = ["z/a/b/.env", ".claude/worktrees/one/.env"];
  using rig = confinedRig(`cat ${paths.join(" ")}; touch .terraform/modules/one/.git/new`);
  for (let index = 0; index < 600; index++) rig.write(`${index}/file`, "");
  for (const path of [...paths, ".terraform/modules/one/.git/HEAD"]) rig.write(path, `${KEY}\n`);
  await rig.run();
  expect(rig.read("said")).toBe("[REDACTED]\n".repeat(2));
});

test("a package of a monorepo reads the repository, less its .env files, and writes only itself", async () => {
  using rig = confinedRig(
    "git status --short; node -p 'require(\"dep\")'; cat ../../.env* ../api/.env.local ../../dev.env ../../.npmrc ../api/.npmrc",
  );
  git(rig, "init");
  rig.write("node_modules/dep/index.js", "module.exports = 42");
  for (const path of [".env", "packages/api/.env.local", "dev.env", ".npmrc"])
    rig.write(path, "_authToken=private");
  rig.write(".env.example", `${KEY}\n`);
  rig.write("packages/api/.npmrc", "save-exact=true");
  rig.write(".gitignore", "*");
  rig.write("packages/web/task.md", "");
  const gates = ["--verify=touch ../api/new", "--verify=touch ../../.git/hooks/x"];
  const { result } = await rig.run(["--cwd=packages/web", ...gates]);
  expect(rig.read("packages/web/said")).toBe("42\n[REDACTED]\nsave-exact=true");
  expect(result.error.action).toContain(`--allow-write ${rig.workspace}/packages/api.`);
  expect(result.error.action).toContain(`${rig.workspace}/.git/hooks/x stays read-only`);
});

test("a repository that is HOME is not shown, and no write beside the workspace seems to succeed", async () => {
  using rig = confinedRig("ls -A ~; mkdir ../beside");
  for (const path of [".git/HEAD", "note", "code/app/task.md"]) rig.write(`../home/${path}`, "");
  await rig.run(["--cwd=~/code/app"]);
  expect(rig.read("../home/code/app/said")).toMatch(
    /^.gitconfig\ncode\n.*Read-only file system\n$/,
  );
});

test("a virtual environment shows its Python, and nothing that only claims to be one", async () => {
  const refused = ["cat ~/uv/3.12.1/note", "cat ~/uv/3.12.1/include/id", "cat ~/other/bin/python"];
  const worked = await attempt([".venv/bin/python", ...refused], (rig) => {
    const home = (path: string) => join(rig.home, path);
    rig.write(home("uv/3.12.1/bin/python"), `${TOOL}cat ~/uv/3.12/lib/python3.12/os.py`, 0o755);
    for (const path of ["lib/python3.12/os.py", "note"]) rig.write(home(`uv/3.12.1/${path}`), "");
    for (const path of [".ssh/id", "other/bin/python"]) rig.write(home(path), "");
    symlinkSync("3.12.1", home("uv/3.12"));
    symlinkSync(home(".ssh"), home("uv/3.12.1/include"));
    for (const [venv, prefix] of Object.entries({ ".venv": "uv/3.12", false: "other" })) {
      rig.write(`${venv}/pyvenv.cfg`, `home = ${home(prefix)}/bin\n`);
      rig.write(`${venv}/bin/activate`, "");
      symlinkSync(home(`${prefix}/bin/python`), join(rig.workspace, venv, "bin/python"));
    }
  });
  expect(worked).toEqual([".venv/bin/python"]);
});

test("npm finds a ~/.npmrc of --allow-read, whose token is redacted", async () => {
  using rig = confinedRig();
  rig.write("../home/dotfiles/npm", "fund=false\n//r.example.test/:_authToken=own-token-0123\n");
  symlinkSync("dotfiles/npm", join(rig.home, ".npmrc"));
  rig.env.PATH += `:${dirname(Bun.which("npm"))}`;
  const { result } = await rig.run([
    "--allow-read=~/.npmrc",
    "--verify=npm config get fund; tail -n 1 ~/.npmrc",
  ]);
  expect(result.verifications[0].output).toBe("false\n//r.example.test/:_authToken=[REDACTED]\n");
});

test("the agent cannot redirect what a later sandbox mounts", async () => {
  const swaps = [
    "~/.cargo",
    "$TMPDIR",
    "$TMPDIR/../sandbox",
    "$(dirname $TMPDIR)",
    "$(dirname $PWD)",
  ];
  using rig = confinedRig(
    ...swaps.map((path) => `mv -T ${path} ${path}-old 2>/dev/null && echo moved ${path}`),
    "ls $TMPDIR/../sandbox >listed",
  );
  rig.write("../home/.cargo/bin/tool", TOOL, 0o755);
  rig.env.PATH += `:${rig.home}/.cargo/bin`;
  const { exitCode } = await rig.run(["--verify=tool"]);
  expect([exitCode, rig.read("said"), rig.read("listed")]).toEqual([0, "", "tmp\n"]);
});

test("the runner follows no link that the agent leaves among its private files", async () => {
  const leaveLinks =
    "cd $TMPDIR/.. && ln -s $OLDPWD/../outside/talk.jsonl history/zz.jsonl; ln -s $OLDPWD/../outside history/more; cd $OLDPWD; rm -rf .talk; ln -s ../outside .talk";
  using subject = new Subject(
    agentsSdk,
    new Scratch(),
    inTurn({ shell: `${leaveLinks}; sleep 2.5` }, { text: "Done." }),
  );
  subject.box.write("../outside/talk.jsonl", '{"interactionMode":"private"}\n');
  const { result } = await subject.run(
    "--sandbox",
    "--session-dir=.talk",
    "--verify=false",
    "--max-fixes=1",
  );
  expect([result.turns, readdirSync(join(subject.box.root, "outside"))]).toEqual([
    2,
    ["talk.jsonl"],
  ]);
  const kept = readdirSync(join(subject.box.workspace, ".talk")).filter((name) =>
    name.endsWith(".jsonl"),
  );
  expect(kept.map((name) => subject.box.read(`.talk/${name}`).includes('"private"'))).toEqual([
    false,
  ]);
});

test("a .git, a .prose and a .env are guarded below the top too", async () => {
  const refused = ["touch a/.git/hook", "touch b/c/.prose/cli.toml", `grep ${KEY} web/.env`];
  const worked = await attempt([...refused, "touch a/new"], (rig) => {
    for (const path of ["a/.git/HEAD", "b/c/.prose/note", "web/.env"]) rig.write(path, KEY);
  });
  expect(worked).toEqual(["touch a/new"]);
});

test("a new repository is set aside only where it would stand in for the user's", async () => {
  using rig = confinedRig("git init -q");
  expect([(await rig.run()).exitCode, rig.exists(".git/HEAD")]).toEqual([0, true]);
  rig.write("part/task.md", "");
  expect([(await rig.run(["--cwd=part"])).exitCode, rig.exists("part/.git")]).toEqual([26, false]);
});

test("a run that fails anyway still tells of such a repository", async () => {
  using rig = confinedRig("git init -q; chmod 555 .; touch .git/ready; sleep 300");
  for (const path of [".git/HEAD", "part/task.md"]) rig.write(path, "");
  const { child, finished } = rig.start(["--output=json", "--cwd=part", "run", "task.md"]);
  await until(() => rig.exists("part/.git/ready"));
  child.kill("SIGINT");
  const { exitCode, json } = await finished;
  expect([exitCode, json.warnings, rig.exists("part/.git")]).toMatchObject([
    24,
    [{ code: "SETTINGS_PLANTED" }],
    false,
  ]);
});
