import { readFileSync } from "node:fs";
import { FakeCodex } from "../fake-codex.ts";
import { type Contender, race, runOnce } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";
// Installs the peers.
import "../package.json";

const [MESSAGES, GROWTH] = [100_000, 10];
const [ROUNDS, LARGE_ROUNDS] = [11, 3];

/** From /proc, since a child's own `maxRSS` starts at the size of the process that spawned it. */
async function peakMegabytes(fake: FakeCodex) {
  const peaks = { runner: 0, guardian: 0 };
  const peakOf = (pid: string) =>
    Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1] ?? 0) * 1024e-6;
  await runOnce(fake, fake.viaProse, (pid) => {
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

function piped({ argv, proof }: Contender): Contender {
  return { argv: ["sh", "-c", '"$@" | cat', "sh", ...argv], proof };
}

export async function measure(binary: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  using large = new FakeCodex(binary);
  fake.willSay(MESSAGES);
  large.willSay(MESSAGES * GROWTH);

  const ms = await race(fake, ROUNDS, {
    prose: fake.viaProse,
    ...fake.peers,
    "prose | cat": piped(fake.viaProse),
    "codex-sdk on Node | cat": piped(fake.peers["codex-sdk on Node"]),
  });
  printFigures(`100,000 messages, 50 MB (median of ${ROUNDS})`, "ms", ms);

  const growth = await race(fake, LARGE_ROUNDS, {
    "50 MB": fake.viaProse,
    "500 MB": { ...large.viaProse, env: large.env },
  });
  printFigures(`Ten times that stream (median of ${LARGE_ROUNDS})`, "ms", growth);

  const [less, more] = [await peakMegabytes(fake), await peakMegabytes(large)];
  printFigures("Peak memory at 50 MB", "MB", less);
  printFigures("Peak memory at 500 MB", "MB", more);
  return [
    ["50 MB / codex-sdk on Node", ms.prose / ms["codex-sdk on Node"], 0.55],
    ["50 MB, piped / codex-sdk on Node", ms["prose | cat"] / ms["codex-sdk on Node | cat"]],
    ["time at 500 MB / 50 MB", growth["500 MB"] / growth["50 MB"], 11],
    ["largest process at 500 MB, MB", Math.max(more.runner, more.guardian), 100],
    ["runner's memory at 500 MB / 50 MB", more.runner / less.runner, 1.25],
    ["guardian's memory at 500 MB / 50 MB", more.guardian / less.guardian, 1.25],
  ];
}
