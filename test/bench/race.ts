// Times commands in turn, round after round, so that a busy moment falls on all of them alike.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { computeMedian } from "../../src/matrix/report/grid.ts";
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
