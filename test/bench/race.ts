// Times commands in turn, round after round, so that a busy moment falls on all of them alike.
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { computeMedian } from "../../src/matrix/report/statistics.ts";
import type { Scratch } from "../support/scratch.ts";

export interface Contender {
  argv: string[];
  /** Its output must end with this, or it did not do the work. */
  proof: RegExp;
  env?: Record<string, string>;
  stdin?: string;
  /** Runs before each start, outside the timing. */
  prepare?(): void;
}

const PROOF_BYTES = 16 * 1024;

/** `watch` is given the pid while the command runs. */
export async function runOnce(box: Scratch, contender: Contender, watch?: (pid: number) => void) {
  const { argv, proof, env = box.env, stdin, prepare } = contender;
  const [out, err] = [join(box.root, "stdout"), join(box.root, "stderr")];
  for (const path of [out, err]) rmSync(path, { force: true });
  prepare?.();
  const began = performance.now();
  const child = Bun.spawn(argv, {
    cwd: box.workspace,
    env,
    stdio: [stdin ? Bun.file(stdin) : "ignore", Bun.file(out), Bun.file(err)],
  });
  const timer = watch && setInterval(watch, 5, child.pid);
  const exitCode = await child.exited;
  const durationMs = performance.now() - began;
  clearInterval(timer);
  const ending = await Bun.file(out).slice(-PROOF_BYTES).text();
  if (exitCode === 0 && proof.test(ending)) return durationMs;
  const said = `${ending}\n${await Bun.file(err).text()}`;
  throw new Error(`${argv.join(" ")} exited with ${exitCode}, without ${proof}:\n${said}`);
}

/** The median time of each, in milliseconds. A first round warms the caches and is not counted. */
export async function race<Name extends string>(
  box: Scratch,
  rounds: number,
  contenders: Record<Name, Contender>,
) {
  const lanes = Object.entries<Contender>(contenders).map(([name, contender]) => ({
    name,
    contender,
    times: [] as number[],
  }));
  for (let round = 0; round <= rounds; round++) {
    for (const { contender, times } of round % 2 ? lanes : lanes.toReversed()) {
      times.push(await runOnce(box, contender));
    }
  }
  const medians = lanes.map(({ name, times }) => [name, computeMedian(times.slice(1))]);
  return Object.fromEntries(medians) as Record<Name, number>;
}

/** In megabytes. From /proc, since a child's own `maxRSS` starts at the size of the process that spawned it. */
export async function measurePeaks(box: Scratch, prose: Contender) {
  const peaks = { runner: 0, guardian: 0 };
  const peakOf = (pid: string) =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) * 1024e-6;
  await runOnce(box, prose, (pid) => {
    try {
      peaks.runner = Math.max(peaks.runner, peakOf(String(pid)));
      const guardian = readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").trim();
      if (guardian) peaks.guardian = Math.max(peaks.guardian, peakOf(guardian));
    } catch {
      // It has just ended.
    }
  });
  if (!peaks.runner || !peaks.guardian) throw new Error("Memory is read from Linux's /proc.");
  return peaks;
}
