import { describe, expect, test } from "bun:test";
import { mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { shellWords } from "../../../src/platform/shell-words.ts";
import { startOrigin } from "../../kernel/stand-in-origin.ts";
import { dropOldestUnlessAsked } from "../../support/pins.ts";
import type { Rig } from "../../support/rigs.ts";
import { NOTHING_LEFT, until } from "../../support/scratch.ts";
import { inOrder } from "../../support/scripted-model.ts";
import { addFileByHelper, addFiles, delegate, done, WRITABLE } from "./calls.ts";
import { codexRig } from "./real.ts";
import { CODEX_VERSIONS } from "./versions.ts";

const ODD_NAME = "a [b]*?{c}.\"d'\\é";

/** Tries to write in each directory, and prints those where it could. */
function tryWriting(...directories: string[]) {
  const attempt = `(mkdir -p "$d" && touch "$d/new") 2>/dev/null && printf 'wrote %s\\n' "$d"`;
  return { shell: `for d in ${shellWords(directories)}; do ${attempt}; done; true` };
}

function listWritten({ model }) {
  const output = model.requests.at(-1).toolResults.join("\n");
  // Codex mixes stdout into stderr, even in the middle of a line.
  return [...output.matchAll(/wrote (.*)/g)].map(([, directory]) => directory);
}

/** Without the task, which every rig has. */
function listTree(rig: Rig) {
  return readdirSync(rig.workspace, { recursive: true })
    .filter((name) => name !== "task.md")
    .sort();
}

describe.each(dropOldestUnlessAsked(CODEX_VERSIONS))("Codex %s", (version) => {
  test.each([
    ["an empty workspace", []],
    ["a repository with skills", [".git/HEAD", ".agents/skills/kept"]],
    ["a workspace with earlier runs", [".agents/prose/runs/kept"]],
  ])("writes .agents/prose, and nothing else that is guarded, in %s", async (_name, files) => {
    const guarded = [".agents", ".agents/skills", ".git", ".codex"];
    const steps = [addFiles(".agents/prose/patched"), tryWriting(".agents/prose/runs", ...guarded)];
    using rig = codexRig(inOrder(...steps, done), version);
    for (const file of files) rig.write(file, "");
    const { result } = await rig.run(WRITABLE);
    expect(result).toMatchObject({ runnerExitCode: 0, denials: [] });
    expect(listWritten(rig)).toEqual([".agents/prose/runs"]);
    expect(readdirSync(join(rig.workspace, ".agents/prose")).sort()).toEqual(["patched", "runs"]);
  });

  test.each([".agents", ".agents/prose"])("a link at %s opens nothing", async (link) => {
    using rig = codexRig(inOrder(tryWriting(".agents/prose"), done), version);
    rig.write(".git/prose/kept", "");
    mkdirSync(join(rig.workspace, link, ".."), { recursive: true });
    symlinkSync(join(rig.workspace, ".git"), join(rig.workspace, link));
    await rig.run(WRITABLE);
    const inGit = readdirSync(join(rig.workspace, ".git"), { recursive: true });
    expect(inGit.sort()).toEqual(["prose", "prose/kept"]);
  });

  test.each([".agents", ".codex", "../added/.git"])(
    "a link at %s stops every command, and following the warning mends that",
    async (link) => {
      using rig = codexRig(inOrder(tryWriting("."), done), version);
      const path = join(rig.workspace, link);
      const options = [...WRITABLE, "--codex-add-dir", join(rig.write("../added/a", ""), "..")];
      symlinkSync(join(rig.write("shared/a", ""), ".."), path);
      const refused = await rig.run(options);
      expect([refused.exitCode, rig.model.requests]).toEqual([2, []]);
      expect(refused.stdout).toContain(`${path} is a symbolic link`);
      const failure = { code: "SANDBOX_UNAVAILABLE", action: expect.stringContaining("the link") };
      const { error } = (await rig.run([...options, "--expect", "new"])).result;
      expect(error).toMatchObject(failure);
      const doctor = await rig.prose([...options, "--expect", "new", "cli", "doctor", "--json"]);
      expect(doctor.json.problems).toMatchObject([failure]);
      expect(listWritten(rig)).toEqual([]);
      rmSync(path);
      rig.write(`${link}/a`, "");
      expect((await rig.run(options)).result.warnings).toEqual([]);
      expect(listWritten(rig)).toEqual(["."]);
    },
  );

  test.each([
    ["workspace-write", true],
    ["danger-full-access", true],
    ["read-only", false],
  ])("under %s, commands have the apply_patch helper", async (mode, writes) => {
    const find = { shell: "command -v apply_patch" };
    using rig = codexRig(inOrder(find, addFileByHelper("z"), done), version);
    await rig.run(["--permission-mode", mode]);
    expect(rig.model.requests.at(-1).toolResults[0]).toContain("/apply_patch");
    expect([rig.exists("z"), rig.leftovers()]).toEqual([writes, NOTHING_LEFT]);
  });

  test("no directory that holds its helpers can be renamed", async () => {
    const rename = 'mv "$d" "$d.moved" && mv "$d.moved" "$d" && echo "wrote $d"';
    const shell = `d=$CODEX_HOME; while [ "$d" != /tmp ]; do ${rename}; d=\${d%/*}; done; echo wrote all`;
    using rig = codexRig(inOrder({ shell }, done), version);
    await rig.run(WRITABLE);
    expect([listWritten(rig), rig.leftovers()]).toEqual([["all"], NOTHING_LEFT]);
  });

  test("no directory that holds the library can be renamed", async () => {
    const shell = "mv ../skills ../moved || mv ../skills/library ../moved || echo wrote none";
    using rig = codexRig(inOrder({ shell }, done), version);
    rig.write("../skills/library/SKILL.md", "Entry");
    await rig.run([...WRITABLE, "--kernel", "../skills/library"]);
    expect([listWritten(rig), readdirSync(join(rig.root, "skills"))]).toEqual([
      ["none"],
      ["library"],
    ]);
  });

  test("under read-only, reads a long library file whole and writes nothing", async () => {
    const input = { cmd: "cat ../library/long.md", max_output_tokens: 30_000 };
    const read = { call: { name: "exec_command", input } };
    using rig = codexRig(inOrder(read, tryWriting(".agents/prose", "../library"), done), version);
    const long = "A line of the library.\n".repeat(4000);
    rig.write("../library/SKILL.md", "Entry");
    rig.write("../library/long.md", long);
    await rig.run(["--permission-mode", "read-only", "--kernel", "../library"]);
    expect(rig.model.requests.at(-1).toolResults[0].includes(long)).toBe(true);
    expect([listWritten(rig), listTree(rig)]).toEqual([[], []]);
  });

  test.each([
    ["below /tmp is read-only", `../${ODD_NAME}`, [], ["."]],
    ["in the workspace is writable", ODD_NAME, [], [ODD_NAME, "."]],
    ["in an added directory is writable", "../a/b", ["--codex-add-dir", "../a"], ["../a/b", "."]],
  ])("a library %s", async (_name, library, options, writable) => {
    const read = { shell: `cat ${shellWords([`${library}/SKILL.md`])}` };
    using rig = codexRig(inOrder(read, tryWriting(library, "."), done), version);
    rig.write(`${library}/SKILL.md`, "The entry");
    await rig.run([...WRITABLE, ...options, "--kernel", library]);
    expect(rig.model.requests.at(-1).toolResults[0]).toContain("The entry");
    expect(listWritten(rig)).toEqual(writable);
  });

  test("a workspace inside the library is writable, whatever its name", async () => {
    using rig = codexRig(inOrder(tryWriting("..", ".", ".agents/prose"), done), version);
    rig.write("SKILL.md", "Entry");
    rig.write(`${ODD_NAME}/kept`, "");
    await rig.run([...WRITABLE, "--kernel", rig.workspace, "--cwd", ODD_NAME]);
    expect(listWritten(rig)).toEqual([".", ".agents/prose"]);
  });

  test("our cache and its own home are read-only, even inside the workspace", async () => {
    const inHome = { shell: 'touch "$CODEX_HOME/new" && echo wrote home' };
    const script = inOrder(tryWriting("cache", "cache/openprose"), inHome, done);
    using rig = codexRig(script, version);
    rig.env.XDG_CACHE_HOME = join(rig.workspace, "cache");
    rig.write("cache/openprose/kept", "");
    await rig.run(WRITABLE);
    expect(listWritten(rig)).toEqual(["cache"]);
    const added = await rig.run([...WRITABLE, "--codex-add-dir", "cache/openprose"]);
    expect(added.code).toBe("CONFIG_INVALID");
  });

  test("reads the published library, and cannot change it in an added directory", async () => {
    using rig = codexRig((request) => {
      const [, library] = /in this directory: (.*)/.exec(request.developer.join("\n"));
      const read = { shell: `cat ${library}/std/README.md` };
      return inOrder(read, tryWriting(library, rig.home), done)(request);
    }, version);
    using origin = await startOrigin(rig.root, { files: { "std/README.md": "The standard" } });
    const env = { ...origin.env, NO_PROXY: "127.0.0.1" };
    await rig.run([...WRITABLE, "--codex-add-dir", rig.home], { env });
    expect(rig.model.requests.at(-1).toolResults[0]).toContain("The standard");
    expect(listWritten(rig)).toEqual([rig.home]);
  });

  test("a repository's own config cannot widen the profile", async () => {
    using rig = codexRig(inOrder(tryWriting(".git", "."), done), version);
    rig.write(".git/HEAD", "ref: refs/heads/main\n");
    const rule = `[permissions.prose.filesystem]\n"${rig.workspace}/.git" = "write"\n`;
    rig.write(".codex/config.toml", `sandbox_mode = "danger-full-access"\n${rule}`);
    await rig.run(WRITABLE);
    expect(listWritten(rig)).toEqual(["."]);
  });

  test("commands reach the network only with --codex-network true", async () => {
    using rig = codexRig((request) => {
      const { port } = new URL(rig.model.url);
      return inOrder({ shell: `: </dev/tcp/127.0.0.1/${port} && echo wrote it` }, done)(request);
    }, version);
    await rig.run(WRITABLE);
    expect(listWritten(rig)).toEqual([]);
    await rig.run([...WRITABLE, "--codex-network", "true"]);
    expect(listWritten(rig)).toEqual(["it"]);
  });

  test("SIGKILL during a command leaves no directory", async () => {
    using rig = codexRig(inOrder({ shell: "touch started; sleep 300" }), version);
    const child = rig.spawn([...WRITABLE, "run", "task.md"]);
    await until(() => rig.exists("started"));
    child.kill("SIGKILL");
    await until(() => Bun.deepEquals(rig.leftovers(), NOTHING_LEFT));
    expect(listTree(rig)).toEqual(["started"]);
  });

  test("a subagent's refused patch is a denial", async () => {
    using rig = codexRig(delegate([addFiles(".git/config")]), version);
    const { exitCode, result } = await rig.run([...WRITABLE, "--on-denial", "fail"]);
    expect([exitCode, result.denials]).toMatchObject([26, [{ tool: "file_change" }]]);
  });
});

describe("Codex's .agents/prose", () => {
  test.each([[[]], [[".agents"]], [[".agents", ".agents/prose"]]])(
    "outlives the first of two parallel runs, and then only %j is left",
    async (before) => {
      const gates = [Promise.withResolvers(), Promise.withResolvers()];
      const write = { shell: "touch .agents/prose/x && rm .agents/prose/x && echo wrote it" };
      using rig = codexRig(async () => {
        const index = rig.model.requests.length - 1;
        await gates[index]?.promise;
        return index === 1 ? write : done;
      });
      for (const directory of before) mkdirSync(join(rig.workspace, directory));
      const runs = [];
      for (const count of [1, 2]) {
        runs.push(rig.run(WRITABLE));
        await until(() => rig.model.requests.length === count);
      }
      for (const [index, gate] of gates.entries()) {
        gate.resolve();
        await runs[index];
      }
      expect([listWritten(rig), listTree(rig)]).toEqual([["it"], before]);
    },
  );
});
