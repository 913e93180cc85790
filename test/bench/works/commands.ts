// Every command and feature on a usual input and on ten times that, to find what is slow or grows too fast.
import { join } from "node:path";
import { codex } from "../../harness/codex/fake.ts";
import { COMMIT, runInRoot } from "../../support/repositories.ts";
import { FakeCodex, line, THREAD } from "../fake-codex.ts";
import { measurePeaks, race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";

const ROUNDS = 3;
const GROWTH = 10;
const RUN = ["run", "task.md"];
const LIBRARY = join(import.meta.dir, "../../../src/api/index.mjs");
const EDITS = '[ "$1" = exec ] && for file in src/*/1*.txt; do echo $$ >> $file; done';
const HISTORY = `"$CODEX_HOME/sessions/rollout-${THREAD}.jsonl"`;

const times = (count: number, make: (index: number) => unknown) =>
  Array.from({ length: count }, (_, index) => make(index));

function callTool(index: number) {
  const call = { id: `c${index}`, type: "command_execution", command: `cat src/${index}.txt` };
  const ended = {
    ...call,
    status: "completed",
    exit_code: 0,
    aggregated_output: `${index} `.repeat(300),
  };
  return line({ type: "item.started", item: call }) + line({ type: "item.completed", item: ended });
}

/** At scale 1: 1,300 files, of which the agent edits 110 in 230 calls. */
function makeProject(binary: string, scale: number) {
  const fake = new FakeCodex(binary, EDITS);
  const [files, calls] = [1300 * scale, 230 * scale];
  times(files, (at) =>
    fake.write(
      `src/${Math.floor(at / 130)}/${at % 130 < 11 ? 1 : 2}${at}.txt`,
      `Line ${at}\n`.repeat(40),
    ),
  );
  const answer = JSON.stringify({ rows: times(calls, (id) => ({ id })) });
  const records = [line(codex.started), ...times(calls, callTool), line(codex.says(answer))];
  fake.write(fake.stream, records.join("") + line(codex.completed));
  const rows = { type: "array", uniqueItems: true, items: { type: "object", required: ["id"] } };
  fake.write("../schema.json", JSON.stringify({ type: "object", properties: { rows } }));
  fake.write("../input", "A line of a diff.\n".repeat(5500 * scale));
  runInRoot(fake, `cd work; git init -q; git config gc.auto 0; sleep 1; git add -A; ${COMMIT} all`);
  return fake;
}

async function timeProject(binary: string, scale: number) {
  using fake = makeProject(binary, scale);
  const prose = (...args: string[]) => ({ argv: [binary, ...args], proof: /^/ });
  const inLibrary = (work: string) => ({
    argv: [
      "node",
      "--input-type=module",
      "-e",
      `import { run, stream } from "${LIBRARY}";
      const job = [["run", "task.md"], { executable: process.argv[1] }]; ${work}`,
      binary,
    ],
    proof: /^/,
  });
  const reset = () => runInRoot(fake, "cd work; git checkout -q .; git branch -qD landed || :");
  const runs = {
    run: prose(...RUN),
    "--dry-run": prose("--dry-run", ...RUN),
    "--stdin": { ...prose("--stdin", ...RUN), stdin: join(fake.root, "input") },
    "--expect and --reject": prose("--expect=src/**::Line", "--reject=**::FAIL", ...RUN),
    "--verify": prose("--verify=true", ...RUN),
    "--answer-schema": prose("--answer-schema=../schema.json", ...RUN),
    "--patch": prose("--patch=../run.patch", ...RUN),
    "--branch": prose("--branch=landed", ...RUN),
    "--sandbox": prose("--sandbox", `--allow-read=${fake.stream}`, ...RUN),
    "the library's run": inLibrary("await run(...job)"),
    "the library's stream": inLibrary("for await (const event of stream(...job));"),
  };
  const commands = {
    "cli diff": prose("cli", "diff"),
    "cli undo": prose("cli", "undo"),
    "cli report": prose("cli", "report", "--out=../run.html"),
    "cli doctor": prose("cli", "doctor"),
    "cli config explain": prose("cli", "config", "explain"),
    "--help": prose("--help"),
  };
  for (const run of Object.values(runs)) Object.assign(run, { prepare: reset });
  const ms = await race(fake, ROUNDS, runs);
  return { ...ms, ...(await race(fake, ROUNDS, commands)) };
}

/** At scale 1: 45 nested repositories, and 70 records. */
async function timeCrowds(binary: string, scale: number) {
  using fake = new FakeCodex(binary);
  fake.willSay(1);
  const run = `${binary} --access read run task.md >/dev/null`;
  runInRoot(fake, `cd work; for n in $(seq ${70 * scale}); do ${run}; done`);
  runInRoot(fake, `for n in $(seq ${45 * scale}); do git init -q --template= work/$n; done`);
  return await race(fake, ROUNDS, {
    "cli history": { argv: [binary, "cli", "history"], proof: /runs/ },
    "nested repositories": fake.viaProseWith("--sandbox", "--allow-read", fake.stream),
  });
}

/** The larger of the two processes, while a conversation with this much history goes on. */
async function measureSession(binary: string, megabytes: number) {
  const grow = `[ -e ${HISTORY} ] || yes "$(cat ../entry)" | head -n ${megabytes * 1000} > ${HISTORY}`;
  using fake = new FakeCodex(binary, grow);
  fake.write("../entry", JSON.stringify({ interactionMode: "x".repeat(977) }));
  fake.willSay(1);
  const contender = fake.viaProseWith("--session-dir=../talk");
  const peaks = [await measurePeaks(fake, contender), await measurePeaks(fake, contender)];
  return Math.max(...peaks.flatMap(Object.values));
}

export async function measure(binary: string): Promise<Score[]> {
  const timeAll = async (scale: number) => ({
    ...(await timeProject(binary, scale)),
    ...(await timeCrowds(binary, scale)),
  });
  const [usual, large] = [await timeAll(1), await timeAll(GROWTH)];
  printFigures(`On the usual input (median of ${ROUNDS})`, "ms", usual);
  printFigures("On ten times that", "ms", large);
  const peaks = {
    "30 MB": await measureSession(binary, 30),
    "300 MB": await measureSession(binary, 300),
  };
  printFigures("Peak memory, by the history in --session-dir", "MB", peaks);
  const growths = Object.keys(usual).map((name) => large[name] / usual[name]);
  return [
    ["the greatest growth of a time, at ten times the input", Math.max(...growths), GROWTH + 1],
    ["memory with a history of 300 MB / 30 MB", peaks["300 MB"] / peaks["30 MB"], 1.25],
  ];
}
