import { FakeCodex } from "../fake-codex.ts";
import { type Contender, measurePeaks, race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";
// Installs the peers.
import "../package.json";

const [MESSAGES, GROWTH] = [100_000, 10];
const [ROUNDS, LARGE_ROUNDS] = [11, 3];

function piped({ argv, proof }: Contender): Contender {
  return { argv: ["sh", "-c", '"$@" | cat', "sh", ...argv], proof };
}

export async function measure(binary: string, bytecode: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  using large = new FakeCodex(binary);
  fake.willSay(MESSAGES);
  large.willSay(MESSAGES * GROWTH);

  const ms = await race(fake, ROUNDS, {
    prose: fake.viaProse,
    "prose as bytecode": fake.via(bytecode),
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

  const [less, more] = [
    await measurePeaks(fake, fake.viaProse),
    await measurePeaks(large, large.viaProse),
  ];
  const asBytecode = await measurePeaks(large, large.via(bytecode));
  printFigures("Peak memory at 50 MB", "MB", less);
  printFigures("Peak memory at 500 MB", "MB", more);
  return [
    ["50 MB / codex-sdk on Node", ms.prose / ms["codex-sdk on Node"], 0.55],
    ["50 MB / codex-sdk on Bun", ms.prose / ms["codex-sdk on Bun"], 0.8],
    ["50 MB as bytecode / codex-sdk on Node", ms["prose as bytecode"] / ms["codex-sdk on Node"]],
    ["50 MB as bytecode / codex-sdk on Bun", ms["prose as bytecode"] / ms["codex-sdk on Bun"]],
    ["50 MB, piped / codex-sdk on Node", ms["prose | cat"] / ms["codex-sdk on Node | cat"]],
    ["time at 500 MB / 50 MB", growth["500 MB"] / growth["50 MB"], 11],
    ["largest process at 500 MB, MB", Math.max(more.runner, more.guardian), 100],
    ["the same as bytecode, MB", Math.max(asBytecode.runner, asBytecode.guardian), 100],
    ["runner's memory at 500 MB / 50 MB", more.runner / less.runner, 1.25],
    ["guardian's memory at 500 MB / 50 MB", more.guardian / less.guardian, 1.25],
  ];
}
