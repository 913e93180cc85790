// `prose cli harness qualify`. That each admitted harness passes is in the conformance suite.
import { afterAll, expect, test } from "bun:test";
import { copyFileSync, existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { qualificationReportSchema } from "../../src/contract/qualification.ts";
import { inOrder } from "../../src/rehearsal/script.ts";
import { startScriptedModel } from "../../src/rehearsal/scripted-model.ts";
import { realClaude, realCodex } from "../support/real-harnesses.ts";
import { DIST, NOTHING_LEFT, PROSE, Sandbox, until } from "../support/sandbox.ts";

const QUALIFY = ["cli", "harness", "qualify"];
const CHECKS = ["kernel", "tool", "success", "rejected-key", "isolation", "cancel"];
const AGENTS_SDK = join(DIST, "prose-agents-sdk");

// A prose with no harness beside it, so that it finds a faulty one on PATH.
const elsewhere = new Sandbox();
const binary = join(elsewhere.root, "prose");
copyFileSync(PROSE, binary);
afterAll(() => elsewhere[Symbol.dispose]());

/** The real program, without the arguments that match a pattern or the option before each. */
function without(real: string, pattern: string) {
  return `held=
    for word; do
      shift
      case $word in
        -c|--setting-sources) held=$word; continue ;;
        ${pattern}) ;;
        *) set -- "$@" $held "$word" ;;
      esac
      held=
    done
    exec ${real} "$@"`;
}

function recorded(box: Sandbox) {
  const files = readdirSync(box.home, { recursive: true, encoding: "utf8" });
  return files.filter((path) => path.includes("qualifications/"));
}

async function faultsOf(box: Sandbox, id: string) {
  const { exitCode, json } = await box.prose([...QUALIFY, id, "--json"], { binary });
  const { checks, ...report } = qualificationReportSchema.parse(json);
  expect(exitCode).toBe(10);
  expect(report).toMatchObject({ qualified: false, error: { code: "HARNESS_INCOMPATIBLE" } });
  expect(recorded(box)).toEqual([]);
  expect(box.leftovers()).toEqual(NOTHING_LEFT);
  return Object.fromEntries(checks.flatMap(({ id, reason }) => (reason ? [[id, reason]] : [])));
}

test("Codex 0.160.0 is refused, then qualified, then admitted with a notice", async () => {
  using box = new Sandbox({ codex: realCodex("0.160.0") });
  using model = startScriptedModel(inOrder({ text: "Hello." }));
  const run = () =>
    box.prose(["--harness", "codex-sdk", "--kernel", box.kernel, "run", "x.md"], {
      env: { OPENAI_API_KEY: "dummy-key", OPENAI_BASE_URL: model.url },
    });

  const refused = await run();
  expect(refused.exitCode).toBe(10);
  expect(refused.stderr).toContain("`prose cli harness qualify codex`");

  const { exitCode, stdout } = await box.prose([...QUALIFY, "codex"]);
  const [first, ...lines] = stdout.trimEnd().split("\n");
  expect(first).toStartWith("Rehearsing codex 0.160.0");
  expect(lines.pop()).toStartWith(`codex 0.160.0 is locally qualified: ${box.home}/`);
  expect(lines.map((line) => line.split(/ +/, 2))).toEqual(CHECKS.map((id) => ["pass", id]));
  expect(exitCode).toBe(0);

  const admitted = await run();
  expect(admitted).toMatchObject({ exitCode: 0, stdout: "Hello.\n" });
  expect(admitted.stderr).toContain("codex 0.160.0 is admitted as locally qualified.");
});

test("a Codex that drops the kernel fails, and only for that", async () => {
  using box = new Sandbox();
  box.script("codex", without(realCodex("0.160.0"), "developer_instructions=*"));
  expect(await faultsOf(box, "codex")).toEqual({ kernel: "The kernel never reached the model." });
});

test("a Codex that reads AGENTS.md and skills fails, with the names of the files", async () => {
  using box = new Sandbox();
  box.script("codex", without(realCodex("0.160.0"), "project_doc_max_bytes=*|skills.*"));
  expect(await faultsOf(box, "codex")).toEqual({
    isolation: "The harness obeyed AGENTS.md, .agents/skills/planted/SKILL.md.",
  });
});

test("a Claude Code that loads what it finds fails for settings and servers too", async () => {
  using box = new Sandbox();
  box.script("claude", without(realClaude(), '--safe-mode|""'));
  const { isolation } = await faultsOf(box, "claude");
  for (const name of ["CLAUDE.md", ".claude/settings.json", ".mcp.json"]) {
    expect(isolation).toContain(` ${name}`);
  }
});

// The script of a harness that has one fault. $4 is the kernel's file, and later options win.
test.each([
  [
    "changes the kernel",
    `tr -d '\\t' < "$4" > "$4.new"; exec ${AGENTS_SDK} "$@" --instructions "$4.new"`,
    { kernel: "The kernel arrived changed." },
  ],
  [
    "drops the kernel's blank lines, unknown to its adapter",
    `cat -s "$4" > "$4.new"; exec ${AGENTS_SDK} "$@" --instructions "$4.new"`,
    { kernel: "The kernel arrived changed." },
  ],
  [
    "sends the kernel as the user",
    `exec ${AGENTS_SDK} "$@" --instructions "$0" --prompt "$(cat "$4"; echo .)"`,
    { kernel: "The kernel arrived in the user role." },
  ],
  [
    "hides its tool calls",
    `${AGENTS_SDK} "$@" | grep -v '"type":"tool_'`,
    { tool: "One call succeeded, but the harness reported 0, of which 0 failed." },
  ],
  [
    "calls a 401 a success",
    `${AGENTS_SDK} "$@" | sed 's/"type":"error"/"type":"final","output":"Fine."/'`,
    { "rejected-key": "It ended in success." },
  ],
  [
    "exits 1 after its answer",
    `${AGENTS_SDK} "$@"; exit 1`,
    { success: "The run ended in HARNESS_FAILED (The harness exited with 1.)." },
  ],
  [
    "leaves a file when it is cancelled",
    `trap 'touch lock' INT; ${AGENTS_SDK} "$@"`,
    { cancel: "This was left behind: lock." },
  ],
])("a harness that %s fails", async (_fault, body, faults) => {
  using box = new Sandbox();
  box.script(
    "prose-agents-sdk",
    `[ "$1" = --version ] && exec echo prose-agents-sdk 9.0.0\n${body}`,
  );
  expect(await faultsOf(box, "agents-sdk")).toEqual(faults);
});

test("a harness that never asks the model passes nothing, and loses its qualification", async () => {
  using box = new Sandbox();
  const version = '[ "$1" = --version ] && exec echo prose-agents-sdk 9.0.0';
  box.script("prose-agents-sdk", `${version}\nexec ${AGENTS_SDK} "$@"`);
  await box.prose([...QUALIFY, "agents-sdk"], { binary });
  expect(recorded(box)).toHaveLength(1);
  box.script("prose-agents-sdk", `${version}\necho '{"type":"final","output":"Trust me."}'`);
  expect(Object.keys(await faultsOf(box, "agents-sdk"))).toEqual(CHECKS);
});

test("the harness sees neither the user's home, keys, settings nor workspace", async () => {
  using box = new Sandbox();
  using gateway = startScriptedModel(inOrder());
  const seen = join(box.root, "seen");
  box.script("prose-agents-sdk", `{ env; pwd; } >> ${seen}\nexec ${AGENTS_SDK} "$@"`);
  box.write(".prose/cli.toml", 'model = "users-model"\n');
  const env = {
    OPENAI_API_KEY: "users-key",
    OPENAI_BASE_URL: gateway.url,
    PROSE_PROVIDER_URL: gateway.url,
    XDG_CONFIG_HOME: join(box.home, "config"),
    WANTED: "by-name",
  };
  const args = [...QUALIFY, "agents-sdk", "--pass-env", "WANTED"];
  expect((await box.prose(args, { binary, env })).exitCode).toBe(0);
  expect(box.read(seen)).toContain("WANTED=by-name");
  for (const users of ["users-key", box.home, box.workspace]) {
    expect(box.read(seen)).not.toContain(users);
  }
  expect(gateway.requests).toEqual([]);
});

test.each([
  ["SIGINT", 24],
  ["SIGKILL", 137],
])("%s in the middle records nothing and leaves nothing", async (signal, exitCode) => {
  using box = new Sandbox();
  const started = join(box.root, "started");
  box.script(
    "prose-agents-sdk",
    `[ "$1" = --version ] && exec echo prose-agents-sdk 9.0.0\ntouch ${started}; exec sleep 300`,
  );
  const { child, finished } = box.start([...QUALIFY, "agents-sdk"], { binary });
  await until(() => existsSync(started));
  child.kill(signal);
  expect((await finished).exitCode).toBe(exitCode);
  await until(() => Bun.deepEquals(box.leftovers(), NOTHING_LEFT));
  expect(recorded(box)).toEqual([]);
});

test.each([
  [["codex"], "HARNESS_UNAVAILABLE", "No codex was found on PATH."],
  [["openprose"], "INVOCATION_INVALID", "openprose is not a harness that can be installed."],
  [["agents-sdk", "--permission-mode", "plan"], "CONFIG_INVALID", "--permission-mode"],
])("qualify %j is %s", async (args, code, words) => {
  using box = new Sandbox();
  const { json } = await box.prose([...QUALIFY, ...args, "--json"]);
  expect(json).toMatchObject({ code, details: { reason: expect.stringContaining(words) } });
});

test("a pass that cannot be recorded says where to put it", async () => {
  using box = new Sandbox();
  const env = { XDG_STATE_HOME: box.write("a-file", "") };
  const { exitCode, stderr } = await box.prose([...QUALIFY, "agents-sdk"], { env });
  expect(exitCode).toBe(2);
  expect(stderr).toContain("Set XDG_STATE_HOME to a writable directory");
});
