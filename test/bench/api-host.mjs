// Times the library beside a bare start of the same executable, in one process, and prints each lap.
// Usage: api-host.mjs EXECUTABLE ROUNDS
import { spawn } from "node:child_process";
import { once } from "node:events";

const [executable, rounds] = process.argv.slice(2);
const TASK = ["run", "task.md"];

async function time(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The least that any program must do: it drops the output unparsed. */
async function startBare(output) {
  const stdio = ["ignore", "pipe", "ignore"];
  const child = spawn(executable, ["--output", output, ...TASK], { stdio });
  child.stdout.resume();
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`prose exited with ${code}.`);
}

const loadMs = await time(() => import("../../src/api/index.mjs"));
const { run, stream } = await import("../../src/api/index.mjs");
const lanes = Object.entries({
  json: () => startBare("json"),
  run: () => run(TASK, { executable }),
  jsonl: () => startBare("jsonl"),
  async stream() {
    for await (const _ of stream(TASK, { executable }));
  },
});
const laps = [];
for (let round = 0; round < Number(rounds); round++) {
  const lap = {};
  for (const [name, work] of round % 2 ? lanes : lanes.toReversed()) lap[name] = await time(work);
  laps.push(lap);
}
console.log(JSON.stringify({ loadMs, laps }));
