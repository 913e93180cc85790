// What a matrix adds to its runs, and how it grows, on an instant fake harness.
// Usage: bun run bench:matrix [--attempts 1000] [--rounds 3]
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { computeMedian } from "../../src/matrix/report/grid.ts";
import { cell, fakeClaude, KEY, testCase } from "../matrix/suite.ts";
import { PROSE } from "../support/binaries/prose.ts";
import { Scratch } from "../support/scratch.ts";
import { printFigures, printScores } from "./scorecard.ts";

const [CASES, CELLS, JOBS, GROWTH] = [5, 2, "2", 10];
const TARGETS = { overhead: 1.2, growth: 11, megabytes: 150 };

const { values } = parseArgs({
  options: {
    attempts: { type: "string", default: "1000" },
    rounds: { type: "string", default: "3" },
  },
});
const [size, rounds] = [Number(values.attempts), Number(values.rounds)];
if (!(size > 0 && size % (CASES * CELLS) === 0 && rounds > 0)) {
  throw new Error(`--attempts must be a multiple of ${CASES * CELLS}, and --rounds above 0`);
}

const times = (count: number, make: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => make(index)).join("");

using box = new Scratch();
box.script("claude", fakeClaude());
box.write("w/p.md", "Say done.\n");
Object.assign(box.env, { ANTHROPIC_API_KEY: KEY, PROSE_KERNEL: box.kernel });
let measurements = 0;

/** `results` names the file that must end up with one line for each of `count` runs. */
async function measure(argv: string[], count: number, results: string, stdin?: Blob) {
  const began = performance.now();
  const child = Bun.spawn(argv, {
    cwd: box.workspace,
    env: box.env,
    stdio: [stdin ?? "ignore", Bun.file(join(box.workspace, `stdout-${measurements}`)), "ignore"],
  });
  const exitCode = await child.exited;
  const durationMs = performance.now() - began;
  const lines = readFileSync(join(box.workspace, results)).filter((byte) => byte === 0x0a).length;
  if (exitCode !== 0 || lines !== count) {
    throw new Error(`${argv.join(" ")} exited with ${exitCode} after ${lines} of ${count} runs`);
  }
  measurements++;
  return { durationMs, megabytes: child.resourceUsage().maxRSS / 1e6 };
}

function matrix(attempts: number) {
  const tables =
    times(CELLS, (n) => cell(`cell-${n}`)) + times(CASES, (n) => testCase(`case-${n}`));
  box.write("m.toml", `repeat = ${attempts / CASES / CELLS}\n${tables}`);
  const out = `out-${measurements}`;
  const argv = [PROSE, "cli", "matrix", "run", "m.toml", "--out", out, "--jobs", JOBS];
  return measure(argv, attempts, `${out}/outcomes.jsonl`);
}

/** Only the runs: it copies no workspace, syncs nothing and writes no report. */
function xargs(runs: number) {
  const options = "--cwd w --harness claude-sdk --permission-mode acceptEdits --output json";
  const argv = ["xargs", "-P", JOBS, "-n", "1", PROSE, ...options.split(" "), "run"];
  return measure(argv, runs, `stdout-${measurements}`, new Blob(["p.md\n".repeat(runs)]));
}

const [peers, smalls] = [[], []];
for (let round = 0; round < rounds; round++) {
  peers.push(await xargs(size));
  smalls.push(await matrix(size));
}
const summary = (all) => ({
  durationMs: computeMedian(all.map(({ durationMs }) => durationMs)),
  megabytes: Math.max(...all.map(({ megabytes }) => megabytes)),
});
const [peer, small, large] = [summary(peers), summary(smalls), await matrix(size * GROWTH)];

const measured = Object.entries({
  [`xargs -P${JOBS}, ${size} runs (median of ${rounds})`]: peer,
  [`matrix --jobs ${JOBS}, ${size} attempts (median of ${rounds})`]: small,
  [`matrix --jobs ${JOBS}, ${size * GROWTH} attempts`]: large,
});
const figures = (pick) => Object.fromEntries(measured.map(([name, one]) => [name, pick(one)]));
printFigures(
  "Time",
  "s",
  figures(({ durationMs }) => durationMs / 1000),
);
printFigures(
  "Largest process",
  "MB",
  figures(({ megabytes }) => megabytes),
);
printScores([
  ["matrix / xargs", small.durationMs / peer.durationMs, TARGETS.overhead],
  [`${size * GROWTH} / ${size} attempts`, large.durationMs / small.durationMs, TARGETS.growth],
  ["peak memory, MB", large.megabytes, TARGETS.megabytes],
]);
