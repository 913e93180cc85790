import { FakeCodex } from "../fake-codex.ts";
import { race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";
// Installs the peers.
import "../package.json";

const ROUNDS = 100;

export async function measure(binary: string, bytecode: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  fake.willSay(1);
  const { PROSE_PERMISSION_MODE: _, ...unset } = fake.env;
  const ms = await race(fake, ROUNDS, {
    prose: fake.viaProse,
    "prose as bytecode": fake.via(bytecode),
    "prose, with no option": { ...fake.viaProse, env: unset },
    ...fake.peers,
  });
  printFigures(`Short run, instant fake Codex (median of ${ROUNDS})`, "ms", ms);
  const [onNode, onBun] = [ms["codex-sdk on Node"], ms["codex-sdk on Bun"]];
  return [
    ["short run that may write / codex-sdk on Node", ms.prose / onNode, 0.5],
    ["short run that may write / codex-sdk on Bun", ms.prose / onBun, 0.9],
    ["short run with no option / codex-sdk on Node", ms["prose, with no option"] / onNode, 0.5],
    ["short run with no option / codex-sdk on Bun", ms["prose, with no option"] / onBun, 0.9],
    ["short run as bytecode / codex-sdk on Node", ms["prose as bytecode"] / onNode],
    ["short run as bytecode / codex-sdk on Bun", ms["prose as bytecode"] / onBun],
  ];
}
