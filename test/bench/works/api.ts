// What `run` and `stream` add to the executable's time.
import { join } from "node:path";
import { computeMedian } from "../../../src/matrix/report/statistics.ts";
import { FakeCodex } from "../fake-codex.ts";
import { printFigures, type Score } from "../scorecard.ts";

const HOST = join(import.meta.dir, "../api-host.mjs");
const ROUNDS = 200;
const LOADS = 21;
const MOST_MS = 5;

export async function measure(binary: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  fake.willSay(1);
  const scores: Score[] = [];
  for (const [name, runtime] of Object.entries({
    Node: Bun.which("node"),
    Bun: process.execPath,
  })) {
    const host = async (rounds: number) =>
      (await fake.prose([HOST, binary, String(rounds)], { binary: runtime })).json;
    const { laps } = await host(ROUNDS);
    const loads = [];
    while (loads.length < LOADS) loads.push((await host(0)).loadMs);
    const median = (pick) => computeMedian(laps.map(pick));
    const lanes = Object.keys(laps[0]).map((lane) => [lane, median((lap) => lap[lane])]);
    printFigures(`A short run from ${name} (median of ${ROUNDS})`, "ms", Object.fromEntries(lanes));
    scores.push(
      [`ms that run adds, on ${name}`, median((lap) => lap.run - lap.json), MOST_MS],
      [`ms that stream adds, on ${name}`, median((lap) => lap.stream - lap.jsonl), MOST_MS],
      [`ms to import the library once, on ${name}`, computeMedian(loads)],
    );
  }
  return scores;
}
