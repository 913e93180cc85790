import { describe, expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { sandboxTest } from "../../support/needs.ts";
import { dropOldestUnlessAsked } from "../../support/pins.ts";
import { type Call, callingRig, ON_TOKEN, read, tool, WORKSPACE_TOOLS, write } from "./calls.ts";
import { CLAUDE_VERSIONS } from "./versions.ts";

/** A denied call, the options of its remedy and any other words before them. ROOT is the scratch machine. */
type Row = [Call, string, string?];

const GIT_STAYS = ".git/x stays read-only. Do that step after the run, or pass";

const PATHS: Row[] = [
  [read("../out/a"), "--allow-read ROOT/out/a"],
  [read("link"), "--allow-read ROOT/out/b"],
  [tool("Grep", { pattern: "x", path: "../out/grep" }), "--allow-read ROOT/out/grep"],
  [read("../home/.aws/config"), "--allow-read ROOT/home/.aws"],
  [write("../out/open/new/file"), "--allow-write ROOT/out/open"],
];
const WORK: Row[] = [
  [write("a"), "--access workspace"],
  [write(".claude/settings.json"), "--access workspace"],
  ["(touch b) && mkdir -p c/d && rm -rf c", "--access workspace"],
];
const CLOSED: Row[] = [
  [write(".git/x"), "--access full", `WORKSPACE/${GIT_STAYS}`],
  [write("job.toml"), "--access full"],
];

function prepareFiles(version?: string) {
  const rig = callingRig(version);
  for (const name of ["a", "b", "grep/x", "open/x", "../home/.aws/config"])
    rig.write(`../out/${name}`, "x\n");
  rig.write("job.toml", "");
  symlinkSync(join(rig.root, "out/b"), join(rig.workspace, "link"));
  return rig;
}

const listCalls = (rows: Row[]) => rows.map(([call]) => call);

describe.each(dropOldestUnlessAsked(CLAUDE_VERSIONS))("Claude Code %s", (version) => {
  sandboxTest("a denied call is allowed once its remedy is followed", async () => {
    using rig = prepareFiles(version);
    const rows = [...PATHS, ...WORK, ...CLOSED];
    const start = [...WORKSPACE_TOOLS, "--config", "job.toml"];
    const locate = (options: string) =>
      options.replace("ROOT", rig.root).replace("WORKSPACE", rig.workspace);
    const { outcomes } = await rig.attempt(listCalls(rows), start);
    expect(outcomes.map(({ remedy }) => remedy)).toEqual(
      rows.map(([, options, words = "Allow it with"]) => locate(`${words} ${options}`)),
    );
    for (const group of [PATHS, WORK, CLOSED]) {
      const options = [...new Set(group.map(([, each]) => each))].flatMap((each) =>
        locate(each).split(" "),
      );
      const { denied } = await rig.attempt(listCalls(group), [...start, ...options]);
      expect(denied).toEqual([]);
    }
    const made = ["../out/open/new/file", "a", ".claude/settings.json", "b", ".git/x"];
    expect(made.filter((path) => !rig.exists(path))).toEqual([]);
  });

  test("a remedy replaces a mode, names where a deny rule is, and never opens the cache", async () => {
    using rig = prepareFiles(version);
    const cached = rig.write("../home/.cache/openprose/kernel/a.md", "x\n");
    const next = "Allow it with --access workspace in place of --permission-mode";
    const dropping = "Allow it by dropping the deny rule that covers it, from --native-deny-tool";
    const rows = [
      ["node -p 1", next],
      ["node ../out/a", expect.stringContaining(`${next}, and --allow-read PATH`)],
      [
        write(".git/x"),
        `${rig.workspace}/${GIT_STAYS} --access full in place of --permission-mode`,
      ],
      ["date; git log", dropping],
      [write("a.lock"), dropping],
      [write(`${cached}.new`), expect.stringContaining("cli kernel fetch --library DIR")],
      [write("../out/open/file"), undefined],
      [read("../out/grep/x"), undefined],
      [read("link"), `Allow it with --allow-read ${rig.root}/out/b`],
    ];
    const { outcomes } = await rig.attempt(
      rows.map(([call]) => call),
      [
        ...[...WORKSPACE_TOOLS, "--permission-mode", "acceptEdits"],
        ...["--native-deny-tool", "Bash(git *)", "--native-deny-tool", "Edit(*.lock)"],
        ...["--allow-write", "../out/open", "--allow-read", "../out/grep"],
      ],
    );
    expect(outcomes.map(({ call, remedy }) => [call, remedy])).toEqual(rows);
  });
});

test("a subagent's denials get their remedies, though Claude gives no cause", async () => {
  using rig = prepareFiles();
  const calls = [write(".git/x"), tool("Glob", { pattern: `${rig.root}/out/grep/*` }), "touch a"];
  const { outcomes } = await rig.attempt(calls, WORKSPACE_TOOLS, { inSubagent: true });
  expect(outcomes.map(({ remedy }) => remedy)).toEqual([
    `${rig.workspace}/${GIT_STAYS} --access full`,
    `Allow it with --allow-read ${rig.root}/out/grep`,
    "Allow it with --access workspace",
  ]);
});

test("on the default profile, a fetch needs --web, and --allow-write works beside a mode", async () => {
  using rig = prepareFiles();
  const calls = [tool("WebFetch", { url: rig.model.url, prompt: "Read" }), write("../out/open/a")];
  const options = ["--permission-mode", "dontAsk", "--allow-write", "../out/open"];
  const { outcomes } = await rig.attempt(calls, options, { env: ON_TOKEN });
  expect(outcomes.map(({ remedy }) => remedy)).toEqual(["Allow it with --web", undefined]);
  expect(rig.read("../out/open/a")).toBe("changed\n");
});

sandboxTest(
  "in prose's sandbox, even a removal that Claude cannot check is no denial",
  async () => {
    using rig = callingRig();
    rig.write("build/x", "");
    const { denied } = await rig.attempt(["cd build && rm -rf ./*"], ["--access", "workspace"]);
    expect([denied, rig.exists("build/x")]).toEqual([[], false]);
  },
);
