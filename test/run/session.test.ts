// The session directory itself. test/harness/conversations.ts continues one on every harness.
import { expect, test } from "bun:test";
import { cpSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { agentsSdk } from "../../src/harness/agents-sdk/index.ts";
import { CLAUDE_SUCCEEDS } from "../harness/claude/fake.ts";
import { CODEX_SUCCEEDS } from "../harness/codex/fake.ts";
import { Subject } from "../harness/subject.ts";
import { inMountNamespace, mountTest } from "../support/needs.ts";
import { fakeRig, KEY, type Rig } from "../support/rigs.ts";
import { NOTHING_LEFT, Scratch, until } from "../support/scratch.ts";
import { inOrder } from "../support/scripted-model.ts";

const SESSION = "--session-dir=talk";
const FILE = '"$CODEX_HOME/sessions/rollout.jsonl"';
const SAVE = `{ cat; echo; } >> ${FILE}; cp ${FILE} seen`;
const createRig = (...more: string[]) => fakeRig("codex", SAVE, ...more, CODEX_SUCCEEDS);

function findHistory(rig: Rig) {
  return join(
    rig.workspace,
    "talk",
    readdirSync(join(rig.workspace, "talk")).find((name) => name.endsWith(".jsonl")),
  );
}

const CHANGES: [string, (rig: Rig) => unknown, string[]?][] = [
  [
    "the harness codex, not claude",
    (rig) =>
      rig.script(
        "claude",
        `[ "$1" = --version ] && echo '2.1.358 (Claude Code)' || ${CLAUDE_SUCCEEDS}`,
      ),
    ["--harness=claude", "--auth-profile=claude-subscription", "--permission-mode=plan"],
  ],
  ["the workspace", (rig) => rig.write("sub/task.md", ""), ["--cwd=sub", "--session-dir=../talk"]],
  ["another kernel", (rig) => rig.write(rig.kernel, "# Other")],
  ["other --instructions", (rig) => rig.write("rules.md", "Tabs."), ["--instructions=rules.md"]],
  ["has been changed", (rig) => rig.write(findHistory(rig), "{}\n")],
  ["does not exist", (rig) => rmSync(findHistory(rig))],
  ["but no prose-session.json", (rig) => rmSync(`${rig.workspace}/talk/prose-session.json`)],
  [
    "cannot be read as openprose.session/1",
    (rig) =>
      rig.write(
        "talk/prose-session.json",
        rig.read("talk/prose-session.json").replace("session/1", "session/2"),
      ),
  ],
  [
    "cannot be read as",
    (rig) =>
      rig.write(
        "talk/prose-session.json",
        rig.read("talk/prose-session.json").replace("rollout", "../../rollout"),
      ),
  ],
];

test.each(CHANGES.map(([cause, change, options = []]) => [cause, change, options]))(
  "a run and a dry run refuse it, naming %j",
  async (cause, change, options) => {
    using rig = createRig("echo >> ../launches");
    expect((await rig.run([SESSION])).exitCode).toBe(0);
    change(rig);
    for (const more of [[], ["--dry-run"]]) {
      const { code, result } = await rig.run([SESSION, ...options, ...more]);
      expect([code, result.details.reason]).toEqual([
        "SESSION_UNUSABLE",
        expect.stringContaining(cause),
      ]);
    }
    expect(rig.read("../launches")).toBe("\n");
  },
);

test.each([".", "task.md", "src"])("%s is not taken for one, and stays as it is", async (path) => {
  using rig = createRig();
  rig.write("src/main.c", "");
  expect((await rig.run([`--session-dir=${path}`])).code).toBe("SESSION_UNUSABLE");
  expect(readdirSync(rig.workspace, { recursive: true }).sort()).toEqual([
    "src",
    "src/main.c",
    "task.md",
  ]);
});

test("a dry run makes no directory", async () => {
  using rig = createRig();
  const { exitCode } = await rig.run([SESSION, "--log-dir=logs", "--dry-run"]);
  expect([exitCode, readdirSync(rig.workspace)]).toEqual([0, ["task.md"]]);
});

test("after a first command that saved nothing, only that command may begin again", async () => {
  using rig = fakeRig("codex", "exit 1");
  const codes = [(await rig.run([SESSION])).code, (await rig.run([SESSION])).code];
  const other = await rig.prose(["--output=json", SESSION, "--", "go", "on"]);
  expect([...codes, other.json.code]).toEqual([
    "HARNESS_FAILED",
    "HARNESS_FAILED",
    "SESSION_UNUSABLE",
  ]);
});

test("SIGKILL in a later turn saves that turn, less a line that is cut", async () => {
  using rig = createRig(
    `grep -q fix-request seen && [ ! -f hung ] && { printf '{"cut' >> ${FILE}; touch hung; sleep 600; }`,
  );
  const { child } = rig.start([SESSION, "--verify=false", "--max-fixes=1", "run", "task.md"]);
  await until(() => rig.exists("hung"));
  child.kill("SIGKILL");
  await child.exited;
  expect((await rig.run([SESSION])).exitCode).toBe(0);
  const schemas = rig
    .read("seen")
    .trim()
    .split("\n")
    .filter((line) => !line.startsWith("Create or change files"))
    .map((line) => JSON.parse(line).schema);
  expect(schemas).toEqual(
    ["task-envelope", "fix-request", "task-envelope"].map((name) => `openprose.${name}/1`),
  );
  await until(() => Bun.deepEquals(rig.leftovers(), NOTHING_LEFT));
});

test("the drafts of a save that was killed are no obstacle, and go with the next", async () => {
  using rig = createRig();
  const drafts = ["", ".prose-session.json"].map(
    (name) => `talk/${name}.${crypto.randomUUID()}.tmp`,
  );
  for (const path of drafts) rig.write(path, "cut");
  const { exitCode } = await rig.run([SESSION]);
  expect([exitCode, drafts.filter((path) => rig.exists(path))]).toEqual([0, []]);
});

test("a conversation that the agent deletes is saved again, and one that cannot be saved fails the run", async () => {
  using rig = createRig("rm -rf talk; [ -f block ] && touch talk");
  await rig.run([SESSION]);
  rig.write("block", "");
  const { code, result } = await rig.run([SESSION]);
  expect([result.session.continued, code]).toEqual([true, "HOST_FAILED"]);
});

const FILL = 'cp /dev/zero "$TMPDIR/filler"';
for (const [name, options, fault] of [
  [
    "fills while the history is rewritten",
    "size=1m",
    `tail -n 1 seen | sed s/task.md/other/ > ${FILE}; ${FILL}`,
  ],
  ["is full for a while", "size=1m", `${FILL}; sleep 1; rm "$TMPDIR/filler"`],
  ["has no inode left", "nr_inodes=50", 'cd "$TMPDIR"; touch $(seq 50)'],
]) {
  mountTest(`a TMPDIR that ${name} fails the run, and the history stays`, async () => {
    using rig = createRig(`[ -f fault ] && { ${fault}; }`);
    await rig.run([SESSION]);
    const earlier = rig.read(findHistory(rig));
    rig.write("fault", "");
    const prefix = inMountNamespace(`mount -t tmpfs -o ${options} tmpfs ${rig.tmp}`);
    const { exitCode, result } = await rig.run([SESSION], { prefix });
    expect([exitCode, result.runnerExitCode]).toEqual([74, 74]);
    expect(rig.read(findHistory(rig))).toStartWith(earlier);
  });
}

test("a directory in the format session/1 is continued", async () => {
  using subject = new Subject(agentsSdk, new Scratch(), inOrder({ text: "Done." }));
  const { box, model } = subject;
  cpSync(join(import.meta.dir, "../fixtures/session-1"), join(box.workspace, "talk"), {
    recursive: true,
  });
  box.write(
    "talk/prose-session.json",
    box.read("talk/prose-session.json").replace("WORKSPACE", box.workspace),
  );
  const { result } = await subject.run(SESSION);
  expect([result.session.continued, model.requests[0].toolResults.join()]).toEqual([
    true,
    expect.stringContaining("planned"),
  ]);
});

test("a history of many pieces comes back whole, with its key hidden and no cut line", async () => {
  const long = `yes '"é${KEY}"' | head -n 90000; head -c 600000 /dev/zero | tr '\\0' x; echo`;
  using rig = createRig(`[ -e again ] || { ${long}; printf cut; } >> ${FILE}; touch again`);
  for (const _ of [1, 2]) expect((await rig.run([SESSION])).exitCode).toBe(0);
  const lines = rig.read("seen").split("\n");
  expect(lines.slice(1, -3)).toEqual(Array(90_000).fill('"é[REDACTED]"'));
  expect([lines.at(-3).length, lines.at(-2)]).toEqual([600_000, lines[0]]);
});
