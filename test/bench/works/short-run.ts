import { FakeCodex } from "../fake-codex.ts";
import { race } from "../race.ts";
import { printFigures, type Score } from "../scorecard.ts";
// Installs the peers.
import "../package.json";

const ROUNDS = 100;

export async function measure(binary: string, bytecode: string): Promise<Score[]> {
  using fake = new FakeCodex(binary);
  fake.willSay(1);
  const ms = await race(fake, ROUNDS, {
    prose: fake.viaProse,
    "prose as bytecode": fake.via(bytecode),
    "prose, with no checkpoint": fake.viaProseWith("--access", "read"),
    ...fake.peers,
  });
  printFigures(`Short run, instant fake Codex (median of ${ROUNDS})`, "ms", ms);
  const onNode = ms["codex-sdk on Node"];
  return [
    ["short run / codex-sdk on Node", ms.prose / onNode, 0.5],
    ["short run / codex-sdk on Bun", ms.prose / ms["codex-sdk on Bun"], 0.9],
    ["short run with no checkpoint / codex-sdk on Node", ms["prose, with no checkpoint"] / onNode],
    ["short run as bytecode / codex-sdk on Node", ms["prose as bytecode"] / onNode],
    ["short run as bytecode / codex-sdk on Bun", ms["prose as bytecode"] / ms["codex-sdk on Bun"]],
  ];
}
