import { describe, expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { startOrigin } from "../../kernel/stand-in-origin.ts";
import { testWith } from "../../support/needs.ts";
import { dropOldestUnlessAsked } from "../../support/pins.ts";
import { callingRig, edit, ON_TOKEN, read, tool, WORKSPACE_TOOLS, write } from "./calls.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

const ACCEPT_EDITS = ["--permission-mode", "acceptEdits"];
const EDITING = [...WORKSPACE_TOOLS, ...ACCEPT_EDITS];

function writeLibrary(rig, path = "../shelf/lib") {
  const library = dirname(rig.write(join(path, "SKILL.md"), "# Entry\n"));
  rig.env.PROSE_KERNEL = library;
  return { library, file: rig.write(join(library, "std/a.md"), "original\n") };
}

describe.each(dropOldestUnlessAsked(CLAUDE_VERSIONS))("Claude Code %s and a library", (version) => {
  test("reads it in every way, and gains nothing else", async () => {
    using rig = callingRig(version);
    const { library, file } = writeLibrary(rig);
    const large = rig.write(
      join(library, "large.md"),
      `${`${"word ".repeat(10)}\n`.repeat(1300)}END`,
    );
    const sibling = rig.write(`${library}2/secret`, "secret");
    const reads = [
      [read(file), "original"],
      [read(large), "END"],
      [tool("Glob", { pattern: "**/a.md", path: library }), file],
      [tool("Grep", { pattern: "original", path: library }), file],
      [`cat ${file}`, "original"],
      [`head -1 ${file}`, "original"],
      [`ls ${library}`, "SKILL.md"],
      [`find ${library} -name a.md`, file],
      [`grep -r original ${library}`, file],
      [`cat ${file} > copy.md && cat copy.md`, "original"],
    ];
    const others = [
      ...[write(join(library, "new")), edit(file), `touch ${library}/new`, `rm ${file}`],
      ...[`sed -i s/o/0/ ${file}`, `echo changed > ${file}`, `mv ${file} .`],
      ...[read(sibling), `cat ${sibling}`, `ls ${dirname(library)}`],
    ];
    const calls = [...reads.map(([call]) => call), ...others];
    const { outcomes, denied, result } = await rig.attempt(calls, EDITING);
    expect(denied).toEqual(others);
    for (const [at, [, text]] of reads.entries()) expect(outcomes[at].output).toContain(text);
    expect(rig.read(file)).toBe("original\n");
    expect(readdirSync(library).toSorted()).toEqual(["SKILL.md", "large.md", "std"]);
    expect(result.nativeConfiguration).toMatchObject({
      additionalDirectories: [],
      allowedToolRules: [],
      deniedToolRules: [],
    });
  });

  test.each([
    ["a subagent", WORKSPACE_TOOLS, { inSubagent: true }],
    ["the bare profile in plan mode", ["--permission-mode", "plan"], {}],
    ["the default profile with a token", ACCEPT_EDITS, { env: ON_TOKEN }],
  ])("%s reads it, and cannot change it", async (_, args, options) => {
    using rig = callingRig(version);
    const { file } = writeLibrary(rig);
    const calls = [read(file), `cat ${file}`, `rm ${file}`];
    const { outcomes, denied } = await rig.attempt(calls, args, options);
    expect(denied).toEqual(args.includes("plan") ? [] : [`rm ${file}`]);
    expect(rig.read(file)).toContain("original");
    for (const { output } of outcomes.slice(0, 2)) expect(output).toContain("original");
  });

  test("no character of its path is a pattern", async () => {
    using rig = callingRig(version);
    const name = "!a, (b) c) [de] f*g h?i #j k\\l é";
    const { library, file } = writeLibrary(rig, `../${name}`);
    const lookalikes = [
      ["[de]", "d"],
      ["f*g", "fxg"],
      ["h?i", "hxi"],
      ["k\\l", "kl"],
    ].map(([odd, plain]) => read(rig.write(file.replace(odd, plain), "secret")));
    const reads = [read(file), tool("Grep", { pattern: "o", path: library })];
    const calls = [...reads, ...lookalikes];
    expect((await rig.attempt(calls, EDITING)).denied).toEqual(lookalikes);
  });

  testWith("openssl")("the cached library is read-only, even inside the workspace", async () => {
    using rig = callingRig(version);
    using origin = await startOrigin(rig.root, { files: { "a.md": "original\n" } });
    const env = { ...origin.env, NO_PROXY: "127.0.0.1", XDG_CACHE_HOME: join(rig.workspace, "c") };
    await rig.prose(["cli", "kernel", "fetch", "--library", "../saved"], { env });
    const [file] = new Bun.Glob("c/**/a.md").scanSync({ cwd: rig.workspace });
    const changes = [edit(file), write(`${file}.new`), `rm ${file}`, `echo changed > ${file}`];
    const calls = [read(file), write("beside"), ...changes];
    const { denied, outcomes } = await rig.attempt(calls, EDITING, { env });
    expect(denied).toEqual(changes);
    expect(rig.read(file)).toBe("original\n");
    for (const { remedy } of outcomes.slice(2)) expect(remedy).toContain("--kernel DIR");
  });

  test("one command line covers what the skill does", async () => {
    using rig = callingRig(version);
    const { file } = writeLibrary(rig);
    rig.write("a.prose.md", "program");
    const rules = ["Bash(openssl rand *)", "Bash(command -v *)", "Bash(shasum *)"];
    const args = [...EDITING, ...rules.flatMap((rule) => ["--native-allow-tool", rule])];
    const calls = [
      ...["date -u +%Y%m%d-%H%M%S", "openssl rand -hex 3", "command -v jq", `sha256sum ${file}`],
      ...["printf x | shasum -a 256", "mkdir -p runs/1/bindings .agents/prose/runs/1"],
      ...["cp a.prose.md runs/1/root.prose.md", "cp a.prose.md .agents/prose/runs/1/"],
      ...["echo x >> runs/1/vm.log.md", write("runs/1/bindings/a.md")],
      write(".agents/prose/runs/1/bindings/a.md"),
    ];
    expect((await rig.attempt(calls, args, { inSubagent: true })).denied).toEqual([]);
    expect(rig.read(".agents/prose/runs/1/bindings/a.md")).toBe("changed\n");
  });
});

describe("Claude and a library", () => {
  test("the user's deny rules win", async () => {
    using rig = callingRig();
    const { library, file } = writeLibrary(rig);
    const entry = join(library, "SKILL.md");
    const permissions = { deny: [`Read(/${entry})`] };
    rig.write("../home/.claude/settings.json", JSON.stringify({ permissions }));
    const calls = [read(file), read(entry)];
    const { denied } = await rig.attempt(calls, ["--native-deny-tool", `Read(/${file})`]);
    expect(denied).toEqual(calls);
  });

  test.each([
    ["an original in the workspace", "."],
    ["a workspace in the library", "lib/std"],
  ])("%s stays writable", async (_, cwd) => {
    using rig = callingRig();
    const made = `${writeLibrary(rig, "lib").file}.new`;
    rig.write(`${cwd}/task.md`, "");
    expect((await rig.attempt([write(made)], [...EDITING, "--cwd", cwd])).denied).toEqual([]);
    expect(rig.read(made)).toBe("changed\n");
  });
});
