// What a matrix adds to its runs, and how it grows, on an instant fake harness.
// Usage: bun run bench:matrix [--cases 1000] [--rounds 3] [--files 10000] [--files 200000]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { computeMedian } from "../../src/matrix/report/statistics.ts";
import { cell, fakeClaude, KEY } from "../matrix/suite.ts";
import { PROSE } from "../support/binaries/prose.ts";
import { Scratch } from "../support/scratch.ts";
import { printFigures, printScores } from "./scorecard.ts";

const [JOBS, GROWTH] = ["2", 10];
/** The shape of Aider's polyglot benchmark. */
const READY = { cases: 225, cells: 4, files: 10 };
const TARGETS = { overhead: 1.2, growth: 11, megabytes: 150, readySeconds: 3, copies: 2 };

const { values } = parseArgs({
  options: {
    cases: { type: "string", default: "1000" },
    rounds: { type: "string", default: "3" },
    files: { type: "string", multiple: true, default: ["10000", "200000"] },
  },
});
const [size, rounds] = [Number(values.cases), Number(values.rounds)];
if (!(size > 0 && rounds > 0)) throw new Error("--cases and --rounds must be above 0");

using box = new Scratch();
box.script("claude", fakeClaude());
Object.assign(box.env, { ANTHROPIC_API_KEY: KEY, PROSE_KERNEL: box.kernel });
let directories = 0;

/** Writes a suite in which every case has a workspace of its own, and returns its file. */
function writeSuite(cases: number, { cells = 1, files = 1, keys = "" } = {}) {
  for (let index = 0; index < cases * files; index++) {
    const name = index < cases ? "p.md" : `${index}.txt`;
    box.write(`${cases}/${index % cases}/${name}`, `Say ${index}.\n`);
  }
  const tables = Array.from({ length: cells }, (_, index) => cell(`cell-${index}`)).join("");
  const each = `each = "${cases}/*"\nargv = ["run", "p.md"]\nworkspace = "{path}"\nscored = false\n${keys}`;
  return box.write(`${cases}.toml`, `${tables}[[case]]\n${each}`);
}

/** `isDone` reads the command's stdout. */
async function measure(argv: string[], isDone: (stdout: string) => boolean, stdin?: Blob) {
  const stdout = box.write("stdout", "");
  const began = performance.now();
  const child = Bun.spawn(argv, {
    cwd: box.workspace,
    env: box.env,
    stdio: [stdin ?? "ignore", Bun.file(stdout), "ignore"],
  });
  const exitCode = await child.exited;
  const seconds = (performance.now() - began) / 1000;
  if (exitCode !== 0 || !isDone(readFileSync(stdout, "utf8")))
    throw new Error(`${argv.join(" ")} exited with ${exitCode}, or left work undone`);
  return { seconds, megabytes: child.resourceUsage().maxRSS / 1e6 };
}

function matrix(words: string[], expected: object) {
  const argv = [PROSE, "cli", "matrix", ...words, "--json"];
  return measure(argv, (stdout) => Bun.deepMatch(expected, JSON.parse(stdout)));
}

function run(file: string, passed: number, reused = 0) {
  if (reused === 0) directories++;
  const words = ["run", file, "--out", `out-${directories}`, "--jobs", JOBS];
  return matrix(words, { reused, total: { passed } });
}

/** Only the runs: it copies no workspace, syncs nothing and writes no report. */
function xargs(runs: number) {
  const options = "--harness claude-sdk --permission-mode acceptEdits --output json run".split(" ");
  const argv = ["xargs", "-P", JOBS, "-n", "1", PROSE, "--cwd", join(`${runs}`, "0"), ...options];
  const isDone = (stdout: string) => stdout.split("\n").length === runs + 1;
  return measure(argv, isDone, new Blob(["p.md\n".repeat(runs)]));
}

/** One attempt whose agent and check both write, and `cp -a` of the same workspace. */
async function raceCopy(files: number) {
  for (let index = 0; index < files; index++)
    box.write(
      `big-${files}/${Math.floor(index / 50)}/${index}.txt`,
      `Line ${index}.\n`.repeat(200),
    );
  box.write(`big-${files}/agent.sh`, "echo more >> 0/0.txt; echo new > new.txt");
  const keys = `argv = ["run", "agent.sh"]\nworkspace = "big-${files}"\ncheck = ["touch", "0/1.txt", "built"]`;
  const file = box.write(`big-${files}.toml`, `${cell("one")}[[case]]\nname = "big"\n${keys}`);
  const [copies, attempts] = [[], []];
  for (let round = 0; round < rounds; round++) {
    copies.push(await measure(["cp", "-a", `big-${files}`, `copy-${directories}`], () => true));
    attempts.push(await run(file, 1));
  }
  return { files, copy: summarize(copies), attempt: summarize(attempts) };
}

function summarize(all) {
  return {
    seconds: computeMedian(all.map(({ seconds }) => seconds)),
    megabytes: Math.max(...all.map(({ megabytes }) => megabytes)),
  };
}

const races = [];
for (const files of values.files) races.push(await raceCopy(Number(files)));

const many = size * GROWTH;
const [smallFile, largeFile] = [writeSuite(size), writeSuite(many)];
const keys = 'check = ["true"]\ncheck_files = ["{path}"]';
const readyFile = writeSuite(READY.cases, { ...READY, keys });

const [peers, smalls, dryRuns] = [[], [], []];
for (let round = 0; round < rounds; round++) {
  peers.push(await xargs(size));
  smalls.push(await run(smallFile, size));
  const attempts = READY.cases * READY.cells;
  dryRuns.push(await matrix(["run", readyFile, "--dry-run"], { attempts, readiness: "ready" }));
}
const [peer, small, ready] = [peers, smalls, dryRuns].map(summarize);
const large = await run(largeFile, many);
const resumed = await run(largeFile, many, many);
const reported = await matrix(["report", `out-${directories}`], { total: { passed: many } });

const measured = Object.entries({
  [`xargs -P${JOBS}, ${size} runs (median of ${rounds})`]: peer,
  [`matrix --jobs ${JOBS}, ${size} cases (median of ${rounds})`]: small,
  [`matrix --jobs ${JOBS}, ${many} cases`]: large,
  "the same again, all reused": resumed,
  "its report alone": reported,
  [`dry run, ${READY.cases} cases by ${READY.cells} cells (median of ${rounds})`]: ready,
  ...Object.fromEntries(
    races.flatMap(({ files, copy, attempt }) => [
      [`cp -a, ${files} files (median of ${rounds})`, copy],
      [`one attempt, ${files} files (median of ${rounds})`, attempt],
    ]),
  ),
});
const pick = (key) => Object.fromEntries(measured.map(([name, one]) => [name, one[key]]));
printFigures("Time", "s", pick("seconds"));
printFigures("Largest process", "MB", pick("megabytes"));
printScores([
  ["matrix / xargs", small.seconds / peer.seconds, TARGETS.overhead],
  [`${many} / ${size} cases`, large.seconds / small.seconds, TARGETS.growth],
  ["run, MB", large.megabytes, TARGETS.megabytes],
  ["ready, s", ready.seconds, TARGETS.readySeconds],
  ["resume and report, MB", Math.max(resumed.megabytes, reported.megabytes), TARGETS.megabytes],
  ...races.map(({ files, copy, attempt }) => [
    `attempt / cp -a, ${files} files`,
    attempt.seconds / copy.seconds,
    TARGETS.copies,
  ]),
]);
