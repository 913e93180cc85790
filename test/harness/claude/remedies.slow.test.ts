import { describe, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { splitCommand } from "../../../src/harness/claude/shell-parts.ts";
import { startOrigin } from "../../kernel/stand-in-origin.ts";
import { testWith } from "../../support/needs.ts";
import { type Call, callingRig, ON_TOKEN, read, tool, WORKSPACE_TOOLS, write } from "./calls.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

const ACCEPT_EDITS = ["--permission-mode", "acceptEdits"];
const EDITING = [...WORKSPACE_TOOLS, ...ACCEPT_EDITS];
const OUTSIDE = "a b c d e f g h j k glob/x grep/x list/x stars/x.md odd(1),[x]*".split(" ");

/** A denied call, the rules of its remedy with OUT and WORK for paths, and a call to stay denied. */
type Row = [Call, string[], Call?];

const FILES: Row[] = [
  [read("../out/a"), ["Read(/OUT/a)"], read("../out/j")],
  [read("link"), ["Read(/WORK/link)", "Read(/OUT/b)"]],
  [read("../out/odd(1),[x]*"), [String.raw`Read(/OUT/odd\(1\),\\[x\\]\\*)`]],
  [tool("Glob", { pattern: "*", path: "../out/glob" }), ["Read(/OUT/glob/**)"], "ls ../out"],
  [tool("Grep", { pattern: "x", path: "../out/grep" }), ["Read(/OUT/grep/**)"]],
  [write("../out/new/file"), ["Edit(/OUT/new/file)"], write("../out/new/other")],
];

const COMMANDS: Row[] = [
  ["openssl rand -hex 3", ["Bash(openssl rand -hex 3)"], "openssl rand -hex 30"],
  [
    "date && node -p 1 && node -p '2, 3'",
    ["Bash(node -p 1)", "Bash(node -p '2, 3')"],
    "node -p 100",
  ],
  ["node -p 4 2>/dev/null | head -1", ["Bash(node -p 4)"]],
  ["node -p 5 > five 2>&1", ["Bash(node -p 5)"], "node -p 5 > ../out/five"],
  ["A=1 node -p 6", ["Bash(A=1 node -p 6)"], "A=2 node -p 6"],
  ["node - <<'END'\n7; 8\nEND", ["Bash(node -)"]],
  ["echo $(node -p 9) x", [String.raw`Bash(echo $\(node -p 9\) x)`], "echo $(node -p 90) x"],
  ["for i in 1 2; do node -p $i; done", ["Bash(for i in 1 2; do node -p $i; done)"]],
  ["node -p '14 +\n1'", ["Bash(node -p '14 +*)"], "node -p '15 +\n1'"],
  ['node -p "$(echo 16)"', [String.raw`Bash(node -p "$\(echo 16\)")`]],
  ["# why\nmkdir -p sub\nnode -p 17", ["Bash(node -p 17)"]],
  ["sed -i /x/d ../out/k", ["Bash(sed -i /x/d ../out/k)", "Edit(/OUT/k)"]],
  ["cd . && touch g2 && node -p 10", ["Bash(node -p 10)"]],
  ["if true; then node -p 11; fi", ["Bash(node -p 11)"]],
  ["node -p '1*2*3'", [String.raw`Bash(node -p '1\\*2*3')`], "node -p '1+2*3'"],
  ["find . -name none -delete", ["Bash(find . -name none -delete)"], "find . -name f -delete"],
  ["cat ../out/c ../out/d", ["Read(/OUT/c)", "Read(/OUT/d)"], "rm ../out/c"],
  ["cat ../out/stars/*.md", ["Read(/OUT/stars/**)"]],
  ["cd ../out/list && ls", ["Read(/OUT/list/**)"]],
  ["cat ../out/e | node -p 12", ["Bash(node -p 12)", "Read(/OUT/e)"]],
  ["node -p 13 > ../out/f", ["Bash(node -p 13)", "Edit(/OUT/f)"]],
  ["touch ../out/made", ["Edit(/OUT/made)"], "touch ../out/other"],
  ["cp ../out/g .", ["Edit(/OUT/g)"]],
  ["echo x | tee ../out/h", ["Bash(tee ../out/h)", "Edit(/OUT/h)"]],
];

const writeWhole = (command: string) => `Bash(${command.replace(/[()]/g, "\\$&")})`;
const loop = (body: string) => `for f in a b; do ${body}; done`;

// Claude is stricter with a variable until its shell has run a command, so each is tried as the first.
const COMPOUND: Row[] = [
  ...[
    loop("openssl rand -hex 3"),
    `node -p 1 && ${loop("node -p 2")}`,
    "X=1; node -p 3",
    "export Y=1 && node -p 4",
    "case a in a) node -p 5;; esac",
    "while read l; do node -p 6; done < f",
    "mkdir -p runs/a/{b,c}",
    "node -p 7 && touch {a,b}.md",
    "eval node -p 8",
  ].map((command): Row => [command, [writeWhole(command)]]),
  ["while false; do node -p 9; done", ["Bash(node -p 9)"]],
  ["if node -p 10; then date; else node -p 11; fi", ["Bash(node -p 10)", "Bash(node -p 11)"]],
  ["if true; then node -p 12; fi | head -1", ["Bash(node -p 12)"]],
  [`${loop("node -p 13")} | head -1`, ["Bash"]],
  ["if true; then node -p 14 | head -1; fi", ["Bash"]],
];
const LONG_LOOP = "for f in a b\ndo node -p 1\ndone";

const WRITES: Row[] = [
  [write("a"), ["Edit(/WORK/a)"], write("other")],
  ["mkdir -p b/c", ["Bash(mkdir -p b/c)"], "mkdir other"],
  ["echo x > d", ["Edit(/WORK/d)"], "echo x > other"],
  ["touch ../out/made", ["Bash(touch ../out/made)", "Edit(/OUT/made)"]],
];

const UNCHECKABLE: Row[] = [
  ['mkdir "run-$(date +%s)"', ["Bash"]],
  ["node -p 1 && cp -p f g", ["Bash"]],
  ["for i in 1 2\ndo node -p $i\ndone", ["Bash"]],
  ["cd ../out && touch g", ["Bash"]],
  ["echo $(ls *)", ["Bash"]],
  [LONG_LOOP, ["Bash"]],
  ["(node -p 1)", ["Bash"]],
  ["node -p 1 & wait", ["Bash"]],
];

function plantFiles(version?: string) {
  const rig = callingRig(version);
  for (const name of OUTSIDE) rig.write(`../out/${name}`, "x\n");
  symlinkSync(join(rig.root, "out/b"), join(rig.workspace, "link"));
  rig.write("f", "x\n");
  return rig;
}

/** The options that a remedy adds, as a shell would read them. */
function parseOptions(remedy = ""): string[] {
  const options = / with (--.*?)(?:, or every edit .*)?$/s.exec(remedy)?.[1] ?? "";
  return splitCommand(options)[0]?.words ?? [];
}

function valuesOf(flag: string, options: string[]): string[] {
  return options.filter((_, at) => options[at - 1] === flag);
}

describe.each(CLAUDE_VERSIONS)("Claude Code %s: following a remedy", (version) => {
  const isNewest = version === CLAUDE_VERSIONS.at(-1);

  // The rows of a table share no rule, so two runs try them all.
  test.each([
    ["under acceptEdits", EDITING, [...FILES, ...COMMANDS], {}],
    ["for commands that Claude cannot check", EDITING, UNCHECKABLE, {}],
    // Claude does not say why it denies a background subagent's call.
    [
      "in a subagent",
      EDITING,
      isNewest ? [...FILES, ...COMMANDS] : COMMANDS.slice(0, 2),
      { inSubagent: true },
    ],
    ["with no mode, on the default profile", [], WRITES, { env: ON_TOKEN }],
    ["on the bare profile", ACCEPT_EDITS, [FILES[0], COMMANDS[0]], {}],
    ["under dontAsk", [...WORKSPACE_TOOLS, "--permission-mode", "dontAsk"], WRITES, {}],
  ])("allows the call and not its neighbour %s", async (_, args, rows: Row[], options) => {
    using rig = plantFiles(version);
    const calls = rows.map(([call]) => call);
    const { outcomes } = await rig.attempt(calls, args, options);
    const remedies = outcomes.map(({ remedy }) => parseOptions(remedy));
    const shorten = (rule: string) =>
      rule.replace(`${rig.root}/out`, "OUT").replace(rig.workspace, "WORK");
    expect(remedies.map((each) => valuesOf("--native-allow-tool", each).map(shorten))).toEqual(
      rows.map(([, rules]) => rules),
    );

    const all = [...args, ...remedies.flat()];
    const followed = [
      ...["--native-profile", "--permission-mode"].flatMap((flag) =>
        valuesOf(flag, all)
          .slice(-1)
          .flatMap((value) => [flag, value]),
      ),
      ...valuesOf("--native-allow-tool", all).flatMap((rule) => ["--native-allow-tool", rule]),
    ];
    const neighbours = rows.flatMap(([, , neighbour]) => neighbour ?? []);
    const second = await rig.attempt([...calls, ...neighbours], followed, options);
    expect(second.denied).toEqual(neighbours);
  });

  test("allows a compound command, even as the first of a run", async () => {
    using rig = plantFiles(version);
    const { outcomes } = await rig.attempt(
      COMPOUND.map(([call]) => call),
      EDITING,
    );
    const remedies = outcomes.map(({ remedy }) => parseOptions(remedy));
    const rules = remedies.map((options) => valuesOf("--native-allow-tool", options));
    expect(rules).toEqual(COMPOUND.map(([, expected]) => expected));
    const denied = [];
    for (const [at, [call]] of COMPOUND.entries())
      denied.push(...(await rig.attempt([call], [...EDITING, ...remedies[at]])).denied);
    expect(denied).toEqual([]);
  }, 120_000);

  test("allows a piped loop, or one of several lines, by its parts, once a command has run", async () => {
    using rig = plantFiles(version);
    const calls = ["date", LONG_LOOP, `${loop("node -p 2")} | head -1`];
    const { outcomes } = await rig.attempt(calls, EDITING);
    const options = outcomes.flatMap(({ remedy }) => parseOptions(remedy));
    expect(valuesOf("--native-allow-tool", options)).toEqual([
      "Bash(node -p 1)",
      "Bash(node -p 2)",
    ]);
    expect((await rig.attempt(calls, [...EDITING, ...options])).denied).toEqual([]);
  });

  testWith("openssl")("allows a command that names the cached library", async () => {
    using rig = callingRig(version);
    using origin = await startOrigin(rig.root, { files: { "a.md": "x\n" } });
    const env = { ...origin.env, NO_PROXY: "127.0.0.1" };
    await rig.prose(["cli", "kernel", "fetch", "--library", "DIR"], { env });
    const [cached] = new Bun.Glob(".cache/**/a.md").scanSync({
      cwd: rig.home,
      dot: true,
      absolute: true,
    });
    const follow = async (listCalls: (file: string) => string[], file: string, args: string[]) => {
      const { outcomes } = await rig.attempt(listCalls(cached), EDITING, { env });
      const options = outcomes.flatMap(({ remedy }) => parseOptions(remedy));
      const second = await rig.attempt(listCalls(file), [...EDITING, ...args, ...options], { env });
      expect(second.denied).toEqual([]);
      return outcomes.map(({ remedy }) => remedy);
    };

    const reading = (file: string) => [
      `test -f ${file} && openssl rand -hex 3`,
      `echo "kernel: ${file}" > log.md && openssl rand -hex 4`,
      `openssl dgst -sha256 ${file}`,
    ];
    expect(await follow(reading, cached, [])).toEqual(
      ["rand -hex 3", "rand -hex 4", `dgst -sha256 ${cached}`].map(
        (rest) => `Allow it with --native-allow-tool 'Bash(openssl ${rest})'`,
      ),
    );

    const changing = (file: string) => [
      `chmod 600 ${file} && node -p 1`,
      `openssl dgst -out ${file}.sum ${file}`,
      `echo $(chmod 644 ${file})`,
      `cp ${file} copy.md && node -p 2`,
      `echo y > ${file}`,
      `sed -i s/y/z/ ${file}`,
    ];
    const copy = join(rig.workspace, "DIR/a.md");
    for (const remedy of await follow(changing, copy, ["--kernel", "DIR"]))
      expect(remedy).toContain("fetch --library DIR. Then pass --kernel DIR");
    expect([rig.read(cached), rig.read(copy)]).toEqual(["x\n", "z\n"]);
  });

  test("names the deny rule that covers the call, a guarded file, and never opens the cache", async () => {
    using rig = plantFiles(version);
    const cached = rig.write("../home/.cache/openprose/kernel/a.md", "x\n");
    const rules = ["Bash(git *)", "Bash(node *)", "Edit(*.lock)", "Edit(docs/**)", "Read(f)"];
    const dropping = "Allow it by dropping --native-deny-tool";
    const guarded = expect.stringMatching(/with --permission-mode bypassPermissions$/);
    const keepsCache = expect.stringContaining("cli kernel fetch --library DIR");
    const rows = [
      ["date; node -v", `${dropping} 'Bash(node *)', and with --native-allow-tool 'Bash(node -v)'`],
      [write("a.lock"), `${dropping} 'Edit(*.lock)'`],
      ["touch docs/a", `${dropping} 'Edit(docs/**)'`],
      [read("f"), `${dropping} 'Read(f)'`],
      ["cat f", `${dropping} 'Read(f)'`],
      [write(".claude/settings.json"), guarded],
      ["touch .git/config", guarded],
      [write(`${cached}.new`), keepsCache],
      [`echo x > ${cached}`, keepsCache],
      [`cp -p f ${cached}`, keepsCache],
      [`chmod 777 ${cached}`, keepsCache],
      ["rm -r ~/.cache", keepsCache],
    ];
    const { outcomes } = await rig.attempt(
      rows.map(([call]) => call),
      [...EDITING, ...rules.flatMap((rule) => ["--native-deny-tool", rule])],
    );
    expect(outcomes.map(({ call, remedy }) => [call, remedy])).toEqual(rows);
  });
});

test("a subagent's guarded file and absolute glob get their remedies", async () => {
  using rig = plantFiles();
  const calls = [write(".git/x"), tool("Glob", { pattern: `${rig.root}/out/glob/*` })];
  const { outcomes } = await rig.attempt(calls, WORKSPACE_TOOLS, { inSubagent: true });
  expect(outcomes.map(({ remedy }) => parseOptions(remedy))).toEqual([
    ["--permission-mode", "bypassPermissions"],
    ["--native-allow-tool", `Read(/${rig.root}/out/glob/**)`],
  ]);
});

test("bypassPermissions does open a file that Claude guards", async () => {
  using rig = callingRig();
  const args = [...WORKSPACE_TOOLS, "--permission-mode", "bypassPermissions"];
  await rig.attempt([write(".claude/settings.json")], [...args, "--pass-env", "IS_SANDBOX"], {
    env: { IS_SANDBOX: "1" },
  });
  expect(rig.read(".claude/settings.json")).toBe("changed\n");
});

test("a tool that the workspace profile lacks is allowed in the user's settings", async () => {
  using rig = callingRig();
  const fetchFrom = (host: string) =>
    tool("WebFetch", { url: `http://${host}:${new URL(rig.model.url).port}/`, prompt: "Read" });
  const { outcomes } = await rig.attempt([fetchFrom("localhost")], [], { env: ON_TOKEN });
  const rule = "WebFetch(domain:localhost)";
  expect(outcomes[0].remedy).toBe(
    `Allow it with "${rule}" in permissions.allow of your Claude settings, or every search and fetch with --web`,
  );
  const settings = { permissions: { allow: [rule] }, skipWebFetchPreflight: true };
  rig.write("../home/.claude/settings.json", JSON.stringify(settings));
  const calls = [fetchFrom("localhost"), fetchFrom("127.0.0.1")];
  expect((await rig.attempt(calls, [], { env: ON_TOKEN })).denied).toEqual(calls.slice(1));
});
