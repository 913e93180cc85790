import { expect, test } from "bun:test";
import { symlinkSync } from "node:fs";
import { gemini } from "../../../src/harness/gemini/index.ts";
import { call } from "../../support/replies.ts";
import { NOTHING_LEFT, Scratch } from "../../support/scratch.ts";
import { inOrder } from "../../support/scripted-model.ts";
import { UNNAMED } from "../access.ts";
import { describeAcp } from "../acp/cases.ts";
import { inTurn } from "../conversations.ts";
import { KEY, Subject } from "../subject.ts";
import { install, realGemini } from "./real.ts";

const tools = {
  read: (file_path) => call("read_file", { file_path }),
  write: (file_path) => call("write_file", { file_path, content: "" }),
  search: (pattern) => call("grep_search", { pattern }),
  delegate: call("invoke_agent", { agent_name: "generalist", prompt: "Do it." }),
  hand: call("complete_task", { result: { response: "Did it." } }),
};

describeAcp(gemini, install, tools);

const SERVERS = '{"mcpServers": {"notes": {"command": "true"}}}';

test.each([".gemini/settings.json", "../.gemini/.env"])(
  "--mcp-config beside %s is refused by name",
  async (path) => {
    using subject = new Subject(gemini, install(), inOrder());
    subject.box.write("servers.json", SERVERS);
    const file = subject.box.write(path, "{}");
    const { exitCode, error } = await subject.run("--mcp-config=servers.json");
    expect([exitCode, error.details.source]).toEqual([2, file.replace("/settings.json", "")]);
  },
);

test("--mcp-config beside a GEMINI.md warns that it is followed", async () => {
  using subject = new Subject(gemini, install(), inOrder());
  subject.box.write("servers.json", SERVERS);
  subject.box.write("GEMINI.md", "");
  const { stdout } = await subject.run("--mcp-config=servers.json", "--dry-run");
  expect(stdout).toContain("AMBIENT_INSTRUCTIONS");
});

test("another model, a background command and a file outside are all told of", async () => {
  const background = call("run_shell_command", { command: "sleep 300", is_background: true });
  using subject = new Subject(
    gemini,
    install(),
    inTurn(background, tools.read("../kernel.md"), { text: "Done." }),
  );
  const { result } = await subject.run("--model", "gemini-3-pro-preview");
  expect(result.warnings.map(({ code }) => code)).toEqual(["TASK_STOPPED", "MODEL_CHANGED"]);
  // A command could have read that file.
  expect([result.model, result.denials]).toEqual([subject.model.requests[0].model, []]);
  expect(subject.box.leftovers()).toEqual(NOTHING_LEFT);
});

test("a subagent may make more than Gemini's 20 requests, and --max-tool-calls counts its calls", async () => {
  const steps = Array.from({ length: 40 }, (_, index) => tools.write(`${index}.txt`));
  using subject = new Subject(gemini, install(), inTurn(tools.delegate, ...steps));
  const { error, lines } = await subject.run("--max-tool-calls=25");
  expect(error.details.cap).toBe("--max-tool-calls");
  expect(
    lines.filter(({ type }) => type === "tool.started")[25].payload.parentToolCallId,
  ).toBeString();
});

test("its shell parser is not optimised, which would hold up its exit", async () => {
  const box = new Scratch();
  box.script("gemini", `exec node --trace-wasm-compilation-times '${realGemini()}' "$@"`);
  using subject = new Subject(gemini, box, inOrder({ shell: "true & true" }, { text: "Done." }));
  const { exitCode, stdout } = await subject.run();
  const compilers = new Set(stdout.match(/(?<= using )(Liftoff|TurboFan)/g));
  expect([exitCode, ...compilers]).toEqual([0, "Liftoff"]);
});

test("the prompt's temporary directory works in every tool, and a resumed prompt is the same", async () => {
  const directory = "$GEMINI_CLI_HOME/.gemini/tmp/workspace";
  const write = call("write_file", {
    file_path: `${directory}/note`,
    content: "é $GEMINI_CLI_HOME",
  });
  const script = inTurn(write, { shell: `cp ${directory}/note copy` }, { text: "Done." });
  using subject = new Subject(gemini, install(), script);
  await subject.run("--session-dir=../talk");
  await subject.run("--session-dir=../talk");
  const [first, , , resumed] = subject.model.requests;
  expect(first.user[0]).toContain(`temporary directory is: ${directory}\n`);
  expect(subject.box.read("copy")).toBe("é $GEMINI_CLI_HOME");
  expect(resumed.system).toEqual(first.system);
  expect(resumed.user[0]).toContain(`temporary directory is: ${directory}\n`);
});

/** Notes the timers of the client that Gemini has given to `fetch`. */
const TIMER_SPY = `
import { writeFileSync } from "node:fs";
const { fetch } = globalThis;
globalThis.fetch = (...request) => {
  const client = globalThis[Symbol.for("undici.globalDispatcher.2")];
  const key = Object.getOwnPropertySymbols(client).find(({ description }) => description === "options");
  writeFileSync("timers.json", JSON.stringify(client[key]));
  return fetch(...request);
};`;

test("it waits for a reply's start, and for each chunk, until --timeout, and reads past pings", async () => {
  const box = new Scratch();
  const spy = box.write("../spy.mjs", TIMER_SPY);
  box.script("gemini", `exec node --import ${spy} '${realGemini()}' "$@"`);
  const spoil = async (reply: Response) =>
    new Response(`: ping\r\n\r\nevent: message\n${await reply.text()}: ping\n\n`, reply);
  using subject = new Subject(gemini, box, inOrder({ text: "Done.", spoil }));
  const { result } = await subject.run("--timeout=2h");
  expect([result.output.text, subject.model.requests.length]).toEqual(["Done.", 1]);
  const { headersTimeout, bodyTimeout } = JSON.parse(box.read("timers.json"));
  expect([headersTimeout, bodyTimeout].map((ms) => Math.round(ms / 3_600_000))).toEqual([2, 2]);
});

async function search(program: string, input: object) {
  const box = install();
  if (program !== "rg") {
    for (const name of [program, "sh", "env"]) symlinkSync(Bun.which(name), `${box.bin}/${name}`);
    box.env.PATH = box.bin;
  }
  if (program === "git") Bun.spawnSync(["git", "init", "-q"], { cwd: box.workspace, env: box.env });
  for (const path of [".env", "é/.env.local"]) box.write(path, `VALUE=${KEY}\n`);
  symlinkSync(box.write("../home/.aws/credentials", "VALUE=outside\n"), `${box.workspace}/env`);
  box.write(".env.example", "VALUE=template\n");
  box.write("a.env.js", "VALUE=code\n");
  const script = inTurn(call("grep_search", input), { text: "Done." });
  using subject = new Subject(gemini, box, script, UNNAMED);
  const { exitCode } = await subject.run();
  const found = subject.model.requests.at(-1).raw.match(/(?<=VALUE=)[\w-]+/g) ?? [];
  return [exitCode, found.sort(), box.exists("made")];
}

// With only `true` on PATH, Gemini searches by itself.
test.each(["rg", "git", "grep", "true"])(
  "its search with %s reads no .env file, and follows no link",
  async (program) => {
    const ended = await search(program, { pattern: "--all|VALUE", include_pattern: "*env*" });
    expect(ended).toEqual([0, ["code", "template"], false]);
  },
);

test("its search takes no pattern for git's option that runs a command", async () => {
  const ended = await search("git", { pattern: "-O: >made #", include_pattern: "VALUE" });
  expect(ended).toEqual([0, [], false]);
});
